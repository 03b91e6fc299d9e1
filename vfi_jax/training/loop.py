"""The training loop. It takes iterators of arrays, and imports no data or logging library."""

import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

import jax

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Params, Weights, checkpoints_in, save_weights
from vfi_jax.training import checkpoints
from vfi_jax.training.checkpoints import Progress, Saver
from vfi_jax.training.optimisers import learning_rate
from vfi_jax.training.settings import Settings
from vfi_jax.training.step import Sample, State, Stepper
from vfi_jax.training.task import Batch, Config, load_task

BEST = "best.safetensors"


class Observer(Protocol):
    def start(self, step: int) -> None:
        """The run goes on from `step`: anything logged after it is void, and at 0 all is."""

    def advance(self) -> None:
        """A step was taken."""

    def log(self, step: int, metrics: dict[str, float], samples: list[Sample]) -> None:
        """Means since the last call. There are samples when validation ran."""


def train(
    config: Config,
    workdir: Path,
    batches: Callable[[int], Iterable[Batch]],
    validation: Callable[[], Iterable[Batch]],
    *,
    params: Params | None = None,
    observer: Observer | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Progress:
    """Trains from the workdir's newest checkpoint, or else from `params`, or else from the seed.

    `batches(step)` gives this process's rows from that step on. Once `should_stop` is true on any
    process, all save a checkpoint and return.
    """
    settings = Settings.of(config)
    stepper = Stepper(load_task(config), settings)
    state, progress = _start(config, workdir, stepper, params)
    if progress.step >= settings.num_steps:
        return progress
    best, stopwatch = _Best(workdir, config), _Stopwatch(settings.batch_size)

    def due(every: int) -> bool:
        return progress.step % every == 0 or progress.step == settings.num_steps

    def report(state: State) -> None:
        metrics = _step_means(progress, settings) | stopwatch.read()
        samples = []
        if due(settings.validate_every):
            samples = [stepper.validate(state, batch) for batch in validation()]
        if samples:
            metrics["validation_psnr"] = statistics.fmean(sample.psnr for sample in samples)
            best.offer(state, progress, metrics["validation_psnr"])
        if observer and metrics:
            observer.log(progress.step, metrics, samples)

    with Saver(workdir, config) as saver:
        if observer:
            observer.start(progress.step)
        coming = batches(progress.step)  # May get ready during the first validation.
        if progress.step == 0:
            report(state)
        for batch in stopwatch.waiting_for(coming):
            state, outcome = stepper.train(state, batch, should_stop())
            stopwatch.step_taken()
            progress.step += 1
            if not outcome.finite:
                raise VfiError(_diverged(saver.newest(), progress.step))
            progress.unlogged.append({name: float(x) for name, x in outcome.metrics.items()})
            if observer:
                observer.advance()
            if due(settings.validate_every) or due(settings.log_every):
                report(state)
                best.write(saver)
            if outcome.stop or due(settings.save_every):
                saver.save(state, progress)
                best.write(saver)
            if outcome.stop or progress.step == settings.num_steps:
                break
    return progress


def _start(
    config: Config, workdir: Path, stepper: Stepper, params: Params | None
) -> tuple[State, Progress]:
    if saved := checkpoints_in(workdir):
        return checkpoints.restore(saved[-1], config, stepper.abstract_state())
    if (workdir / BEST).exists():
        raise VfiError(f"{workdir / BEST}: a new run would replace it; use a new workdir")
    return stepper.initial_state(params), Progress()


class _Best:
    """Keeps the weights that validate best.

    The file waits for the first checkpoint. So one that stands alone is never this run's own, and
    is never replaced.
    """

    def __init__(self, workdir: Path, config: Config) -> None:
        self._path, self._config = workdir / BEST, config
        self._unwritten: Weights | None = None

    def offer(self, state: State, progress: Progress, psnr: float) -> None:
        if psnr > (progress.best_psnr or 0):
            progress.best_psnr = psnr
            self._unwritten = checkpoints.weights_of(state, self._config)

    def write(self, saver: Saver) -> None:
        if self._unwritten and saver.newest():
            if jax.process_index() == 0:
                save_weights(self._unwritten, self._path, overwrite=True)
            self._unwritten = None


class _Stopwatch:
    """Times the steps and the waits for their data, but neither validation nor saving."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._waits: list[float] = []
        self._seconds = self._asked_at = 0.0

    def waiting_for(self, batches: Iterable[Batch]) -> Iterable[Batch]:
        self._asked_at = time.perf_counter()
        for batch in batches:
            self._waits.append(time.perf_counter() - self._asked_at)
            yield batch
            self._asked_at = time.perf_counter()

    def step_taken(self) -> None:
        self._seconds += time.perf_counter() - self._asked_at

    def read(self) -> dict[str, float]:
        """Since the last reading."""
        waits, seconds, self._waits, self._seconds = self._waits, self._seconds, [], 0.0
        if not waits:
            return {}
        return {
            "examples_per_second": self._batch_size * len(waits) / seconds,
            "data_wait_seconds": statistics.fmean(waits),
        }


def _step_means(progress: Progress, settings: Settings) -> dict[str, float]:
    steps, progress.unlogged = progress.unlogged, []
    if not steps:
        return {}
    means = {name: statistics.fmean(s[name] for s in steps if name in s) for name in steps[-1]}
    return means | {"learning_rate": float(learning_rate(settings)(progress.step - 1))}


def _diverged(newest: Path | None, step: int) -> str:
    kept = f"{newest} is the last good checkpoint" if newest else "no checkpoint was saved"
    return f"the loss or its gradient is not finite at step {step}; {kept}"
