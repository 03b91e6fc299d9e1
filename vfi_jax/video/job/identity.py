"""Tells one job from another, so that only the same job resumes."""

import dataclasses
import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import av

from vfi_jax.methods.registry import DEFAULT_METHOD
from vfi_jax.version import version
from vfi_jax.video.job.request import Request

SAMPLE_BYTES, SAMPLES = 1 << 14, 64
# The other fields of a request change no frame, or count by what they name.
UNLISTED = {"inputs", "output", "timing", "weights", "overwrite", "workers"}


def identity(request: Request, files: Sequence[Path]) -> dict[str, str]:
    """Everything that the output's frames depend on, by the name that the user knows."""
    flags = {name: value for name, value in vars(request).items() if name not in UNLISTED}
    flags |= dataclasses.asdict(request.timing)
    # Weights name their own method.
    flags["method"] = None if request.weights else request.method or DEFAULT_METHOD
    flags["ramp"] = ",".join(f"{time}:{slowdown}" for time, slowdown in request.timing.ramp or ())
    weights = _files_under(Path(request.weights)) if request.weights else []
    return {
        "input": fingerprint(files),
        "set of --weights": fingerprint(weights),
        "version of vfi": version(),
        "version of PyAV": av.__version__,
        **{f"--{name}": "" if value is None else str(value) for name, value in flags.items()},
    }


def fingerprint(paths: Sequence[Path]) -> str:
    """Tells files apart by size, time of change and samples, without reading a whole film."""
    digest, samples = hashlib.sha256(), max(1, SAMPLES // max(1, len(paths)))
    for path in paths:
        with path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            for sample in range(samples):
                file.seek(status.st_size * sample // samples)
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


def states(paths: Iterable[Path]) -> list[tuple[int, int, int]]:
    """What changes when files are rewritten or replaced during a run."""
    return [(s.st_ino, s.st_size, s.st_mtime_ns) for s in map(Path.stat, paths)]


def _files_under(path: Path) -> list[Path]:
    return sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
