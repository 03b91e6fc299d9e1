"""What every kind of output provides."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed


class Coded(NamedTuple):
    """An encoded frame that is shown from `time` until `end`."""

    data: bytes
    time: Fraction
    end: Fraction
    is_key: bool = True
    alpha: bytes = b""
    """VP9 keeps alpha beside the frame."""


class Output(abc.ABC):
    """Encodes chunks one by one, and then joins them."""

    losses: list[str]
    """What the source has and this output will not."""
    damage: Sequence[str] = ()
    """What could not be decoded in the other tracks. Known once `write` has ended."""

    @abc.abstractmethod
    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        """Encodes a run of frames so that it can follow any other run. Threads may share this."""

    @abc.abstractmethod
    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        """Writes the whole output. Other tracks are cut at `end`, on the output's clock."""
