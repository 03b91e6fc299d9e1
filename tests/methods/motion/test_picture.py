"""Plans drawn on every kind of frame, without the cost of estimating motion for each."""

import numpy as np
import pytest

from vfi_jax.methods.motion.picture import Backdrop, paint
from vfi_jax.methods.planes import Layout
from vfi_jax.ops.bounds import whole
from vfi_jax.ops.layers import Plan

HEIGHT, WIDTH, SHIFT = 13, 35, 4


@pytest.mark.parametrize(
    ("layout", "subsampling", "halvings"),
    [
        (Layout("yuv", 10), (2, 2), 0),
        (Layout("yuv"), (1, 4), 0),
        (Layout("yuv", 16), (1, 2), 2),
        (Layout("yuv", alpha=True), (2, 2), 1),
        (Layout("rgb", 16, alpha=True), (1, 1), 3),
    ],
    ids=str,
)
def test_every_plane_moves_by_its_own_pixels(layout, subsampling, halvings):
    rng, dtype = np.random.default_rng(0), np.uint8 if layout.bits == 8 else np.uint16
    steps = [(1, 1), subsampling, subsampling, (1, 1)][: 3 + layout.alpha]
    middle = [rng.integers(layout.peak, size=(-(-HEIGHT // y), -(-WIDTH // x))) for y, x in steps]
    if layout.alpha:
        middle[3][:] = layout.peak // 2
    first, second = (
        tuple(np.roll(p, by // x, 1).astype(dtype) for p, (_, x) in zip(middle, steps, strict=True))
        for by in (-SHIFT, SHIFT)
    )
    small = np.ones([-(-size >> halvings) for size in (HEIGHT, WIDTH)], np.float32)
    flows = np.float32([[[-SHIFT, 0], [SHIFT, 0]]])[..., None, None] * small / 2**halvings
    plan = Plan(flows, np.stack([[small / 2] * 2]), np.stack([0 * small] * 2), 0 * small, 0 * small)
    nowhere = np.zeros((HEIGHT, WIDTH), np.float32)
    backdrop = Backdrop((first, second), whole(nowhere.shape), nowhere, nowhere)
    made = paint(layout, halvings, "cubic", backdrop, plan, 0.5)
    for plane, truth, (_, x) in zip(made, middle, steps, strict=True):
        assert plane.dtype == dtype
        inner = np.s_[:, SHIFT // x : -SHIFT // x]
        np.testing.assert_array_equal(plane[inner], truth[inner])
