"""The protocol: keep one frame in every few, rebuild the rest at their own times, and compare."""

import collections
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.colour import BT601, Rgb, YuvCoding
from vfi_jax.evaluation.metrics import PEAK, SMALLEST_SIDE, Channels, Scores, measure
from vfi_jax.evaluation.models import Model, as_method
from vfi_jax.methods.interface import Frame, Interval, Method
from vfi_jax.methods.planes import LUMA_WEIGHTS, Layout, Planes

Item = TypeVar("Item")


class Take(NamedTuple):
    """An unbroken run of frames, to be read once. A triplet is a take of three."""

    name: str
    frames: Iterable[Frame]
    layout: Layout
    to_rgb: Callable[[Planes], Rgb]
    coding: YuvCoding = BT601
    sequence: str | None = None
    """The footage that it was cut from, if other takes share it."""


class Subject(NamedTuple):
    """One row of the results: a clip, a set of triplets or a kind of rendered scene."""

    name: str
    kind: Literal["clip", "triplets", "scene"]
    takes: Callable[[], Iterable[Take]]
    factor: int = 2
    """One frame in this many is kept."""
    files: tuple[Path, ...] = ()
    """What is read."""

    @property
    def channels(self) -> str:
        return "RGB" if self.kind == "triplets" else "luma"


@dataclasses.dataclass(frozen=True)
class Rebuilt:
    subject: Subject
    take: Take
    index: int
    """Of the dropped frame within its take, from 0."""
    made: Planes
    truth: Planes
    interval: Interval
    seconds: float | None
    """Its share of the method's time on its interval. None at a new size, which may compile."""

    def compared(self) -> tuple[Channels, Channels]:
        """What is scored of the new frame and of the true one, on the scale 0..255."""
        return self._channels(self.made), self._channels(self.truth)

    def scores(self) -> Scores:
        return measure(*self.compared())

    def _channels(self, planes: Planes) -> Channels:
        layout = self.take.layout
        values = np.stack(planes[: 3 if layout.colour == "rgb" else 1]) * (PEAK / layout.peak)
        if layout.alpha:
            values *= np.asarray(planes[-1]) / layout.peak
        return luma_of(values) if self.subject.channels == "luma" else values


def luma_of(channels: Channels) -> Channels:
    return np.tensordot(LUMA_WEIGHTS, channels, 1)[None] if len(channels) == 3 else channels


def rebuild(model: Model, subject: Subject) -> Iterator[Rebuilt]:
    """Streams the subject through the model, holding only the frames that it looks ahead."""
    sizes_met: set[object] = set()
    for take in subject.takes():
        yield from _rebuild_take(as_method(model, take.coding), subject, take, sizes_met)


def _rebuild_take(
    method: Method, subject: Subject, take: Take, sizes_met: set[object]
) -> Iterator[Rebuilt]:
    waiting: collections.deque[list[Frame]] = collections.deque()
    reading_seconds = 0.0

    def kept() -> Iterator[Frame]:
        nonlocal reading_seconds
        for number, (span, seconds) in enumerate(_timed(_spans(take, subject.factor))):
            reading_seconds += seconds
            waiting.append(span)
            yield from (span[-1],) if number else (span[0], span[-1])

    def drawn() -> Iterator[tuple[Interval, list[Planes], list[Planes]]]:
        frames = kept()
        for interval in method.analyse(frames, take.layout):
            if not waiting:
                raise VfiError(f"{take.name}: the method gave more intervals than there are")
            first, *dropped, last = waiting.popleft()
            times = (float((f.time - first.time) / (last.time - first.time)) for f in dropped)
            made: list[Planes] = [tuple(map(np.asarray, interval.render(t))) for t in times]
            yield interval, made, [frame.planes for frame in dropped]
        if waiting or any(True for _ in frames):
            raise VfiError(f"{take.name}: the method stopped before the last interval")

    for number, ((interval, made, truths), seconds) in enumerate(_timed(drawn())):
        size = take.layout, truths[0][0].shape
        share = (seconds - reading_seconds) / len(made) if size in sizes_met else None
        sizes_met.add(size)
        reading_seconds = 0.0
        for index, pair in enumerate(zip(made, truths, strict=True), subject.factor * number + 1):
            yield Rebuilt(subject, take, index, *pair, interval, share)


def _spans(take: Take, factor: int) -> Iterator[list[Frame]]:
    """At a factor of 2: frames 0, 1, 2, then 2, 3, 4, and so on."""
    frames = iter(take.frames)
    span = list(itertools.islice(frames, factor + 1))
    if len(span) <= factor:
        least = "three" if factor == 2 else factor + 1
        raise VfiError(f"{take.name}: scoring needs at least {least} frames")
    if min(span[0].planes[0].shape) < SMALLEST_SIDE:
        raise VfiError(f"{take.name}: SSIM needs frames of at least {SMALLEST_SIDE} pixels a side")
    while len(span) > factor:
        yield span
        span = [span[-1], *itertools.islice(frames, factor)]


def _timed(items: Iterable[Item]) -> Iterator[tuple[Item, float]]:
    """Each item, and the seconds that it took to come."""
    start = time.perf_counter()
    for item in items:
        yield item, time.perf_counter() - start
        start = time.perf_counter()
