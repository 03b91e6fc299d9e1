"""Writes a video file: the encoded chunks, joined and interleaved with the other tracks."""

import contextlib
import heapq
import io
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from vfi_jax.video.ffmpeg import matroska, quicktime
from vfi_jax.video.ffmpeg.media import RAW_TAGS, local_url
from vfi_jax.video.write.codecs import CODECS
from vfi_jax.video.write.containers import Container
from vfi_jax.video.write.encoding import ALPHA_SIDE_DATA, EncodedOutput, Encoding, same_scheduling
from vfi_jax.video.write.output import Coded
from vfi_jax.video.write.tracks import Tracks

MIN_TICKS_PER_SECOND = 90_000
# Enough that the frames of a variable rate, divided as finely, still get a tick each.
MIN_TICKS_PER_FRAME = 100


class MuxedOutput(EncodedOutput):
    def __init__(self, container: Container, encoding: Encoding, tracks: Tracks | None) -> None:
        super().__init__(encoding)
        self._container, self._tracks = container, tracks

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        container, tracks = self._container, self._tracks
        options = dict(container.options)
        with contextlib.ExitStack() as stack:
            output = av.open(
                local_url(path), "w", container.muxer, container_options=options, **RAW_TAGS
            )
            stack.enter_context(output)
            stream = _add_film(output, container, self._encoding)
            others = stack.enter_context(tracks.add_to(output, end)) if tracks else ()
            complete = self._reserve_header(output)
            with same_scheduling():
                output.start_encoding()
            film = _packets(coded, stream, self._encoding)
            for packet in heapq.merge(film, others, key=lambda p: (p.dts or 0) * p.time_base):
                output.mux(packet)
        if complete:
            complete(path)
        self.damage = tracks.damage if tracks else ()

    def _reserve_header(self, output: OutputContainer) -> Callable[[Path], None] | None:
        """Makes room for what PyAV cannot write, and gives the function that fills it."""
        container, format = self._container, self._encoding.storage.stored
        if container.is_matroska and matroska.needs_completing(format):
            labels = output.streams[0].metadata
            labels["title"] = labels.get("title", "") + matroska.RESERVE
            return lambda path: matroska.complete(path, format, container.muxer == "webm")
        tags = self._tracks.tags.free_form if self._tracks else {}
        if container.is_quicktime and (blanks := quicktime.reserve(format, tags)):
            output.metadata[quicktime.RESERVE_TAG] = blanks
            return lambda path: quicktime.complete(path, format, tags)
        return None


def takes(container: Container, encoding: Encoding) -> bool:
    """Whether the container can name the codec, which only writing a header shows."""
    try:
        with same_scheduling(), av.open(io.BytesIO(), "w", container.muxer) as trial:
            _add_film(trial, container, encoding)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return bool(re.fullmatch(container.films, encoding.codec.canonical_name))


def _add_film(output: OutputContainer, container: Container, encoding: Encoding) -> Any:
    rate, format = encoding.rate, encoding.storage.stored
    # This encoder gets no frames: opening it makes the header that the chunks' encoders made.
    stream: Any = output.add_stream(encoding.codec.encoder, rate)
    encoding.configure(stream.codec_context)
    ticks_per_frame = max(MIN_TICKS_PER_FRAME, MIN_TICKS_PER_SECOND // rate)
    stream.time_base = Fraction(1, rate.numerator * -(-ticks_per_frame // rate.denominator))
    stream.set_display_matrix(format.display_matrix)
    if format.stereo_mode and container.is_matroska:
        stream.metadata["stereo_mode"] = format.stereo_mode
    if encoding.codec.canonical_name == "hevc" and container.is_quicktime:
        stream.codec_context.codec_tag = "hvc1"  # The only tag that Apple's players accept.
    return stream


def _packets(coded: Iterable[Coded], stream: Any, encoding: Encoding) -> Iterator[av.Packet]:
    """Stamps the frames. Decoding times are made anew, as each chunk's encoder began its own."""
    tick, step, encoder = stream.time_base, 1 / encoding.rate, stream.codec_context
    delay = max(encoding.codec.reorders, encoder.reorder_depth)
    if encoding.codec not in CODECS:  # Hardware may reorder further than it says.
        delay = max(delay, encoder.max_b_frames)
    shown: list[int] | None = None
    last = None
    for frame in coded:
        packet = av.Packet(frame.data)
        pts = round(frame.time / tick)
        if shown is None:
            shown = [pts - max(1, round(step / tick)) * k for k in range(delay, 0, -1)]
        dts = heapq.heappushpop(shown, pts)
        # Frames that are closer than the container's tick must still be decoded in turn.
        last = dts if last is None or tick == matroska.TICK else max(dts, last + 1)
        packet.pts, packet.dts = max(pts, last), last
        packet.duration = max(1, round(frame.end / tick) - pts)
        packet.time_base, packet.stream, packet.is_keyframe = tick, stream, frame.is_key
        if frame.alpha:
            kind = packet_sidedata_type_from_literal(ALPHA_SIDE_DATA)  # type: ignore[arg-type]
            alpha = PacketSideData(kind, len(frame.alpha))  # type: ignore[call-arg]
            alpha.update(frame.alpha)
            packet.set_sidedata(alpha)
        yield packet
