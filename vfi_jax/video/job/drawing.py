"""What a worker does with the tasks of one chunk: analyse the motion, and draw the frames."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import jax
import numpy as np

from vfi_jax.errors import VfiError
from vfi_jax.methods.blend import Blend
from vfi_jax.methods.interface import Frame, Interval, Method
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.job import shutter
from vfi_jax.video.job.chunks import Task
from vfi_jax.video.job.compare import side_by_side
from vfi_jax.video.job.intervals import SourceInterval

# A frame whose mean is above this share of white cannot turn wholly black by moving.
LIT_SHARE = 0.01


class Analysed(NamedTuple):
    task: Task
    motion: Interval | None


class Drawn(NamedTuple):
    """An output frame, which its device may still be working on."""

    task: Task
    planes: Planes


@dataclasses.dataclass(frozen=True)
class Renderer:
    """Three stages, which may run on threads of their own. Calls share no state."""

    method: Method
    format: Format
    source_name: str

    def analyse(self, tasks: Iterable[Task]) -> Iterator[Analysed]:
        """Starts afresh, and again after passing over intervals in which no new frame is due."""
        analysis = None
        for task in tasks:
            if not task.needs_motion:
                yield Analysed(task, None)
                continue
            if analysis is None or not analysis.reaches(task.interval):
                method = Blend() if task.interval.fades else self.method
                analysis = _Analysis(method, self.format.layout, task.interval)
            yield Analysed(task, analysis.advance_to(task.interval))

    def draw(self, analysed: Iterable[Analysed]) -> Iterator[Drawn]:
        for _, parts in itertools.groupby(analysed, key=lambda part: part.task.exposure.span):
            task, motion = first = next(parts)
            opens, closes = task.exposure.seen
            if task.exposure.is_centre and opens == closes:
                own = task.interval.first.planes
                yield Drawn(task, motion.render(_fraction(task, opens)) if motion else own)
            else:
                yield from self._blurred(itertools.chain([first], parts))  # noqa: B031

    def fetch(self, drawn: Drawn) -> Timed[Planes]:
        """Waits for a frame, and makes it ready for the encoder."""
        task, planes = drawn.task, jax.device_get(drawn.planes)
        if task.needs_motion and _is_broken(planes, task.interval, self.format.layout):
            raise VfiError(
                f"{self.source_name}: the method gave non-finite values at "
                f"{float(task.exposure.seen[0]):.2f} s; its weights may be damaged"
            )
        if task.original is not None:
            planes = side_by_side(task.original, planes, self.format)
        return Timed(planes, *task.exposure.span)

    def _blurred(self, parts: Iterable[Analysed]) -> Iterator[Drawn]:
        """Averages what the shutter sees of the shot in which the frame's own moment lies."""
        for _, in_shot in itertools.groupby(parts, key=lambda part: part.task.interval.shot):
            light, centre = shutter.Light(self.format), None
            for task, motion in in_shot:
                centre = task if task.exposure.is_centre else centre
                opens, closes = task.exposure.seen
                seconds = float(closes - opens)
                if motion:
                    light.add_path(motion, _fraction(task, opens), _fraction(task, closes), seconds)
                else:
                    light.add(task.interval.first.planes, seconds)
            if centre:
                yield Drawn(centre, light.average())
                return


class _Analysis:
    """One run of a method along a shot. It is fed just the frames that it may read."""

    def __init__(self, method: Method, layout: Layout, start: SourceInterval) -> None:
        self._next_frame = self._next_interval = start.number - len(start.run_in)
        self._fades = start.fades
        self._unread: collections.deque[Frame] = collections.deque()
        self._intervals = method.analyse(_to_device(self._unread), layout)

    def reaches(self, interval: SourceInterval) -> bool:
        """Whether no frame is missing between those fed and those that `interval` carries."""
        earliest = interval.number - len(interval.run_in)
        return interval.fades == self._fades and self._next_interval >= earliest

    def advance_to(self, interval: SourceInterval) -> Interval:
        assert interval.second is not None
        frames = (*interval.run_in, interval.first, interval.second, *interval.look_ahead)
        earliest = interval.number - len(interval.run_in)
        self._unread.extend(frames[self._next_frame - earliest :])
        self._next_frame = earliest + len(frames)
        while self._next_interval <= interval.number:
            self._latest = next(self._intervals)
            self._next_interval += 1
        return self._latest


def _to_device(frames: collections.deque[Frame]) -> Iterator[Frame]:
    while frames:
        planes, time = frames.popleft()
        yield Frame(jax.device_put(planes), time)


def _fraction(task: Task, time: Fraction) -> float:
    first, second = task.interval.first, task.interval.second
    assert second is not None
    return float((time - first.time) / (second.time - first.time))


def _is_broken(planes: Planes, interval: SourceInterval, layout: Layout) -> bool:
    """Whether a frame between two sound ones is NaNs. As integers, those arrive as zeros."""
    assert interval.second is not None
    ends = interval.first.planes, interval.second.planes
    if layout.bits is None:
        return not _is_finite(planes) and all(map(_is_finite, ends))
    if planes[0][::16].any() or any(plane.any() for plane in planes):
        return False
    return all(any(np.mean(plane) > LIT_SHARE * layout.peak for plane in end) for end in ends)


def _is_finite(planes: Planes) -> bool:
    return all(np.isfinite(np.asarray(plane)).all() for plane in planes)
