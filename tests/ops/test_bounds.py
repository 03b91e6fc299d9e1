import jax
import numpy as np

from vfi_jax.ops import bounds

SHAPE = (40, 60)
WHOLE = [[0, 0], [59, 39]]


def framed(top=0, left=0, level=16 / 255):
    rng = np.random.default_rng(top)
    frame = level + rng.uniform(-2, 2, SHAPE) / 255
    inner = np.s_[top : 40 - top, left : 60 - left]
    frame[inner] = rng.uniform(0.3, 1, SHAPE)[inner]
    return frame.astype(np.float32)


def found(frame):
    return jax.jit(bounds.within_bars)(frame)


def test_finds_noisy_bars_on_any_side():
    np.testing.assert_array_equal(found(framed(top=5)), [[0, 5], [59, 34]])
    np.testing.assert_array_equal(found(framed(top=3, left=7)), [[7, 3], [52, 36]])


def test_a_bright_border_an_object_on_black_and_a_blank_frame_have_no_bars():
    y, x = np.indices(SHAPE)
    disc = np.float32(np.hypot(x - 30, y - 20) < 8)
    for frame in (framed(top=5, level=0.2), disc, 0 * disc):
        np.testing.assert_array_equal(found(frame), WHOLE)


def test_an_edge_that_moves_is_no_bar():
    def common(*tops):
        return bounds.common(np.stack([found(framed(top)) for top in tops]), bounds.whole(SHAPE))

    np.testing.assert_array_equal(common(5, 6), [[0, 5], [59, 34]])
    np.testing.assert_array_equal(common(5, 9), WHOLE)


def test_bars_take_the_picture_s_edge():
    frame = framed(top=3, left=7)
    expected = np.pad(frame[3:-3, 7:-7], ((3, 3), (7, 7)), "edge")
    np.testing.assert_array_equal(jax.jit(bounds.fill_bars)(frame, found(frame)), expected)
