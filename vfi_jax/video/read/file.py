"""Reads the film in a video file."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.limits import check_size
from vfi_jax.video.clock import Stamped, Timed, exact_times, usual_rate
from vfi_jax.video.ffmpeg import matroska
from vfi_jax.video.ffmpeg.convert import frame_of, planes_of
from vfi_jax.video.ffmpeg.filters import FrameFilter, cropping, fitting, side_data
from vfi_jax.video.ffmpeg.formats import FOREVER, Format, Pixels, format_of
from vfi_jax.video.ffmpeg.media import (
    blame,
    fraction,
    is_broadcast,
    is_cover,
    open_media,
    packet_time,
    start_of,
)
from vfi_jax.video.read.packets import FilmPackets, longest_gap
from vfi_jax.video.read.source import Source

RATE_SAMPLE = 48
# Some files decode wrongly from a keyframe, so a late start is approached from this far back.
APPROACH_SECONDS = 30
# FFmpeg's own VP8 and VP9 decoders ignore alpha.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# x264 and x265 write their settings into the stream.
LOSSLESS_SETTINGS = re.compile(rb" rc=cqp mbtree=0 qp=0\b| lossless ")
# Its colours are in a space that only the metadata of each frame describes.
DOLBY_VISION_ONLY = 5
# Side data that describes one frame, and that no new frame can be given.
PER_FRAME_DATA = {
    "A53_CC": "closed captions",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DYNAMIC_HDR_VIVID": "HDR Vivid metadata",
    "DOVI_METADATA": "Dolby Vision metadata",
}


class FileSource(Source):
    """`stream_index` picks a video stream other than the main one."""

    def __init__(self, path: Path, stream_index: int | None = None) -> None:
        self.name, self.files, self.path = str(path), (path,), path
        self._lag = Fraction(0)
        with blame(path), open_media(path) as container:
            stream: Any = _film(container, self.name)
            stream = stream if stream_index is None else container.streams[stream_index]
            decoder = stream.codec_context
            check_size(self.name, decoder.width, decoder.height)
            header = matroska.header_of(stream)
            if header.dolby_vision_profile == DOLBY_VISION_ONLY:
                raise VfiError(
                    f"{path}: Dolby Vision profile 5 has no right colours without its metadata, "
                    "which new frames cannot get; convert it to HDR10 or profile 8 first"
                )
            left, top, right, bottom = header.crop
            is_sane = left + right < decoder.width and top + bottom < decoder.height
            self._cropping = cropping(*header.crop) if is_sane else []
            self.stream_index, self.codec = stream.index, decoder.codec.canonical_name
            self.origin, self._tick = start_of(container), fraction(stream.time_base) or Fraction(1)
            self.duration = Fraction(container.duration or 0, av.time_base) or None
            self._read_opening_packets(container, stream)
            self._first_geometry: tuple[int, int, Fraction] | None = None
            first = next(self._stamped(Fraction(0), threads=1), None)
            if first is None:
                raise VfiError(f"{path}: no frame of it can be decoded")
            if container.format.name == "avi" and first.time:
                # AVI stamps a frame as it leaves the decoder, which is late if there are B-frames.
                self._lag = first.time - (self._seconds(stream.start_time) or 0)
            self.format = dataclasses.replace(
                format_of(first.frame, self.name),
                sample_aspect_ratio=fraction(stream.sample_aspect_ratio) or Fraction(1),
                chroma_location=header.chroma_location,
                spherical=header.spherical,
                icc_profile=self._icc_profile(first.frame),
                plays=self._plays(container.format.name),
            )
            self.film_streams = {stream.index}
            """The streams that the pictures are made of, or that only repeat them."""
            self._alpha: FileSource | None = None
            if stream_index is None and container.metadata.get("major_brand") == "avis":
                self._adopt_avif_streams(container, stream)
        attached = side_data(first.frame)
        self.losses = tuple(what for kind, what in PER_FRAME_DATA.items() if kind in attached)

    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        frames = exact_times(self._stamped(start), self.rate, self._tick)
        if self._alpha is None or not self.format.pixels.alpha:
            return frames
        pairs = zip(frames, self._alpha.decode(start), strict=False)
        return (c._replace(frame=_with_alpha(c.frame, a.frame, self.format)) for c, a in pairs)

    def longest_gap(self, start: Fraction = Fraction(0), end: Fraction | None = None) -> Fraction:
        piece = start + self.origin, end and end + self.origin
        with blame(self.name):
            return longest_gap(self.path, self.stream_index, *piece)

    def _read_opening_packets(self, container: InputContainer, stream: Any) -> None:
        times: list[Fraction | None] = []
        for packet in itertools.islice(FilmPackets(container, stream.index), RATE_SAMPLE):
            if not times and self.codec in ("h264", "hevc"):
                headers = (stream.codec_context.extradata or b"") + bytes(packet)
                self.is_lossless = bool(LOSSLESS_SETTINGS.search(headers))
            times.append(packet_time(packet))
        declared = map(fraction, (stream.guessed_rate, stream.average_rate))
        self.rate = usual_rate(declared, [time for time in times if time is not None])

    def _icc_profile(self, frame: av.VideoFrame) -> bytes | None:
        if self.codec == "apng":
            with Image.open(self.path, formats=["PNG"]) as image:
                return image.info.get("icc_profile")
        # See `side_data` for why a PNG's profile must stay out of PyAV's sight.
        profile = None if self.codec == "png" else frame.side_data.get("ICC_PROFILE")
        return None if profile is None else bytes(profile)

    def _plays(self, demuxer: str) -> int:
        if demuxer not in ("gif", "apng"):
            return FOREVER
        with Image.open(self.path, formats=["GIF", "PNG"]) as image:
            loop = image.info.get("loop")
        # A GIF counts the plays after the first.
        return 1 if loop is None else loop + (demuxer == "gif" and loop != FOREVER)

    def _adopt_avif_streams(self, container: InputContainer, film: Any) -> None:
        """An animated AVIF has its alpha in a second stream, and its first frame as a still too."""
        for stream in container.streams.video:
            is_grey = (stream.codec_context.pix_fmt or "").startswith("gray")
            if stream.frames <= 1:
                self.film_streams.add(stream.index)
            elif stream.index != film.index and is_grey and self._alpha is None:
                self.film_streams.add(stream.index)
                self._alpha = FileSource(self.path, stream.index)
                pixels = self.format.pixels._replace(alpha=True)
                if pixels.colour == "grey" or pixels.name not in av.video.format.names:
                    raise VfiError(f"{self.name}: {self.format.pixels.name} with alpha is not read")
                self.format = dataclasses.replace(self.format, pixels=pixels)

    def _stamped(self, start: Fraction, threads: int = 0) -> Iterator[Stamped[av.VideoFrame]]:
        skipped = range(1, self._packet_to_start_at(start))
        count, failing, time = 0, False, None
        with open_media(self.path) as container:
            decoder = _decoder(container.streams[self.stream_index], threads)
            film = FilmPackets(container, self.stream_index)
            packets = (packet for index, packet in enumerate(film) if index not in skipped)
            crop, fit, shapes = FrameFilter(), FrameFilter(), {}
            for packet in itertools.chain(packets, [None]):
                try:
                    frames = decoder.decode(packet)
                    failing = failing and (packet is None or not frames)
                except av.FFmpegError:
                    frames, failing = [], True
                    # A recording may begin in the middle of a group of pictures.
                    if count or not is_broadcast(container):
                        film.damage.fail()
                shapes[decoder.width, decoder.height] = fraction(decoder.sample_aspect_ratio)
                for frame in frames:
                    count, time = count + 1, self._seconds(frame.best_effort_timestamp)
                    duration = max(frame.duration, 0) * self._tick
                    film.damage.see(frame, None if time is None else time * self.rate)
                    if start and time is not None and time < start:
                        film.damage.forget()
                    self.damaged_packets = max(self.damaged_packets, film.damage.count)
                    shape = shapes.get((frame.width, frame.height)) or Fraction(1)
                    frame = crop(frame, self._cropping)
                    yield Stamped(fit(frame, self._fitting(frame, shape)), time, duration)
            if film.lost_its_times(self.path):
                self.breaks_off = (
                    f"{self.name}: frames are lost to damage, and without an index the rest "
                    "cannot keep their times"
                )
            elif film.is_cut_short(self.path, failing):
                self.report_break(count / self.rate if time is None else time + 1 / self.rate)
            else:
                self.damaged_packets = max(self.damaged_packets, film.damage.count)

    def _fitting(self, frame: av.VideoFrame, shape: Fraction) -> list[tuple[str, str]]:
        """A stream that changes size midway is fitted to its first. `shape` is a pixel's."""
        self._first_geometry = self._first_geometry or (frame.width, frame.height, shape)
        width, height, first_shape = self._first_geometry
        return fitting(frame, width, height, shape / first_shape)

    def _packet_to_start_at(self, start: Fraction) -> int:
        """Counts the packets before the last keyframe that is safely ahead of `start`."""
        found = 0
        if start > APPROACH_SECONDS:
            with open_media(self.path) as container:
                for index, packet in enumerate(FilmPackets(container, self.stream_index)):
                    time = packet_time(packet)
                    if time is None or time - self.origin > start - APPROACH_SECONDS:
                        break
                    found = index if packet.is_keyframe else found
        return found

    def _seconds(self, stamp: int | None) -> Fraction | None:
        return None if stamp is None else stamp * self._tick - self.origin - self._lag


def _film(container: InputContainer, name: str) -> Any:
    """The main video stream."""
    films = [stream for stream in container.streams.video if not is_cover(stream)]
    # FFmpeg would draw a text file as a scrolling terminal.
    if not films or container.format.name == "tty":
        raise VfiError(f"{name}: there is no video in it")
    films = [stream for stream in films if stream.frames != 1] or films
    best = container.streams.best("video")
    is_avif = container.metadata.get("major_brand") == "avis"  # Its alpha may look the better.
    film = best if best in films and not is_avif else films[0]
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


def _with_alpha(colour: av.VideoFrame, alpha: av.VideoFrame, format: Format) -> av.VideoFrame:
    grey = Pixels.of(alpha.format.name)
    black, white = 0, 2**grey.bits - 1
    if alpha.color_range == ColorRange.MPEG:
        black, white = 16 << (grey.bits - 8), 235 << (grey.bits - 8)
    opacity = np.interp(planes_of(alpha, grey)[0], (black, white), (0, format.layout.peak))
    return frame_of((*planes_of(colour, format.pixels), np.rint(opacity)), format)
