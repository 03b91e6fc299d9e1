"""Takes everything but the film into the output: sound, subtitles, covers, fonts and tags."""

import contextlib
import dataclasses
import functools
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer, OutputContainer

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg.media import fraction, is_broadcast, is_cover, open_media, read_packets
from vfi_jax.video.read.file import FileSource
from vfi_jax.video.read.packets import longest_gap
from vfi_jax.video.timeline import MAX_GAP, TimeMap
from vfi_jax.video.write.channels import layout_for, places
from vfi_jax.video.write.containers import MKV, MOV, MP4, Container
from vfi_jax.video.write.copying import (
    WARM_UP_SECONDS,
    Copier,
    CoverCopier,
    TextConverter,
    TrackWriter,
    span_of,
)
from vfi_jax.video.write.sound import SoundConverter
from vfi_jax.video.write.tags import fresh, sort_tags, timecode_at

COVER_TYPES = {"mjpeg": "jpeg", "png": "png", "bmp": "bmp"}
# Broadcasts switch these between stereo and surround. One packet in so many is looked at.
SWITCHING_CODECS, SURVEY_STEP = ("ac3", "eac3", "dts", "mp2", "aac_latm"), 8


class Route(NamedTuple):
    """A way for a track to reach the output, and what it loses on it."""

    writer: Callable[[Any, OutputContainer, TimeMap], TrackWriter]
    losses: tuple[str, ...] = ()


class Tracks:
    """Decides before the work how each track travels, by writing a header with it."""

    def __init__(
        self, source: FileSource, container: Container | None, time_map: TimeMap, rate: Fraction
    ) -> None:
        self._source, self._container = source, container
        self._map = _on_file_clock(time_map, source.origin)
        self._routes: dict[int, Route] = {}
        self._attached: list[int] = []
        self.losses: list[str] = []
        self.damage: list[str] = []
        has_labels = container is not None and container.muxer != "mpegts"
        with open_media(source.path) as media:
            labels = [media.metadata, *(stream.metadata for stream in media.streams)]
            codes = [v for tags in labels for k, v in tags.items() if k.lower() == "timecode"]
            is_same_clock = has_labels and time_map.keeps_pace and not time_map.origin
            self._timecode = codes and is_same_clock and timecode_at(codes[0], source.rate, rate)
            for stream in media.streams:
                if stream.index not in source.film_streams and not self._is_remade(stream, media):
                    self._plan(stream)
            if codes and not self._timecode and not any("timecode" in s for s in self.losses):
                self.losses.append("the timecode")
            if media.chapters() and not has_labels:
                self.losses.append("the chapters")
            self.tags = sort_tags(media.metadata, container)
        if self.tags.lost:
            self.losses.append(f"the tags ({textwrap.shorten(', '.join(self.tags.lost), 60)})")

    @contextlib.contextmanager
    def add_to(
        self, output: OutputContainer, end: Fraction | None
    ) -> Iterator[Iterator[av.Packet]]:
        """Adds the streams after the film's, and gives their packets up to an output time."""
        time_map = dataclasses.replace(self._map, end=end and self._map.source_time(end))
        with open_media(self._source.path) as media:
            output.metadata.update(self.tags.usual)
            output.set_chapters(_chapters(media, time_map))
            _copy_labels(media.streams[self._source.stream_index], output.streams[0])
            if self._timecode:
                output.streams[0].metadata["timecode"] = self._timecode
            writers = {}
            for index, route in self._routes.items():
                writers[index] = route.writer(media.streams[index], output, time_map)
                _copy_labels(media.streams[index], writers[index].stream)
            for index in self._attached:
                self._attach(media.streams[index], output)
            yield _packets(media, writers, time_map) if writers else iter(())
            self.damage = [
                f"{count} damaged packet{'s' * (count > 1)} in {_describe(media.streams[i])}"
                for i, writer in writers.items()
                if (count := writer.damaged)
            ]

    def _is_remade(self, stream: Any, media: InputContainer) -> bool:
        """Whether a track is only its container's way to keep chapters, a timecode or an index."""
        if stream.type != "data":
            return False
        is_chapters = stream.name == "bin_data" and media.chapters()
        is_timecode = "timecode" in stream.metadata and self._timecode
        return bool(is_chapters or is_timecode or stream.name == "dvd_nav_packet")

    def _plan(self, stream: Any) -> None:
        container = self._container
        if container is MKV and (stream.type == "attachment" or is_cover(stream)):
            self._attached.append(stream.index)
            return
        for route in self._routes_for(stream, container) if container else ():
            if container and _works(route, stream, container, self._map):
                self._routes[stream.index] = route
                self.losses += route.losses
                if stream.type == "audio" and container.is_quicktime:
                    self._check_gaps(stream)
                return
        self.losses.append(_describe(stream))

    def _routes_for(self, stream: Any, container: Container) -> Iterator[Route]:
        """The routes that might work, best first."""
        if stream.codec_context is None:
            return
        codec, time_map = stream.codec_context.codec, self._map
        copies = re.fullmatch(container.copies, codec.canonical_name)
        if stream.type == "audio" and stream.codec_context.sample_rate:
            # FLAC's packets are too long to cut a piece with, and converting it loses nothing.
            is_cut = time_map.origin != self._source.origin or time_map.end
            is_cut_flac = codec.name == "flac" and is_cut
            if copies and time_map.keeps_pace and not is_cut_flac:
                yield Route(Copier)
            if not (layouts := self._layouts(stream)):
                return  # Not one packet of it decodes.
            if (container is MKV and _is_lossless(stream)) or (copies and is_cut_flac):
                yield _conversion(stream, layouts, "flac")
            if container is MOV and _is_lossless(stream):
                is_deep = stream.codec_context.format.bytes > 2
                yield _conversion(stream, layouts, "pcm_s24le" if is_deep else "pcm_s16le")
            yield _conversion(stream, layouts, container.sound_encoder)
        elif stream.type == "subtitle":
            if copies:
                yield Route(Copier)
            if codec.text_sub and container.text_encoder:
                yield Route(functools.partial(TextConverter, encoder=container.text_encoder))
        elif is_cover(stream) and container is MP4 and codec.name in COVER_TYPES:
            yield Route(CoverCopier)

    def _layouts(self, stream: Any) -> list[av.AudioLayout]:
        """The speaker layouts that a sound track decodes to."""
        found: dict[str, av.AudioLayout] = {}
        with open_media(self._source.path) as media:
            codec = stream.codec_context.codec.canonical_name
            switches = is_broadcast(media) or codec in SWITCHING_CODECS
            packets = (p for p in _readable(media) if p.stream_index == stream.index)
            for count, packet in enumerate(packets):
                if found and not (switches and span_of(packet)[0] < (self._map.end or math.inf)):
                    break
                if not (found and count % SURVEY_STEP):
                    with contextlib.suppress(av.FFmpegError):  # The converter counts these.
                        found |= {frame.layout.name: frame.layout for frame in packet.decode()}
        return list(found.values())

    def _check_gaps(self, stream: Any) -> None:
        """MP4 has a gap as one long packet, whose length is limited."""
        source, time_map = self._source, self._map
        if (source.duration or 0) > MAX_GAP:
            gap = longest_gap(source.path, stream.index, time_map.origin, time_map.end)
            if gap > MAX_GAP:
                raise VfiError(
                    f"{source.name}: {_describe(stream)} has a gap of {float(gap):.1f} s, above "
                    f"the limit of {MAX_GAP} s in MP4 and MOV; write .mkv or .webm"
                )

    def _attach(self, stream: Any, output: OutputContainer) -> None:
        if stream.type == "attachment":
            output.add_stream_from_template(stream)
            return
        # Matroska keeps a cover as an attached file.
        with open_media(self._source.path) as media:
            picture = bytes(next(media.demux(stream.index)))
        kind = COVER_TYPES.get(stream.codec_context.name, stream.codec_context.name)
        name = stream.metadata.get("filename", f"cover.{kind.replace('jpeg', 'jpg')}")
        output.add_attachment(name, stream.metadata.get("mimetype", f"image/{kind}"), picture)


def _on_file_clock(time_map: TimeMap, start: Fraction) -> TimeMap:
    """The map for timestamps as they are stored, where the film begins at `start`."""
    ramp = tuple((time + start, slowdown) for time, slowdown in time_map.ramp)
    return TimeMap(time_map.origin + start, time_map.end and time_map.end + start, ramp)


def _is_lossless(stream: Any) -> bool:
    codec = stream.codec_context.codec
    return codec.lossless and not codec.lossy


def _conversion(stream: Any, layouts: list[av.AudioLayout], encoder: str) -> Route:
    layout, name, codec = layout_for(layouts, encoder), _describe(stream), av.Codec(encoder, "w")
    losses = []
    if _is_lossless(stream) and codec.lossy:
        losses.append(f"the losslessness of {name}, which becomes {codec.canonical_name}")
    names = " and ".join(each.name for each in layouts)
    if any(places(each, layout) is None for each in layouts):
        losses.append(f"the {names} channels of {name}, which are mixed down to {layout.name}")
    elif len(layouts) > 1:
        losses.append(f"the change between {names} in {name}, which is {layout.name} throughout")
    return Route(functools.partial(SoundConverter, encoder=encoder, layout=layout), tuple(losses))


def _works(route: Route, stream: Any, container: Container, time_map: TimeMap) -> bool:
    try:
        with av.open(io.BytesIO(), "w", format=container.muxer) as trial:
            route.writer(stream, trial, time_map)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def _readable(media: InputContainer) -> Iterator[av.Packet]:
    with contextlib.suppress(av.InvalidDataError):  # The film's reader reports a broken end.
        yield from read_packets(media)


def _packets(
    media: InputContainer, writers: dict[int, TrackWriter], time_map: TimeMap
) -> Iterator[av.Packet]:
    ends: dict[int, int] = {}
    for packet in _readable(media):
        if writer := writers.get(packet.stream_index):
            if packet.pts is None:
                packet.pts = ends.get(packet.stream_index, packet.dts or 0)
            ends[packet.stream_index] = packet.pts + (packet.duration or 0)
            stream = media.streams[packet.stream_index]
            if is_cover(stream) or _trim(packet, stream.type, time_map):
                yield from writer.convert(packet)
    for writer in writers.values():
        yield from writer.finish()


def _trim(packet: av.Packet, kind: str, time_map: TimeMap) -> bool:
    """Says whether a packet is kept, and shortens a subtitle that crosses an edge."""
    start, end = span_of(packet)
    if time_map.end is not None and start >= time_map.end:
        return False
    if kind != "subtitle":
        return end >= time_map.origin - WARM_UP_SECONDS
    if start < time_map.origin and end <= time_map.origin:
        return False
    start, end = max(start, time_map.origin), min(end, time_map.end or end)
    packet.pts = packet.dts = round(start / packet.time_base)
    packet.duration = round((end - start) / packet.time_base)
    return True


def _chapters(media: InputContainer, time_map: TimeMap) -> list[Any]:
    chapters = []
    for chapter in media.chapters():
        tick = fraction(chapter["time_base"]) or Fraction(1)
        start, end = chapter["start"] * tick, chapter["end"] * tick
        if (time_map.end is None or start < time_map.end) and max(start, end) >= time_map.origin:
            kept = max(start, time_map.origin), min(end, time_map.end or end)
            first, stop = (round(time_map.place(time) * 1000) for time in kept)
            if stop > first or start == end:
                times = {"start": first, "end": stop, "time_base": Fraction(1, 1000)}
                chapters.append({**chapter, **times})
    return chapters


def _copy_labels(source: Any, target: Any) -> None:
    labels = fresh(source.metadata)
    if target.container.format.name != "matroska":  # The picture's format has what others hold.
        labels.pop("stereo_mode", None)
    target.metadata.update(labels)
    target.disposition = source.disposition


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
