"""Trains a network, or goes on from the workdir's newest checkpoint.

Usage: vfi train --config=FILE --data_dir=DIR --workdir=DIR [--config.FIELD=VALUE ...]

The workdir gets checkpoints/, best.safetensors, metrics.jsonl and tensorboard/. SIGTERM and
Ctrl-C save a checkpoint first. A DIR may be a gs:// URL.

Example:
  vfi train --config=configs/micnn.py --data_dir=data --workdir=runs/a --config.num_steps=2000
"""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

from vfi_jax import distributed
from vfi_jax.cli import process_flags
from vfi_jax.cli.compiling import use_training_cache
from vfi_jax.cli.extras import needs_extra
from vfi_jax.errors import VfiError, printable
from vfi_jax.outputs import OutputFile
from vfi_jax.storage import as_path, is_remote

OPEN_FLAGS = True  # --config.FIELD


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "config", None, "A recipe from configs/. --config.FIELD=VALUE overrides a field.", flags
    )
    absl_flags.DEFINE_string("data_dir", None, "Where `vfi dataset` wrote, or its pack.", flags)
    absl_flags.DEFINE_string("workdir", None, "The run's folder, shared by all processes.", flags)
    absl_flags.DEFINE_string(
        "weights",
        None,
        "Fine-tune a workdir, a checkpoint or a weights file, or name a method for its shipped "
        "weights. Their network replaces the config's.",
        flags,
    )
    absl_flags.DEFINE_bool(
        "profile", False, "Traces the third to the seventh step into tensorboard/.", flags
    )
    process_flags.define_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if not (flags.config and flags.data_dir and flags.workdir):
        raise VfiError("usage: vfi train --config=FILE --data_dir=DIR --workdir=DIR")
    processes = process_flags.processes(flags)
    data_dir, workdir = as_path(flags.data_dir), as_path(flags.workdir)
    with needs_extra("train"):
        from vfi_jax.training.job import run_job

        config = _read_config(flags.config, arguments)
    from vfi_jax.methods.weights import load_weights, named_weights

    distributed.join(processes)
    _use_cache_if_safe()
    source = named_weights(flags.weights) if flags.weights else None
    _check_workdir(workdir, [Path(flags.config), *filter(None, [source])])
    weights = load_weights(source) if source else None
    with _caught_signals() as caught, needs_extra("train"):
        progress = run_job(
            config, data_dir, workdir, weights, lambda: bool(caught), profile=flags.profile
        )
    reached = printable(f"{flags.workdir}: step {progress.step} of {config['num_steps']}")
    if progress.step < config["num_steps"]:
        print(f"{reached} is saved; the same command goes on from it", file=sys.stderr)
        sys.exit(128 + (caught[0] if caught else signal.SIGTERM))
    best = f"; best validation PSNR {progress.best_psnr:.2f} dB" if progress.best_psnr else ""
    print(reached + best, file=sys.stderr)


def _use_cache_if_safe() -> None:
    """Several processes use only a cache that was named for them, which must be shared.

    JAX lets process 0 alone write it. If only that one finds a program, the others wait for its
    share of the autotuning, for up to a day.
    """
    import jax

    if jax.process_count() == 1 or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        use_training_cache()


def _check_workdir(workdir: Path, reads: list[Path]) -> None:
    from vfi_jax.training.logbook import METRICS
    from vfi_jax.training.loop import BEST

    for name in () if is_remote(workdir) else (BEST, METRICS):
        OutputFile(workdir / name, reads=reads, overwrite=True, parents=True)


def _read_config(path: str, overrides: list[str]) -> dict[str, Any]:
    from ml_collections import config_flags

    if not Path(path.partition(":")[0]).is_file():
        raise VfiError(f"{path}: no such config file")
    words = ["train", f"--config={path}", *overrides]
    flags = absl_flags.FlagValues()
    config_flags.DEFINE_config_file("config", flag_values=flags, sys_argv=words)
    try:
        if extra := flags(words)[1:]:
            raise VfiError(f"unexpected argument {extra[0]!r}")
        return flags.config.to_dict()
    except (KeyError, AttributeError, TypeError, SyntaxError) as error:
        raise VfiError(f"{path}: {' '.join(str(error).split())}") from error


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Collects the first SIGTERM and SIGINT instead of dying. A second Ctrl-C stops at once."""
    caught: list[int] = []

    def catch(number: int, _: object) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    before = {number: signal.signal(number, catch) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
