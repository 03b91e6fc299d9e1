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
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import check_size, format_of
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.read.source import Source

SIGNATURE = b"YUV4MPEG2"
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
            pixel_shape=self._pixel_shape,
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
            with av.open(reader, "r", format="yuv4mpegpipe") as container:
                stream = container.streams.video[0]
                self.rate = stream.average_rate or Fraction(25)
                self._pixel_shape = stream.sample_aspect_ratio or Fraction(1)
                count, used = 0, len(reader.header)
                for packet in container.demux(stream):
                    if packet.size:
                        count, used = count + 1, (packet.pos or 0) + packet.size
                        if self.files:
                            frames = self.files[0].stat().st_size // packet.size
                            self.duration = frames / self.rate
                        yield from packet.decode()
                if reader.count > used:
                    self.report_break(count / self.rate)


class _CountingReader:
    """Checks the header and counts bytes, as FFmpeg passes over a half-written last frame."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self.header = self._pending = file.readline(MAX_HEADER)
        self.count = 0
        size = re.search(rb" W(\d+) H(\d+)", self.header)
        if not self.header.startswith(SIGNATURE):
            raise VfiError(f"{name}: not y4m; ffmpeg writes it with `-f yuv4mpegpipe`")
        if size:
            check_size(name, int(size[1]), int(size[2]))

    def read(self, size: int) -> bytes:
        data, self._pending = self._pending or self._file.read(size), b""
        self.count += len(data)
        return data
