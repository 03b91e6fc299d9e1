"""Pieces for building examples that are pure functions of their index."""

import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Shaped

from vfi_jax.training.task import Window

Frames = Shaped[np.ndarray, "frames height width channels"]


def shuffled(windows: Sequence[Window], seed: int, index: int) -> Window:
    """The window at `index` of an endless run of epochs, each in its own order."""
    epoch, place = divmod(index, len(windows))
    return windows[int(_order(seed, epoch, len(windows))[place])]


def random_crop(
    frames: Frames, height: int, width: int, rng: np.random.Generator, pan: int = 0
) -> Frames:
    """A crop that moves by up to `pan` whole pixels a frame. Small frames are mirrored to fit."""
    size = np.array([height, width])
    missing = np.maximum(size - frames.shape[1:3], 0)
    if missing.any():
        frames = np.pad(frames, [(0, 0), (0, missing[0]), (0, missing[1]), (0, 0)], "symmetric")
    room, steps = frames.shape[1:3] - size, len(frames) - 1
    most = np.minimum(pan, room // steps)
    step = rng.integers(-most, most + 1)
    start = rng.integers(room - steps * np.abs(step) + 1) - steps * np.minimum(step, 0)
    corners = (start + index * step for index in range(len(frames)))
    return np.stack(
        [f[y : y + height, x : x + width] for f, (y, x) in zip(frames, corners, strict=True)]
    )


def random_flips(frames: Frames, rng: np.random.Generator) -> Frames:
    """Mirrors either way, and transposes square frames."""
    down, across = rng.choice([-1, 1], 2)
    frames = frames[:, ::down, ::across]
    square = frames.shape[1] == frames.shape[2]
    return frames.swapaxes(1, 2) if square and rng.random() < 0.5 else frames


@functools.lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> Shaped[np.ndarray, " count"]:
    return np.random.default_rng([seed, epoch]).permutation(count)
