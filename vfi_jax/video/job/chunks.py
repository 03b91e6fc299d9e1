"""Lists the output frames that are due, in chunks that come out the same whoever draws them."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vfi_jax.methods.planes import Planes
from vfi_jax.video.job.intervals import SourceInterval
from vfi_jax.video.timeline import Exposure, Timeline

CHUNK_PICTURES = 48
# Slow motion takes fewer pictures a chunk, and fast motion more, to stay within these.
MIN_CHUNK_FRAMES, MAX_CHUNK_FRAMES = 12, 192


class Chunk(NamedTuple):
    number: int
    first_frame: int
    """How many output frames come before it."""


class Task(NamedTuple):
    """An output frame to draw or, with an open shutter, one picture's part of it."""

    chunk: Chunk
    exposure: Exposure
    interval: SourceInterval
    original: Planes | None
    """What the source shows at that moment, if it was asked for."""

    @property
    def needs_motion(self) -> bool:
        interval = self.interval
        return interval.second is not None and self.exposure.seen[1] > interval.first.time


def chunk_pictures(timeline: Timeline) -> int:
    """The frames of a chunk begin within a run of this many source pictures."""
    least, most = (frames / timeline.factor for frames in (MIN_CHUNK_FRAMES, MAX_CHUNK_FRAMES))
    return min(max(math.ceil(least), CHUNK_PICTURES), math.ceil(most))


class Schedule:
    """Makes the tasks of one film, and remembers what they came to."""

    def __init__(self, timeline: Timeline, *, with_originals: bool = False) -> None:
        self._timeline, self._with_originals = timeline, with_originals
        self.chunks: list[Chunk] = []
        self.frames = 0

    def tasks(self, intervals: Iterable[SourceInterval]) -> Iterator[Task]:
        length, span = chunk_pictures(self._timeline), None
        for interval in intervals:
            bare = interval._replace(shown=[])  # A waiting task must not keep repeats in memory.
            for number, picture, *_ in interval.shown:
                shown = picture.time, picture.end
                for exposure in self._timeline.exposures(shown, picture.frame_span):
                    is_due = not self.chunks or self.chunks[-1].number < number // length
                    if is_due and exposure.span != span:
                        self.chunks.append(Chunk(number // length, self.frames))
                    span = exposure.span
                    self.frames += exposure.is_centre
                    original = picture.planes if self._with_originals else None
                    yield Task(self.chunks[-1], exposure, bare, original)
