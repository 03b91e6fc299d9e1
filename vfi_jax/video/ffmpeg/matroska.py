"""The parts of a Matroska header that PyAV does not reach."""

import io
import math
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av

from vfi_jax.video.ffmpeg.formats import Format, Spherical

TICK = Fraction(1, 1000)
# Added to the film's title while muxing, to make room for what `complete` puts in.
RESERVE = " " * 600

# Element IDs, from RFC 9559.
SEGMENT, TRACKS, TRACK, NAME, VIDEO, VOID = 0x18538067, 0x1654AE6B, 0xAE, 0x536E, 0xE0, 0xEC
DISPLAY_WIDTH, DISPLAY_HEIGHT, DISPLAY_UNIT = 0x54B0, 0x54BA, 0x54B2
CROP_LEFT_TOP_RIGHT_BOTTOM = 0x54CC, 0x54BB, 0x54DD, 0x54AA
COLOUR, MAX_CLL, MAX_FALL, MASTERING, FIRST_MASTERING_FIELD = 0x55B0, 0x55BC, 0x55BD, 0x55D0, 0x55D1
SITING_ACROSS, SITING_DOWN = 0x55B7, 0x55B8
ADDITION_MAPPING, ADDITION_TYPE, ADDITION_DATA = 0x41E4, 0x41E7, 0x41ED
PROJECTION, PROJECTION_TYPE, PROJECTION_PRIVATE = 0x7670, 0x7671, 0x7672
YAW_PITCH_ROLL = 0x7673, 0x7674, 0x7675

SITINGS = {(1, 1): "topleft", (1, 2): "left", (2, 1): "top", (2, 2): "center"}
EQUIRECTANGULAR, CUBEMAP = 1, 2
# Nothing before the tracks is this long, and a file system may refuse to seek much further.
MAX_SKIP = 1 << 30
UNBOUNDED = bytes(20)
# How many views lie across and down a 3D picture. The display size is that of one.
VIEWS = {"left_right": (2, 1), "right_left": (2, 1), "top_bottom": (1, 2), "bottom_top": (1, 2)}


class StreamHeader(NamedTuple):
    """What a container says of a video stream, beyond what PyAV shows."""

    chroma_location: str | None = None
    crop: tuple[int, ...] = (0, 0, 0, 0)
    """The hidden border: left, top, right and bottom."""
    spherical: Spherical | None = None
    dolby_vision_profile: int | None = None


def declared_size(path: Path) -> int | None:
    """How long the file says it is. A live recording does not say."""
    with path.open("rb") as file:
        size = _find(file, SEGMENT)
        return None if size is None else file.tell() + size


def header_of(stream: av.VideoStream) -> StreamHeader:
    """Works for a stream of any container, since PyAV copies it all into a Matroska header."""
    header = io.BytesIO()
    try:
        with av.open(header, "w", format="matroska") as container:
            container.add_stream_from_template(stream, opaque=True)
            container.start_encoding()
    except (av.FFmpegError, ValueError):
        return StreamHeader()  # Matroska does not take this codec.
    header.seek(0)
    track = _children(_first_track(header))
    video, addition = _children(track[VIDEO]), _children(track.get(ADDITION_MAPPING, b""))
    colour = _children(video.get(COLOUR, b""))
    is_dolby = addition.get(ADDITION_TYPE, b"").startswith(b"dv")
    return StreamHeader(
        SITINGS.get((_number(colour, SITING_ACROSS), _number(colour, SITING_DOWN))),
        tuple(_number(video, side) for side in CROP_LEFT_TOP_RIGHT_BOTTOM),
        _spherical(_children(video.get(PROJECTION, b""))),
        addition[ADDITION_DATA][2] >> 1 if is_dolby else None,
    )


def _spherical(projection: dict[int, bytes]) -> Spherical | None:
    kind = _number(projection, PROJECTION_TYPE)
    if kind not in (EQUIRECTANGULAR, CUBEMAP):
        return None
    pose = (struct.unpack(">d", projection.get(angle, bytes(8)))[0] for angle in YAW_PITCH_ROLL)
    return Spherical(kind == CUBEMAP, projection.get(PROJECTION_PRIVATE, UNBOUNDED), tuple(pose))


def needs_completing(format: Format) -> bool:
    extras = format.mastering or format.light_levels or format.spherical
    return format.sample_aspect_ratio != 1 or bool(extras)


def complete(path: Path, format: Format, is_webm: bool) -> None:
    """Gives the first track what PyAV cannot, in place of its title's reserve."""
    with path.open("r+b") as file:
        content = _first_track(file)
        track, size = _children(content), len(content)
        track[VIDEO] = _completed_video(_children(track[VIDEO]), format, is_webm)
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


def _completed_video(video: dict[int, bytes], format: Format, is_webm: bool) -> bytes:
    video.pop(DISPLAY_UNIT, None)
    sides = _display_size(format, is_webm)
    video[DISPLAY_WIDTH], video[DISPLAY_HEIGHT] = (side.to_bytes(6) for side in sides)
    colour = _children(video.get(COLOUR, b""))
    if format.light_levels:
        colour[MAX_CLL], colour[MAX_FALL] = (level.to_bytes(4) for level in format.light_levels)
    if display := format.mastering:
        values = (*display.red, *display.green, *display.blue, *display.white)
        fields = enumerate((*values, display.brightest, display.darkest), FIRST_MASTERING_FIELD)
        colour[MASTERING] = _join({key: struct.pack(">d", value) for key, value in fields})
    if sphere := format.spherical:
        pose = zip(YAW_PITCH_ROLL, sphere.pose, strict=True)
        kind = bytes([CUBEMAP if sphere.is_cubemap else EQUIRECTANGULAR])
        video[PROJECTION] = _join(
            {PROJECTION_TYPE: kind, PROJECTION_PRIVATE: sphere.bounds}
            | {key: struct.pack(">d", angle) for key, angle in pose}
        )
    return _join({**video, COLOUR: _join(colour)} if colour else video)


def _display_size(format: Format, is_webm: bool) -> tuple[int, int]:
    """In pixels, as browsers take it. Matroska gets the next size that has the exact shape."""
    across, down = VIEWS.get(format.stereo_mode or "", (1, 1))
    width, height = format.width * format.sample_aspect_ratio / across, format.height // down
    shape = width / max(height, 1)
    if is_webm or shape.denominator > 2 * height:
        return max(round(width), 1), max(height, 1)
    times = math.ceil(height / shape.denominator)
    return shape.numerator * times, shape.denominator * times


def _number(children: dict[int, bytes], element: int) -> int:
    return int.from_bytes(children.get(element, b""))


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
        if size > MAX_SKIP:
            break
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
    return int.from_bytes(first + file.read(8 - first[0].bit_length())) if any(first) else 0
