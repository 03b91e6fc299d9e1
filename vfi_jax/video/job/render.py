"""Renders one chunk: splits it into shots, analyses each, and draws the frames that are due."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import jax
import numpy as np

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame, Interval, Method
from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.job.chunks import Chunk, Item
from vfi_jax.video.read.source import Picture, Source
from vfi_jax.video.timeline import Span, Timeline

# A frame that stays this long, in seconds and in usual frame times, is a pause and not motion.
PAUSE_SECONDS, PAUSE_FRAMES = Fraction(1, 2), 4


@dataclasses.dataclass
class Tally:
    frames_in: int = 0
    frames_out: int = 0
    cuts: int = 0
    repeats: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        return Tally(*map(sum, pairs))


class Drawn(NamedTuple):
    """An output frame, which its device may still be working on."""

    planes: Planes
    span: Span
    between: tuple[Picture, Picture] | None = None


class _Key(NamedTuple):
    """A picture that counts, with the output frames due until the next one."""

    number: int
    picture: Picture
    due: list[Span]
    leads_to: Picture | None
    """The next picture, if there is motion to draw on the way to it."""
    is_last: bool = False
    """Whether the keys after it belong to the next chunk."""


@dataclasses.dataclass(frozen=True)
class Renderer:
    source: Source
    method: Method
    timeline: Timeline
    keep_repeats: bool
    on_frame: Callable[[], None]
    """Called for each source frame as it is taken up."""

    def render(self, chunk: Chunk, tally: Tally) -> Iterator[Drawn]:
        keys = _from_run_in(self._keys(chunk, tally), chunk.own.start, self.method.run_in)
        for first in keys:
            for key, interval in self._analysed(_shot(first, keys)):
                tally.frames_out += len(key.due)
                yield from (_draw(key, interval, span) for span in key.due)
                if key.is_last:
                    return

    def fetch(self, drawn: Drawn) -> Timed[Planes]:
        """Waits for a frame, and places it on the output's clock."""
        planes = jax.device_get(drawn.planes)
        if drawn.between and _is_blank(planes) and all(map(self._is_lit, drawn.between)):
            raise VfiError(
                f"{self.source.name}: the method gave non-finite values at "
                f"{float(drawn.span[0]):.2f} s; its weights may be damaged"
            )
        return Timed(planes, *map(self.timeline.window.place, drawn.span))

    def _keys(self, chunk: Chunk, tally: Tally) -> Iterator[_Key]:
        key = None
        for item in chunk.items:
            repeat = item.repeat and not self.keep_repeats
            if not repeat:
                if key is not None:
                    moves = not item.cut and self._moves(key.picture, item.picture)
                    is_last = item.number >= chunk.own.stop
                    yield key._replace(leads_to=item.picture if moves else None, is_last=is_last)
                key = _Key(item.number, item.picture, [], None)
            if key is not None and item.number in chunk.own:
                picture = item.picture
                if picture.time < picture.end:
                    due = self.timeline.exposures((picture.time, picture.end), picture.frame_span)
                    back = self.timeline.time_map.source_time
                    key.due.extend((back(e.span[0]), back(e.span[1])) for e in due)
                self._count(item, repeat, tally)
        if key is not None:
            yield key

    def _count(self, item: Item, repeat: bool, tally: Tally) -> None:
        tally.cuts += item.cut
        tally.repeats += repeat
        if item.picture.time == item.picture.frame_span[0] < item.picture.end:
            tally.frames_in += 1
            self.on_frame()

    def _moves(self, first: Picture, second: Picture) -> bool:
        shown = first.end - first.time
        if shown >= PAUSE_SECONDS and shown * self.source.rate > PAUSE_FRAMES:
            return False
        return not _same(first.planes, second.planes)

    def _analysed(self, shot: Iterator[_Key]) -> Iterator[tuple[_Key, Interval | None]]:
        """Pairs each key with the interval that follows it, if any does."""
        for_method, for_drawing = _fork(shot)
        frames = (Frame(jax.device_put(k.picture.planes), k.picture.time) for k in for_method)
        intervals = None
        for key in for_drawing:
            if key.leads_to is None:
                yield key, None
            else:
                intervals = intervals or self.method.analyse(frames, self.source.format.layout)
                yield key, next(intervals)

    def _is_lit(self, picture: Picture) -> bool:
        return any(np.mean(p) > self.source.format.layout.peak / 100 for p in picture.planes)


def _draw(key: _Key, interval: Interval | None, span: Span) -> Drawn:
    if interval is None or key.leads_to is None or span[0] == key.picture.time:
        return Drawn(key.picture.planes, span)
    t = (span[0] - key.picture.time) / (key.leads_to.time - key.picture.time)
    return Drawn(interval.render(float(t)), span, (key.picture, key.leads_to))


def _from_run_in(keys: Iterator[_Key], start: int, run_in: int) -> Iterator[_Key]:
    """Skips to the key on show at picture `start`, but for `run_in` earlier ones of its shot."""
    held: collections.deque[_Key] = collections.deque(maxlen=run_in + 1)
    following = None
    for key in keys:
        if key.number > start:
            following = key
            break
        if held and held[-1].leads_to is None:
            held.clear()
        held.append(key)
    while held:
        yield held.popleft()
    if following is not None:
        yield following
        yield from keys


def _shot(first: _Key, rest: Iterator[_Key]) -> Iterator[_Key]:
    key = first
    yield key
    while key.leads_to is not None:
        key = next(rest)
        yield key


def _fork(keys: Iterable[_Key]) -> tuple[Iterator[_Key], Iterator[_Key]]:
    """Like `itertools.tee`, which would hold on to frames in blocks of 57."""
    unread = iter(keys)
    queues: tuple[collections.deque[_Key], ...] = collections.deque(), collections.deque()

    def branch(own: collections.deque[_Key]) -> Iterator[_Key]:
        while True:
            if not own:
                if (key := next(unread, None)) is None:
                    return
                for queue in queues:
                    queue.append(key)
            yield own.popleft()

    return branch(queues[0]), branch(queues[1])


def _same(first: Planes, second: Planes) -> bool:
    if not np.array_equal(first[0][::16], second[0][::16]):  # Usually enough, and much quicker.
        return False
    return all(map(np.array_equal, first, second))


def _is_blank(planes: Planes) -> bool:
    """Methods return integers, so a frame of NaNs arrives as zeros."""
    return not planes[0][::16].any() and not any(plane.any() for plane in planes)
