"""This process's rows of each batch, prepared ahead by Grain."""

from collections.abc import Iterator

import grain
import jax
import numpy as np

from vfi_jax.training.task import Batch, Examples

THREADS_PER_DEVICE = 2


def local_batches(examples: Examples, batch_size: int, start: int, stop: int) -> Iterator[Batch]:
    """The batches of steps `start` to `stop`. The step alone fixes the position in the data."""
    rows = batch_size // jax.process_count()

    def batch(step: int) -> Batch:
        first = step * batch_size + jax.process_index() * rows
        made = [examples(index) for index in range(first, first + rows)]
        return jax.tree.map(lambda *arrays: np.stack(arrays), *made)

    threads = THREADS_PER_DEVICE * jax.local_device_count()
    options = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=2 * threads)
    return iter(grain.MapDataset.range(start, stop).map(batch).to_iter_dataset(options))
