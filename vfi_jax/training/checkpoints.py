"""Orbax checkpoints under `WORKDIR/checkpoints/STEP`, each with its config and format version."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import (
    CHECKPOINTS,
    Weights,
    gist,
    load_weights,
    make_header,
    read_checkpoint_header,
)
from vfi_jax.storage import absolute
from vfi_jax.training.settings import MAY_CHANGE, Settings
from vfi_jax.training.step import State
from vfi_jax.training.task import Config

KEPT = 3


@dataclasses.dataclass
class Progress:
    """What the loop keeps beside the state."""

    step: int = 0
    best_psnr: float | None = None
    unlogged: list[dict[str, float]] = dataclasses.field(default_factory=list)
    """The metrics of the steps since the last log line."""


def weights_of(state: State, config: Config) -> Weights:
    return Weights(config["method"], config["model"], jax.device_get(state.params))


class Saver(contextlib.AbstractContextManager):
    """Writes checkpoints while training goes on, and keeps the newest few. All processes use it."""

    def __init__(self, workdir: Path, config: Config) -> None:
        self._folder, self._config = workdir / CHECKPOINTS, config
        options = ocp.CheckpointManagerOptions(
            preservation_policy=ocp.checkpoint_managers.LatestN(KEPT), cleanup_tmp_directories=True
        )
        with self._blamed():
            self._manager = ocp.CheckpointManager(absolute(self._folder), options=options)

    def save(self, state: State, progress: Progress) -> None:
        header = make_header(weights_of(state, self._config), self._config)
        items = ocp.args.Composite(
            params=ocp.args.StandardSave(state.params),
            optimiser=ocp.args.StandardSave({"state": state.optimiser}),
            header=ocp.args.JsonSave({**header, "progress": dataclasses.asdict(progress)}),
        )
        with self._blamed():
            self._manager.save(progress.step, args=items, force=True)

    def newest(self) -> Path | None:
        """Waits until it is whole."""
        with self._blamed():
            self._manager.wait_until_finished()
        step = self._manager.latest_step()
        return None if step is None else self._folder / str(step)

    def __exit__(self, *_: object) -> None:
        with self._blamed():
            self._manager.close()

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise VfiError(f"{self._folder}: cannot write a checkpoint ({gist(error)})") from error


def restore(checkpoint: Path, config: Config, like: State) -> tuple[State, Progress]:
    """`like` says on which devices. Refuses a checkpoint that another config wrote."""
    weights = load_weights(checkpoint)  # Names any damage.
    header = read_checkpoint_header(checkpoint)
    changes = differences(header["config"], config)
    if not changes and jax.tree.map(np.shape, weights.params) != jax.tree.map(
        np.shape, like.params
    ):
        changes = ["its network has other layers"]
    if changes:
        raise VfiError(
            f"{checkpoint.parent.parent} was trained with another config ({'; '.join(changes)}); "
            "use a new workdir"
        )
    items = ocp.args.Composite(
        params=ocp.args.StandardRestore(like.params),
        optimiser=ocp.args.StandardRestore({"state": like.optimiser}),
    )
    try:
        reader = ocp.Checkpointer(ocp.CompositeCheckpointHandler())
        restored = reader.restore(absolute(checkpoint), args=items)
        progress = Progress(**header["progress"])
    except Exception as error:  # Orbax and TensorStore raise plain Exceptions.
        raise VfiError(f"{checkpoint}: damaged ({gist(error)})") from error
    return State(restored.params, restored.optimiser["state"]), progress


def differences(saved: Config, given: Config) -> list[str]:
    """A shared setting that one lacks is at its default. A section may have gained fields."""
    filled = ({**dataclasses.asdict(Settings()), **config} for config in (saved, given))
    old, new = (flatten_dict(json.loads(json.dumps(config)), sep=".") for config in filled)
    return [
        f"{name} was {old.get(name)}, is {new.get(name)}"
        for name in sorted({*old, *new} - {*MAY_CHANGE})
        if old.get(name) != new.get(name) and (name in old or "." not in name)
    ]
