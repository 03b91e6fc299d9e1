"""Opens local media files and reads their packets on one unbroken clock."""

import contextlib
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from vfi_jax.errors import VfiError

PIPE = "-"
# Tags need not be UTF-8; their bytes pass through unchanged. PyAV 19 does that unasked, but
# Python 3.11 only gets PyAV 18.
RAW_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__ < "19" else {}
# Steps of a transport stream's clock, in seconds, past which two recordings were joined.
JUMP_BACK, JUMP_FORWARD = Fraction(-1, 10), Fraction(10)
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


@contextlib.contextmanager
def blame(name: str | os.PathLike[str]) -> Iterator[None]:
    """Turns FFmpeg's and the system's errors into one line about `name`."""
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise VfiError(f"{name}: {error.strerror or error}") from error


def fraction(ratio: Any) -> Fraction | None:
    """A ratio from PyAV, if it is set. PyAV 19 has a type of its own for them."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def local_url(path: Path) -> str:
    """Keeps FFmpeg from reading `name:` at the start of a path as a protocol."""
    return f"file:{path.absolute()}"


def open_media(path: Path) -> InputContainer:
    """Opens a file. A playlist may name other local files, but nothing on the network."""
    # With `sortdts` an AVI is read by its index, so frames keep their times after a damaged part.
    options = {"protocol_whitelist": "file", "fflags": "-genpts+sortdts"}
    with blame(path):
        with path.open("rb") as file:  # Going by the name, FFmpeg might look for numbered stills.
            demuxer = "apng" if file.read(len(PNG_SIGNATURE)) == PNG_SIGNATURE else None
        try:
            return av.open(local_url(path), "r", demuxer, container_options=options, **RAW_TAGS)
        except (av.InvalidDataError, av.EOFError) as error:
            raise VfiError(
                f"{path}: not a video file, or its header is missing or damaged"
            ) from error


def start_of(container: InputContainer) -> Fraction:
    """The timestamp, in seconds, that players show as 0:00."""
    starts = [
        stream.start_time * stream.time_base
        for stream in (*container.streams.video, *container.streams.audio)
        if stream.start_time is not None and stream.time_base and not is_cover(stream)
    ]
    # Sound that starts before zero is its encoder's warm-up, which is not played.
    return max(min(starts, default=Fraction(0)), Fraction(0))


def is_cover(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def is_broadcast(container: InputContainer) -> bool:
    """Whether the format is one, like MPEG-TS, that may start, stop and be joined anywhere."""
    return container.format.name in ("mpegts", "mpeg", "hls")


def packet_time(packet: av.Packet) -> Fraction | None:
    stamp = packet.dts if packet.pts is None else packet.pts
    return None if stamp is None else stamp * packet.time_base


def read_packets(container: InputContainer) -> Iterator[av.Packet]:
    """Yields the packets of every stream, in the order stored."""
    packets = (packet for packet in container.demux() if packet.size)
    return _close_jumps(packets) if is_broadcast(container) else packets


def _close_jumps(packets: Iterator[Any]) -> Iterator[av.Packet]:
    """Shifts each joined recording to follow the last, with one shift for all its streams."""
    shifts = [Fraction(0)]
    recording: dict[int, int] = {}
    due: dict[int, Fraction] = {}
    for packet in packets:
        index, kind = packet.stream_index, packet.stream.type
        if kind in ("video", "audio") and packet.dts is not None:
            time = packet.dts * packet.time_base
            number = recording.setdefault(index, len(shifts) - 1)
            if not JUMP_BACK < time - due.get(index, time) < JUMP_FORWARD:
                seamless = due[index] + shifts[number] - time
                recording[index] = number = number + 1
                if number == len(shifts):
                    shifts.append(seamless)
                elif kind == "video":  # Sound may overlap and lose a packet; pictures may not.
                    shifts[number] = max(shifts[number], seamless)
            due[index] = time + (packet.duration or 0) * packet.time_base
        shift = round(shifts[recording.get(index, -1)] / packet.time_base)
        packet.pts = None if packet.pts is None else packet.pts + shift
        packet.dts = None if packet.dts is None else packet.dts + shift
        yield packet
