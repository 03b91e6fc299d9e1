"""The boxes of MP4 and QuickTime files that PyAV does not reach."""

import io
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from vfi_jax.video.ffmpeg.formats import Format

# While muxing, this tag holds blanks that make room for what `complete` puts in.
RESERVE_TAG = "keywords"
RESERVE_BOXES = [b"udta", b"\xa9key"], [b"udta", b"meta", b"ilst", b"keyw"]
FILM_ENTRY = [b"trak", b"mdia", b"minf", b"stbl", b"stsd"]
# The bytes that come before the children of a box, and before those of a video sample entry.
PREAMBLES = {b"meta": 4, b"stsd": 8}
ENTRY_PREAMBLE = 78
VERSION_0 = bytes(4)
STEREO_MODES = {"top_bottom": 1, "left_right": 2}
# Units to one of a CIE coordinate, of a nit or lux, and of a 16.16 fixed-point number.
CIE_UNITS, LIGHT_UNITS, FIXED_UNITS = 50_000, 10_000, 1 << 16


def reserve(format: Format, tags: Mapping[str, str]) -> str:
    """The value for `RESERVE_TAG`. It is empty if there is nothing to complete."""
    size = len(_film_boxes(format)) + len(_tag_box(tags))
    return " " * size


def complete(path: Path, format: Format, tags: Mapping[str, str]) -> None:
    """Puts HDR, 3D and 360-degree metadata and tags of any name in place of the reserve."""

    def extended(entries: bytes) -> bytes:
        kind, entry = next(_boxes(entries))
        # The entry may end in a terminator, which is no box.
        children = b"".join(_box(*child) for child in _boxes(entry[ENTRY_PREAMBLE:]))
        end = ENTRY_PREAMBLE + len(children)
        return _box(kind, entry[:end] + _film_boxes(format) + entry[end:])

    with path.open("r+b") as file:
        old = movie = _read_movie(file)
        for boxes in RESERVE_BOXES:
            movie = _edited(movie, boxes, None)
        movie = _edited(movie, FILM_ENTRY, extended) + _tag_box(tags)
        file.seek(-len(old), io.SEEK_CUR)
        file.write(movie + _box(b"free", bytes(len(old) - len(movie) - 8)))


def track_size(path: Path, track_id: int) -> tuple[int, int] | None:
    """The size on screen that a track's header gives."""
    with path.open("rb") as file:
        tracks = [dict(_boxes(body)) for kind, body in _boxes(_read_movie(file)) if kind == b"trak"]
    for header in (track.get(b"tkhd", b"") for track in tracks):
        at = 20 if header.startswith(b"\1") else 12  # Version 1 has longer dates.
        if int.from_bytes(header[at : at + 4]) == track_id:
            width, height = int.from_bytes(header[-8:-6]), int.from_bytes(header[-4:-2])
            return (width, height) if width and height else None
    return None


def _film_boxes(format: Format) -> bytes:
    def packed(code: str, values: Sequence, units: int = 1) -> bytes:
        limit = 256 ** struct.calcsize(f">{code}") - 1
        counts = (min(max(round(value * units), 0), limit) for value in values)
        return struct.pack(f">{len(values)}{code}", *counts)

    boxes = {}
    if display := format.mastering:
        points = packed("H", display.green + display.blue + display.red + display.white, CIE_UNITS)
        boxes[b"mdcv"] = points + packed("I", (display.brightest, display.darkest), LIGHT_UNITS)
    if format.light_levels:
        boxes[b"clli"] = packed("H", format.light_levels)
    if room := format.ambient:
        light = packed("I", [room.illuminance], LIGHT_UNITS)
        boxes[b"amve"] = light + packed("H", (room.x, room.y), CIE_UNITS)
    if format.stereo_mode:
        boxes[b"st3d"] = VERSION_0 + bytes([STEREO_MODES[format.stereo_mode]])
    if sphere := format.spherical:
        pose = struct.pack(">3i", *(round(angle * FIXED_UNITS) for angle in sphere.pose))
        mapping = _box(b"cbmp" if sphere.is_cubemap else b"equi", sphere.bounds)
        projection = _box(b"proj", _box(b"prhd", VERSION_0 + pose) + mapping)
        boxes[b"sv3d"] = _box(b"svhd", VERSION_0 + b"vfi\0") + projection
    return b"".join(_box(*box) for box in boxes.items())


def _tag_box(tags: Mapping[str, str]) -> bytes:
    """As phones write it. FFmpeg's own form displaces the usual tags and the cover."""

    def raw(text: str) -> bytes:
        return text.encode(errors="surrogateescape")

    keys = b"".join(_box(b"mdta", raw(key)) for key in tags)
    utf8 = struct.pack(">II", 1, 0)
    values = enumerate((_box(b"data", utf8 + raw(value)) for value in tags.values()), 1)
    children = {
        b"hdlr": bytes(8) + b"mdta" + bytes(14),
        b"keys": VERSION_0 + len(tags).to_bytes(4) + keys,
        b"ilst": b"".join(_box(number.to_bytes(4), value) for number, value in values),
    }
    return _box(b"meta", b"".join(_box(*child) for child in children.items())) if tags else b""


def _edited(content: bytes, path: list[bytes], edit: Callable[[bytes], bytes] | None) -> bytes:
    """Edits the children of the first box along a path, or without `edit` removes that box."""
    boxes = list(_boxes(content))
    for index, (kind, body) in enumerate(boxes):
        if kind == path[0]:
            start = PREAMBLES.get(kind, 0)
            if path[1:]:
                boxes[index] = kind, body[:start] + _edited(body[start:], path[1:], edit)
            elif edit:
                boxes[index] = kind, body[:start] + edit(body[start:])
            else:
                del boxes[index]
            return b"".join(_box(*box) for box in boxes)
    return content


def _read_movie(file: BinaryIO) -> bytes:
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    for kind, size in _headers(file, end):
        if kind == b"moov":
            return file.read(size)
        file.seek(size, io.SEEK_CUR)
    return b""


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    file = io.BytesIO(content)
    return ((kind, file.read(size)) for kind, size in _headers(file, len(content)))


def _headers(file: BinaryIO, end: int) -> Iterator[tuple[bytes, int]]:
    """Yields the kind and the body's size of each whole box. The caller reads or skips the body."""
    while len(header := file.read(8)) == 8:
        size = int.from_bytes(header[:4])
        size = int.from_bytes(file.read(8)) - 16 if size == 1 else size - 8
        if not 0 <= size <= end - file.tell():
            return
        yield header[4:], size


def _box(kind: bytes, body: bytes) -> bytes:
    return (len(body) + 8).to_bytes(4) + kind + body
