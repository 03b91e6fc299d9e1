"""Ways to carry one track into the output: as it is, as a cover, or as converted text."""

import abc
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from vfi_jax.video.ffmpeg.media import is_broadcast
from vfi_jax.video.timeline import Span, Window

MILLISECOND = Fraction(1, 1000)
# Sound from just before time zero is kept, since a decoder needs it to warm up.
WARM_UP_SECONDS = Fraction(1, 20)


class Carrier(abc.ABC):
    stream: Any
    """The stream that it added to the output."""

    @abc.abstractmethod
    def convert(self, packet: av.Packet) -> Iterator[av.Packet]: ...

    def finish(self) -> Iterator[av.Packet]:
        yield from ()


class _Retimer(Carrier):
    def __init__(self, stream: Any, window: Window) -> None:
        self.stream, self._window = stream, window
        self._must_rise = stream.container.format.name not in ("matroska", "webm")
        self._last: int | None = None

    def _placed(self, packet: av.Packet, original: av.Packet) -> Iterator[av.Packet]:
        """Gives `packet` the time of `original` on the output's clock."""
        tick = self.stream.time_base
        first, stop = (round(self._window.place(time) / tick) for time in span_of(original))
        if self._last is not None:
            if first < self._last - 1 and self.stream.type == "audio":
                return  # Where two recordings were joined, their sound may overlap.
            if stop == first and self.stream.type == "audio":
                stop += first - self._last  # MP4 would cut off a last packet of no length.
            first = max(first, self._last + self._must_rise)
        packet.pts = packet.dts = self._last = first
        packet.duration, packet.time_base, packet.stream = max(0, stop - first), tick, self.stream
        yield packet


class Copier(_Retimer):
    def __init__(self, source: Any, container: OutputContainer, window: Window) -> None:
        super().__init__(container.add_stream_from_template(source, opaque=True), window)

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        if self.stream.type != "audio" or self._is_wanted_sound(packet):
            yield from self._placed(packet, packet)

    def _is_wanted_sound(self, packet: av.Packet) -> bool:
        if is_broadcast(packet.stream.container):
            try:
                packet.decode()
            except av.FFmpegError:
                return False  # Bad reception leaves scraps, on which a muxer would give up.
        return span_of(packet)[0] >= (self._window.origin or -WARM_UP_SECONDS)


class TextConverter(_Retimer):
    def __init__(
        self, source: Any, container: OutputContainer, window: Window, encoder: str
    ) -> None:
        super().__init__(container.add_stream(encoder, time_base=MILLISECOND), window)
        self._decoder = source.codec_context
        self._decoder.open(strict=False)
        self.stream.codec_context.subtitle_header = self._decoder.subtitle_header

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        try:
            cue = self._decoder.decode2(packet)
        except av.InvalidDataError:
            return  # One broken cue must not cost the whole film.
        if cue:
            yield from self._placed(self.stream.codec_context.encode_subtitle(cue), packet)


class CoverCopier(Carrier):
    def __init__(self, source: Any, container: OutputContainer, window: Window) -> None:
        self.stream = container.add_stream_from_template(source, opaque=True)

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        packet.pts = packet.dts = 0
        packet.stream = self.stream
        yield packet


def span_of(packet: av.Packet) -> Span:
    start = (packet.pts or 0) * packet.time_base
    return start, start + (packet.duration or 0) * packet.time_base
