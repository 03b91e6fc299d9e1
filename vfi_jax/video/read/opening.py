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
from vfi_jax.video.ffmpeg import riff
from vfi_jax.video.ffmpeg.convert import Converter, as_rgb, frame_of
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.ffmpeg.media import PIPE, PNG_SIGNATURE, blame
from vfi_jax.video.ffmpeg.sequence import IMAGE_SUFFIXES, Pattern
from vfi_jax.video.read.file import FileSource
from vfi_jax.video.read.images import ImageSource, images_in, images_like
from vfi_jax.video.read.source import Source
from vfi_jax.video.read.webp import WebpSource
from vfi_jax.video.read.y4m import SIGNATURE, Y4mSource

IMAGE_RATE = Fraction(24)
VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".apng", ".asf", ".avi", ".avifs", ".divx", ".dv", ".f4v"),
    *(".flv", ".gif", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mkv", ".mod"),
    *(".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".qt"),
    *(".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".y4m"),
}


def open_source(
    name: str | os.PathLike[str], image_rate: Fraction = IMAGE_RATE, fit: bool = False
) -> Source:
    """Opens a video file, a folder of images, a name like `shot_%04d.png`, or "-" for y4m.

    With `fit`, images of another size are fitted to the first, and not refused.
    """
    if name == PIPE:
        return Y4mSource(None)
    path = Path(name)
    with blame(path):
        if path.is_dir():
            return ImageSource(os.fspath(name), images_in(path), image_rate, fit)
        if (pattern := Pattern.parse(path.name)) and not path.exists():
            return ImageSource(os.fspath(name), images_like(path, pattern), image_rate, fit)
        path.stat()
        if not path.is_file():
            return Y4mSource(path)
        with path.open("rb") as file:
            head = file.read(riff.HEADER_SIZE)
        is_image = head.startswith(PNG_SIGNATURE) or riff.is_webp(head)
        if is_image and not _is_animated(path):
            return ImageSource(os.fspath(name), [path], image_rate)
        if riff.is_webp(head):
            return WebpSource(path)
    return Y4mSource(path) if head.startswith(SIGNATURE) else FileSource(path)


def open_stills(names: Sequence[str], rate: Fraction = IMAGE_RATE, fit: bool = False) -> Source:
    return ImageSource(names[0], [Path(name) for name in names], rate, fit)


def is_still(path: Path) -> bool:
    """Goes by the name, but looks into a PNG or WebP file, which may be an animation."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not _is_animated(path)


def is_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in VIDEO_SUFFIXES or (suffix in IMAGE_SUFFIXES and _is_animated(path))


def _is_animated(path: Path) -> bool:
    """Both formats say so in a chunk before the first picture."""
    if not path.is_file():
        return False
    with blame(path), path.open("rb") as file:
        head = file.read(riff.HEADER_SIZE + 9)
        if riff.is_webp(head):
            return head[riff.HEADER_SIZE :].startswith(b"VP8X") and bool(head[-1] & riff.ANIMATED)
        file.seek(len(PNG_SIGNATURE))
        while head.startswith(PNG_SIGNATURE) and (chunk := file.read(8))[4:] not in (b"", b"IDAT"):
            if chunk[4:] == b"acTL":
                return int.from_bytes(file.read(4)) > 1
            file.seek(int.from_bytes(chunk[:4]) + 4, os.SEEK_CUR)
    return False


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
