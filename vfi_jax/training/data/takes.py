"""The pictures of a short shot: filmed, a rendered scene, or a stage for rendered bodies."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from PIL import Image

from vfi_jax.evaluation.scenes.endless import random_scene, rippling
from vfi_jax.training.data.colour import Pictures, to_yuv
from vfi_jax.training.task import Window

Moments = Float[np.ndarray, " frames"]
"""In intervals from the middle of the shot."""

# Speeds are in pixels an interval.
SCENE_SPEEDS = (6, 14, 24)
PAN_SPEED, PANNED_SHARE = 12, 0.3
# Of this many places in a window, the one that changes most is taken.
PLACES_TRIED = 3
# Without ripples, the networks take all that motion does not explain for noise, and blur water.
RIPPLING_SHARE = 0.4
FLAT_SHARE, TILED_SHARE = 0.35, 0.35


def filmed(frames: Window, moments: Moments, size: int, rng: np.random.Generator) -> Pictures:
    """A square at any scale from the frames' own to the one where it just fits."""
    pictures = list(frames)
    extent = np.array(pictures[0].shape[1::-1])
    most = extent.min() / size
    side = size * min(most ** rng.random(), most)
    path = np.zeros((len(moments), 2))
    if rng.random() < PANNED_SHARE:
        velocity, acceleration = rng.normal(0, PAN_SPEED * rng.random(), (2, 2))
        path = np.outer(moments, velocity) + np.outer(moments**2, acceleration / 12)
        path -= path.min(0)
        path *= np.minimum((extent - side) / np.maximum(path.max(0), 1e-6), 1)
    change = np.square(np.diff(np.float32([p[::8, ::8, 1] for p in pictures]), axis=0)).sum(0)

    def action(corner: np.ndarray) -> float:
        (left, top), (right, bottom) = np.array([corner // 8, (corner + side) // 8], int)
        return float(change[top:bottom, left:right].sum())

    corner = max(rng.random((PLACES_TRIED, 2)) * (extent - side - path.max(0)), key=action)
    kernel = Image.Resampling.BICUBIC if rng.random() < 0.6 else Image.Resampling.HAMMING
    boxes = np.concatenate([corner + path, corner + path + side], 1).clip(0, [*extent, *extent])
    squares = [
        Image.fromarray(picture).resize((size, size), kernel, tuple(box))
        for picture, box in zip(pictures, boxes, strict=True)
    ]
    return to_yuv(np.array(squares) / np.float32(255))


def rendered(
    windows: Sequence[Window], moments: Moments, size: int, rng: np.random.Generator
) -> Pictures:
    borrowed = rng.integers(len(windows), size=3 * (rng.random() < 0.7))
    pictures = [windows[int(index)][0] for index in borrowed]
    scene = random_scene(rng, size, size, pictures=pictures, speed=rng.choice(SCENE_SPEEDS))
    if rng.random() < RIPPLING_SHARE:
        scene = rippling(scene, rng)
    return to_yuv(np.stack([scene.picture(moment) for moment in moments]))


def staged(window: Window, moments: Moments, size: int, rng: np.random.Generator) -> Pictures:
    """One still picture or one colour, sometimes with a band of scrolling tiles, as in a game."""
    (still,) = filmed(window[:1], moments[:1], size, rng)
    if rng.random() < FLAT_SHARE:
        still[:] = still[:, :1, :1]
    pictures = np.stack([still] * len(moments))
    if rng.random() < TILED_SHARE:  # Of all the matches in tiles, the nearest is meant.
        cell, counts = rng.integers(1, 7), rng.integers(3, 10, 2).tolist()
        palette = to_yuv(rng.random((1, 1, rng.integers(2, 5), 3)))[0, :, 0]
        tile, top = palette[:, rng.integers(palette.shape[1], size=counts)], rng.integers(size)
        speed = 2 * round(0.17 * cell * counts[1] * rng.uniform(-1, 1))
        for picture, moment in zip(pictures, moments, strict=True):
            rows, columns = np.arange(top, size), np.arange(size) - round(speed * moment)
            picture[:, top:] = tile[:, rows // cell % counts[0]][..., columns // cell % counts[1]]
    return pictures
