"""The parts of a Matroska header that PyAV does not reach."""

import io
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av

from vfi_jax.video.ffmpeg.formats import Format

TICK = Fraction(1, 1000)
# Added to the film's title while muxing, to make room for what `complete` puts in.
RESERVE = " " * 400

# Element IDs, from RFC 9559.
SEGMENT, TRACKS, TRACK, NAME, VIDEO, VOID = 0x18538067, 0x1654AE6B, 0xAE, 0x536E, 0xE0, 0xEC
DISPLAY_WIDTH, DISPLAY_HEIGHT, DISPLAY_UNIT = 0x54B0, 0x54BA, 0x54B2
COLOUR, MAX_CLL, MAX_FALL, MASTERING, FIRST_MASTERING_FIELD = 0x55B0, 0x55BC, 0x55BD, 0x55D0, 0x55D1
SITING_ACROSS, SITING_DOWN = 0x55B7, 0x55B8
SITINGS = {(1, 1): "topleft", (1, 2): "left", (2, 1): "top", (2, 2): "center"}


def declared_size(path: Path) -> int | None:
    """How long the file says it is. A live recording does not say."""
    with path.open("rb") as file:
        size = _find(file, SEGMENT)
        return None if size is None else file.tell() + size


def chroma_location(stream: av.VideoStream) -> str | None:
    """PyAV does not show this tag of a stream, but copies it into a Matroska header."""
    header = io.BytesIO()
    try:
        with av.open(header, "w", format="matroska") as container:
            container.add_stream_from_template(stream, opaque=True)
            container.start_encoding()
    except (av.FFmpegError, ValueError):
        return None
    header.seek(0)
    video = _children(_children(_first_track(header))[VIDEO])
    colour = _children(video.get(COLOUR, b""))
    across, down = (int.from_bytes(colour.get(key, b"")) for key in (SITING_ACROSS, SITING_DOWN))
    return SITINGS.get((across, down))


def needs_completing(format: Format) -> bool:
    return format.pixel_shape != 1 or bool(format.mastering or format.light_levels)


def complete(path: Path, format: Format) -> None:
    """Gives the first track its pixel shape and HDR metadata, in place of its title's reserve."""
    with path.open("r+b") as file:
        content = _first_track(file)
        track, size = _children(content), len(content)
        track[VIDEO] = _completed_video(_children(track[VIDEO]), format)
        if title := track.pop(NAME).removesuffix(RESERVE.encode()):
            track[NAME] = title
        track.pop(VOID, None)
        track[VOID] = bytes(size - len(_join({**track, VOID: b""})))
        file.seek(-size, io.SEEK_CUR)
        file.write(_join(track))


def _first_track(file: BinaryIO) -> bytes:
    _find(file, SEGMENT)
    _find(file, TRACKS)
    return file.read(_find(file, TRACK) or 0)


def _completed_video(video: dict[int, bytes], format: Format) -> bytes:
    video.pop(DISPLAY_UNIT, None)
    video[DISPLAY_WIDTH] = (format.width * format.pixel_shape.numerator).to_bytes(6)
    video[DISPLAY_HEIGHT] = (format.height * format.pixel_shape.denominator).to_bytes(6)
    video[DISPLAY_UNIT] = bytes([3])  # The two give a ratio, not pixels.
    colour = _children(video.get(COLOUR, b""))
    if format.light_levels:
        colour[MAX_CLL], colour[MAX_FALL] = (level.to_bytes(4) for level in format.light_levels)
    if display := format.mastering:
        values = (*display.red, *display.green, *display.blue, *display.white)
        fields = enumerate((*values, display.brightest, display.darkest), FIRST_MASTERING_FIELD)
        colour[MASTERING] = _join({key: struct.pack(">d", value) for key, value in fields})
    return _join({**video, COLOUR: _join(colour)} if colour else video)


def _children(content: bytes) -> dict[int, bytes]:
    file = io.BytesIO(content)
    return {element: file.read(size) for element, size in _headers(file)}


def _join(children: dict[int, bytes]) -> bytes:
    return b"".join(
        element.to_bytes(4).lstrip(b"\0") + (0x200000 | len(content)).to_bytes(3) + content
        for element, content in children.items()
    )


def _find(file: BinaryIO, wanted: int) -> int | None:
    """Moves to the content of the next element with this ID, and returns its size."""
    for element, size in _headers(file):
        if element == wanted or size is None:
            return size
        file.seek(size, io.SEEK_CUR)
    return None


def _headers(file: BinaryIO) -> Iterator[tuple[int, int | None]]:
    """Yields each element's ID and size. The caller reads or skips the content."""
    while (element := _read_number(file)) and (marked := _read_number(file)):
        marker = 1 << (marked.bit_length() - 1)
        yield element, None if marked == 2 * marker - 1 else marked - marker


def _read_number(file: BinaryIO) -> int:
    """Reads a number whose first byte has one leading zero for each byte that follows."""
    first = file.read(1)
    return int.from_bytes(first + file.read(8 - first[0].bit_length())) if first else 0
