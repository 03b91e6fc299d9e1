"""Reports a run: a progress bar, `metrics.jsonl`, TensorBoard and, on request, a profile."""

import contextlib
import json
import sys
from pathlib import Path

import jax
import numpy as np
from tensorboardX import SummaryWriter
from tqdm import tqdm

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import checkpoints_in
from vfi_jax.storage import Mirror, is_remote, write_whole
from vfi_jax.training.step import Sample

METRICS, EVENTS = "metrics.jsonl", "tensorboard"
PICTURES = 4
ERROR_GAIN = 4
# Counted from the start of this process, whose first steps compile.
PROFILED_STEPS = range(3, 8)


class Logbook(contextlib.ExitStack):
    """An `Observer` for the loop. Use it in a `with` block."""

    def __init__(self, workdir: Path, num_steps: int, profile: bool = False) -> None:
        super().__init__()
        self._workdir, self._num_steps, self._profile = workdir, num_steps, profile
        self._logged = _read_lines(workdir)
        self._shown: dict[str, str] = {}
        self._steps_taken = 0

    def start(self, step: int) -> None:
        self._mirror = self.enter_context(Mirror(self._workdir))
        self._lines = self._mirror.local / METRICS
        # A killed run may have logged past its last checkpoint.
        kept = [line for logged_step, line in self._logged if step and logged_step <= step]
        self._event_file = self.enter_context(contextlib.ExitStack())
        self._open_events(purge_step=step + 1 if step else 0)
        write_whole(self._lines, "".join(kept).encode(), overwrite=True)
        self._trace = self.enter_context(contextlib.ExitStack())
        seconds = 0.5 if sys.stderr.isatty() else 30
        self._bar = self.enter_context(
            tqdm(
                total=self._num_steps,
                initial=step,
                unit="step",
                mininterval=seconds,
                maxinterval=seconds,
            )
        )

    def advance(self) -> None:
        self._bar.update()
        self._steps_taken += 1
        if self._profile and self._steps_taken + 1 == PROFILED_STEPS.start:
            self._trace.enter_context(jax.profiler.trace(self._mirror.local / EVENTS))
        elif self._steps_taken + 1 == PROFILED_STEPS.stop:
            self._trace.close()

    def log(self, step: int, metrics: dict[str, float], samples: list[Sample]) -> None:
        with self._lines.open("a") as file:
            print(json.dumps({"step": step, **metrics}), file=file)
        for name, value in metrics.items():
            self._events.add_scalar(name, value, step)
        for index, (_, drawn, truth) in enumerate(samples[:PICTURES]):
            error = np.minimum(ERROR_GAIN * np.abs(drawn - truth), 1)
            row = np.concatenate([drawn, truth, error], axis=1)
            self._events.add_image(f"drawn_truth_error/{index}", row, step, dataformats="HWC")
        self._events.flush()
        if samples and is_remote(self._workdir):  # Else each line would upload all pictures again.
            self._open_events(filename_suffix=f".{step:09}")
        self._mirror.send()
        self._shown |= {n: f"{metrics[n]:.4g}" for n in ("loss", "validation_psnr") if n in metrics}
        self._bar.set_postfix(self._shown, refresh=False)

    def _open_events(self, **options: object) -> None:
        self._event_file.close()
        writer = SummaryWriter(str(self._mirror.local / EVENTS), **options)
        self._events = self._event_file.enter_context(writer)


def _read_lines(workdir: Path) -> list[tuple[int, str]]:
    """Each whole line of an earlier run, and its step. A kill may have cut the last one short."""
    path = workdir / METRICS
    if not path.exists():
        return []
    refusal = VfiError(f"{path}: not a log of `vfi train`; move it away, or use a new workdir")
    if not path.is_file():
        raise refusal
    *lines, rest = path.read_bytes().decode(errors="replace").split("\n")
    if not ((workdir / EVENTS).is_dir() or checkpoints_in(workdir)) and (lines or rest):
        raise refusal
    try:
        return [(int(json.loads(line)["step"]), f"{line}\n") for line in lines if line]
    except (ValueError, KeyError, TypeError) as error:
        raise refusal from error
