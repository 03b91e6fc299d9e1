import jax
import numpy as np
import pytest
from scipy import ndimage

from vfi_jax.ops.strips import warp_strips


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(("height", "width"), [(1, 1), (7, 16), (9, 29)])
def test_each_strip_moves_as_a_whole_and_repeats_the_edges(height, width, dtype):
    rng = np.random.default_rng(0)
    planes = rng.integers(256, size=(2, height, width)).astype(dtype)
    flow = np.float32(rng.normal(0, 12, (2, height, -(-width // 8))))
    made = jax.jit(warp_strips, static_argnums=(2, 3))(planes, flow, "linear", 8)
    places = np.indices((height, width)) + flow[::-1].repeat(8, -1)[..., :width]
    for plane, warped in zip(np.float64(planes), made, strict=True):
        expected = ndimage.map_coordinates(plane, places, order=1, mode="nearest")
        np.testing.assert_allclose(warped, expected, atol=2e-3)
