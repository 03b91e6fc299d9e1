"""Reads the film in a video file."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from vfi_jax.errors import VfiError
from vfi_jax.video.clock import Stamped, Timed, exact_times, usual_rate
from vfi_jax.video.ffmpeg import matroska
from vfi_jax.video.ffmpeg.filters import side_data
from vfi_jax.video.ffmpeg.formats import check_size, format_of
from vfi_jax.video.ffmpeg.media import (
    blame,
    is_broadcast,
    is_cover,
    open_media,
    read_packets,
    start_of,
)
from vfi_jax.video.read.source import Source

RATE_SAMPLE = 48
# Some files decode wrongly from a keyframe, so a late start is approached from this far back.
APPROACH_SECONDS = 30
# The last block's end and the trailer, which some writers leave out and some pad.
GIF_END, GIF_TAIL = b"\0;", 512
# FFmpeg's own VP8 and VP9 decoders ignore alpha.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# x264 and x265 write their settings into the stream.
LOSSLESS_SETTINGS = re.compile(rb" rc=cqp mbtree=0 qp=0\b| lossless ")
UNCARRIED_DATA = {
    "A53_CC": "closed captions",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DOVI_METADATA": "Dolby Vision metadata",
    "SPHERICAL": "the 360-degree tag",
    "STEREO3D": "the 3D tag",
}


class FileSource(Source):
    def __init__(self, path: Path) -> None:
        self.name, self.files, self.path = str(path), (path,), path
        self._lag = Fraction(0)
        with blame(path), open_media(path) as container:
            stream = _film(container, self.name)
            check_size(self.name, stream.width, stream.height)
            self.stream_index, self.codec = stream.index, stream.codec.canonical_name
            self.origin, self._tick = start_of(container), stream.time_base
            self.duration = Fraction(container.duration or 0, av.time_base) or None
            self._read_opening_packets(container, stream)
            first = next(self._stamped(Fraction(0), threads=1), None)
            if first is None:
                raise VfiError(f"{path}: no frame of it can be decoded")
            if container.format.name == "avi" and first.time:
                # AVI stamps a frame as it leaves the decoder, which is late if there are B-frames.
                self._lag = first.time - (self._seconds(stream.start_time) or 0)
            self.format = dataclasses.replace(
                format_of(first.frame, self.name),
                pixel_shape=stream.sample_aspect_ratio or Fraction(1),
                chroma_location=matroska.chroma_location(stream),
            )
        attached = side_data(first.frame)
        self.losses = tuple(what for kind, what in UNCARRIED_DATA.items() if kind in attached)

    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        return exact_times(self._stamped(start), self.rate, self._tick)

    def _read_opening_packets(self, container: InputContainer, stream: Any) -> None:
        times: list[Fraction | None] = []
        for packet in itertools.islice(_FilmPackets(container, stream.index), RATE_SAMPLE):
            if not times and self.codec in ("h264", "hevc"):
                headers = (stream.codec_context.extradata or b"") + bytes(packet)
                self.is_lossless = bool(LOSSLESS_SETTINGS.search(headers))
            times.append(self._packet_time(packet))
        known = [time for time in times if time is not None]
        self.rate = usual_rate((stream.guessed_rate, stream.average_rate), known)

    def _stamped(self, start: Fraction, threads: int = 0) -> Iterator[Stamped[av.VideoFrame]]:
        skipped = range(1, self._packet_to_start_at(start))
        count, damaged, failing, time = 0, 0, False, None
        with open_media(self.path) as container:
            decoder = _decoder(container.streams[self.stream_index], threads)
            film = _FilmPackets(container, self.stream_index)
            packets = (packet for index, packet in enumerate(film) if index not in skipped)
            for packet in itertools.chain(packets, [None]):
                try:
                    frames = decoder.decode(packet)
                    failing = failing and (packet is None or not frames)
                except av.FFmpegError:
                    # A recording may begin in the middle of a group of pictures.
                    frames, failing, damaged = [], True, damaged + (count > 0)
                for frame in frames:
                    count, time = count + 1, self._seconds(frame.best_effort_timestamp)
                    yield Stamped(frame, time, max(frame.duration, 0) * self._tick)
            self.damaged_packets = damaged
            if _is_cut_short(container, self.path, failing or film.ended_badly):
                self.report_break(count / self.rate if time is None else time + 1 / self.rate)

    def _packet_to_start_at(self, start: Fraction) -> int:
        """Counts the packets before the last keyframe that is safely ahead of `start`."""
        found = 0
        if start > APPROACH_SECONDS:
            with open_media(self.path) as container:
                for index, packet in enumerate(_FilmPackets(container, self.stream_index)):
                    time = self._packet_time(packet)
                    if time is None or time > start - APPROACH_SECONDS:
                        break
                    found = index if packet.is_keyframe else found
        return found

    def _packet_time(self, packet: av.Packet) -> Fraction | None:
        return self._seconds(packet.dts if packet.pts is None else packet.pts)

    def _seconds(self, stamp: int | None) -> Fraction | None:
        return None if stamp is None else stamp * self._tick - self.origin - self._lag


class _FilmPackets:
    """One stream's packets. Notes whether the file's last packet, of any stream, was cut."""

    def __init__(self, container: InputContainer, stream_index: int) -> None:
        self._container, self._stream_index = container, stream_index
        self.ended_badly = False

    def __iter__(self) -> Iterator[av.Packet]:
        # Only in a broadcast is a flawed packet worth decoding: it may lack just a few blocks.
        takes_flawed = is_broadcast(self._container)
        try:
            for packet in read_packets(self._container):
                self.ended_badly = packet.is_corrupt
                if packet.stream_index == self._stream_index and (
                    takes_flawed or not packet.is_corrupt
                ):
                    yield packet
        except av.InvalidDataError:
            self.ended_badly = True


def _film(container: InputContainer, name: str) -> Any:
    """The main video stream."""
    films = [stream for stream in container.streams.video if not is_cover(stream)]
    # FFmpeg would draw a text file as a scrolling terminal.
    if not films or container.format.name == "tty":
        raise VfiError(f"{name}: there is no video in it")
    best = container.streams.best("video")
    film = best if best in films else films[0]
    if film.codec_context is None:
        raise VfiError(f"{name}: there is no decoder for its video")
    return film


def _decoder(stream: Any, threads: int) -> Any:
    decoder = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in ALPHA_DECODERS:
        native, decoder = decoder, av.CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
        for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(decoder, tag, getattr(native, tag))
    decoder.thread_type, decoder.thread_count = "AUTO", threads
    return decoder


def _is_cut_short(container: InputContainer, path: Path, ended_badly: bool) -> bool:
    """Judges by the file's structure, since a header's length may simply be wrong."""
    if is_broadcast(container):
        return False  # A recording stops anywhere.
    size = path.stat().st_size
    if "matroska" in container.format.name:
        return ended_badly or (matroska.declared_size(path) or 0) > size
    if container.format.name == "gif":
        with path.open("rb") as file:
            file.seek(max(0, size - GIF_TAIL))
            tail = file.read()
        return ended_badly or not (GIF_END in tail or tail.endswith(b"\0"))
    indexes = (stream.index_entries for stream in container.streams)
    return ended_badly or any(
        index[-1].pos + index[-1].size > size for index in indexes if len(index)
    )
