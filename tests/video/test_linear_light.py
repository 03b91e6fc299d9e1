import numpy as np
import pytest

from vfi_jax.video.ffmpeg.formats import MATRIX_BT709, Format, Pixels
from vfi_jax.video.linear_light import TRANSFER_HLG, TRANSFER_PQ, Colours, from_linear, to_linear


def light_of(codes, pixels, **tags):
    planes = tuple(np.full((1, 1), code) for code in codes)
    return np.ravel(to_linear(planes, Colours.of(Format(1, 1, pixels, **tags))))


def test_known_colours_have_their_known_light():
    red = light_of((63, 102, 240), Pixels("yuv"), matrix=MATRIX_BT709)
    np.testing.assert_allclose(red, [1, 0, 0], atol=0.01)
    # ITU-R BT.2408: 203 nits is 58% of PQ's signal, and 75% of HLG's is 26.5% of its light.
    pq = light_of((64 + 0.58069 * 876, 512, 512), Pixels("yuv", 10), transfer=TRANSFER_PQ)
    np.testing.assert_allclose(pq * 10_000, 203, rtol=0.002)
    hlg = light_of((64 + 0.75 * 876, 512, 512), Pixels("yuv", 10), transfer=TRANSFER_HLG)
    np.testing.assert_allclose(hlg, 0.265, atol=0.001)
    np.testing.assert_allclose(light_of((255, 0, 0, 51), Pixels("rgb", 8, True)), [0.2, 0, 0, 0.2])


@pytest.mark.parametrize(
    ("pixels", "transfer", "lowest", "highest"),
    [
        (Pixels("yuv", chroma=(2, 2)), 1, 0, 255),
        (Pixels("yuv", 10, chroma=(2, 1)), TRANSFER_PQ, 300, 700),
        (Pixels("yuv", 10, chroma=(2, 1)), TRANSFER_HLG, 0, 1023),
        (Pixels("rgb", 16, alpha=True), 2, 1, 65535),
    ],
)
def test_still_pixels_come_back_unchanged(pixels, transfer, lowest, highest):
    rng, colours = np.random.default_rng(0), Colours.of(Format(9, 7, pixels, transfer=transfer))
    small = -(-7 // pixels.chroma[1]), -(-9 // pixels.chroma[0])
    shapes = [(7, 9), small, small, *[(7, 9)] * pixels.alpha]
    planes = tuple(rng.integers(lowest, highest, shape, endpoint=True) for shape in shapes)
    for back, plane in zip(from_linear(to_linear(planes, colours), colours), planes, strict=True):
        np.testing.assert_array_equal(back, plane)
