"""Encodes TIFF. FFmpeg's and Pillow's encoders take no RGB floats, and FFmpeg's no profile."""

import struct
import zlib
from collections.abc import Sequence

import numpy as np

from vfi_jax.methods.planes import Planes

PIX_FMTS = (
    *("gray", "gray16le", "grayf32le"),
    *("gbrp", "gbrp16le", "gbrpf32le"),
    *("gbrap", "gbrap16le", "gbrapf32le"),
)
# Numbers of TIFF 6.0.
SHORT, LONG, RAW = 3, 4, 7
STRUCT_CODES = {SHORT: "H", LONG: "I", RAW: "B"}
WIDTH, HEIGHT, DEPTHS, COMPRESSION, PHOTOMETRIC, STRIP_OFFSET = 256, 257, 258, 259, 262, 273
CHANNELS, STRIP_ROWS, STRIP_SIZE, ALPHA_KIND, SAMPLE_KINDS, PROFILE = 277, 278, 279, 338, 339, 34675
DEFLATE, GREY, RGB, PREMULTIPLIED, STRAIGHT, UNSIGNED, FLOAT = 8, 1, 2, 1, 2, 1, 3
HEADER_SIZE, ENTRY_SIZE = 8, 12


def encode(planes: Planes, profile: bytes | None) -> bytes:
    """One deflated strip, and then the directory."""
    samples = np.stack(planes, -1)
    (height, width, channels), is_float = samples.shape, samples.dtype.kind == "f"
    strip = zlib.compress(samples.data, 1)
    fields: dict[int, tuple[int, Sequence[int]]] = {
        WIDTH: (LONG, [width]),
        HEIGHT: (LONG, [height]),
        DEPTHS: (SHORT, [8 * samples.itemsize] * channels),
        COMPRESSION: (SHORT, [DEFLATE]),
        PHOTOMETRIC: (SHORT, [GREY if channels == 1 else RGB]),
        STRIP_OFFSET: (LONG, [HEADER_SIZE]),
        CHANNELS: (SHORT, [channels]),
        STRIP_ROWS: (LONG, [height]),
        STRIP_SIZE: (LONG, [len(strip)]),
        ALPHA_KIND: (SHORT, [PREMULTIPLIED if is_float else STRAIGHT] * (channels == 4)),
        SAMPLE_KINDS: (SHORT, [FLOAT if is_float else UNSIGNED] * channels),
        PROFILE: (RAW, profile or b""),
    }
    strip += bytes(len(strip) % 2)
    at = HEADER_SIZE + len(strip)
    present = {tag: field for tag, field in fields.items() if field[1]}
    return b"II*\0" + struct.pack("<I", at) + strip + _directory(present, at)


def _directory(fields: dict[int, tuple[int, Sequence[int]]], at: int) -> bytes:
    """A value of more than four bytes follows the entries, which then give its place."""
    entries, following = struct.pack("<H", len(fields)), b""
    end = at + len(entries) + ENTRY_SIZE * len(fields) + 4
    for tag, (kind, values) in fields.items():
        value = struct.pack(f"<{len(values)}{STRUCT_CODES[kind]}", *values)
        if len(value) > 4:
            value, following = struct.pack("<I", end + len(following)), following + value
        entries += struct.pack("<HHI4s", tag, kind, len(values), value)
    return entries + bytes(4) + following
