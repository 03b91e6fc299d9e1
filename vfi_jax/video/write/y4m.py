"""Writes YUV4MPEG2 to a file or a pipe."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from av.video.reformatter import ColorRange

from vfi_jax.errors import VfiError
from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import DEPTHS, SUBSAMPLINGS, Format, Pixels
from vfi_jax.video.read.y4m import FRAME, SITINGS
from vfi_jax.video.write.losses import picture_losses
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.storage import Metadata, Storage, by_fit

# What the header calls each pixel format.
KINDS = {
    **{
        Pixels("yuv", bits, chroma=chroma): SUBSAMPLINGS[chroma] + (f"p{bits}" if bits > 8 else "")
        for bits in DEPTHS
        for chroma in ((2, 2), (2, 1), (1, 1))
    },
    **{Pixels("grey", bits): f"mono{bits if bits > 8 else ''}" for bits in (8, 9, 10, 12, 16)},
    Pixels("yuv", chroma=(4, 1)): "411",
    Pixels("yuv", alpha=True): "444alpha",
}
RANGES = {ColorRange.MPEG: " XCOLORRANGE=LIMITED", ColorRange.JPEG: " XCOLORRANGE=FULL"}


class Y4mOutput(Output):
    """The file is `header`, and then each frame's data, so that frames can be written in place.

    FFmpeg's muxer would copy each frame again, and PyAV 18 cannot give it an aspect ratio.
    """

    def __init__(self, source: Format, rate: Fraction, pix_fmt: str | None = None) -> None:
        if pix_fmt and pix_fmt not in (names := [pixels.name for pixels in KINDS]):
            raise VfiError(f"y4m cannot hold {pix_fmt}; it has {', '.join(names)}")
        pix_fmt = pix_fmt or by_fit(source.pixels, KINDS)[0].name
        self._storage = Storage(source, pix_fmt, Metadata.ASPECT)
        self.header = _header(self._storage.stored, rate).encode()
        self.losses = picture_losses(self._storage)

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        for planes, time, end in self._storage.planes(frames):
            rows = (np.ascontiguousarray(plane).data for plane in planes)
            yield Coded(b"".join([FRAME, *rows]), time, end)

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        with path.open("wb") as file:
            file.write(self.header)
            file.writelines(frame.data for frame in coded)


def _header(format: Format, rate: Fraction) -> str:
    kind = KINDS[format.pixels]
    if kind == "420":
        kind = SITINGS.get(format.chroma_location or "", SITINGS["center"])
    fps, aspect = (f"{r.numerator}:{r.denominator}" for r in (rate, format.sample_aspect_ratio))
    return (
        f"YUV4MPEG2 W{format.width} H{format.height} F{fps} Ip A{aspect} C{kind}"
        f"{RANGES.get(ColorRange(format.range), '')}\n"
    )
