"""YUV4MPEG2: raw frames at a steady rate, in a file or a pipe."""

import dataclasses
import re
import sys
from collections.abc import Generator, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av

from vfi_jax.errors import VfiError
from vfi_jax.limits import check_size
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import format_of
from vfi_jax.video.ffmpeg.media import blame, fraction
from vfi_jax.video.read.source import Source
from vfi_jax.video.timeline import MAX_RATE, MIN_RATE

SIGNATURE, FRAME = b"YUV4MPEG2", b"FRAME\n"
MAX_HEADER = 256
# The header's names for 8-bit 4:2:0, by where the chroma samples sit.
SITINGS = {"center": "420jpeg", "left": "420mpeg2", "topleft": "420paldv"}


class Y4mSource(Source):
    """Reads a y4m file or pipe, or standard input if `path` is None."""

    def __init__(self, path: Path | None) -> None:
        self.name = "standard input" if path is None else str(path)
        self.files = (path,) if path is not None and path.is_file() else ()
        self._path = path
        with blame(self.name):
            self._unread = self._frames()
            self._first = next(self._unread, None)
        if self._first is None:
            raise VfiError(f"{self.name}: there is no whole frame in it")
        self.format = dataclasses.replace(
            format_of(self._first, self.name),
            sample_aspect_ratio=self._sample_aspect_ratio,
            chroma_location=next(
                (name for name, kind in SITINGS.items() if kind.encode() in self._header), None
            ),
        )
        if self.files:
            self._unread.close()

    def decode(self, start: Fraction = Fraction(0)) -> Iterator[Timed[av.VideoFrame]]:
        for index, frame in enumerate(self._frames() if self.files else self._rest_of_pipe()):
            yield Timed(frame, index / self.rate, (index + 1) / self.rate)

    def _rest_of_pipe(self) -> Iterator[av.VideoFrame]:
        assert self._first is not None
        yield self._first
        yield from self._unread

    def _frames(self) -> Generator[av.VideoFrame, None, None]:
        # Unbuffered, since a thread left waiting in a buffered read would hold up the exit.
        target = sys.stdin.fileno() if self._path is None else self._path
        with open(target, "rb", buffering=0, closefd=self._path is not None) as file:
            reader = _CountingReader(file, self.name)
            self._header = reader.header
            with _open(reader, self.name) as container:
                stream = container.streams.video[0]
                self.rate = fraction(stream.average_rate) or Fraction(25)
                self._sample_aspect_ratio = fraction(stream.sample_aspect_ratio) or Fraction(1)
                count, used = 0, len(reader.header)
                try:
                    for packet in filter(lambda packet: packet.size, container.demux(stream)):
                        if self.files and not count:
                            size = self.files[0].stat().st_size - used
                            self.duration = size // (len(FRAME) + packet.size) / self.rate
                        count, used = count + 1, (packet.pos or 0) + packet.size
                        yield from packet.decode()
                except av.InvalidDataError:
                    # Frames carry no times, so those after the damage cannot be placed.
                    self.report_break(count / self.rate, "is damaged")
                    return
                if reader.count > used:
                    self.report_break(count / self.rate)


def _open(reader: "_CountingReader", name: str) -> av.container.InputContainer:
    try:
        return av.open(reader, "r", format="yuv4mpegpipe")
    except av.FFmpegError as error:
        shown = reader.header.decode(errors="replace").strip()
        raise VfiError(f"{name}: the y4m header is not understood: {shown!r}") from error


def _check_header(header: bytes, name: str) -> None:
    """Names the causes for which FFmpeg has only one error, or none."""
    if not header.startswith(SIGNATURE):
        raise VfiError(f"{name}: not y4m; ffmpeg writes it with `-f yuv4mpegpipe`")
    fields = {word[0]: word[1:] for word in header.decode("latin-1").split()[1:]}
    size = f"{fields.get('W', '')}x{fields.get('H', '')}"
    if not (sides := re.fullmatch(r"0*([1-9][0-9]*)x0*([1-9][0-9]*)", size)):
        raise VfiError(f"{name}: the y4m header gives {size!r} as the size")
    check_size(name, int(sides[1]), int(sides[2]))
    rate = re.fullmatch(r"([0-9]+):([0-9]+)", fields.get("F", "0:0"))
    frames, seconds = map(int, rate.groups()) if rate else (1, 0)
    if not MIN_RATE * seconds <= frames <= MAX_RATE * seconds:  # 0:0 means unknown, and passes.
        raise VfiError(
            f"{name}: the y4m header gives {fields['F']!r} as the frame rate, which must be from "
            f"{MIN_RATE} to {MAX_RATE} frames a second"
        )
    if fields.get("I") == "m":
        raise VfiError(f"{name}: y4m with mixed interlacing (Im) is not read")


class _CountingReader:
    """Checks the header and counts bytes, as FFmpeg passes over a half-written last frame."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self.header = self._pending = file.readline(MAX_HEADER)
        self.count = 0
        _check_header(self.header, name)

    def read(self, size: int) -> bytes:
        data, self._pending = self._pending or self._file.read(size), b""
        self.count += len(data)
        return data
