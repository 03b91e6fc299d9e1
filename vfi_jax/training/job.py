"""Joins the dataset, the loop and the logbook into one training job."""

import functools
from collections.abc import Callable
from pathlib import Path

import jax

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Weights
from vfi_jax.training import loop
from vfi_jax.training.checkpoints import Progress
from vfi_jax.training.data.batches import local_batches
from vfi_jax.training.data.dataset import Windows
from vfi_jax.training.logbook import Logbook
from vfi_jax.training.settings import Settings
from vfi_jax.training.task import Config, load_examples


def run_job(
    config: Config,
    data_dir: Path,
    workdir: Path,
    weights: Weights | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Progress:
    """Trains or resumes. `weights` are fine-tuned, and their network replaces the config's."""
    if weights is not None:
        if weights.method != config["method"]:
            raise VfiError(
                f"the weights are for {weights.method}, the config for {config['method']}"
            )
        config = {**config, "model": weights.model, "initial_weights": weights.checksum()}
    settings = Settings.of(config)
    size = settings.batch_size
    examples = load_examples(config, Windows(data_dir, "train"), training=True)
    held_out = load_examples(config, Windows(data_dir, "validation"), training=False)
    with Logbook(workdir, settings.num_steps) as logbook:
        return loop.train(
            config,
            workdir,
            functools.partial(local_batches, examples, size, stop=settings.num_steps),
            functools.partial(
                local_batches, held_out, size, 0, -(-settings.validation_size // size)
            ),
            params=None if weights is None else weights.params,
            observer=logbook if jax.process_index() == 0 else None,
            should_stop=should_stop,
        )
