"""Marks the frames that start a new shot or repeat a picture, and gives pictures even times."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content import repeats
from vfi_jax.video.content.cadence import (
    MOST_SHOWINGS,
    MOST_SHOWINGS_IN_CADENCE,
    SURE,
    Cadence,
    Evidence,
    follow,
    may_drop,
)
from vfi_jax.video.content.cuts import catches_up, is_blanking, is_cut
from vfi_jax.video.content.repeats import Change
from vfi_jax.video.content.steps import Step
from vfi_jax.video.content.thumbnails import thumbnail
from vfi_jax.video.cursor import Cursor

# All in frames.
CUT_CONTEXT = 3
LONGEST_FREEZE = 8
CADENCE_HISTORY = 100
# The search for a cadence looks far ahead only once a repeat is near, or where a shot starts with
# a hint of one. It looks less far at large sizes.
NEAR, LEAST_FAR, FAR = 6, 12, 56
FAR_BYTES = 168 << 20

LOOK_AHEAD = CUT_CONTEXT + LONGEST_FREEZE + FAR
"""The most frames that are read beyond the one that is yielded."""


class _Marks(NamedTuple):
    frame: Frame
    """On a cadence, its time is the even one."""
    cut: bool
    """The frame starts a new shot. Never true of the first frame of a stream."""
    repeat: bool
    """The frame shows the one before it again, within motion. Never true together with `cut`."""


class Marked(_Marks):
    """Callers unpack it into three, so `fade` is not one of the tuple's fields."""

    fade: bool = False
    """This frame or the one before is blank, so there is no motion to follow, yet it is no cut."""


class _Stepped(NamedTuple):
    frame: Frame
    step: Step | None
    """From the frame before. None where a shot starts."""
    cut: bool = False
    fade: bool = False


class _Judged(NamedTuple):
    frame: Frame
    cut: bool
    fade: bool
    evidence: Evidence


def mark(
    frames: Iterable[Frame], layout: Layout, *, keep_repeats: bool = False, repair: bool = False
) -> Iterator[Marked]:
    """Yields every frame with its marks. Times are in seconds.

    `repair` also takes freezes of up to `LONGEST_FREEZE` frames for repeats. `keep_repeats` finds
    only cuts.
    """
    stepped = _find_cuts(frames, layout, repair and not keep_repeats)
    if keep_repeats:
        return (_marked(item.frame, item.cut, False, item.fade) for item in stepped)
    longest = LONGEST_FREEZE if repair else MOST_SHOWINGS_IN_CADENCE - 1
    return _follow_cadence(_judge(stepped, longest), repair)


def _marked(frame: Frame, cut: bool, repeat: bool, fade: bool) -> Marked:
    marked = Marked(frame, cut, repeat)
    marked.fade = fade
    return marked


def _find_cuts(frames: Iterable[Frame], layout: Layout, repair: bool) -> Iterator[_Stepped]:
    def steps() -> Iterator[_Stepped]:
        before = None
        for frame in frames:
            after = thumbnail(frame.planes, layout)
            yield _Stepped(frame, before and Step(before, after))
            before = after

    cursor = Cursor(steps(), CUT_CONTEXT)
    changes: collections.deque[float] = collections.deque(maxlen=LONGEST_FREEZE + 1)
    for item in cursor:
        if (step := item.step) is None:
            yield item
            continue
        cut = is_cut(_steps(cursor.earlier), step, _steps(cursor.later(CUT_CONTEXT)))
        if cut and not (repair and catches_up(changes, step)):
            yield _Stepped(item.frame, None, cut=True)
        else:
            yield item._replace(fade=is_blanking(step))
        changes.appendleft(step.change)


def _steps(items: Iterable[_Stepped]) -> list[Step]:
    """The steps as far as the shot goes. A blank frame ends it too."""
    within = itertools.takewhile(lambda item: item.step and not item.fade, items)
    return [item.step for item in within if item.step]


def _judge(stepped: Iterable[_Stepped], longest_pause: int) -> Iterator[_Judged]:
    cursor = Cursor(stepped, MOST_SHOWINGS - 1)
    paused: list[Change] = []
    for number, item in enumerate(cursor):
        step, earlier = item.step, _steps(cursor.earlier)
        if step and not item.fade and not paused:
            length = _pause_length(earlier, step, cursor, longest_pause)
            paused = [Change.REPEAT if length < MOST_SHOWINGS else Change.FREEZE] * length
        if paused:
            change = paused.pop()
        elif step is None:
            change = Change.CUT
        else:
            later = _steps(cursor.later(MOST_SHOWINGS - 1))
            change = repeats.change_outside_pause(earlier, step, later)
        gap = item.frame.time - cursor.earlier[0].frame.time if number else Fraction(0)
        evidence = Evidence(number, change, step.size if step else 0.0, gap)
        if step and change in (Change.REPEAT, Change.DETAIL):
            evidence = evidence._replace(peak=step.block_peak)
        yield _Judged(item.frame, item.cut, item.fade, evidence)


def _pause_length(earlier: list[Step], step: Step, cursor: Cursor[_Stepped], longest: int) -> int:
    """The number of steps in the longest pause that `step` begins."""
    before = earlier[0] if earlier else None
    steps, length = [step], 0
    while length < min(len(steps), longest) and repeats.may_pause(before, steps[length]):
        length += 1
        steps = [step, *_steps(cursor.later(length))]
    for count in range(length, 0, -1):
        if repeats.is_pause(before, steps[:count], steps[count] if count < len(steps) else None):
            return count
    return 0


def _follow_cadence(judged: Iterable[_Judged], repair: bool) -> Iterator[Marked]:
    cursor = Cursor(judged)
    history: collections.deque[Evidence] = collections.deque(maxlen=CADENCE_HISTORY)
    cadence: Cadence | None = None
    anchor = Fraction(0)  # The lag of the frames that keep their times.
    for frame, cut, fade, here in cursor:
        history.append(here)
        repeat = here.change == Change.REPEAT or (repair and here.change == Change.FREEZE)
        near = itertools.chain(history, (item.evidence for item in cursor.later(NEAR)))
        hints = (*SURE, Change.DIP, Change.DETAIL) if here.change == Change.CUT else SURE
        if not (cadence or any(other.change in hints for other in near)):
            yield _marked(frame, cut, repeat, fade)
            continue

        far = min(max(FAR_BYTES // sum(plane.nbytes for plane in frame.planes), LEAST_FAR), FAR)
        future = [item.evidence for item in cursor.later(far)]
        earlier, cadence = cadence, follow(cadence, history, future, len(future) < far)
        if cadence:
            if here.change == Change.CUT or not (earlier and earlier.ratio == cadence.ratio):
                anchor = min(cadence.lag(here.number), 1 - Fraction(1, cadence.pictures))
            if cadence.repeats(here.number):
                repeat |= not fade and may_drop(cadence, here, [*history, *future])
            elif not repeat:
                gap = min(other.gap for other in [here, *future[:1]])
                frame = frame._replace(time=frame.time + (anchor - cadence.lag(here.number)) * gap)
        yield _marked(frame, cut, repeat, fade)
