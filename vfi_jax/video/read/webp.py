"""Reads an animated WebP. Pillow does that on every Python, and FFmpeg only from version 9."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.limits import check_size
from vfi_jax.video.clock import Stamped, Timed, exact_times, usual_rate
from vfi_jax.video.ffmpeg import riff
from vfi_jax.video.ffmpeg.convert import as_rgb
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.read.source import Source

TICK = Fraction(1, 1000)
# Browsers play a delay this short as a tenth of a second.
TOO_SHORT_TICKS, DEFAULT_TICKS = 10, 100


class WebpSource(Source):
    def __init__(self, path: Path) -> None:
        self.name, self.files, self.codec = str(path), (path,), "webp"
        self._delays: list[Fraction] = []
        self.is_lossless = True
        for kind, body in riff.chunks(path.read_bytes()):
            if kind == b"VP8X":
                sides = (1 + int.from_bytes(body[at : at + 3], "little") for at in (4, 7))
                check_size(self.name, *sides)
            elif kind == b"ANMF":
                ticks = int.from_bytes(body[12:15], "little")
                self._delays.append(TICK * (ticks if ticks > TOO_SHORT_TICKS else DEFAULT_TICKS))
                self.is_lossless &= b"VP8L" in dict(riff.chunks(body, riff.FRAME_HEADER_SIZE))
        try:
            image = Image.open(path, formats=["WEBP"])
        except (OSError, ValueError) as error:
            raise VfiError(f"{path}: the animation is damaged or cut short") from error
        with image:
            profile, plays = image.info.get("icc_profile"), image.info["loop"]
            format = Format(*image.size, Pixels("rgb"), icc_profile=profile, plays=plays)
            self.format = as_rgb(format, alpha=image.mode == "RGBA")
        *self._times, self.duration = itertools.accumulate(self._delays, initial=Fraction(0))
        steady = 1 / self._delays[0] if len(set(self._delays)) == 1 else None
        self.rate = usual_rate([steady], self._times)

    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        return exact_times(self._stamped(), self.rate, TICK)

    def _stamped(self) -> Iterator[Stamped[av.VideoFrame]]:
        with Image.open(self.files[0], formats=["WEBP"]) as image:
            pix_fmt = "rgba" if image.mode == "RGBA" else "rgb24"
            for index, (time, delay) in enumerate(zip(self._times, self._delays, strict=True)):
                try:
                    image.seek(index)
                    image.load()
                except (OSError, EOFError):
                    self.report_break(time, "is damaged")
                    return
                yield Stamped(av.VideoFrame.from_ndarray(np.asarray(image), pix_fmt), time, delay)
