"""The part of a config that every method shares."""

import dataclasses
from typing import Literal

from vfi_jax.errors import VfiError
from vfi_jax.training.task import Config

COUNTS = ("num_steps", "batch_size", "log_every", "save_every", "validate_every", "validation_size")

MAY_CHANGE = (
    "num_steps",
    "log_every",
    "save_every",
    "validate_every",
    "data_workers",
    "start_as_blend",
    "balance_taps",
)
"""A run resumes although these differ."""


@dataclasses.dataclass(frozen=True)
class Settings:
    """The optimiser's defaults are the micnn paper's."""

    seed: int = 0
    num_steps: int = 1000
    batch_size: int = 16
    """Over all devices of all processes."""
    optimiser: Literal["adamax", "adam", "muon"] = "adamax"
    learning_rate: float = 1e-3
    schedule: Literal["constant", "cosine"] = "constant"
    warmup_steps: int = 0
    clip_norm: float = 0.0
    """The gradient's largest norm, or 0 for no limit."""
    weight_decay: float = 0.0
    """Muon's, without which its kernels grow severalfold in a long run, and it stalls."""
    frozen: tuple[str, ...] = ()
    """Top-level parameters that are not trained, and have no optimiser state."""
    bfloat16: bool = False
    """Convolutions only: weights, kernels and flows stay float32."""
    log_every: int = 100
    save_every: int = 1000
    validate_every: int = 1000
    validation_size: int = 128
    """Examples, rounded up to whole batches."""
    data_workers: int = 0
    """Processes that make examples for each training process. With 0, its own threads do."""

    def __post_init__(self) -> None:
        for name in COUNTS:
            if getattr(self, name) < 1:
                raise VfiError(f"config.{name} must be at least 1")
        for name in (
            "seed",
            "learning_rate",
            "warmup_steps",
            "clip_norm",
            "weight_decay",
            "data_workers",
        ):
            if getattr(self, name) < 0:
                raise VfiError(f"config.{name} must not be negative")
        if self.optimiser not in ("adamax", "adam", "muon"):
            raise VfiError(f"config.optimiser must be adamax, adam or muon, not {self.optimiser!r}")
        if self.weight_decay and self.optimiser != "muon":
            raise VfiError("config.weight_decay needs the optimiser muon; set it to 0")
        if self.schedule not in ("constant", "cosine"):
            raise VfiError(f"config.schedule must be constant or cosine, not {self.schedule!r}")

    @classmethod
    def of(cls, config: Config) -> "Settings":
        names = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: value for name, value in config.items() if name in names})
