"""Short shots with known frames between the sources: real windows, and rendered scenes."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from PIL import Image

from vfi_jax.evaluation.scenes.endless import random_scene, rippling
from vfi_jax.training.data.bodies import random_bodies, render
from vfi_jax.training.data.colour import Pictures, to_yuv, turn_hues
from vfi_jax.training.data.sampling import random_crop
from vfi_jax.training.task import Window

SCENE_SOURCES = 5
# In pixels a frame.
SCENE_SPEEDS = (6, 14, 24)
PAN_SPEED, BODY_SPEED = 4, 44
# Bodies are this much larger than the matcher, at half the size, sees them.
BODY_SCALE = 1.6
# Of filmed midpoints, these skip three frames and not one.
FAST_SHARE = 0.15
# Without ripples, the networks take all that motion does not explain for noise, and blur water.
RIPPLING_SHARE = 0.5
MOST_NOISE = 3 / 255
# Shots with hardly any contrast in luma, where only the matcher sees the motion.
ISOLUMINANT_SHARE = 0.03
# Of this many places in a window, the one that changes most is taken.
PLACES_TRIED = 2


@dataclasses.dataclass(frozen=True)
class ShotConfig:
    """Shares are of all shots."""

    size: int = 160
    """HOMDF runs on frames of this height and width."""
    rendered_share: float = 0.4
    bodies_share: float = 0.0
    """Has rendered bodies drawn over it."""
    two_frame_share: float = 0.15
    off_centre_share: float = 0.2
    """Asks for other times than the midpoint."""


class Shot(NamedTuple):
    sources: Pictures
    truths: Pictures
    """One for each interval."""
    times: Sequence[float]
    """Of each truth within its interval."""

    def pictures(self) -> Pictures:
        return np.concatenate([self.sources, self.truths])

    def showing(self, pictures: Pictures) -> "Shot":
        sources, truths = np.split(pictures.astype(np.float32), [len(self.sources)])
        return Shot(sources, truths, self.times)


def random_shot(
    window: Window, windows: Sequence[Window], config: ShotConfig, rng: np.random.Generator
) -> Shot:
    """Cut from `window`, or rendered with textures from `windows`."""
    most = 2 if rng.random() < config.two_frame_share else SCENE_SOURCES
    off_centre = rng.random() < config.off_centre_share
    if rng.random() < config.rendered_share:
        shot = _rendered(windows, config.size, most, off_centre, rng)
    else:
        shot = _filmed(window, config.size, most, off_centre, rng)
    return _with_bodies(shot, rng) if rng.random() < config.bodies_share else shot


def degraded(shot: Shot, rng: np.random.Generator) -> Shot:
    """Varies tone, hue, crispness and grain, which web video has mostly lost."""
    pictures = turn_hues(shot.pictures(), rng)
    lumas = pictures[:, 0].clip(0, 1) ** rng.uniform(0.75, 1.33) * rng.uniform(0.75, 1.15)
    if rng.random() < ISOLUMINANT_SHARE:
        lumas = rng.uniform(0.2, 0.7) + 0.05 * rng.random() ** 2 * lumas
    if rng.random() < 0.3:
        edged = np.pad(lumas, ((0, 0), (1, 1), (1, 1)), "edge")
        around = edged[:, 2:, 1:-1] + edged[:, :-2, 1:-1] + edged[:, 1:-1, 2:] + edged[:, 1:-1, :-2]
        lumas = lumas + rng.uniform(0, 1.2) * (lumas - around / 4)
    if rng.random() < 0.5:
        lumas = lumas + MOST_NOISE * rng.random() ** 1.5 * rng.standard_normal(lumas.shape)
    pictures[:, 0] = lumas.clip(0, 1)
    return shot.showing(pictures)


def _filmed(
    window: Window, size: int, most: int, off_centre: bool, rng: np.random.Generator
) -> Shot:
    stride = rng.integers(3, 5) if off_centre else 4 if rng.random() < FAST_SHARE else 2
    stride = min(int(stride), len(window) - 1)
    intervals = min((len(window) - 1) // stride, most - 1)
    start = int(rng.integers(len(window) - intervals * stride))
    frames = _reduced(window[start : start + intervals * stride + 1], size, rng)
    pan = PAN_SPEED if rng.random() < 0.25 else 0
    crops = (random_crop(frames, size, size, rng, pan) for _ in range(PLACES_TRIED))
    crop = max(crops, key=lambda c: np.square(np.diff(np.float32(c[:, ::4, ::4]), axis=0)).sum())
    pictures = to_yuv(crop[:: rng.choice([-1, 1])] / np.float32(255))
    steps = rng.integers(1, stride, intervals) if off_centre else np.full(intervals, stride // 2)
    truths = pictures[stride * np.arange(intervals) + steps]
    return Shot(pictures[::stride], truths, list(steps / stride))


def _reduced(window: Window, size: int, rng: np.random.Generator) -> np.ndarray:
    """At any scale from the window's own to the one where a shot just fits."""
    pictures = [Image.fromarray(frame) for frame in window]
    scale = max(min(pictures[0].size) / size, 1) ** rng.random()
    shape = round(pictures[0].width / scale), round(pictures[0].height / scale)
    return np.stack([np.asarray(p.resize(shape, Image.Resampling.BICUBIC)) for p in pictures])


def _rendered(
    windows: Sequence[Window], size: int, count: int, off_centre: bool, rng: np.random.Generator
) -> Shot:
    borrowed = rng.integers(len(windows), size=3 * (rng.random() < 0.7))
    pictures = [windows[int(index)][0] for index in borrowed]
    scene = random_scene(rng, size, size, pictures=pictures, speed=rng.choice(SCENE_SPEEDS))
    if rng.random() < RIPPLING_SHARE:
        scene = rippling(scene, rng)
    times = rng.uniform(0.05, 0.95, count - 1) if off_centre else np.full(count - 1, 0.5)
    pictures_at = to_yuv(np.stack([scene.picture(t) for t in _moments(times)]))
    return Shot(pictures_at[:count], pictures_at[count:], times.tolist())


def _with_bodies(shot: Shot, rng: np.random.Generator) -> Shot:
    texture, moments = shot.sources[0], _moments(np.array(shot.times))
    size, cartoon = texture.shape[-1], rng.random() < 0.2
    bodies = random_bodies(rng, texture, moments.tolist(), size, BODY_SPEED, BODY_SCALE, cartoon)
    # One frame at a time, so that shots of every length share one program.
    drawn = [render(bodies.at(k), texture, p[None])[0] for k, p in enumerate(shot.pictures())]
    return shot.showing(np.concatenate(jax.device_get(drawn)))


def _moments(times: Float[np.ndarray, " intervals"]) -> Float[np.ndarray, " frames"]:
    """Of a shot's sources and then of its truths, with the middle of the shot at zero."""
    starts = np.arange(len(times) + 1) - len(times) / 2
    return np.concatenate([starts, starts[:-1] + times])
