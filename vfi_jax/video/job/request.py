"""What a job is asked to do, and what it tells its caller."""

import dataclasses
import importlib.metadata
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Protocol

from vfi_jax.methods.interface import Method
from vfi_jax.video.ffmpeg.media import PIPE
from vfi_jax.video.job.folder import fingerprint
from vfi_jax.video.read.opening import IMAGE_RATE
from vfi_jax.video.read.source import Source
from vfi_jax.video.timeline import Timing


@dataclasses.dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    """One video file, folder or pipe, or else several still images."""
    output: str
    timing: Timing = dataclasses.field(default_factory=Timing)
    input_fps: Fraction = IMAGE_RATE
    method: str | None = None
    preset: str = "quality"
    weights: str | None = None
    codec: str | None = None
    crf: float | None = None
    pix_fmt: str | None = None
    codec_options: str | None = None
    keep_repeats: bool = False
    overwrite: bool = False

    @property
    def paths(self) -> list[Path]:
        return [Path(name) for name in self.inputs if name != PIPE]

    def identity(self, source: Source, method: Method) -> dict[str, str]:
        """Everything that the output's frames depend on, by the name that the user knows."""
        settings = {
            **dataclasses.asdict(self.timing),
            "input_fps": self.input_fps,
            "method": type(method).__module__,
            "preset": self.preset,
            "weights": self.weights and fingerprint(_files_under(Path(self.weights))),
            "codec": self.codec,
            "crf": self.crf,
            "pix_fmt": self.pix_fmt,
            "codec_options": self.codec_options,
            "keep_repeats": self.keep_repeats,
        }
        return {
            "input": fingerprint(source.files),
            "version of vfi": _version(),
            **{f"--{name}": str(value) for name, value in settings.items()},
        }


class Summary(NamedTuple):
    frames_in: int
    frames_out: int
    cuts: int
    repeats: int
    frames_made: int
    """The output frames that this run made, and did not find left by an earlier one."""
    damaged: int
    device: str
    device_count: int


class Report(Protocol):
    def begin(self, total: int | None, resumed: int, losses: Sequence[str]) -> None:
        """The checks have passed. Counts are of source frames, and `total` is a guess."""

    def advance(self, frames: int) -> None:
        """May be called from any thread."""

    def joining(self) -> None:
        """Every frame is made; the output is being put together."""


def _files_under(path: Path) -> list[Path]:
    return sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]


def _version() -> str:
    try:
        return importlib.metadata.version("vfi_jax")
    except importlib.metadata.PackageNotFoundError:
        return "a checkout"
