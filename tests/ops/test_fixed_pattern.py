import jax
import numpy as np
import pytest
from scipy import ndimage

from vfi_jax.methods.planes import LUMA_WEIGHTS
from vfi_jax.ops.fixed_pattern import put_back

SHAPE = (3, 48, 64)


@jax.jit
def mended(drawn, first, second):
    return put_back(drawn, jax.numpy.stack([first, second]), 0.5, LUMA_WEIGHTS)


@pytest.mark.parametrize("seed", range(3))
def test_a_sensor_s_pattern_stays_in_place_while_the_scene_moves(seed):
    rng = np.random.default_rng(seed)
    scene = 0.5 + ndimage.gaussian_filter(rng.normal(size=SHAPE), (0, 4, 4), mode="wrap")
    pattern = np.float32([0.02, 0, -0.05])[:, None, None] * (-1) ** np.arange(SHAPE[2])
    first, truth, second = (np.roll(scene, shift, 2) + pattern for shift in (-1, 0, 1))
    drawn = (np.roll(first, 1, 2) + np.roll(second, -1, 2)) / 2
    made = mended(drawn, first, second)
    assert np.abs(made - truth).mean() < np.abs(drawn - truth).mean() / 10
    np.testing.assert_allclose(np.tensordot(LUMA_WEIGHTS, made - drawn, 1), 0, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_still_tiles_do_not_show_through_a_sprite_that_crosses_them(seed):
    tiles = np.random.default_rng(seed).uniform(0, 0.6, (3, 12, 16)).repeat(4, 1).repeat(4, 2)
    first, truth, second = frames = np.stack([tiles] * 3)
    for frame, left in zip(frames, (4, 24, 44), strict=True):
        frame[:, 16:32, left : left + 16] = 1
    assert np.abs(mended(truth, first, second) - truth).max() < 0.5 / 255
