"""Gives a job's output frames in any order, for a source that can be read in any order."""

import collections
import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from vfi_jax.methods.planes import Planes
from vfi_jax.video.job.chunks import Schedule, chunk_pictures
from vfi_jax.video.job.drawing import Analysed, Renderer
from vfi_jax.video.job.intervals import MarkedPicture, mark_pictures, source_intervals
from vfi_jax.video.read.source import Picture
from vfi_jax.video.timeline import Timeline


class _Marks(NamedTuple):
    moment: Fraction
    cut: bool
    repeat: bool
    fade: bool


class SeekableJob:
    """Runs the pipeline forward from the start of a chunk, as a worker does. Not thread-safe.

    Played in order, it reads each source frame once. The last `kept` output frames are at hand
    for requests that come a little out of order. `timeline` has a steady rate and starts at zero.
    """

    def __init__(
        self,
        read: Callable[[int], Planes],
        length: int,
        timeline: Timeline,
        renderer: Renderer,
        *,
        kept: int,
        keep_repeats: bool = False,
        repair: bool = False,
    ) -> None:
        self._read, self._length = read, length
        self._timeline, self._renderer, self._kept = timeline, renderer, kept
        self._rate = timeline.rate / timeline.factor
        self._options = {"keep_repeats": keep_repeats, "repair": repair}
        self._start_afresh()

    def frame(self, number: int) -> Planes:
        try:
            if number not in self._recent:
                self._advance_to(number)
        except BaseException:
            self._start_afresh()  # A generator that has raised is spent.
            raise
        return self._recent[number]

    def source_number(self, number: int) -> int:
        """The source frame that shows when an output frame begins."""
        return math.floor(number / self._timeline.factor)

    def _start_afresh(self) -> None:
        self._marks: list[_Marks] = []
        pictures = map(self._picture, range(self._length))
        self._unmarked = mark_pictures(pictures, self._renderer.format.layout, **self._options)
        self._recent: collections.OrderedDict[int, Planes] = collections.OrderedDict()
        self._next, self._analysed = 0, self._analysed_from(0)

    def _advance_to(self, number: int) -> None:
        length = chunk_pictures(self._timeline)
        chunk = self.source_number(number) // length
        if number < self._next or chunk > self.source_number(self._next) // length + 1:
            self._next = math.ceil(chunk * length * self._timeline.factor)
            self._analysed = self._analysed_from(chunk)
        while self._next <= number:
            analysed = next(self._analysed)
            if number - self._next < self._kept:
                drawn = next(self._renderer.draw([analysed]))
                self._recent[self._next] = self._renderer.fetch(drawn).frame
                self._recent.move_to_end(self._next)
                if len(self._recent) > self._kept:
                    self._recent.popitem(last=False)
            self._next += 1

    def _analysed_from(self, chunk: int) -> Iterator[Analysed]:
        method = self._renderer.method
        start = self._run_in_start(chunk * chunk_pictures(self._timeline))
        intervals = source_intervals(self._marked_from(start), self._rate, method)
        tasks = Schedule(self._timeline).tasks(intervals)
        for own, in_chunk in itertools.groupby(tasks, key=lambda task: task.chunk.number):
            if own >= chunk:
                yield from self._renderer.analyse(in_chunk)

    def _run_in_start(self, picture: int) -> int:
        """A picture that counts, so far back that all which leads up to `picture` is as ever."""
        # Marks depend on all that came before, so they are made in order and remembered.
        while picture and len(self._marks) <= picture:
            self._mark_next()
        counting = (n for n in range(picture - 1, 0, -1) if not self._marks[n].repeat)
        return next(itertools.islice(counting, self._renderer.method.run_in + 2, None), 0)

    def _marked_from(self, start: int) -> Iterator[MarkedPicture]:
        for number in range(start, self._length):
            if number < len(self._marks):
                yield MarkedPicture(number, self._picture(number), *self._marks[number])
            else:
                yield self._mark_next()

    def _mark_next(self) -> MarkedPicture:
        marked = next(self._unmarked)
        self._marks.append(_Marks(marked.moment, marked.cut, marked.repeat, marked.fade))
        return marked

    def _picture(self, number: int) -> Picture:
        span = number / self._rate, (number + 1) / self._rate
        return Picture(self._read(number), *span, span)
