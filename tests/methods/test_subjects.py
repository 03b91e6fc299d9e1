"""Subjects that the default method must not lose: thin and fast, colour alone, and tiles."""

import itertools
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy import ndimage

from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.registry import load_method

pytestmark = pytest.mark.slow

SHAPE = (288, 352)


def drawn(picture, t=0.5):
    """The new frame in the middle interval of four sources, and the true one."""
    shot = [Frame(tuple(picture(time)), Fraction(time)) for time in range(4)]
    _, middle, _ = load_method().analyse(shot, Layout("yuv"))
    return np.float32(middle.render(t)), np.float32(picture(1 + t))


def wall(seed):
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 2)
    return np.uint8([90 + 80 * grain, np.full(SHAPE, 120), np.full(SHAPE, 135)])


@pytest.mark.parametrize("t", [0.25, 0.5, 0.75])
@pytest.mark.parametrize("seed", range(2))
def test_a_thin_bat_that_outruns_its_width_stays_whole(seed, t):
    def picture(time):
        planes, left = wall(seed), round(100 + 36 * time)
        planes[:, 100:170, left : left + 8] = np.uint8([210, 100, 160])[:, None, None]
        return planes

    made, truth = drawn(picture, t)
    bat = truth[0] == 210
    assert np.mean(ndimage.maximum_filter(made[0], (1, 5))[bat] > 170) > 0.9
    assert np.mean(made[0][~ndimage.binary_dilation(bat, iterations=4)] > 160) < 2e-4


def test_a_shape_that_differs_only_in_colour_moves():
    def picture(time):
        planes = np.full((3, *SHAPE), np.uint8([128, 100, 100])[:, None, None])
        left = round(40 + 16 * time)
        planes[1:, 100:180, left : left + 80] = 185
        return planes

    made, truth = drawn(picture)
    faded = (np.float32(picture(1)) + picture(2)) / 2
    assert np.abs(made - truth).mean() < np.abs(faded - truth).mean() / 3


@pytest.mark.parametrize("seed", range(3))
def test_tiles_move_by_their_least_step(seed):
    rng = np.random.default_rng(seed)
    palette = rng.integers(30, 225, (4, 3), np.uint8)
    tile, sprite = palette[rng.integers(0, 2, (8, 8))], palette[rng.integers(2, 4, (12, 10))]

    def picture(time):
        step, scene = round(2 * time), np.full((72, 88, 3), (140, 180, 95), np.uint8)
        scene[56:] = np.roll(np.tile(tile, (2, 11, 1)), -step, 1)
        scene[40 - step : 52 - step, 8 + 2 * step : 18 + 2 * step] = sprite
        return np.moveaxis(scene.repeat(4, 0).repeat(4, 1), -1, 0)

    made, truth = (planes[0, 228:, 16:-16] for planes in drawn(picture))
    assert np.abs(made - truth).mean() < truth.std() / 10


def test_a_still_wall_beside_a_swing_is_not_taken_for_a_caption(test_data):
    """The bat's outline passes through the wall's own brightness, where nothing seems to change."""
    with av.open(test_data / "train/edgetam_06_pingpong.mp4") as clip:
        lumas = [f.to_ndarray() for f in itertools.islice(clip.decode(video=0), 48, 51)]
    shot = [
        Frame((a[:720], *a[720:].reshape(2, 360, 640)), Fraction(k)) for k, a in enumerate(lumas)
    ]
    _, last = load_method().analyse(shot, Layout("yuv"))
    ahead_of_the_bat = np.s_[285:320, 790:812]
    assert lumas[2][ahead_of_the_bat].min() < lumas[1][ahead_of_the_bat].min() - 80
    made = np.float32(last.render(0.5)[0])
    assert np.abs(made - lumas[1][:720])[ahead_of_the_bat].max() < 25
