"""Chooses the output for a name, and writes a small video plainly."""

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from vfi_jax.errors import VfiError
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import MATRIX_RGB, Format, Pixels
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.read.file import FileSource
from vfi_jax.video.read.source import Source
from vfi_jax.video.timeline import Timeline, Window
from vfi_jax.video.write import gif as gif_output
from vfi_jax.video.write.codecs import CONTAINERS, FFV1, H264, PRORES, Codec, Container, find_codec
from vfi_jax.video.write.destination import Destination
from vfi_jax.video.write.encoding import Encoding, storages
from vfi_jax.video.write.images import ImageOutput
from vfi_jax.video.write.muxed import MuxedOutput
from vfi_jax.video.write.output import Output
from vfi_jax.video.write.storage import Storage
from vfi_jax.video.write.tracks import Tracks
from vfi_jax.video.write.y4m import Y4mOutput

# Keeps a rate within the 32 bits that FFmpeg has for it. Frames still get their own times.
MAX_DENOMINATOR = 10_010
# The outputs that have one way to store pictures, by suffix.
PLAIN_OUTPUTS: dict[str, Callable[[Format, Fraction], Output]] = {
    ".y4m": Y4mOutput,
    ".gif": gif_output.GifOutput,
    "/": ImageOutput,
}


def check_choices(destination: Destination, codec: str | None, crf: float | None) -> None:
    """Refuses what can be refused without looking at the input."""
    name, kind = destination.name, destination.kind
    if kind in PLAIN_OUTPUTS:
        if codec is not None or crf is not None:
            raise VfiError(f"{name}: --codec and --crf apply to {', '.join(CONTAINERS)} only")
    elif kind not in CONTAINERS:
        kinds = ", ".join([*CONTAINERS, ".gif", ".y4m"])
        raise VfiError(f"{name}: end the name in {kinds}, or in / for a folder of images")
    elif codec is not None:
        takes = CONTAINERS[kind].defaults + CONTAINERS[kind].others
        if find_codec(codec) not in takes:
            raise VfiError(f"{name}: {kind} cannot hold {codec}; choose from {_names(takes)}")


def choose_output(
    destination: Destination,
    source: Source,
    timeline: Timeline,
    codec: str | None,
    crf: float | None,
) -> Output:
    container = CONTAINERS.get(destination.kind)
    tracks = Tracks(source, container, timeline.window) if isinstance(source, FileSource) else None
    output: Output
    if container:
        rate = timeline.rate.limit_denominator(MAX_DENOMINATOR)
        encoding = _choose_encoding(destination, source, rate, codec, crf)
        output = MuxedOutput(container, encoding, tracks, timeline.window)
    elif destination.kind == ".gif" and timeline.rate > gif_output.MAX_RATE:
        raise VfiError(
            f"{destination.name}: a GIF plays at most {gif_output.MAX_RATE} frames a second, "
            f"not {float(timeline.rate):.4g}; use --fps={gif_output.MAX_RATE}"
        )
    else:
        output = PLAIN_OUTPUTS[destination.kind](source.format, timeline.rate)
    output.losses += [*(tracks.losses if tracks else ()), *source.losses]
    return output


def _choose_encoding(
    destination: Destination, source: Source, rate: Fraction, codec: str | None, crf: float | None
) -> Encoding:
    name, container, format = destination.name, CONTAINERS[destination.kind], source.format
    codecs = [find_codec(codec)] if codec else _default_codecs(container, source, crf)
    if crf is None and source.is_lossless and codecs[0].name == source.codec:
        codecs, crf = codecs[:1], 0
    if crf is not None and codecs[0].crf is None:
        raise VfiError(f"{name}: {codecs[0].name} takes no --crf")
    if crf is not None and not 0 <= crf <= codecs[0].max_crf:
        raise VfiError(f"{name}: --crf must be from 0 to {codecs[0].max_crf} for {codecs[0].name}")
    if found := _first_that_works(container, codecs, format, rate, crf):
        return found
    what = "transparency" if format.pixels.alpha else f"{format.width}x{format.height} pictures"
    raise VfiError(
        f"{name}: {_names(codecs)} cannot hold the {what} of {source.name} "
        f"at {float(rate):.5g} frames a second; ffv1 in an .mkv file can"
    )


def _default_codecs(container: Container, source: Source, crf: float | None) -> list[Codec]:
    codecs = list(container.defaults)
    if source.format.pixels.bits > 8 and H264 in codecs:
        codecs.append(codecs.pop(codecs.index(H264)))  # Little hardware plays deep H.264.
    if crf is not None:
        return [codec for codec in codecs if codec.crf is not None]
    # A lossless or editing codec was chosen on purpose.
    own = [codec for codec in codecs if codec.name == source.codec]
    return own if own and (source.is_lossless or own[0] in (FFV1, PRORES)) else codecs


def _first_that_works(
    container: Container, codecs: Sequence[Codec], format: Format, rate: Fraction, crf: float | None
) -> Encoding | None:
    encodings = (
        Encoding(codec, storage, rate, crf, global_header=container.muxer != "mpegts")
        for codec, storage in storages(format, codecs, keeps_rotation=container.is_quicktime)
    )
    return next((encoding for encoding in encodings if encoding.works()), None)


def _names(codecs: Iterable[Codec]) -> str:
    return ", ".join(codec.name for codec in codecs)


def write_rgb(
    path: str | os.PathLike[str],
    frames: Iterable[UInt8[np.ndarray, "height width 3"]],
    rate: Fraction | int,
) -> None:
    """Writes pictures of even size as a GIF, or as 4:2:0 video that plays anywhere."""
    path, rate, frames = Path(path), Fraction(rate), iter(frames)
    first = next(frames)
    format = Format(first.shape[1], first.shape[0], Pixels("rgb"), MATRIX_RGB)
    output: Output
    if container := CONTAINERS.get(path.suffix):
        pixels = Pixels("yuv", chroma=(2, 2))
        storage = Storage(format, pixels, pixels.name)
        encoding = Encoding(container.defaults[0], storage, rate)
        output = MuxedOutput(container, encoding, None, Window())
    else:
        output = PLAIN_OUTPUTS[path.suffix](format, rate)
    timed = (
        Timed(tuple(np.moveaxis(frame, -1, 0)), index / rate, (index + 1) / rate)
        for index, frame in enumerate(itertools.chain([first], frames))
    )
    with blame(path):
        output.write(output.encode(timed), path)
