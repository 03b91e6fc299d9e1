import jax
import numpy as np
import pytest
from scipy import ndimage

from vfi_jax.homdf import overlay
from vfi_jax.ops.bounds import whole

SHAPE, SPEED = (64, 96), 12
SPOT = np.s_[28:36, 40:48]


def held(first, second):
    flow = np.zeros((2, *first.shape), np.float32)
    flow[0] = SPEED
    still = np.float32(np.abs(first - second) < 0.01)
    frames = np.float32([first, second])
    return jax.jit(overlay.hold)(frames, still, flow, np.ones_like(still), whole(still.shape))[SPOT]


def pan(seed):
    scene = 120 + 400 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 4)
    return scene, np.roll(scene, SPEED, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_mark_that_a_pan_passes_behind_is_held(seed):
    first, second = pan(seed)
    first[SPOT] = second[SPOT] = 250
    assert held(first, second).min() == 1


@pytest.mark.parametrize("seed", range(3))
def test_pixels_that_are_unchanged_by_chance_are_not(seed):
    first = pan(seed)[0] / 20 + 120
    second = np.full(SHAPE, 20.0)
    second[:, :44] = 230
    second[:, 44] = first[:, 44]
    assert held(first, second).max() == 0


@pytest.mark.parametrize(("contrast", "is_held"), [(30, 0), (200, 1)], ids=["scenery", "lettering"])
def test_before_a_camera_at_rest_only_hard_outlines_are_held(contrast, is_held):
    first, second = (np.pad(100 + frame / 6, ((0, 64), (0, 0))) for frame in pan(0))
    first[SPOT] = second[SPOT] = 120 + contrast * (np.arange(8) // 2 % 2 - 0.5)
    first[SPOT][[0, -1]] = second[SPOT][[0, -1]] = 120
    assert held(first, second).mean() == pytest.approx(is_held, abs=0.2)
