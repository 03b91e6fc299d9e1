"""Chooses a codec that holds the source, and encodes runs of frames with it."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import av
from av.codec.context import Flags

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.write.codecs import Codec
from vfi_jax.video.write.output import Coded
from vfi_jax.video.write.storage import Loss, Storage, by_fit

ALPHA_SIDE_DATA = "matroska_block_additional"


@dataclasses.dataclass(frozen=True)
class Encoding:
    codec: Codec
    storage: Storage
    rate: Fraction
    crf: float | None = None
    global_header: bool = True
    """Whether the container holds the codec's parameters, as all but transport streams do."""

    def configure(self, context: Any) -> None:
        """Sets up an encoder. Every chunk gets the same, so one header describes them all."""
        os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 has no option that keeps it quiet.
        format = self.storage.stored
        context.width, context.height = format.width, format.height
        context.pix_fmt = self.storage.packing
        context.framerate, context.time_base = self.rate, 1 / self.rate
        context.sample_aspect_ratio = format.pixel_shape
        context.colorspace, context.color_range = format.matrix, format.range
        context.color_primaries, context.color_trc = format.primaries, format.transfer
        context.bit_rate, context.thread_type = 0, "AUTO"
        context.options = self.codec.options_for(format, self.crf)
        if self.global_header:
            context.flags |= Flags.global_header

    def open(self) -> Any:
        context = av.CodecContext.create(self.codec.encoder, "w")
        self.configure(context)
        context.open()
        return context

    def works(self) -> bool:
        try:
            self.open()
        except av.FFmpegError:
            return False
        return True

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        """The encoder sees a steady count; the real times are given back to its packets."""
        context, spans = self.open(), []

        def pictures() -> Iterator[Planes]:
            for planes, time, end in frames:
                spans.append((time, end))
                yield planes

        def coded(packets: list[av.Packet]) -> Iterator[Coded]:
            for packet in packets:
                has_alpha = packet.has_sidedata(ALPHA_SIDE_DATA)  # type: ignore[arg-type]
                alpha = bytes(packet.get_sidedata(ALPHA_SIDE_DATA)) if has_alpha else b""  # type: ignore[arg-type]
                yield Coded(bytes(packet), *spans[packet.pts or 0], packet.is_keyframe, alpha)

        for count, frame in enumerate(self.storage.frames(pictures())):
            frame.pts, frame.time_base = count, context.time_base
            yield from coded(context.encode(frame))
        if spans:
            yield from coded(context.encode(None))


def storages(
    source: Format, codecs: Sequence[Codec], keeps_rotation: bool = False
) -> list[tuple[Codec, Storage]]:
    """Every way to store `source` with its colour and alpha, least loss first, then by codec."""
    ways = []
    for codec in codecs:
        holds = codec.holds()
        for pixels in by_fit(source.pixels, holds):
            loss = Loss.of(source.pixels, pixels)
            if not (loss.alpha or loss.colour):
                ways.append((loss, codec, Storage(source, pixels, holds[pixels], keeps_rotation)))
    return [(codec, storage) for _, codec, storage in sorted(ways, key=lambda way: way[0])]
