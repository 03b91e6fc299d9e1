"""Decides which steps between frames show the same picture again within motion."""

import enum
from collections.abc import Sequence

import numpy as np

from vfi_jax.video.content.detail import has_new_detail, is_like_noise
from vfi_jax.video.content.steps import MOVED_SHARE, Step

# Differences within a tile, in 8-bit codes.
LEAST_MOTION = 4.0
LEAST_DRIFT = 0.5
NOISE = 7.0
# Lossy coding leaves a repeat with up to this share of the motion around it.
PEAK_RATIO = 0.3
MEAN_RATIO = 0.25
DRIFTING_SHARE = 0.003
# A change in fewer tiles may be a typed letter or a blinking light.
MANY_TILES = 10
# A mean change of this many codes, of which a shift explains this share, is motion and not noise.
LEAST_SHIFT, SHIFTED_SHARE = 0.6, 0.6
# A step below this share of the steps on both sides may be a repeat that coding has disturbed.
DIP_RATIO = 0.7
# Below this peak nothing changes.
STILL = 0.5
# A difference above this share of the peak is strong. Motion leaves less than the next two shares
# of the strong ones as a net change of light.
STRONG_SHARE, NET_LIGHT, NET_LIGHT_IN_FEW_TILES = 1 / 3, 0.9, 0.4
MOST_OF_PICTURE = 0.5
STEADY_AGREEMENT = 0.4
# Across a turn, the picture changes by less than this share of either step beside it.
TURNED_BACK = 0.8


class Change(enum.IntEnum):
    """What a frame shows, compared with the one before it."""

    NEW = 0
    REPEAT = 1
    """The same picture, which is shown two or three times within motion."""
    FREEZE = 2
    """The same picture, which is shown more often within motion."""
    DIP = 3
    """Perhaps the same picture."""
    STILL = 4
    """The same picture, with no motion around."""
    DETAIL = 5
    """Nearly the same picture, but with something new in it."""
    CUT = 6


def may_pause(before: Step | None, step: Step) -> bool:
    """A quick test that spares reading ahead. `before` is None at a cut or the film's start."""
    return before is None or step.peak <= PEAK_RATIO * before.peak


def is_pause(before: Step | None, pause: Sequence[Step], after: Step | None) -> bool:
    """Whether the steps of `pause` show nothing new, between steps that move.

    A bound is None at a cut or an end of the film, which says nothing about the shot's motion.
    """
    bounds = [bound for bound in (before, after) if bound is not None]
    return (
        bool(bounds)
        and all(_is_far_smaller(still, bound) for still in pause for bound in bounds)
        and all(map(_is_motion, bounds))
        and not any(_goes_on(still, bounds) for still in pause)
        and not _turns_back(bounds)
        and _shows_nothing_new(pause, bounds)
    )


def change_outside_pause(earlier: Sequence[Step], step: Step, later: Sequence[Step]) -> Change:
    """Whether the step could yet be a repeat, if a cadence expects one there."""
    if step.peak < STILL:
        return Change.DETAIL if has_new_detail(step, []) else Change.STILL
    # At the end of a shot, a shorter side may hold nothing but another repeat.
    sides = [
        side for side in (earlier, later) if side and len(side) >= max(len(earlier), len(later))
    ]
    bounds = [max(side, key=lambda other: other.peak) for side in sides]
    if not bounds or any(step.peak > DIP_RATIO * bound.peak for bound in bounds):
        return Change.NEW
    return Change.DETAIL if _shows_news(step, bounds) else Change.DIP


def _shows_nothing_new(pause: Sequence[Step], bounds: list[Step]) -> bool:
    doubtful = [still for still in pause if _shows_news(still, bounds)]
    peaks = [still.block_peak for still in pause if still not in doubtful]
    return all(is_like_noise(still.block_peak, peaks) for still in doubtful)


def _shows_news(step: Step, bounds: list[Step]) -> bool:
    is_shifted = step.size > LEAST_SHIFT and step.shifted_share > SHIFTED_SHARE
    return is_shifted or has_new_detail(step, bounds)


def _is_far_smaller(still: Step, bound: Step) -> bool:
    if still.peak > PEAK_RATIO * bound.peak or bound.peak < LEAST_MOTION:
        return False
    moved = _moved(bound)
    return still.tiles[moved].mean() < MEAN_RATIO * bound.tiles[moved].mean()


def _is_motion(step: Step) -> bool:
    """A thing that moves gives back the light that it takes; one that appears does not.

    A change of most of the picture, such as a cut, bounds a pause as motion does.
    """
    moved = _moved(step)
    if moved.mean() > MOST_OF_PICTURE:
        return True
    strong = step.difference[np.abs(step.difference) > STRONG_SHARE * step.peak]
    tolerance = NET_LIGHT if moved.sum() >= MANY_TILES else NET_LIGHT_IN_FEW_TILES
    return abs(strong.sum()) < tolerance * np.abs(strong).sum()


def _goes_on(step: Step, bounds: list[Step]) -> bool:
    """Whether a part of the picture keeps moving, like a background behind a figure on twos."""
    around = np.max([bound.tiles for bound in bounds], axis=0)
    if (step.tiles > NOISE + PEAK_RATIO * around).any():
        return True
    # An encoder smears faint motion into a repeat, so a little drift is no evidence.
    if step.tiles.mean() < MEAN_RATIO * min(bound.tiles.mean() for bound in bounds):
        return False
    steady = np.min([step.agreement(bound) for bound in bounds], axis=0) > STEADY_AGREEMENT
    return bool((steady & (step.tiles > LEAST_DRIFT)).mean() > DRIFTING_SHARE)


def _turns_back(bounds: list[Step]) -> bool:
    """At the top of a throw two frames are alike, yet both are true."""
    across = Step(bounds[0].before, bounds[-1].after)
    return across.tiles.mean() < TURNED_BACK * min(bound.tiles.mean() for bound in bounds)


def _moved(step: Step) -> np.ndarray:
    return step.tiles > MOVED_SHARE * step.peak
