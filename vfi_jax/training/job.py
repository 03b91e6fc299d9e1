"""Joins the dataset, the loop and the logbook into one training job."""

import contextlib
from collections.abc import Callable, Iterable

import jax

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Weights, check_params
from vfi_jax.outputs import PathName
from vfi_jax.storage import as_path
from vfi_jax.training import loop
from vfi_jax.training.checkpoints import Progress
from vfi_jax.training.data.batches import StoredExamples, local_batches, one_ahead
from vfi_jax.training.logbook import Logbook
from vfi_jax.training.settings import Settings
from vfi_jax.training.task import Batch, Config, load_task


def run_job(
    config: Config,
    data_dir: PathName,
    workdir: PathName,
    weights: Weights | None = None,
    should_stop: Callable[[], bool] = lambda: False,
    *,
    profile: bool = False,
) -> Progress:
    """Trains or resumes. `weights` are fine-tuned, and their network replaces the config's."""
    config = config if weights is None else _for_fine_tuning(config, weights)
    data_dir, workdir, settings = as_path(data_dir), as_path(workdir), Settings.of(config)
    size = settings.batch_size
    examples, held_out = (StoredExamples(config, data_dir, s) for s in ("train", "validation"))
    for split in (examples, held_out):
        _ = split.opened  # Names a bad dataset or config before any work.

    with Logbook(workdir, settings.num_steps, profile) as logbook, contextlib.ExitStack() as stack:

        def batches(step: int) -> Iterable[Batch]:
            made = local_batches(examples, size, step, settings.num_steps, settings.data_workers)
            return stack.enter_context(one_ahead(made))

        return loop.train(
            config,
            workdir,
            batches,
            lambda: local_batches(held_out, size, 0, -(-settings.validation_size // size)),
            params=None if weights is None else weights.params,
            observer=logbook if jax.process_index() == 0 else None,
            should_stop=should_stop,
        )


def _for_fine_tuning(config: Config, weights: Weights) -> Config:
    if weights.method != config["method"]:
        raise VfiError(f"the weights are for {weights.method}, the config for {config['method']}")
    config = {**config, "model": weights.model, "initial_weights": weights.checksum()}
    check_params(weights, load_task(config).init)
    return config
