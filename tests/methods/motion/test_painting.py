"""Plans drawn on every kind of frame, without the cost of estimating motion for each."""

import numpy as np
import pytest

from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.motion.painting import FramePair, paint
from vfi_jax.methods.planes import Layout
from vfi_jax.ops.bounds import whole
from vfi_jax.ops.layers import Plan, Sampling

HEIGHT, WIDTH, SHIFT = 13, 35, 4


@pytest.mark.parametrize("strip", [1, 8])
@pytest.mark.parametrize(
    ("layout", "subsampling", "canvas"),
    [
        (Layout("yuv", 10), (2, 2), Canvas((16, 40))),
        (Layout("yuv"), (1, 4), Canvas((13, 35))),
        (Layout("yuv", 16), (1, 2), Canvas((4, 9))),
        (Layout("yuv", alpha=True), (2, 2), Canvas((20, 16), transposed=True)),
        (Layout("rgb", 16, alpha=True), (1, 1), Canvas((2, 5))),
    ],
    ids=str,
)
def test_every_plane_moves_by_its_own_pixels(layout, subsampling, canvas, strip):
    rng, dtype = np.random.default_rng(0), np.uint8 if layout.bits == 8 else np.uint16
    steps = [(1, 1), subsampling, subsampling, (1, 1)][: 3 + layout.alpha]
    middle = [rng.integers(layout.peak, size=(-(-HEIGHT // y), -(-WIDTH // x))) for y, x in steps]
    if layout.alpha:
        middle[3][:] = layout.peak // 2
    first, second = (
        tuple(np.roll(p, by // x, 1).astype(dtype) for p, (_, x) in zip(middle, steps, strict=True))
        for by in (-SHIFT, SHIFT)
    )
    small = np.ones(canvas.shape, np.float32)
    flows = np.float32([[[-SHIFT, 0], [SHIFT, 0]]]) / canvas.zoom((HEIGHT, WIDTH))[1]
    flows = flows[..., :: -1 if canvas.transposed else 1, None, None] * small
    plan = Plan(flows, np.stack([[small / 2] * 2]), np.stack([0 * small] * 2), 0 * small, 0 * small)
    nowhere = np.zeros((HEIGHT, WIDTH), np.uint8)
    pair = FramePair(
        (first, second),
        whole((WIDTH, HEIGHT) if canvas.transposed else nowhere.shape),
        nowhere,
        0 * small,
    )
    made = paint(layout, canvas, Sampling("cubic", strip), pair, plan, 0.5)
    for plane, truth, (_, x) in zip(made, middle, steps, strict=True):
        assert plane.dtype == dtype
        inner = np.s_[:, SHIFT // x : -SHIFT // x]
        np.testing.assert_array_equal(plane[inner], truth[inner])
