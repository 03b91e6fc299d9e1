"""Chooses a codec that holds the source, and encodes runs of frames with it."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import av
from av.codec.context import Flags

from vfi_jax.errors import VfiError
from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.write.codecs import CODECS, Codec, EncoderSettings
from vfi_jax.video.write.losses import picture_losses
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.storage import Metadata, PixelLoss, Storage, by_fit

ALPHA_SIDE_DATA = "matroska_block_additional"
MIN_BIT_RATE, MAX_BIT_RATE = 500_000, 400_000_000


@dataclasses.dataclass(frozen=True)
class Encoding:
    codec: Codec
    storage: Storage
    rate: Fraction
    crf: float | None = None
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)
    global_header: bool = True
    """Whether the container holds the codec's parameters, as all but transport streams do."""

    def configure(self, context: Any) -> None:
        """Sets up an encoder. Every chunk gets the same, so one header describes them all."""
        os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 has no option that keeps it quiet.
        format = self.storage.stored
        context.width, context.height = format.width, format.height
        context.pix_fmt = self.storage.pix_fmt
        context.framerate, context.time_base = self.rate, 1 / self.rate
        context.sample_aspect_ratio = format.sample_aspect_ratio
        context.colorspace, context.color_range = format.matrix, format.range
        context.color_primaries, context.color_trc = format.primaries, format.transfer
        context.bit_rate, context.thread_type = 0, "AUTO"
        if bits := self.codec.bits_per_pixel * format.width * format.height * self.rate:
            context.bit_rate = min(max(round(bits), MIN_BIT_RATE), MAX_BIT_RATE)
            context.bit_rate_tolerance = 4 * MAX_BIT_RATE  # Quality comes before the exact rate.
        context.options = self.codec.options_for(format, self.crf, self.options)
        if self.global_header:
            context.flags |= Flags.global_header

    def open(self) -> Any:
        context = av.CodecContext.create(self.codec.encoder, "w")
        self.configure(context)
        with same_scheduling():
            context.open()
        return context

    def opens(self) -> bool:
        try:
            self.open()
        except av.FFmpegError:
            return False
        return True

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        """The encoder sees a steady count; the real times are given back to its packets."""
        context = self.open()
        spans: list[tuple[Fraction, Fraction]] = []

        def coded(packets: list[av.Packet]) -> Iterator[Coded]:
            for packet in packets:
                has_alpha = packet.has_sidedata(ALPHA_SIDE_DATA)  # type: ignore[arg-type]
                alpha = bytes(packet.get_sidedata(ALPHA_SIDE_DATA)) if has_alpha else b""  # type: ignore[arg-type]
                yield Coded(bytes(packet), *spans[packet.pts or 0], packet.is_keyframe, alpha)

        for count, (frame, time, end) in enumerate(self.storage.frames(frames)):
            spans.append((time, end))
            frame.pts, frame.time_base = count, context.time_base
            yield from coded(context.encode(frame))
        if spans:
            yield from coded(context.encode(None))


@contextlib.contextmanager
def same_scheduling() -> Iterator[None]:
    """Under root, opening SVT-AV1 makes the caller a real-time thread, which starves the others."""
    if not hasattr(os, "sched_getscheduler"):
        yield
        return
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield
    finally:
        if os.sched_getscheduler(0) != policy:
            os.sched_setscheduler(0, policy, priority)


class EncodedOutput(Output):
    """An output whose frames FFmpeg encodes."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self.losses = picture_losses(encoding.storage)

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        return self._encoding.encode(frames)


def best_encoding(
    target: str,
    source: Format,
    rate: Fraction,
    codecs: Sequence[Codec],
    holds: Metadata,
    settings: EncoderSettings,
    *,
    delivers: bool = False,
    global_header: bool = True,
) -> Encoding:
    """The first that opens: least loss first, and then by codec. `target` is for messages.

    With `delivers`, only 4:2:0 of at most 10 bits is chosen unasked, and an odd size is padded.
    """
    pix_fmt, options = settings.pixel_format(), settings.options()
    storages = []
    for codec in codecs:
        for name in _pix_fmts(codec, source.pixels, pix_fmt, delivers):
            across, down = Pixels.of(name).chroma
            pads = delivers and bool(source.width % across or source.height % down)
            storage = Storage(source, name, codec.holds(holds), pads, codec.is_bt601)
            storages.append((codec, storage))
    storages.sort(key=lambda pair: PixelLoss.of(source.pixels, pair[1].pixels))
    for codec, storage in storages:
        codec.check_options(options)
        encoding = Encoding(codec, storage, rate, settings.crf, options, global_header)
        if encoding.opens():
            return encoding
        if options and dataclasses.replace(encoding, options={}).opens() and codec in CODECS:
            break  # Another codec or format would hide that the options are at fault.
    raise VfiError(f"{target}: {_refusal(codecs, source, rate, settings, bool(storages))}")


def _pix_fmts(codec: Codec, source: Pixels, asked: str | None, delivers: bool) -> list[str]:
    if asked:
        return [asked] if asked in codec.all_pix_fmts() else []
    usual = codec.usual_pix_fmts()
    playable = [pixels for pixels in usual if is_playable(pixels)] if delivers else []
    losses = {pixels: PixelLoss.of(source, pixels) for pixels in by_fit(source, playable or usual)}
    return [usual[pixels] for pixels, loss in losses.items() if not (loss.alpha or loss.colour)]


def is_playable(pixels: Pixels) -> bool:
    return pixels.chroma == (2, 2) and pixels.bits in (8, 10)


def _refusal(
    codecs: Sequence[Codec], source: Format, rate: Fraction, asked: EncoderSettings, tried: bool
) -> str:
    names, advice = ", ".join(codec.name for codec in codecs), "ffv1 in an .mkv file can"
    pictures = f"{source.width}x{source.height} pictures at {float(rate):.5g} frames a second"
    if not tried and asked.pix_fmt:
        formats = ", ".join(codecs[0].all_pix_fmts())
        return f"{names} cannot hold {asked.pix_fmt}; {codecs[0].name} has {formats}"
    if not tried:
        what = "transparency" if source.pixels.alpha else "pixels"
        return f"{names} cannot hold the {what} of the input; {advice}"
    if asked.codec_options:
        return f"{names} does not start with --codec_options={asked.codec_options} for {pictures}"
    if codecs[0].bits_per_pixel:
        return (
            f"{names} does not start for {pictures}; it may need its hardware, or --codec_options"
        )
    return f"{names} cannot hold {pictures}; {advice}"
