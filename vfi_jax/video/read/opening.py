"""Opens any input, and reads one plainly from start to end."""

import os
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Planes
from vfi_jax.video.ffmpeg.convert import Converter, as_rgb, frame_of
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.ffmpeg.media import PIPE, blame
from vfi_jax.video.read.file import FileSource
from vfi_jax.video.read.images import ImageSource, images_in
from vfi_jax.video.read.source import Source
from vfi_jax.video.read.y4m import SIGNATURE, Y4mSource

IMAGE_RATE = Fraction(24)


def open_source(name: str | os.PathLike[str], image_rate: Fraction = IMAGE_RATE) -> Source:
    """Opens a video file, a folder of images, or the string "-" for y4m on standard input."""
    if name == PIPE:
        return Y4mSource(None)
    path = Path(name)
    if path.is_dir():
        return ImageSource(os.fspath(name), images_in(path), image_rate)
    with blame(path):
        path.stat()
        if not path.is_file():
            return Y4mSource(path)
        with path.open("rb") as file:
            is_y4m = file.read(len(SIGNATURE)) == SIGNATURE
    return Y4mSource(path) if is_y4m else FileSource(path)


def open_stills(names: Sequence[str], rate: Fraction = IMAGE_RATE) -> Source:
    return ImageSource(names[0], [Path(name) for name in names], rate)


def read_frames(source: Source) -> Iterator[Frame]:
    """Yields frames in `source.format.layout`, and raises at the end if the file was damaged."""
    for picture in source.pictures():
        yield Frame(picture.planes, picture.time)
    if source.breaks_off:
        raise VfiError(source.breaks_off)
    if source.damaged_packets:
        raise VfiError(f"{source.name}: {source.damaged_packets} damaged frames")


def to_rgb(planes: Planes, format: Format) -> UInt8[np.ndarray, "height width 3"]:
    """Converts with the format's own matrix and range. Rotation is not applied."""
    return Converter(as_rgb(format), "rgb24")(frame_of(planes, format)).to_ndarray()  # type: ignore[return-value]


def read_rgb(name: str | os.PathLike[str]) -> Iterator[UInt8[np.ndarray, "height width 3"]]:
    source = open_source(name)
    return (to_rgb(frame.planes, source.format) for frame in read_frames(source))
