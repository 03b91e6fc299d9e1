"""Turns pictures into intervals, each of which carries all that is needed to draw within it."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from vfi_jax.methods.interface import Frame, Method
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.video import content
from vfi_jax.video.read.source import Picture

# A frame that stays this long, in seconds and in usual frame times, is a pause and not motion.
PAUSE_SECONDS, PAUSE_FRAMES = Fraction(1, 2), 4


class MarkedPicture(NamedTuple):
    number: int
    picture: Picture
    moment: Fraction
    """When it was taken. For film inside video, that is not quite when it is shown."""
    cut: bool = False
    repeat: bool = False
    fade: bool = False


class SourceInterval(NamedTuple):
    """The time from a picture that counts until the next. Repeats do not count."""

    number: int
    shot: int
    first: Frame
    second: Frame | None
    """None where there is no motion to draw, so that `first` is held."""
    shown: list[MarkedPicture]
    """What the source shows meanwhile, with its times cut to fit."""
    fades: bool = False
    """Whether one end is blank, as in a strobe, so that there is only a cross-fade to draw."""
    run_in: tuple[Frame, ...] = ()
    look_ahead: tuple[Frame, ...] = ()

    @property
    def is_tracked(self) -> bool:
        return self.second is not None and not self.fades


@dataclasses.dataclass
class Tally:
    frames: int = 0
    cuts: int = 0
    repeats: int = 0

    def count(self, pictures: Iterable[MarkedPicture]) -> Iterator[MarkedPicture]:
        for marked in pictures:
            picture = marked.picture
            self.frames += picture.time == picture.frame_span[0] < picture.end
            self.cuts += marked.cut
            self.repeats += marked.repeat
            yield marked


def mark_pictures(
    pictures: Iterable[Picture],
    layout: Layout | None,
    *,
    keep_repeats: bool = False,
    repair: bool = False,
    first_number: int = 0,
) -> Iterator[MarkedPicture]:
    """Finds cuts, repeats and cadence. Without a `layout` it takes the pictures as they come."""
    numbered = (MarkedPicture(n, p, p.time) for n, p in enumerate(pictures, first_number))
    if layout is None:
        yield from numbered
        return
    waiting: collections.deque[MarkedPicture] = collections.deque()

    def frames() -> Iterator[Frame]:
        for item in numbered:
            waiting.append(item)
            yield Frame(item.picture.planes, item.moment)

    for marks in content.mark(frames(), layout, keep_repeats=keep_repeats, repair=repair):
        yield waiting.popleft()._replace(
            moment=marks.frame.time, cut=marks.cut, repeat=marks.repeat, fade=marks.fade
        )


def source_intervals(
    pictures: Iterable[MarkedPicture], source_rate: Fraction, method: Method
) -> Iterator[SourceInterval]:
    """Each has the neighbours that `method` asks for, as far as the motion goes on."""
    behind: collections.deque[Frame] = collections.deque(maxlen=method.run_in)
    ahead: collections.deque[SourceInterval] = collections.deque()
    for interval in _bare_intervals(pictures, source_rate):
        ahead.append(interval)
        while len(ahead) > (method.look_ahead if interval.is_tracked else 0):
            current = ahead.popleft()
            later = tuple(other.second for other in ahead if other.second and not other.fades)
            earlier = tuple(behind) if current.is_tracked else ()
            yield current._replace(run_in=earlier, look_ahead=later)
            behind.append(current.first)
        if not interval.is_tracked:
            behind.clear()


def _bare_intervals(
    pictures: Iterable[MarkedPicture], source_rate: Fraction
) -> Iterator[SourceInterval]:
    pictures = iter(pictures)
    if (current := next(pictures, None)) is None:
        return
    first, shown = Frame(current.picture.planes, current.picture.time), [current]
    number = shot = 0
    for following in pictures:
        shown.append(following)
        if following.repeat:
            continue
        picture = following.picture
        keeps_order = not following.cut and first.time < following.moment <= picture.end
        second = Frame(picture.planes, following.moment if keeps_order else picture.time)
        moves = not following.cut and _moves(current.picture, picture, source_rate)
        during = _cut_to(shown, first.time, second.time)
        yield SourceInterval(number, shot, first, second if moves else None, during, following.fade)
        shown = [item for item in shown if item.picture.end > second.time]
        current, first, number, shot = following, second, number + 1, shot + following.cut
    end = shown[-1].picture.end if shown else first.time
    yield SourceInterval(number, shot, first, None, _cut_to(shown, first.time, end))


def _cut_to(items: list[MarkedPicture], start: Fraction, stop: Fraction) -> list[MarkedPicture]:
    spans = ((item, max(item.picture.time, start), min(item.picture.end, stop)) for item in items)
    return [
        item._replace(picture=item.picture._replace(time=time, end=end))
        for item, time, end in spans
        if time < end
    ]


def _moves(first: Picture, second: Picture, source_rate: Fraction) -> bool:
    seconds = first.end - first.time
    is_pause = seconds >= PAUSE_SECONDS and seconds * source_rate > PAUSE_FRAMES
    return not is_pause and not _are_equal(first.planes, second.planes)


def _are_equal(first: Planes, second: Planes) -> bool:
    if not np.array_equal(first[0][::16], second[0][::16]):  # Usually enough, and much quicker.
        return False
    return all(map(np.array_equal, first, second))
