"""Writes chunks to a pipe in their order, whichever worker finishes first."""

import threading
from collections.abc import Iterable
from typing import BinaryIO

from vfi_jax.video.job.chunks import Chunk
from vfi_jax.video.job.threads import ThreadGroup
from vfi_jax.video.write.output import Coded


class OrderedPipe:
    """The earliest chunk goes out frame by frame. Later ones wait in memory for their turn."""

    def __init__(self, file: BinaryIO, header: bytes, threads: ThreadGroup) -> None:
        self._file, self._threads = file, threads
        self._turn = threading.Condition()
        self._frames_sent = 0
        self.size = 0
        self._write([header])

    def save(self, chunk: Chunk, coded: Iterable[Coded]) -> None:
        held, count = [], 0
        for frame in coded:
            held.append(frame.data)
            count += 1
            if self._frames_sent == chunk.first_frame:
                self._write(held)
        with self._turn:
            self._threads.wait_until(self._turn, lambda: self._frames_sent >= chunk.first_frame)
            self._write(held)
            self._frames_sent += count
            self._turn.notify_all()

    def commit(self, chunk: Chunk) -> None:
        """What is in a pipe is gone."""

    def _write(self, pieces: list[bytes]) -> None:
        while pieces:
            rest = memoryview(pieces.pop(0))
            self.size += rest.nbytes
            while rest:  # An unbuffered file may take only a part.
                rest = rest[self._file.write(rest) :]
