"""Writes YUV4MPEG2 to a file or a pipe."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import numpy as np
from av.video.reformatter import ColorRange

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.convert import planes_of
from vfi_jax.video.ffmpeg.formats import DEPTHS, SUBSAMPLINGS, Format, Pixels
from vfi_jax.video.read.y4m import SITINGS
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.storage import Storage, by_fit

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
    def __init__(self, source: Format, rate: Fraction) -> None:
        pixels = by_fit(source.pixels, KINDS)[0]
        self._storage = Storage(source, pixels, pixels.name, has_tags=False)
        self._rate = rate
        self.losses = self._storage.losses()

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        for planes, time, end in frames:
            if not self._storage.is_unchanged:
                planes = planes_of(next(self._storage.frames([planes])), self._storage.pixels)
            rows = (np.ascontiguousarray(plane).data for plane in planes)
            yield Coded(b"".join([b"FRAME\n", *rows]), time, end)

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        with path.open("wb") as file:
            self.stream(coded, file)

    def stream(self, coded: Iterable[Coded], file: BinaryIO) -> None:
        file.write(self._header().encode())
        for frame in coded:
            file.write(frame.data)

    def _header(self) -> str:
        format = self._storage.stored
        kind = KINDS[format.pixels]
        if kind == "420":
            kind = SITINGS.get(format.chroma_location or "", SITINGS["center"])
        rate, shape = (f"{r.numerator}:{r.denominator}" for r in (self._rate, format.pixel_shape))
        return (
            f"YUV4MPEG2 W{format.width} H{format.height} F{rate} Ip A{shape} C{kind}"
            f"{RANGES.get(ColorRange(format.range), '')}\n"
        )
