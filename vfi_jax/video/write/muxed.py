"""Writes a video file: the encoded chunks, joined and interleaved with the other tracks."""

import contextlib
import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg import matroska
from vfi_jax.video.ffmpeg.media import RAW_TAGS, local_url
from vfi_jax.video.timeline import Window
from vfi_jax.video.write.codecs import HEVC, Container
from vfi_jax.video.write.encoding import ALPHA_SIDE_DATA, Encoding
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.tracks import Tracks

MIN_TICKS_PER_SECOND = 90_000
# Enough that the frames of a variable rate, divided as finely, still get a tick each.
MIN_TICKS_PER_FRAME = 100


class MuxedOutput(Output):
    def __init__(
        self, container: Container, encoding: Encoding, tracks: Tracks | None, window: Window
    ) -> None:
        self._container, self._encoding = container, encoding
        self._tracks, self._window = tracks, window
        self.losses = encoding.storage.losses()

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        return self._encoding.encode(frames)

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        container, format = self._container, self._encoding.storage.stored
        window = self._window
        window = window._replace(end=end and window.origin + end / window.stretch)
        with contextlib.ExitStack() as stack:
            output = av.open(
                local_url(path),
                "w",
                format=container.muxer,
                container_options=dict(container.options),
                **RAW_TAGS,
            )
            stack.enter_context(output)
            stream = self._add_film(output)
            others = (
                stack.enter_context(self._tracks.add_to(output, window)) if self._tracks else ()
            )
            completes = container.is_matroska and matroska.needs_completing(format)
            if completes:
                stream.metadata["title"] = stream.metadata.get("title", "") + matroska.RESERVE
            output.start_encoding()
            film = _packets(coded, stream, self._encoding)
            for packet in heapq.merge(film, others, key=lambda p: (p.dts or 0) * p.time_base):
                output.mux(packet)
        if completes:
            matroska.complete(path, format)

    def _add_film(self, output: av.container.OutputContainer) -> Any:
        encoding, rate = self._encoding, self._encoding.rate
        # This encoder gets no frames: opening it makes the header that the chunks' encoders made.
        stream: Any = output.add_stream(encoding.codec.encoder, rate)
        encoding.configure(stream.codec_context)
        ticks_per_frame = max(MIN_TICKS_PER_FRAME, MIN_TICKS_PER_SECOND // rate)
        stream.time_base = Fraction(1, rate.numerator * -(-ticks_per_frame // rate.denominator))
        stream.set_display_matrix(encoding.storage.stored.display_matrix)
        if encoding.codec is HEVC and self._container.is_quicktime:
            stream.codec_context.codec_tag = "hvc1"  # The only tag that Apple's players accept.
        return stream


def _packets(coded: Iterable[Coded], stream: Any, encoding: Encoding) -> Iterator[av.Packet]:
    """Stamps the frames. Decoding times are made anew, as each chunk's encoder began its own."""
    tick, step, delay = stream.time_base, 1 / encoding.rate, encoding.codec.reorders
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
