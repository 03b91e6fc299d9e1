"""Reads still images as the frames of a film."""

import dataclasses
import math
import re
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.convert import as_rgb
from vfi_jax.video.ffmpeg.filters import run_filters, turning
from vfi_jax.video.ffmpeg.formats import Format, check_size, display_matrix, format_of
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.read.source import Source

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
# By Pillow's name for what a file holds, whatever it is called.
DECODERS = {"PNG": "png", "JPEG": "mjpeg", "TIFF": "tiff", "BMP": "bmp", "WEBP": "webp"}


def images_in(folder: Path) -> list[Path]:
    """The images of a folder, with the numbers in their names in order of value."""

    def order(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split(r"(\d+)", path.stem.casefold())
        return [int(p) if i % 2 else p for i, p in enumerate(pieces)], path.name

    with blame(folder):
        named = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and not p.is_dir()]
    images = sorted((path for path in named if not path.name.startswith(".")), key=order)
    if not images:
        raise VfiError(f"{folder}: there are no PNG, JPEG, TIFF, BMP or WebP images in it")
    return images


class ImageSource(Source):
    def __init__(self, name: str, files: Sequence[Path], rate: Fraction) -> None:
        self.name, self.files, self.rate = name, tuple(files), rate
        self.duration = len(files) / rate
        self._decoders: dict[Path, str] = {}
        kinds: dict[Hashable, Path] = {}
        sizes = []
        for path in files:
            self._decoders[path], size, kind = _header(path)
            kinds.setdefault(kind, path)
            sizes.append(size)
            # Either way round, since an image may yet be turned upright.
            if sorted(size) != sorted(sizes[0]):
                raise self._size_error(path, size, sizes[0])
        self.format = _widest([format_of(self._read(path), str(path)) for path in kinds.values()])
        with Image.open(files[0]) as first:
            # A profile for grey or for print would be wrong for other kinds of samples.
            if first.mode in ("RGB", "RGBA", "P") or self.format.pixels.colour == "grey":
                self.format = dataclasses.replace(
                    self.format, icc_profile=first.info.get("icc_profile")
                )

    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        wanted = (self.format.width, self.format.height)
        for index in range(math.ceil(start * self.rate), len(self.files)):
            frame = self._read(self.files[index])
            if (frame.width, frame.height) != wanted:
                raise self._size_error(self.files[index], (frame.width, frame.height), wanted)
            yield Timed(frame, index / self.rate, (index + 1) / self.rate)

    def _read(self, path: Path) -> av.VideoFrame:
        with blame(path):
            data = path.read_bytes()
            packet = av.Packet(len(data))  # Its own buffer has the padding that decoders need.
            packet.update(data)
            decoder = av.CodecContext.create(self._decoders[path], "r")
            if decoder.name == "mjpeg":  # It would fill the rest of a cut-off image with grey.
                decoder.options = {"err_detect": "explode"}
            frames = [*decoder.decode(packet), *decoder.decode(None)]  # type: ignore[attr-defined]
            if not frames:
                raise VfiError(f"{path}: the image is damaged")
            turns = turning(display_matrix(frames[0]))
            return run_filters(frames[0], turns) if turns else frames[0]

    def _size_error(self, path: Path, size: tuple[int, int], wanted: tuple[int, int]) -> VfiError:
        return VfiError(
            f"{path}: its size is {size[0]}x{size[1]}, "
            f"but {self.files[0].name} is {wanted[0]}x{wanted[1]}"
        )


def _header(path: Path) -> tuple[str, tuple[int, int], Hashable]:
    """An image's decoder, its size, and a key that differs where the pixel format does."""
    with blame(path):
        try:
            image = Image.open(path, formats=list(DECODERS))
        except Image.UnidentifiedImageError as error:
            raise VfiError(f"{path}: not an image, or a damaged one") from error
        except Image.DecompressionBombError as error:
            raise VfiError(f"{path}: the image is far above the size limit") from error
    with image:
        check_size(str(path), *image.size)
        decoder = DECODERS.get(image.format or "", "mjpeg")  # Cameras' JPEGs open as MPO.
        deep, sampling = ";16" in str(image.tile[:1]), str(getattr(image, "layer", ""))
        kind = (decoder, image.mode, deep, sampling, "transparency" in image.info)
        return decoder, image.size, kind


def _widest(formats: list[Format]) -> Format:
    """A format that holds them all: an optimiser may store a black first frame as grey."""
    first = dataclasses.replace(formats[0], display_matrix=None, chroma_location="center")
    if all(other.pixels == first.pixels for other in formats):
        return first
    bits = max(other.pixels.bits for other in formats)
    return as_rgb(first, 8 if bits == 8 else 16, any(other.pixels.alpha for other in formats))
