"""Short shots with a known frame, and a known flow, in each interval."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from vfi_jax.training.data import takes, teacher
from vfi_jax.training.data.bodies import random_bodies, render
from vfi_jax.training.data.colour import Pictures, turn_hues
from vfi_jax.training.task import Window

# Frames of a window from one source to the next, with their odds.
MIDPOINT_STRIDES = {2: 0.65, 4: 0.3, 6: 0.05}
OFF_CENTRE_STRIDES = {3: 0.55, 4: 0.35, 6: 0.1}
# In pixels an interval, and the range of their sizes.
BODY_SPEED, BODY_SCALES = 50, (1.2, 2.4)
CARTOON_SHARE = 0.2
LETTERBOXED_SHARE = 0.04
MOST_NOISE = 3 / 255


@dataclasses.dataclass(frozen=True)
class ShotConfig:
    """Shares are of all shots."""

    size: int = 160
    """HOMDF runs on frames of this height and width."""
    rendered_share: float = 0.4
    staged_share: float = 0.0
    """Rendered bodies before a still background."""
    bodies_share: float = 0.0
    """Of the other shots, these have rendered bodies drawn over them."""
    two_frame_share: float = 0.15
    off_centre_share: float = 0.2
    """Asks for other times than the midpoint."""


class Shot(NamedTuple):
    pictures: Pictures
    """Sources, with a true frame between each two."""
    times: Float[np.ndarray, " intervals"]
    """Of each true frame within its interval."""
    flows: Float[np.ndarray, "intervals 2 2 half_height half_width"]
    """From each true frame to its sources, at half the size."""
    confidence: Float[np.ndarray, "intervals half_height half_width"]


def random_shot(
    window: Window,
    windows: Sequence[Window],
    config: ShotConfig,
    most_intervals: int,
    rng: np.random.Generator,
) -> Shot:
    """Cut from `window`, or rendered with textures from `windows`."""
    count = 1 if rng.random() < config.two_frame_share else most_intervals
    off_centre, kind = rng.random() < config.off_centre_share, rng.random()
    is_staged = 0 <= kind - config.rendered_share < config.staged_share
    if kind < config.rendered_share or is_staged:
        times = rng.uniform(0.05, 0.95, count) if off_centre else np.full(count, 0.5)
        if is_staged:
            pictures = takes.staged(window, _moments(times), config.size, rng)
        else:
            pictures = takes.rendered(windows, _moments(times), config.size, rng)
    else:
        frames, times = _picked(window, count, off_centre, rng)
        pictures = takes.filmed(frames, _moments(times), config.size, rng)
    pictures = pictures.astype(np.float32)
    labels = [
        teacher.label(pictures[2 * k : 2 * k + 3], np.float32(t)) for k, t in enumerate(times)
    ]
    shot = Shot(pictures, times, *map(np.stack, zip(*labels, strict=True)))
    return _with_bodies(shot, rng) if is_staged or rng.random() < config.bodies_share else shot


def degraded(shot: Shot, rng: np.random.Generator) -> Shot:
    """Varies tone, hue, crispness and grain, which web video has mostly lost."""
    pictures = turn_hues(shot.pictures, rng)
    lumas = pictures[:, 0].clip(0, 1) ** rng.uniform(0.75, 1.33) * rng.uniform(0.75, 1.15)
    if rng.random() < 0.3:
        edged = np.pad(lumas, ((0, 0), (1, 1), (1, 1)), "edge")
        around = edged[:, 2:, 1:-1] + edged[:, :-2, 1:-1] + edged[:, 1:-1, 2:] + edged[:, 1:-1, :-2]
        lumas = lumas + rng.uniform(0, 1.2) * (lumas - around / 4)
    if rng.random() < 0.5:
        grain = rng.standard_normal(lumas.shape, np.float32)
        lumas = lumas + MOST_NOISE * rng.random() ** 1.5 * grain
    pictures[:, 0] = lumas.clip(0, 1)
    confidence = shot.confidence.copy()
    if rng.random() < LETTERBOXED_SHARE:
        top = rng.integers(confidence.shape[1] // 4 + 1)
        pictures[..., : 2 * top, :] = confidence[:, :top] = 0
    return shot._replace(pictures=pictures, confidence=confidence)


def _picked(
    window: Window, most: int, off_centre: bool, rng: np.random.Generator
) -> tuple[Window, Float[np.ndarray, " intervals"]]:
    odds = OFF_CENTRE_STRIDES if off_centre else MIDPOINT_STRIDES
    stride = min(int(rng.choice(list(odds), p=list(odds.values()))), len(window) - 1)
    count = min((len(window) - 1) // stride, most)
    steps = rng.integers(1, stride, count) if off_centre else np.full(count, stride // 2)
    places = np.round(stride * (_moments(steps / stride) + count / 2)).astype(int)
    places += rng.integers(len(window) - count * stride)
    window = window[:: int(rng.choice([-1, 1]))]
    return [window[int(place)] for place in places], steps / stride


def _with_bodies(shot: Shot, rng: np.random.Generator) -> Shot:
    texture, cartoon = shot.pictures[0], rng.random() < CARTOON_SHARE
    moments, scale = _moments(shot.times).tolist(), rng.uniform(*BODY_SCALES)
    bodies = random_bodies(rng, texture, moments, len(texture[0]), BODY_SPEED, scale, cartoon)
    # One frame at a time, so that shots of every length share one program.
    drawn = [
        render(bodies.at([k, k - k % 2, k + k % 2]), texture, picture)
        for k, picture in enumerate(shot.pictures)
    ]
    pictures, flows, shown = map(np.stack, zip(*jax.device_get(drawn), strict=True))
    flows, shown = flows[1::2, 1:, :, ::2, ::2] / 2, shown[1::2, ::2, ::2]
    flows = np.where(shown[:, None, None], flows, shot.flows)
    return Shot(pictures, shot.times, flows, np.maximum(shot.confidence, shown))


def _moments(times: Float[np.ndarray, " intervals"]) -> takes.Moments:
    starts = np.arange(len(times) + 1) - len(times) / 2
    return np.sort(np.concatenate([starts, starts[:-1] + times]))
