"""Learns what an image file holds without decoding it."""

import logging
import struct
import textwrap
import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

import av
from PIL import Image, JpegImagePlugin

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg.formats import check_size
from vfi_jax.video.ffmpeg.media import blame

# By Pillow's name for what a file holds, whatever it is called. Cameras' JPEGs open as MPO.
DECODERS = {"PNG": "png", "JPEG": "mjpeg", "TIFF": "tiff", "BMP": "bmp", "WEBP": "webp"}
HEAD_BYTES = 1 << 16
EXR_MAGIC, TIFF_MAGICS = b"v/1\x01", (b"II*\0", b"MM\0*")
DPX_BYTE_ORDERS = {b"SDPX": ">", b"XPDS": "<"}
# Where a DPX header has the size, and the first element's descriptor and depth.
DPX_SIZE_AT, DPX_KIND_AT = 772, (800, 803)
PNG_DEPTH_AT, TIFF_DEPTH_TAG = 24, 258
EXR_PICTURE_CHANNELS = frozenset("RGBAY")

# Pillow logs what is wrong with a TIFF before it raises, which would make two lines of one.
logging.getLogger("PIL.TiffImagePlugin").setLevel(logging.CRITICAL)


class ImageHeader(NamedTuple):
    decoder: str
    size: tuple[int, int]
    kind: Hashable
    """Differs between two images of one decoder wherever their pixel formats do."""
    icc_profile: bytes | None = None
    is_animated: bool = False
    losses: tuple[str, ...] = ()
    """What the file holds and its decoder passes over."""


def read_header(path: Path) -> ImageHeader:
    with blame(path):
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        try:
            if head.startswith(EXR_MAGIC):
                header = _exr_header(head)
            elif order := DPX_BYTE_ORDERS.get(head[:4]):
                size = struct.unpack_from(f"{order}2I", head, DPX_SIZE_AT)
                header = ImageHeader("dpx", size, tuple(head[at] for at in DPX_KIND_AT))
            else:
                header = _pillow_header(path, head)
        except Image.DecompressionBombError as error:
            raise VfiError(f"{path}: the image is far above the size limit") from error
        except (Image.UnidentifiedImageError, struct.error, LookupError, ValueError) as error:
            raise VfiError(f"{path}: not an image, or a damaged one") from error
    check_size(str(path), *header.size)
    return header


def file_packet(path: Path) -> av.Packet:
    data = path.read_bytes()
    packet = av.Packet(len(data))  # Its own buffer has the padding that decoders need.
    packet.update(data)
    return packet


def _pillow_header(path: Path, head: bytes) -> ImageHeader:
    try:
        # Pillow warns of large images and of flawed EXIF; the limit and the decoder are ours.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(path, formats=list(DECODERS))
    except Image.UnidentifiedImageError:
        if head.startswith(TIFF_MAGICS):  # Pillow knows no TIFF of RGB floats.
            return _tiff_header(path)
        raise
    with image:
        decoder = DECODERS.get(image.format or "", "mjpeg")
        detail: Hashable = None
        if decoder == "png":
            detail = head[PNG_DEPTH_AT]
        elif decoder == "tiff":
            detail = image.getexif().get(TIFF_DEPTH_TAG)
        elif decoder == "mjpeg":
            detail = JpegImagePlugin.get_sampling(image)
        kind = (image.mode, detail, "transparency" in image.info)
        # A profile for print says nothing about the RGB that the decoder makes of it.
        profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
        is_animated = decoder in ("png", "webp") and getattr(image, "is_animated", False)
        return ImageHeader(decoder, image.size, kind, profile, is_animated)


def _tiff_header(path: Path) -> ImageHeader:
    decoder = av.CodecContext.create("tiff", "r")
    decoder.skip_frame = "ALL"
    decoder.decode(file_packet(path))
    if not decoder.pix_fmt:
        raise ValueError("no picture")
    return ImageHeader("tiff", (decoder.width, decoder.height), decoder.pix_fmt)


def _exr_header(head: bytes) -> ImageHeader:
    """The header is a list of attributes: a name, a type, a size and a value."""
    attributes: dict[bytes, bytes] = {}
    rest = head[8:]
    while not attributes.keys() >= {b"channels", b"displayWindow"}:
        name, _, rest = rest.split(b"\0", 2)
        end = 4 + int.from_bytes(rest[:4], "little")
        attributes[name], rest = rest[4:end], rest[end:]
    left, top, right, bottom = struct.unpack("<4i", attributes[b"displayWindow"])
    channels, rest = {}, attributes[b"channels"]
    while rest[0]:
        name, rest = rest.split(b"\0", 1)
        channels[name.decode(errors="replace")], rest = rest[0], rest[16:]
    losses = []
    if others := [name for name in channels if name.upper() not in EXR_PICTURE_CHANNELS]:
        losses.append(f"the EXR channels {textwrap.shorten(', '.join(others), 60)}")
    if b"chromaticities" in attributes:
        losses.append("the EXR chromaticities tag")
    size = right - left + 1, bottom - top + 1
    return ImageHeader("exr", size, tuple(channels.items()), losses=tuple(losses))
