"""Carries everything but the film into the output: sound, subtitles, covers, fonts and tags."""

import contextlib
import functools
import io
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from vfi_jax.video.ffmpeg.media import is_cover, open_media, read_packets
from vfi_jax.video.read.file import FileSource
from vfi_jax.video.timeline import Window
from vfi_jax.video.write.carriers import (
    WARM_UP_SECONDS,
    Carrier,
    Copier,
    CoverCopier,
    TextConverter,
    span_of,
)
from vfi_jax.video.write.codecs import MKV, MP4, Container
from vfi_jax.video.write.sound import SoundConverter

Way = Callable[[Any, OutputContainer, Window], Carrier]

# Tags that describe the old encoding.
STALE_TAGS = re.compile(
    r"encoder|duration|bps|number_of_\w+|_statistics_\w+|alpha_mode|timecode|vendor_id"
    r"|major_brand|minor_version|compatible_brands",
    re.IGNORECASE,
)
COVER_TYPES = {"mjpeg": "jpeg", "png": "png", "bmp": "bmp"}


class Tracks:
    """Decides before the work how each track travels, by writing a header with it."""

    def __init__(self, source: FileSource, container: Container | None, window: Window) -> None:
        self._source = source
        self._ways: dict[int, Way] = {}
        self._attached: list[int] = []
        self.losses: list[str] = []
        with open_media(source.path) as media:
            for stream in media.streams:
                if stream.index == source.stream_index or _is_bookkeeping(stream, media):
                    continue
                if container is MKV and (stream.type == "attachment" or is_cover(stream)):
                    self._attached.append(stream.index)
                elif container and (way := _first_way(stream, container, window)):
                    self._ways[stream.index] = way
                else:
                    self.losses.append(_describe(stream))
            if media.chapters() and not (container and container.muxer != "mpegts"):
                self.losses.append("the chapters")

    @contextlib.contextmanager
    def add_to(self, output: OutputContainer, window: Window) -> Iterator[Iterator[av.Packet]]:
        """Adds the streams after the film's, and gives their packets."""
        origin = self._source.origin
        window = Window(window.origin + origin, window.end and window.end + origin, window.stretch)
        with open_media(self._source.path) as media:
            output.metadata.update(_fresh(media.metadata))
            output.set_chapters(_chapters(media, window))
            _copy_labels(media.streams[self._source.stream_index], output.streams[0])
            carriers = {i: way(media.streams[i], output, window) for i, way in self._ways.items()}
            for index, carrier in carriers.items():
                _copy_labels(media.streams[index], carrier.stream)
            for index in self._attached:
                self._attach(media.streams[index], output)
            yield _carry(media, carriers, window) if carriers else iter(())

    def _attach(self, stream: Any, output: OutputContainer) -> None:
        if stream.type == "attachment":
            output.add_stream_from_template(stream)
            return
        # Matroska keeps a cover as an attached file.
        with open_media(self._source.path) as media:
            picture = bytes(next(media.demux(stream.index)))
        kind = COVER_TYPES.get(stream.codec.name, stream.codec.name)
        name = stream.metadata.get("filename", f"cover.{kind.replace('jpeg', 'jpg')}")
        output.add_attachment(name, stream.metadata.get("mimetype", f"image/{kind}"), picture)


def _first_way(stream: Any, container: Container, window: Window) -> Way | None:
    for way in _ways(stream, container, window):
        try:
            with av.open(io.BytesIO(), "w", format=container.muxer) as trial:
                way(stream, trial, window)
                trial.start_encoding()
        except (av.FFmpegError, ValueError):
            continue
        return way
    return None


def _ways(stream: Any, container: Container, window: Window) -> Iterator[Way]:
    """The ways that might work, best first."""
    if stream.codec_context is None:
        return
    codec = stream.codec_context.codec
    copies = re.fullmatch(container.copies, codec.canonical_name)
    if stream.type == "audio" and stream.sample_rate:
        # FLAC's packets are too long to cut a piece with, and converting it loses nothing.
        is_cut_flac = codec.name == "flac" and (window.origin or window.end)
        if copies and window.stretch == 1 and not is_cut_flac:
            yield Copier
        if (copies and is_cut_flac) or (container is MKV and codec.lossless and not codec.lossy):
            yield functools.partial(SoundConverter, encoder="flac")
        yield functools.partial(SoundConverter, encoder=container.sound_encoder)
    elif stream.type == "subtitle":
        if copies:
            yield Copier
        if codec.text_sub and container.text_encoder:
            yield functools.partial(TextConverter, encoder=container.text_encoder)
    elif is_cover(stream) and container is MP4 and codec.name in COVER_TYPES:
        yield CoverCopier


def _carry(
    media: InputContainer, carriers: dict[int, Carrier], window: Window
) -> Iterator[av.Packet]:
    ends: dict[int, int] = {}
    with contextlib.suppress(av.InvalidDataError):  # The film's reader reports a broken end.
        for packet in read_packets(media):
            if carrier := carriers.get(packet.stream_index):
                if packet.pts is None:
                    packet.pts = ends.get(packet.stream_index, packet.dts or 0)
                ends[packet.stream_index] = packet.pts + (packet.duration or 0)
                if is_cover(packet.stream) or _trim(packet, window):
                    yield from carrier.convert(packet)
    for carrier in carriers.values():
        yield from carrier.finish()


def _trim(packet: av.Packet, window: Window) -> bool:
    """Says whether a packet is kept, and shortens a subtitle that crosses an edge."""
    start, end = span_of(packet)
    if window.end is not None and start >= window.end:
        return False
    if packet.stream.type != "subtitle":
        return end >= window.origin - WARM_UP_SECONDS
    if start < window.origin and end <= window.origin:
        return False
    start, end = max(start, window.origin), min(end, window.end or end)
    packet.pts = packet.dts = round(start / packet.time_base)
    packet.duration = round((end - start) / packet.time_base)
    return True


def _chapters(media: InputContainer, window: Window) -> list[Any]:
    chapters = []
    for chapter in media.chapters():
        tick = chapter["time_base"] or Fraction(1)
        start, end = chapter["start"] * tick, chapter["end"] * tick
        if (window.end is None or start < window.end) and max(start, end) >= window.origin:
            kept = max(start, window.origin), min(end, window.end or end)
            first, stop = (round(window.place(time) * 1000) for time in kept)
            if stop > first or start == end:
                times = {"start": first, "end": stop, "time_base": Fraction(1, 1000)}
                chapters.append({**chapter, **times})
    return chapters


def _is_bookkeeping(stream: Any, media: InputContainer) -> bool:
    """QuickTime keeps chapter titles in a track, which the muxer makes anew."""
    return stream.type == "data" and stream.name == "bin_data" and bool(media.chapters())


def _copy_labels(source: Any, target: Any) -> None:
    target.metadata.update(_fresh(source.metadata))
    target.disposition = source.disposition


def _fresh(tags: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in tags.items() if not STALE_TAGS.fullmatch(k.partition("-")[0])}


def _describe(stream: Any) -> str:
    if stream.type == "attachment":
        return f"the attachment {stream.name}"
    if is_cover(stream):
        return "the cover"
    kind = "timecode" if stream.type == "data" and "timecode" in stream.metadata else stream.type
    codec = stream.codec_context.codec.canonical_name if stream.codec_context else None
    details = ", ".join(filter(None, [codec, stream.language != "und" and stream.language]))
    name = f"{kind.replace('audio', 'sound')} track {stream.index}"
    return f"{name} ({details})" if details else name
