"""Reads still images as the frames of a film."""

import dataclasses
import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.convert import Converter, as_rgb, frame_of
from vfi_jax.video.ffmpeg.filters import TRANSPOSE, fitting, run_filters, turning
from vfi_jax.video.ffmpeg.formats import (
    TRANSFER_LINEAR,
    UNSPECIFIED,
    Format,
    Pixels,
    display_matrix,
    format_of,
)
from vfi_jax.video.ffmpeg.media import blame, fraction
from vfi_jax.video.ffmpeg.sequence import IMAGE_SUFFIXES, Pattern
from vfi_jax.video.read.image_header import PILLOW_TIFF, file_packet, read_header
from vfi_jax.video.read.source import Source

# Editors round the resolution across and down separately.
ASPECT_ROUNDING = Fraction(1, 100)
# The mode that Pillow's is converted to, and FFmpeg's name for that.
PILLOW_MODES = {
    "L": ("L", "gray"),
    "RGB": ("RGB", "rgb24"),
    "RGBA": ("RGBA", "rgba"),
    "LA": ("RGBA", "rgba"),
}


def images_in(folder: Path) -> list[Path]:
    """The images of a folder, with the numbers in their names in order of value."""

    def order(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split(r"(\d+)", path.stem.casefold())
        return [int(p) if i % 2 else p for i, p in enumerate(pieces)], path.name

    with blame(folder):
        named = [p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES]
        images = sorted((p for p in named if not (p.name[0] == "." or p.is_dir())), key=order)
    if not images:
        raise VfiError(
            f"{folder}: there are no PNG, JPEG, TIFF, BMP, WebP, EXR or DPX images in it"
        )
    return images


def images_like(path: Path, pattern: Pattern) -> list[Path]:
    """The images that a name such as `shot_%04d.png` stands for, from whichever number on."""
    with blame(path):
        numbers = [pattern.number(other.name) for other in path.parent.iterdir()]
    if not (found := sorted(number for number in numbers if number is not None)):
        raise VfiError(f"{path}: there is no image with a name like {pattern.name(1)}")
    return [path.with_name(pattern.name(number)) for number in found]


class ImageSource(Source):
    """With `fit`, images of another size are fitted to the first, and not refused."""

    def __init__(self, name: str, files: Sequence[Path], rate: Fraction, fit: bool = False) -> None:
        self.name, self.files, self.rate = name, tuple(files), rate
        self.duration = len(files) / rate
        self._decoders: dict[Path, tuple[str, Mapping[str, str]]] = {}
        first = read_header(files[0])
        kinds: dict[Hashable, Path] = {}
        losses: set[str] = set()
        profile = None
        for path in files:
            header = read_header(path)
            if header.is_animated:
                raise VfiError(f"{path}: it is an animation; give it as the only input")
            # Either way round, since an image may yet be turned upright.
            if not fit and sorted(header.size) != sorted(first.size):
                raise self._size_error(path, header.size, first.size)
            self._decoders[path] = header.decoder, header.options
            profile = profile or header.icc_profile
            losses.update(header.losses)
            if header.icc_profile not in (None, profile):
                losses.add("the ICC profiles that differ from the first")
            kinds.setdefault((header.decoder, header.kind), path)
        self.codec = "tiff" if first.decoder == PILLOW_TIFF else first.decoder
        format = _widest({path: self._format(path) for path in kinds.values()})
        # A profile for grey would be wrong for colour, and the other way round.
        if profile and (profile[16:20] == b"GRAY") == (format.pixels.colour == "grey"):
            format = dataclasses.replace(format, icc_profile=profile)
        if self.codec == "dpx" and format.transfer == TRANSFER_LINEAR:
            # Writers put this tag on whatever they are given.
            format = dataclasses.replace(format, transfer=UNSPECIFIED, primaries=UNSPECIFIED)
        self.format = format
        self._fits = fit and not format.pixels.is_float  # Scaling would clip floats.
        self.losses = tuple(sorted(losses))

    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        wanted = (self.format.width, self.format.height)
        for index in range(math.ceil(start * self.rate), len(self.files)):
            frame, _ = self._read(self.files[index])
            if (size := (frame.width, frame.height)) != wanted:
                if not self._fits:
                    raise self._size_error(self.files[index], size, wanted)
                own_size = dataclasses.replace(self.format, width=size[0], height=size[1])
                frame = run_filters(Converter(own_size)(frame), fitting(frame, *wanted))
            yield Timed(frame, index / self.rate, (index + 1) / self.rate)

    def _format(self, path: Path) -> Format:
        frame, aspect = self._read(path)
        aspect = aspect if abs(aspect - 1) > ASPECT_ROUNDING else Fraction(1)
        return dataclasses.replace(format_of(frame, str(path)), sample_aspect_ratio=aspect)

    def _read(self, path: Path) -> tuple[av.VideoFrame, Fraction]:
        """The upright image, and its sample aspect ratio."""
        with blame(path):
            name, options = self._decoders[path]
            if name == PILLOW_TIFF:
                return _read_by_pillow(path), Fraction(1)
            decoder: Any = av.CodecContext.create(name, "r")
            decoder.options = dict(options)
            if name == "mjpeg":  # It would fill the rest of a cut-off image with grey.
                decoder.options = {"err_detect": "explode"}
            frames = [*decoder.decode(file_packet(path)), *decoder.decode(None)]
            if not frames:
                raise VfiError(f"{path}: the image is damaged")
            frame, turns = frames[0], turning(display_matrix(frames[0]))
            if turns and Pixels.of(frame.format.name).is_float:  # Filters turn only planar floats.
                frame = Converter(format_of(frame, str(path)))(frame)
            aspect = fraction(decoder.sample_aspect_ratio) or Fraction(1)
            return run_filters(frame, turns), 1 / aspect if TRANSPOSE in turns else aspect

    def _size_error(self, path: Path, size: tuple[int, int], wanted: tuple[int, int]) -> VfiError:
        return VfiError(
            f"{path}: its size is {size[0]}x{size[1]}, "
            f"but {self.files[0].name} is {wanted[0]}x{wanted[1]}"
        )


def _read_by_pillow(path: Path) -> av.VideoFrame:
    with Image.open(path, formats=["TIFF"]) as image:
        if image.mode == "F":
            samples = np.asarray(image)
            grey = Pixels("grey", 32, is_float=True)
            return frame_of((samples,), Format(samples.shape[1], samples.shape[0], grey))
        mode, pix_fmt = PILLOW_MODES.get(image.mode, PILLOW_MODES["RGB"])
        return av.VideoFrame.from_ndarray(np.asarray(image.convert(mode)), pix_fmt)


def _widest(formats: dict[Path, Format]) -> Format:
    """A format that holds them all: an optimiser may store a black first frame as grey."""
    (first_path, first), *_ = formats.items()
    first = dataclasses.replace(first, display_matrix=None, chroma_location="center")
    for path, other in formats.items():
        if other.pixels.is_float != first.pixels.is_float:
            raise VfiError(f"{path}: of it and {first_path.name}, only one holds floats")
    every = {other.pixels for other in formats.values()}
    if len(every) == 1:
        return first
    bits, alpha = max(pixels.bits for pixels in every), any(pixels.alpha for pixels in every)
    if first.pixels.is_float:
        return dataclasses.replace(first, pixels=Pixels("rgb", bits, alpha, is_float=True))
    return as_rgb(first, 8 if bits == 8 else 16, alpha)
