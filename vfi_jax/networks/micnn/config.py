"""The fields that choose a micnn network."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from vfi_jax.networks.core import CoreShape
from vfi_jax.ops.warp import Kernel

# Far above any use. They keep a made-up weights file from tracing for ever.
MOST_TAPS, MOST_LEVELS, MOST_DEPTH = 255, 8, 16


@dataclasses.dataclass(frozen=True)
class MicnnConfig(CoreShape):
    """The defaults are the published network. docs/micnn.md explains the other choices."""

    taps: int = 51
    second_branch: bool = True
    """Without it, the network is plain SepConv."""
    channels: int = 3
    """3 sees RGB and 1 sees luma. The kernels draw every channel of the frames either way."""
    normalised: bool = False
    """Leaves the published stages for the shipped ones, to which the next two fields add."""
    match: bool = False
    pyramid: bool = False
    """Repeats the stages up to the flow network from coarse to fine, down to half resolution."""
    warp: Kernel = "linear"

    def __post_init__(self) -> None:
        sizes = *self.widths, self.stem, self.depth, self.taps, self.channels
        if not all(type(size) is int for size in sizes):
            raise ValueError("widths, stem, depth, taps and channels must be whole numbers")
        flags = self.light, self.residual, self.second_branch, self.normalised, self.match
        if not all(type(flag) is bool for flag in (*flags, self.pyramid)):
            raise ValueError("a switch must be true or false")
        if not 0 < self.taps <= MOST_TAPS or self.taps % 2 == 0:
            raise ValueError(f"taps must be odd and at most {MOST_TAPS}, not {self.taps}")
        if not self.widths or min(*self.widths, self.depth, self.stem + 1) < 1:
            raise ValueError("widths and depth must be positive, and stem not negative")
        if len(self.widths) > MOST_LEVELS or self.depth > MOST_DEPTH:
            raise ValueError(f"there may be {MOST_LEVELS} widths, and a depth of {MOST_DEPTH}")
        if self.channels not in (1, 3) or self.warp not in ("linear", "cubic", "spline"):
            raise ValueError("channels must be 1 or 3, and warp linear, cubic or spline")
        if (self.match or self.light) and not self.normalised:
            raise ValueError("match and light need normalised")
        if self.pyramid and not (self.match and self.second_branch):
            raise ValueError("pyramid needs match and second_branch")

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "MicnnConfig":
        """From a config or a weights file, where tuples may have become lists."""
        values: dict[str, Any] = {**fields, "widths": tuple(fields.get("widths", cls.widths))}
        return cls(**values)
