"""What a job is asked to do, and what it tells its caller."""

import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol

from vfi_jax.errors import VfiError
from vfi_jax.video.read.opening import IMAGE_RATE
from vfi_jax.video.timeline import Timing
from vfi_jax.video.write.codecs import EncoderSettings


@dataclasses.dataclass(frozen=True)
class Request:
    """The fields are the flags of `vfi interpolate`."""

    inputs: Sequence[str]
    """One video file, folder, pattern or pipe, or else several still images."""
    output: str
    timing: Timing = dataclasses.field(default_factory=Timing)
    input_fps: Fraction = IMAGE_RATE
    method: str | None = None
    preset: str = "quality"
    weights: str | None = None
    codec: str | None = None
    crf: float | None = None
    keep_repeats: bool = False
    overwrite: bool = False
    pix_fmt: str | None = None
    codec_options: str | None = None
    repair: bool = False
    compare: bool = False
    workers: int | None = None
    """How many chunks are drawn at once. None leaves it to the cores and the memory."""

    def __post_init__(self) -> None:
        if self.keep_repeats and self.repair:
            raise VfiError("--repair rebuilds repeated frames, so it cannot go with --keep_repeats")

    @property
    def encoder_settings(self) -> EncoderSettings:
        return EncoderSettings(self.codec, self.crf, self.pix_fmt, self.codec_options)


class Summary(NamedTuple):
    frames_in: int
    frames_out: int
    cuts: int
    repeats: int
    frames_made: int
    """The output frames that this run made, and did not find left by an earlier one."""
    damaged: int
    """Source frames that could not be read, and were bridged."""
    other_damage: Sequence[str]
    """A phrase for each other track that could not be read whole."""
    size: int
    """The output's bytes."""
    device: str
    device_count: int


class Report(Protocol):
    """Hears how a job is going. Counts are of output frames."""

    def begin(self, total: int | None, resumed: int, losses: Sequence[str]) -> None:
        """The checks have passed. `total` is a guess."""

    def advance(self, frames: int, *, are_new: bool) -> None:
        """May be called from any thread. Frames that are not new are copies of the source's."""

    def joining(self) -> None:
        """Every frame is made; the output is being put together."""


class Silent:
    def begin(self, total: int | None, resumed: int, losses: Sequence[str]) -> None:
        pass

    def advance(self, frames: int, *, are_new: bool) -> None:
        pass

    def joining(self) -> None:
        pass
