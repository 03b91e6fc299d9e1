"""Learns what an image file holds without decoding it."""

import logging
import struct
import textwrap
import warnings
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import av
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin

from vfi_jax.errors import VfiError
from vfi_jax.limits import check_size
from vfi_jax.video.ffmpeg.media import blame

# By Pillow's name for what a file holds, whatever it is called. Cameras' JPEGs open as MPO.
DECODERS = {"PNG": "png", "JPEG": "mjpeg", "TIFF": "tiff", "BMP": "bmp", "WEBP": "webp"}
# For the TIFF files that FFmpeg gets wrong and Pillow reads: grey floats, and tiles of 8 bits.
PILLOW_TIFF = "tiff by Pillow"
HEAD_BYTES = 1 << 16
EXR_MAGIC, TIFF_MAGICS = b"v/1\x01", (b"II*\0", b"MM\0*")
DPX_BYTE_ORDERS = {b"SDPX": ">", b"XPDS": "<"}
# Where a DPX header has the size, and the first element's descriptor and depth.
DPX_SIZE_AT, DPX_KIND_AT = 772, (800, 803)
PNG_DEPTH_AT = 24
TIFF_DEPTHS, TIFF_TILE_WIDTH, TIFF_SAMPLE_KINDS, TIFF_FLOAT = 258, 322, 339, 3
EXR_ATTRIBUTES_AT, EXR_PICTURE_CHANNELS = 8, "RGBAY"
CAMERA_DATE_AND_PLACE = {ExifTags.Base.Model, ExifTags.Base.DateTime, ExifTags.Base.GPSInfo}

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
    options: Mapping[str, str] = {}
    """For the decoder."""


def read_header(path: Path) -> ImageHeader:
    with blame(path):
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        try:
            if head.startswith(EXR_MAGIC):
                header = _exr_header(path)
            elif order := DPX_BYTE_ORDERS.get(head[:4]):
                size = struct.unpack_from(f"{order}2I", head, DPX_SIZE_AT)
                header = ImageHeader("dpx", size, tuple(head[at] for at in DPX_KIND_AT))
            else:
                # Pillow warns of large images and flawed EXIF; the limit and the decoder are ours.
                with warnings.catch_warnings(action="ignore"):
                    header = _pillow_header(path, head)
        except VfiError:
            raise
        except Image.DecompressionBombError as error:
            raise VfiError(f"{path}: the image is far above the size limit") from error
        except (
            Image.UnidentifiedImageError,
            struct.error,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            raise VfiError(f"{path}: not an image, or a damaged one") from error
    check_size(str(path), *header.size)
    return header


def file_packet(path: Path) -> av.Packet:
    data = path.read_bytes()
    packet = av.Packet(len(data))  # Its own buffer has the padding that decoders need.
    packet.update(data)
    return packet


def _pillow_header(path: Path, head: bytes) -> ImageHeader:
    tags = _tiff_tags(path) if head.startswith(TIFF_MAGICS) else {}
    try:
        image = Image.open(path, formats=list(DECODERS))
    except Image.UnidentifiedImageError:
        if tags:  # Pillow knows no TIFF of RGB floats.
            return _tiff_header(path)
        raise
    with image:
        decoder = DECODERS.get(image.format or "", "mjpeg")
        detail: Hashable = None
        if decoder == "png":
            detail = head[PNG_DEPTH_AT]
        elif decoder == "tiff":
            detail = tags.get(TIFF_DEPTHS)
            decoder = PILLOW_TIFF if image.mode == "F" or TIFF_TILE_WIDTH in tags else decoder
        elif decoder == "mjpeg":
            detail = JpegImagePlugin.get_sampling(image)
        kind = (image.mode, detail, "transparency" in image.info)
        # A profile for print says nothing about the RGB that the decoder makes of it.
        profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
        is_animated = decoder in ("png", "webp") and getattr(image, "is_animated", False)
        has_exif = decoder == "mjpeg" and CAMERA_DATE_AND_PLACE.intersection(image.getexif())
        losses = ("the EXIF tags",) if has_exif else ()
        return ImageHeader(decoder, image.size, kind, profile, is_animated, losses)


def _tiff_tags(path: Path) -> dict[int, Any]:
    """Refuses the kinds of TIFF of which FFmpeg would make a wrong picture without a word."""
    with path.open("rb") as file:
        directory = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
        file.seek(directory.next or 0)
        directory.load(file)
    tags = dict(directory)
    depths = set(tags.get(TIFF_DEPTHS, ()))
    if TIFF_FLOAT in tags.get(TIFF_SAMPLE_KINDS, ()) and depths != {32}:
        raise VfiError(f"{path}: float TIFF is read only at 32 bits; save it so, or as EXR")
    if TIFF_TILE_WIDTH in tags and depths != {8}:
        raise VfiError(f"{path}: tiled TIFF is read only at 8 bits; save it in strips")
    return tags


def _tiff_header(path: Path) -> ImageHeader:
    decoder = av.CodecContext.create("tiff", "r")
    decoder.skip_frame = "ALL"
    decoder.decode(file_packet(path))
    if not decoder.pix_fmt:
        raise ValueError("no picture")
    return ImageHeader("tiff", (decoder.width, decoder.height), decoder.pix_fmt)


def _exr_header(path: Path) -> ImageHeader:
    attributes = dict(_exr_attributes(path))
    left, top, right, bottom = struct.unpack("<4i", attributes[b"displayWindow"])
    channels, rest = {}, attributes[b"channels"]
    while rest[0]:
        name, rest = rest.split(b"\0", 1)
        channels[name.decode(errors="replace")], rest = rest[0], rest[16:]
    # A renderer may put even the finished picture in a named layer. Blender calls it Combined.
    layers = [name[:-1] for name in channels if name.upper().rpartition(".")[2] == "R"]
    layer = min(layers, key=lambda name: (name != "", "Combined" not in name), default="")
    picture = {(layer + letter).upper() for letter in EXR_PICTURE_CHANNELS}
    losses = []
    if others := [name for name in channels if name.upper() not in picture]:
        losses.append(f"the EXR channels {textwrap.shorten(', '.join(others), 60)}")
    if b"chromaticities" in attributes:
        losses.append("the EXR chromaticities tag")
    size = right - left + 1, bottom - top + 1
    options = {"layer": layer[:-1]} if layer else {}
    return ImageHeader("exr", size, tuple(channels.items()), losses=tuple(losses), options=options)


def _exr_attributes(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each has a name, a type, a size and a value. A long value is cut short."""
    with path.open("rb") as file:
        at = file.seek(EXR_ATTRIBUTES_AT)
        while not (piece := file.read(HEAD_BYTES)).startswith(b"\0"):
            name, kind, rest = piece.split(b"\0", 2)
            size = int.from_bytes(rest[:4], "little")
            yield name, rest[4 : 4 + size]
            at = file.seek(at + len(name) + len(kind) + 6 + size)
