"""Counts the training examples that one host supplies, with no training to wait for.

    python -m benchmarks.examples configs/micnn_paper.py DATA_DIR --workers 0 4 16

Compare the result with `examples_per_second` in a run's log.
"""

import argparse
import contextlib
import itertools
import runpy
import time

import psutil

from vfi_jax.evaluation.table import format_table
from vfi_jax.storage import as_path
from vfi_jax.training.data.batches import StoredExamples, local_batches


def cpu_seconds() -> float:
    """Of this process and its workers."""
    processes = [psutil.Process(), *psutil.Process().children()]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(examples: StoredExamples, workers: int, steps: int) -> list[object]:
    size, warm_up = examples.config["batch_size"], 4 * max(workers, 1)
    # Endless, so that the buffers are as full at the end as at the start.
    with contextlib.closing(local_batches(examples, size, 0, 10**9, workers)) as batches:
        for _ in itertools.islice(batches, warm_up):
            pass
        start, start_cpu = time.perf_counter(), cpu_seconds()
        count = size * sum(1 for _ in itertools.islice(batches, steps))
        return [workers, count / (time.perf_counter() - start), count / (cpu_seconds() - start_cpu)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("data_dir", type=as_path)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 4])
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    config = runpy.run_path(options.recipe)["get_config"]().to_dict()
    examples = StoredExamples(config, options.data_dir, "train")
    rows = [measure(examples, workers, options.steps) for workers in options.workers]
    print(format_table(["Workers", "Examples a second", "Examples a CPU-second"], rows))


if __name__ == "__main__":
    main()
