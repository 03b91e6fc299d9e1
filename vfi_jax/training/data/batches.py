"""This process's rows of each batch, prepared ahead by Grain in threads or in worker processes."""

import contextlib
import dataclasses
import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import grain
import jax
import numpy as np

from vfi_jax.training.data import pack
from vfi_jax.training.data.pool import Pool
from vfi_jax.training.task import Batch, Config, Examples, Window, load_examples

THREADS_PER_DEVICE = 2
BATCHES_AHEAD = 2


@dataclasses.dataclass
class StoredExamples:
    """The `Examples` of one split. A worker process that receives it opens its own."""

    config: Config
    data_dir: Path
    split: str

    def __call__(self, index: int) -> Batch:
        return self.opened(index)

    @functools.cached_property
    def opened(self) -> Examples:
        windows = _open(self.data_dir, self.split)
        return load_examples(self.config, windows, training=self.split == "train")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return StoredExamples, (self.config, self.data_dir, self.split)


def _open(data_dir: Path, split: str) -> Sequence[Window]:
    if data_dir.suffix == pack.SUFFIX and not data_dir.is_dir():
        return pack.unpack(data_dir, split)
    from vfi_jax.training.data.dataset import Windows  # A host with a pack needs no TFDS.

    return Windows(data_dir, split)


def local_batches(
    examples: StoredExamples, batch_size: int, start: int, stop: int, workers: int = 0
) -> Generator[Batch, None, None]:
    """The batches of steps `start` to `stop`. The step alone fixes the position in the data."""
    count, steps = batch_size // jax.process_count(), range(start, stop)
    rows = range(jax.process_index() * count, (jax.process_index() + 1) * count)
    with contextlib.ExitStack() as stack:

        def stacked(stride: int, steps: range, rows: range) -> Iterator[Batch]:
            made = _stacked(examples, steps, rows, stride, workers)
            return stack.enter_context(contextlib.closing(made))

        if isinstance(pool := examples.opened, Pool):
            yield from pool.batches(functools.partial(stacked, pool.lanes), steps, rows, batch_size)
        else:
            yield from stacked(batch_size, steps, rows)


@contextlib.contextmanager
def one_ahead(batches: Generator[Batch, None, None]) -> Iterator[Iterator[Batch]]:
    """Starts on the first batch at once, and on each other while the last is in use."""
    with contextlib.closing(batches), ThreadPoolExecutor(1) as thread:

        def following(coming: Future[Batch | None]) -> Iterator[Batch]:
            while (batch := coming.result()) is not None:
                coming = thread.submit(next, batches, None)
                yield batch

        yield following(thread.submit(next, batches, None))


def _stacked(
    examples: Examples, steps: range, rows: range, stride: int, workers: int
) -> Generator[Batch, None, None]:
    def batch(step: int) -> Batch:
        made = [examples(step * stride + row) for row in rows]
        return jax.tree.map(lambda *arrays: np.stack(arrays), *made)

    threads = 0 if workers else THREADS_PER_DEVICE * jax.local_device_count()
    reading = grain.ReadOptions(threads, prefetch_buffer_size=BATCHES_AHEAD * threads)
    batches = grain.MapDataset.range(steps.start, steps.stop).map(batch).to_iter_dataset(reading)
    if workers:
        options = grain.MultiprocessingOptions(workers, per_worker_buffer_size=BATCHES_AHEAD)
        batches = batches.mp_prefetch(options, worker_init_fn=_prepare_worker)
    with contextlib.closing(iter(batches)) as iterator:
        yield from iterator


def _prepare_worker(index: int, count: int) -> None:
    jax.config.update("jax_platforms", "cpu")  # The accelerators are the parent's.
    # Ctrl-C and schedulers signal every process of a job, and the parent still needs a batch.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
