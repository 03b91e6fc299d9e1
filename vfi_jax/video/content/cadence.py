"""Finds the steady pattern in which pictures are repeated, as when film is shown at 30 or 60 fps.

A cadence of p pictures in q frames has a phase f. Frame n starts a new picture if
(n p + f) mod q < p, and comes ((n p + f) mod q) / p frames after that picture's even time.
"""

import functools
import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from vfi_jax.video.content.detail import is_like_noise
from vfi_jax.video.content.repeats import Change

# Pictures a second of film, video and generators. These need less proof than other rates.
COMMON_RATES = (12, 15, 16, 18, 20, 24, 25, 30, 48, 50, 60)
# A picture counts once if it is shown this often. At a common rate it may be shown more often.
MOST_SHOWINGS, MOST_SHOWINGS_IN_CADENCE = 3, 6
LONGEST_CYCLE = 12
"""In frames, unless a cycle fits a whole number of times into a second."""
LEAST_FRAMES, LEAST_REPEATS = 20, 2
"""What a cadence must explain. A film that it explains from end to end may be shorter."""
# How far a frame's duration may differ from the others', as a share.
JITTER = 0.1
# A dropped frame is caught up whole. This share of it, after most repeats, is taken as proof.
CAUGHT_UP = 0.35

SURE = (Change.REPEAT, Change.FREEZE)


class Evidence(NamedTuple):
    number: int
    change: Change
    size: float
    """Grows with the motion from the frame before."""
    gap: Fraction
    """Seconds since the frame before."""
    peak: float = 0.0
    """Of a repeat or a detail, the largest difference in a block of pixels."""


class Cadence(NamedTuple):
    pictures: int
    frames: int
    phase: int

    @property
    def ratio(self) -> Fraction:
        return Fraction(self.pictures, self.frames)

    def lag(self, number: int) -> Fraction:
        """How many frames after its picture's even time a frame comes."""
        return Fraction((number * self.pictures + self.phase) % self.frames, self.pictures)

    def repeats(self, number: int) -> bool:
        return self.lag(number) >= 1


def follow(
    current: Cadence | None, history: Sequence[Evidence], future: Sequence[Evidence], ends: bool
) -> Cadence | None:
    """The cadence at the last frame of `history`. `ends` says that the film ends with `future`."""
    here = history[-1]
    if current:
        # A cut may start another phase, which shows only some frames later.
        checked = [here, *future] if here.change == Change.CUT else [here]
        if not _Fit(np.array([current]), checked, history[-2].gap or here.gap).conflicts.any():
            return current
    is_whole_film = ends and history[0].number == 0
    return _search([*history, *future], len(history) - 1, is_whole_film, current)


def may_drop(cadence: Cadence, frame: Evidence, around: Sequence[Evidence]) -> bool:
    """Whether a frame is a repeat, given that the cadence expects one."""
    if frame.change == Change.DETAIL:
        peaks = [other.peak for other in around if other.change == Change.REPEAT]
        return is_like_noise(frame.peak, peaks)
    # On twos or threes a hold is the animator's, and stays as it is.
    if frame.change == Change.STILL:
        return cadence.pictures > 1
    if frame.change == Change.FREEZE:
        return cadence.frames > MOST_SHOWINGS
    return frame.change != Change.CUT


def _search(
    evidence: Sequence[Evidence], here: int, is_whole_film: bool, current: Cadence | None
) -> Cadence | None:
    """The cadence through `evidence[here]` that reaches furthest, if there is proof of one."""
    gap = evidence[here].gap or evidence[-1].gap
    if gap <= 0:
        return None
    cadences, needed, is_common = _candidates(round(1 / gap))
    fit = _Fit(cadences, evidence, gap)
    position = np.arange(len(evidence))
    start = np.where(fit.conflicts & (position <= here), position + 1, 0).max(axis=1)
    stop = np.where(fit.conflicts & (position >= here), position, len(evidence)).min(axis=1)
    run = (position >= start[:, None]) & (position < stop[:, None])

    explained = (run & fit.explained).sum(axis=1)
    sure = (run & fit.explained & np.isin(fit.changes, SURE)).sum(axis=1)
    is_enough = (explained >= LEAST_FRAMES) | (is_whole_film & run.all(axis=1))
    is_current = (cadences == (current or -1)).all(axis=1)
    is_proven = is_enough & (explained >= needed) & (sure >= LEAST_REPEATS)
    found = np.flatnonzero((start <= here) & (is_proven | is_current))
    # An odd rate may bridge an edit by chance. The sort is stable, and simple cadences come first.
    reach = stop + LEAST_FRAMES * is_common
    for index in sorted(found, key=lambda i: (-reach[i], -explained[i], not is_current[i])):
        cadence = Cadence(*cadences[index].tolist())
        if is_current[index] or not _hides_dropped(cadence, evidence[start[index] : stop[index]]):
            return cadence
    return None


class _Fit:
    """How each cadence (a row) fits each frame (a column)."""

    def __init__(
        self, cadences: Int[np.ndarray, "count 3"], evidence: Sequence[Evidence], gap: Fraction
    ) -> None:
        numbers, self.changes = np.array([frame[:2] for frame in evidence]).T
        gaps = np.array([float(frame.gap) for frame in evidence]) / float(gap)
        pictures, frames, phase = cadences.T[..., None]
        repeats = (numbers * pictures + phase) % frames >= pictures
        is_new = self.changes == Change.NEW
        is_unsteady = (gaps > 0) & (np.abs(gaps - 1) > JITTER)
        self.conflicts: Bool[np.ndarray, "count frames"] = is_unsteady | np.where(
            repeats, is_new, self.changes == Change.REPEAT
        )
        is_same = np.isin(self.changes, (*SURE, Change.DIP))
        self.explained: Bool[np.ndarray, "count frames"] = np.where(repeats, is_same, is_new)


@functools.lru_cache(64)
def _candidates(rate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cadences at a frame rate, how many frames each must explain, and which are common."""
    common = {Fraction(own, rate) for own in COMMON_RATES if own < rate}
    common = {ratio for ratio in common if ratio * MOST_SHOWINGS_IN_CADENCE >= 1}
    cycles = [*range(2, LONGEST_CYCLE + 1), *(q for q in range(2, 31) if rate % q == 0)]
    others = {Fraction(p, q) for q in cycles for p in range(1, q) if p * MOST_SHOWINGS >= q}
    cadences, needed, is_common = [], [], []
    for ratio in sorted(common | others, key=lambda ratio: (ratio.denominator, ratio)):
        p, q = ratio.numerator, ratio.denominator
        # Frames from one picture with the rarer number of showings to the next.
        beat = q / max(min(q % p, -q % p), 1)
        cadences += [(p, q, phase) for phase in range(q)]
        needed += [2 * beat - 2 if ratio in common else 4 * beat - 2] * q
        is_common += [ratio in common] * q
    return np.array(cadences), np.array(needed), np.array(is_common)


def _hides_dropped(cadence: Cadence, run: Sequence[Evidence]) -> bool:
    """Whether motion catches up after the longer showings. Then a capture has dropped frames at
    a steady beat, and the timestamps are true.
    """
    starts = [frame for frame in run if not cadence.repeats(frame.number)]
    steps = [(b.number - a.number, b) for a, b in itertools.pairwise(starts)]
    ratios = [
        (first.size / second.size) ** (first_length - second_length)
        for (first_length, first), (second_length, second) in itertools.pairwise(steps)
        if first_length != second_length and first.change == second.change == Change.NEW
        if first.size and second.size
    ]
    shorter = cadence.frames // cadence.pictures
    return bool(ratios) and bool(np.quantile(ratios, 0.25) > 1 + CAUGHT_UP / shorter)
