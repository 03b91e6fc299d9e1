"""Makes every check and choice that can be made before the work."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction

from vfi_jax.errors import VfiError
from vfi_jax.methods.registry import load_method
from vfi_jax.video.job.request import Request
from vfi_jax.video.read.opening import open_source, open_stills
from vfi_jax.video.read.source import Picture
from vfi_jax.video.timeline import Timeline
from vfi_jax.video.write.choosing import (
    check_choices,
    choose_output,
    keeps_unused_alpha,
    needs_steady_rate,
)
from vfi_jax.video.write.codecs import EncoderSettings
from vfi_jax.video.write.destination import Destination


class Plan:
    def __init__(self, request: Request) -> None:
        self.request = request
        timing, inputs = request.timing, request.inputs
        self.destination = destination = Destination(request.output, request.overwrite)
        if len(inputs) == 1:
            self.source = source = open_source(inputs[0], request.input_fps)
        else:
            self.source = source = open_stills(inputs, request.input_fps)
        destination.check([*request.paths, *source.files])
        settings = EncoderSettings(
            request.codec, request.crf, request.pix_fmt, request.codec_options
        )
        check_choices(destination, settings)
        self.method = load_method(request.method, request.preset, request.weights)
        if not keeps_unused_alpha(destination, settings):
            source.drop_unused_alpha(timing.start, timing.end)
        first = self._check_opening()
        self.timeline = Timeline.of(
            timing, source.rate, first, steady=needs_steady_rate(destination)
        )
        self.output = choose_output(destination, source, self.timeline, settings)

    @property
    def has_pipe(self) -> bool:
        return self.destination.is_pipe or not self.source.files

    @property
    def expected_frames(self) -> int | None:
        """A guess at the number of source frames, for the progress bar."""
        timing = self.request.timing
        ends = [end for end in (self.source.duration, timing.end) if end is not None]
        return round((min(ends) - timing.start) * self.source.rate) if ends else None

    def pictures(self) -> Iterator[Picture]:
        """Reads the source from its start. A pipe can be read only once."""
        timing = self.request.timing
        pictures = self._pipe or self.source.pictures(timing.start, timing.end)
        return _looped(pictures) if timing.loop else pictures

    def _check_opening(self) -> Fraction:
        """Returns the first frame's time, having seen that there is a second frame."""
        timing, source = self.request.timing, self.source
        pictures = source.pictures(timing.start, timing.end)
        opening = list(itertools.islice(pictures, 3))  # The first two may be one frame's fields.
        self._pipe = None if source.files else itertools.chain(opening, pictures)
        count = len({picture.frame_span for picture in opening})
        if count < 2:
            piece = " between --start and --end" if timing.start or timing.end else ""
            cause = f"{source.name}: two frames are needed, and it has {count}{piece}"
            raise VfiError(source.breaks_off or cause)
        return opening[0].time


def _looped(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """Ends on the first picture again, shown for no time: something to move towards."""
    first = None
    for picture in pictures:
        first = first or picture
        yield picture
    if first is not None:
        yield Picture(first.planes, picture.end, picture.end, (picture.end, picture.end))
