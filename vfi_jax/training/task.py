"""What a learned method gives the training loop.

Method `m` has two modules here: `m_task` with `build(config) -> Task`, and `m_examples` with
`build(config, windows, training) -> Examples`. Configs reach them as plain nested dicts.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import numpy as np
from jaxtyping import Array, Float, UInt8

from vfi_jax.errors import VfiError
from vfi_jax.methods.registry import LEARNED_METHODS
from vfi_jax.methods.weights import Params
from vfi_jax.ops.types import Image

Config: TypeAlias = Mapping[str, Any]
Metrics: TypeAlias = dict[str, Float[Array, ""]]

Batch: TypeAlias = Mapping[str, Any]
"""Arrays with a leading batch axis. "truth" is the frame to draw, as an `Image`."""

Window: TypeAlias = Sequence[UInt8[np.ndarray, "height width 3"]]
"""Consecutive RGB frames of one shot."""

Examples: TypeAlias = Callable[[int], Mapping[str, np.ndarray]]
"""A pure function from any index to one row of a batch. Row r of step s is index s × batch + r,
so a run sees the same data however it is resumed or spread over processes."""


class Task(Protocol):
    """Pure functions, which the loop jits.

    A task may also have `precondition(step)`: a linear map of the gradient before the optimiser,
    and of the update after it.
    """

    def init(self, key: Array) -> Params: ...

    def loss(self, params: Params, batch: Batch) -> tuple[Float[Array, ""], Metrics]:
        """The mean loss of the batch, and other means to log."""

    def predict(self, params: Params, batch: Batch) -> Image:
        """What validation compares with `batch["truth"]`."""


def load_task(config: Config) -> Task:
    return _module(config, "task").build(config)


def load_examples(config: Config, windows: Sequence[Window], training: bool) -> Examples:
    return _module(config, "examples").build(config, windows, training)


def _module(config: Config, part: str) -> ModuleType:
    if (method := config["method"]) not in LEARNED_METHODS:
        raise VfiError(f"config.method must be {' or '.join(LEARNED_METHODS)}, not {method!r}")
    return importlib.import_module(f"vfi_jax.training.{method}_{part}")
