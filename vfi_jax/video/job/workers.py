"""Decides how many chunks are drawn at once, and deals them out."""

import collections
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

import jax

from vfi_jax.machine import free_memory, usable_cores
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.job.chunks import CHUNK_PICTURES, Chunk, Task, chunk_pictures
from vfi_jax.video.job.threads import Channel, ThreadGroup
from vfi_jax.video.timeline import Timeline
from vfi_jax.video.write.output import Coded

# A job takes at most this much memory for each core, and at most this share of what is free.
BYTES_PER_CORE, FREE_SHARE = 2**30, 0.7
# What a worker's method and encoder need: a fixed part, a part for each pixel, and one that
# grows with the encoder's own threads.
WORKER_BYTES, BYTES_PER_PIXEL, BYTES_PER_PIXEL_AND_CORE = 64 * 2**20, 220, 12
# While one worker's frames are encoded, the others keep an accelerator busy.
WORKERS_PER_ACCELERATOR = 4
LONE_WORKER_BACKLOG = 2


class Workers(NamedTuple):
    devices: list[Any]
    """One for each worker. On a CPU they are threads that share one device and its programs."""
    backlog: int
    """How many tasks may wait for a worker. The decoder must get past a chunk to start the next."""


class Store(Protocol):
    """Where encoded chunks go, from several threads at once."""

    def save(self, chunk: Chunk, coded: Iterable[Coded]) -> None: ...

    def commit(self, chunk: Chunk) -> None:
        """Finishes a saved chunk. It may wait for a disk, as its worker has moved on."""


def choose_workers(
    format: Format, timeline: Timeline, count: int | None, *, holds_output: bool
) -> Workers:
    """`holds_output` says that a worker's frames wait in memory, as they do for a pipe."""
    devices = jax.local_devices()
    frames = math.ceil(chunk_pictures(timeline) * timeline.factor)
    if count is None:
        cores = usable_cores()
        budget = min(cores * BYTES_PER_CORE, FREE_SHARE * free_memory())
        need = _worker_bytes(format, CHUNK_PICTURES + holds_output * frames, cores)
        most = cores if devices[0].platform == "cpu" else WORKERS_PER_ACCELERATOR * len(devices)
        count = max(len(devices), min(cores, most, int(budget // need)))
    backlog = CHUNK_PICTURES + frames if count > 1 else LONE_WORKER_BACKLOG
    return Workers(list(itertools.islice(itertools.cycle(devices), count)), backlog)


class WorkerPool:
    """The machine, which jobs may share. A chunk of a job with n workers takes 1/n of it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._load = Fraction(0)
        self._chunks_on: collections.Counter[Any] = collections.Counter()

    def deal(
        self,
        chunks: Iterable[tuple[Chunk, Iterator[Task]]],
        encode: Callable[[Iterable[Task], Any], Iterator[Coded]],
        store: Store,
        workers: Workers,
        threads: ThreadGroup,
    ) -> None:
        """Streams each chunk's tasks to a worker, which encodes them on the least busy device."""
        share = Fraction(1, len(workers.devices))

        def work(chunk: Chunk, tasks: Iterable[Task], device: Any) -> None:
            try:
                store.save(chunk, encode(tasks, device))
            finally:
                with self._changed:
                    self._load -= share
                    self._chunks_on[device] -= 1
                    self._changed.notify_all()
            store.commit(chunk)

        for chunk, tasks in chunks:
            with self._changed:
                threads.wait_until(self._changed, lambda: self._load + share <= 1)
                device = min(workers.devices, key=self._chunks_on.__getitem__)
                self._load += share
                self._chunks_on[device] += 1
            inbox: Channel[Task] = Channel(threads, workers.backlog)
            threads.start(work, chunk, inbox, device)
            inbox.fill(tasks)

    def wait_for_room(self, threads: ThreadGroup) -> None:
        with self._changed:
            threads.wait_until(self._changed, lambda: self._load < 1)


def _worker_bytes(format: Format, frames_held: int, cores: int) -> float:
    pixels = format.pixels
    others = 0 if pixels.colour == "grey" else 2 / math.prod(pixels.chroma)
    frame = (1 + others + pixels.alpha) * math.ceil(pixels.bits / 8)
    per_pixel = frames_held * frame + BYTES_PER_PIXEL + BYTES_PER_PIXEL_AND_CORE * cores
    return WORKER_BYTES + format.width * format.height * per_pixel
