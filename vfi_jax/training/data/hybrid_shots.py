"""Short luma shots with known frames between the sources: real windows, and rendered scenes."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from vfi_jax.evaluation.scenes.endless import random_scene, rippling
from vfi_jax.methods.planes import LUMA_WEIGHTS
from vfi_jax.training.data.sampling import random_crop
from vfi_jax.training.task import Window

Lumas = Float[np.ndarray, "frames height width"]

SCENE_SOURCES = 5
# In pixels a frame.
SCENE_SPEEDS = (6, 14, 24)
PAN_SPEED = 4
# Of filmed midpoints, these skip three frames and not one.
FAST_SHARE = 0.15
# Without ripples, the networks take all that motion does not explain for noise, and blur water.
RIPPLING_SHARE = 0.5
MOST_NOISE = 3 / 255


@dataclasses.dataclass(frozen=True)
class ShotConfig:
    """Shares are of all shots."""

    size: int = 160
    """HOMDF runs on frames of this height and width."""
    rendered_share: float = 0.4
    two_frame_share: float = 0.15
    off_centre_share: float = 0.2
    """Asks for other times than the midpoint."""


class Shot(NamedTuple):
    sources: Lumas
    truths: Lumas
    """One for each interval."""
    times: Sequence[float]
    """Of each truth within its interval."""


def random_shot(
    window: Window, windows: Sequence[Window], config: ShotConfig, rng: np.random.Generator
) -> Shot:
    """Cut from `window`, or rendered with textures from `windows`."""
    most = 2 if rng.random() < config.two_frame_share else SCENE_SOURCES
    off_centre = rng.random() < config.off_centre_share
    if rng.random() < config.rendered_share:
        return _rendered(windows, config.size, most, off_centre, rng)
    return _filmed(window, config.size, most, off_centre, rng)


def degraded(shot: Shot, rng: np.random.Generator) -> Shot:
    """Varies tone, crispness and grain, which web video has mostly lost."""
    frames = np.concatenate([shot.sources, shot.truths])
    frames = frames ** rng.uniform(0.75, 1.33) * rng.uniform(0.75, 1.15)
    if rng.random() < 0.3:
        edged = np.pad(frames, ((0, 0), (1, 1), (1, 1)), "edge")
        around = edged[:, 2:, 1:-1] + edged[:, :-2, 1:-1] + edged[:, 1:-1, 2:] + edged[:, 1:-1, :-2]
        frames = frames + rng.uniform(0, 1.2) * (frames - around / 4)
    if rng.random() < 0.5:
        frames = frames + MOST_NOISE * rng.random() ** 1.5 * rng.standard_normal(frames.shape)
    sources, truths = np.split(frames.clip(0, 1).astype(np.float32), [len(shot.sources)])
    return Shot(sources, truths, shot.times)


def _filmed(
    window: Window, size: int, most: int, off_centre: bool, rng: np.random.Generator
) -> Shot:
    stride = rng.integers(3, 5) if off_centre else 4 if rng.random() < FAST_SHARE else 2
    stride = min(int(stride), len(window) - 1)
    intervals = min((len(window) - 1) // stride, most - 1)
    start = int(rng.integers(len(window) - intervals * stride))
    frames = np.stack([window[start + k] for k in range(intervals * stride + 1)])
    frames = random_crop(frames, size, size, rng, PAN_SPEED if rng.random() < 0.25 else 0)
    lumas = _luma(frames[:: rng.choice([-1, 1])]) / 255
    steps = rng.integers(1, stride, intervals) if off_centre else np.full(intervals, stride // 2)
    return Shot(lumas[::stride], lumas[stride * np.arange(intervals) + steps], list(steps / stride))


def _rendered(
    windows: Sequence[Window], size: int, count: int, off_centre: bool, rng: np.random.Generator
) -> Shot:
    borrowed = rng.integers(len(windows), size=3 * (rng.random() < 0.7))
    pictures = [windows[int(index)][0] for index in borrowed]
    scene = random_scene(rng, size, size, pictures=pictures, speed=rng.choice(SCENE_SPEEDS))
    if rng.random() < RIPPLING_SHARE:
        scene = rippling(scene, rng)
    starts = np.arange(count) - (count - 1) / 2
    times = rng.uniform(0.05, 0.95, count - 1) if off_centre else np.full(count - 1, 0.5)
    sources, truths = (
        _luma(np.stack([scene.picture(t) for t in moments])).clip(0, 1)
        for moments in (starts, starts[:-1] + times)
    )
    return Shot(sources, truths, times.tolist())


def _luma(frames: np.ndarray) -> Lumas:
    return frames @ np.array(LUMA_WEIGHTS, np.float32)
