"""Opens a request's input and output, with every check that can be made before the work."""

import copy
import dataclasses
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Method
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.registry import load_method
from vfi_jax.video.ffmpeg.formats import FOREVER
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.job.compare import side_by_side_format
from vfi_jax.video.job.identity import identity, states
from vfi_jax.video.job.intervals import PAUSE_FRAMES
from vfi_jax.video.job.request import Request
from vfi_jax.video.read.images import ImageSource
from vfi_jax.video.read.opening import open_source, open_stills
from vfi_jax.video.read.source import Picture, Source
from vfi_jax.video.timeline import MAX_GAP, Timeline, check_rate
from vfi_jax.video.write.choosing import (
    check_choices,
    choose_output,
    keeps_unused_alpha,
    max_rate,
    needs_steady_rate,
)
from vfi_jax.video.write.destination import Destination


class Job:
    """A request that has passed its checks. `method` is the request's, if it is already loaded."""

    def __init__(self, request: Request, method: Method | None = None) -> None:
        self.request, timing, settings = request, request.timing, request.encoder_settings
        self.destination = destination = Destination(request.output, request.overwrite)
        self.source = source = _open(request)
        self._input_states = states(source.files)
        destination.check(_reads(request, source, destination))
        check_choices(destination, settings)
        self.method = method or load_method(request.method, request.preset, request.weights)
        self.identity = identity(request, source.files)
        if not keeps_unused_alpha(destination, settings):
            source.drop_unused_alpha(timing.start, timing.end)
        self.timeline = self._timeline(self._check_opening())
        if self.timeline.divisions is None and (source.duration or 0) > MAX_GAP:
            self._check_gap(source.longest_gap(timing.start, timing.end))
        shown = copy.copy(source)
        if request.compare:
            shown.format = side_by_side_format(source.format)
        if timing.loop:
            shown.format = dataclasses.replace(shown.format, plays=FOREVER)
        self.output = choose_output(destination, shown, self.timeline, settings)

    @property
    def has_pipe(self) -> bool:
        return self.destination.is_pipe or not self.source.files

    @property
    def layout_to_mark(self) -> Layout | None:
        """None for stills that are given to see the way from one to the next, however unlike."""
        are_photos = len(self.source.files) == 2 or self.request.timing.duration is not None
        return None if are_photos else self.source.format.layout

    @property
    def expected_frames(self) -> int | None:
        """A guess at the number of output frames, for the progress bar."""
        timeline, place = self.timeline, self.timeline.time_map.place
        ends = [end for end in (self.source.duration, self.request.timing.end) if end is not None]
        if timeline.count or not ends:
            return timeline.count
        return max(1, math.ceil((place(min(ends)) - place(timeline.first)) * timeline.rate))

    def pictures(self) -> Iterator[Picture]:
        """Reads the source from its start. A pipe can be read only once."""
        timing = self.request.timing
        pictures = self._pipe or self.source.pictures(timing.start, timing.end)
        for picture in _looped(pictures) if timing.loop else pictures:
            if self.timeline.divisions is None:  # A header may have hidden the gap.
                self._check_gap(picture.end - picture.time)
            yield picture

    def input_has_changed(self) -> bool:
        with blame(self.source.name):
            return states(self.source.files) != self._input_states

    def _timeline(self, first: Fraction) -> Timeline:
        timing, source = self.request.timing, self.source
        if timing.duration is not None:
            return Timeline.of_stills(timing, source.rate, len(source.files))
        limit = max_rate(self.destination)
        if limit and not (timing.factor or timing.fps) and timing.rate(source.rate) > limit:
            timing = dataclasses.replace(timing, fps=limit)
        return Timeline.of(timing, source.rate, first, steady=needs_steady_rate(self.destination))

    def _check_opening(self) -> Fraction:
        """Returns the first frame's time, having seen that there is a second frame."""
        timing, source = self.request.timing, self.source
        pictures = source.pictures(timing.start, timing.end)
        opening = list(itertools.islice(pictures, 3))  # The first two may be one frame's fields.
        self._pipe = None if source.files else itertools.chain(iter(opening), pictures)
        count = len({picture.frame_span for picture in opening})
        if count < 2:
            piece = " between --start and --end" if timing.start or timing.end else ""
            cause = f"{source.name}: two frames are needed, and it has {count}{piece}"
            raise VfiError(source.breaks_off or cause)
        return opening[0].time

    def _check_gap(self, seconds: Fraction) -> None:
        if seconds > MAX_GAP and seconds * self.source.rate > PAUSE_FRAMES:
            raise VfiError(
                f"{self.source.name}: a gap of {float(seconds):.0f} s between two frames is above "
                f"the limit of {MAX_GAP} s for a constant rate; --factor to a video file keeps it"
            )


def _open(request: Request) -> Source:
    inputs, spreads = request.inputs, request.timing.duration is not None
    check_rate("--input_fps", request.input_fps)
    if len(inputs) > 1:
        return open_stills(inputs, request.input_fps, fit=spreads)
    source = open_source(inputs[0], request.input_fps, fit=spreads)
    if spreads and not isinstance(source, ImageSource):
        raise VfiError(f"{source.name}: --duration is for stills; give a video --slow instead")
    return source


def _reads(request: Request, source: Source, destination: Destination) -> list[Path]:
    """A folder of images stands for just its images: an output may go inside, but not be it."""
    named = [
        path
        for path in map(Path, request.inputs)
        if os.path.realpath(path) == str(destination.path)
    ]
    weights = [Path(request.weights)] if request.weights else []
    return [*source.files, *named, *weights]


def _looped(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """Ends on the first picture again, shown for no time: something to move towards."""
    first = None
    for picture in pictures:
        first = first or picture
        yield picture
    if first is not None:
        yield Picture(first.planes, picture.end, picture.end, (picture.end, picture.end))
