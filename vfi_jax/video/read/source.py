"""What every input provides, and its pictures: progressive, planar and exactly timed."""

import abc
import dataclasses
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.convert import Converter, planes_of
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.read.deinterlace import progressive

# Lossy codecs leave alpha this far from clear and from opaque.
ALPHA_NOISE = 1 / 32


class Picture(NamedTuple):
    """A frame, or one field made into a frame, that is shown from `time` until `end`."""

    planes: Planes
    time: Fraction
    end: Fraction
    frame_span: tuple[Fraction, Fraction]
    """When the whole frame is shown. Two fields share it."""


class Source(abc.ABC):
    """An input. Times are seconds from the start of the file."""

    name: str
    format: Format
    rate: Fraction
    """The usual number of frames a second."""
    files: tuple[Path, ...]
    """What is read. Empty for a pipe, which can be read only once."""
    duration: Fraction | None = None
    """As the header has it, so only a hint."""
    codec: str | None = None
    is_lossless: bool = False
    """Whether a codec that is usually lossy was told to lose nothing."""
    losses: tuple[str, ...] = ()
    """What travels with the frames and cannot be given to new ones."""

    # Known once the frames have been read to the end.
    breaks_off: str | None = None
    """A line that says where, if the file ends before it should."""
    damaged_packets: int = 0
    """How many frames were lost or patched up, by the decoder or the demuxer."""

    @abc.abstractmethod
    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        """Yields the frames as stored. Those before `start` may be left out."""

    def pictures(
        self, start: Fraction = Fraction(0), end: Fraction | None = None
    ) -> Iterator[Picture]:
        """Yields the pictures of the frames that begin from `start` and before `end`."""
        convert = Converter(self.format)
        with blame(self.name):
            frames = _between(self.decode(start), start, end)
            converted = (Timed(convert(f.frame), f.time, f.end) for f in frames)
            for field, span in progressive(converted):
                planes = planes_of(convert(field.frame), self.format.pixels)
                yield Picture(planes, field.time, field.end, span)

    def longest_gap(self, start: Fraction = Fraction(0), end: Fraction | None = None) -> Fraction:
        """The longest time between two frames of a piece, if the source has timestamps."""
        return Fraction(0)

    def report_break(self, time: Fraction, cause: str = "ends early") -> None:
        self.breaks_off = f"{self.name}: the file {cause}, at {float(time):.2f} s"

    def translucent_share(self, start: Fraction, end: Fraction | None) -> float:
        """Of the pixels that show, the share that something shows through. Reads all to know."""
        peak, visible, opaque = self.format.layout.peak, 0, 0
        for picture in self.pictures(start, end) if self.format.pixels.alpha else ():
            visible += int(np.count_nonzero(picture.planes[-1] > peak * ALPHA_NOISE))
            opaque += int(np.count_nonzero(picture.planes[-1] >= peak * (1 - ALPHA_NOISE)))
        return 1 - opaque / visible if visible else 0

    def drop_unused_alpha(self, start: Fraction, end: Fraction | None) -> None:
        """GIFs and screenshots often have an alpha plane that hides nothing. Reads all to know."""
        pixels, peak = self.format.pixels, self.format.layout.peak
        if pixels.alpha and self.files:
            # ProRes scales its alpha, and leaves the last few steps out.
            lowest = peak - (peak >> 9)
            if all(np.min(p.planes[-1]) >= lowest for p in self.pictures(start, end)):
                self.format = dataclasses.replace(self.format, pixels=pixels._replace(alpha=False))


def _between(
    frames: Iterable[Timed[av.VideoFrame]], start: Fraction, end: Fraction | None
) -> Iterator[Timed[av.VideoFrame]]:
    for timed in frames:
        if end is not None and timed.time >= end:
            return
        if not start or timed.time >= start:
            yield timed
