"""Ways to write one track into the output: as it is, as a cover, or as converted text."""

import abc
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from vfi_jax.video.ffmpeg import quicktime
from vfi_jax.video.ffmpeg.media import fraction, is_broadcast
from vfi_jax.video.timeline import TimeMap, TimeRange

MILLISECOND = Fraction(1, 1000)
# Sound from just before time zero is kept, since a decoder needs it to warm up.
WARM_UP_SECONDS = Fraction(1, 20)


class TrackWriter(abc.ABC):
    stream: Any
    """The stream that it added to the output."""
    damaged: int = 0
    """How many packets could not be decoded."""

    @abc.abstractmethod
    def convert(self, packet: av.Packet) -> Iterator[av.Packet]: ...

    def finish(self) -> Iterator[av.Packet]:
        yield from ()


class _Retimer(TrackWriter):
    def __init__(self, stream: Any, time_map: TimeMap) -> None:
        self.stream, self._time_map = stream, time_map
        self._must_rise = stream.container.format.name not in ("matroska", "webm")
        self._last: int | None = None

    def _placed(self, packet: av.Packet, original: av.Packet) -> Iterator[av.Packet]:
        """Gives `packet` the time of `original` on the output's clock."""
        tick = fraction(self.stream.time_base) or MILLISECOND
        first, stop = (round(self._time_map.place(time) / tick) for time in span_of(original))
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
    def __init__(self, source: Any, container: OutputContainer, time_map: TimeMap) -> None:
        super().__init__(container.add_stream_from_template(source, opaque=True), time_map)
        self._is_broadcast = is_broadcast(source.container)
        if source.type == "subtitle" and source.codec_context.name == "dvdsub":
            _keep_canvas(source, self.stream)

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        if self.stream.type != "audio" or self._is_wanted_sound(packet):
            yield from self._placed(packet, packet)

    def _is_wanted_sound(self, packet: av.Packet) -> bool:
        if self._is_broadcast:
            try:
                packet.decode()
            except av.FFmpegError:
                self.damaged += 1
                return False  # Bad reception leaves scraps, on which a muxer would give up.
        return span_of(packet)[0] >= (self._time_map.origin or -WARM_UP_SECONDS)


class TextConverter(_Retimer):
    def __init__(
        self, source: Any, container: OutputContainer, time_map: TimeMap, encoder: str
    ) -> None:
        super().__init__(container.add_stream(encoder, time_base=MILLISECOND), time_map)
        self._decoder = source.codec_context
        self._decoder.open(strict=False)
        self.stream.codec_context.subtitle_header = self._decoder.subtitle_header

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        try:
            cue = self._decoder.decode2(packet)
        except av.FFmpegError:
            self.damaged += 1  # One broken cue must not cost the whole film.
            return
        if cue:
            yield from self._placed(self.stream.codec_context.encode_subtitle(cue), packet)


class CoverCopier(TrackWriter):
    def __init__(self, source: Any, container: OutputContainer, time_map: TimeMap) -> None:
        self.stream = container.add_stream_from_template(source, opaque=True)

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        packet.pts = packet.dts = 0
        packet.stream = self.stream
        yield packet


def _keep_canvas(source: Any, target: Any) -> None:
    """MP4 has the size of a DVD subtitle's canvas in its track's header. Muxers look elsewhere."""
    settings = source.codec_context.extradata or b""
    if "mp4" in source.container.format.name and b"size:" not in settings:
        path = Path(source.container.name.removeprefix("file:"))
        if size := quicktime.track_size(path, source.id):
            target.codec_context.extradata = b"size: %dx%d\n" % size + settings


def span_of(packet: av.Packet) -> TimeRange:
    start = (packet.pts or 0) * packet.time_base
    return start, start + (packet.duration or 0) * packet.time_base
