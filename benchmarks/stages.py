"""Shows where a new frame's time goes in the hybrid, beside what memory bandwidth would allow.

    python -m benchmarks.stages --clip=film.mp4

The floor is the time to read a stage's inputs and write its outputs once, at the speed of a copy.
"""

import argparse
import collections
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp

from benchmarks.footage import Footage
from vfi_jax.cli.allocator import reuse_memory
from vfi_jax.cli.compiling import use_compile_cache
from vfi_jax.evaluation.rendered import LAYOUT
from vfi_jax.evaluation.table import format_table
from vfi_jax.methods import hybrid
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.motion import planned, tracked
from vfi_jax.methods.registry import load_method

STAGES = {
    "Reduce to luma, find bars": (tracked, "observe"),
    "Measure and filter": (tracked.tracking, "track"),
    "Trajectories, overlays": (tracked, "_interval"),
    "Project to time t": (hybrid, "evidence_at"),
    "Both networks": (hybrid, "_plan"),
    "Warp and mix at full size": (planned, "paint"),
}
PRESETS = ("quality", "fast")
FRAMES = 10


class Meter:
    """Records the seconds and the bytes of each call, by stage."""

    def __init__(self) -> None:
        self.calls: dict[str, list[tuple[float, int]]] = collections.defaultdict(list)

    def around(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def metered(*arguments: Any) -> Any:
            jax.block_until_ready(arguments)
            start = time.perf_counter()
            result = jax.block_until_ready(function(*arguments))
            seconds = time.perf_counter() - start
            arrays = {id(leaf): leaf for leaf in jax.tree.leaves((arguments, result))}.values()
            self.calls[stage].append((seconds, sum(getattr(a, "nbytes", 0) for a in arrays)))
            return result

        return metered

    def median(self, stage: str) -> tuple[float, ...]:
        return tuple(map(statistics.median, zip(*self.calls[stage], strict=True)))


def bandwidth() -> float:
    """Bytes read and written a second, on an array too large for any cache."""
    meter, array = Meter(), jnp.ones(2**26)
    for _ in range(FRAMES):
        meter.around("copy", jax.jit(jnp.negative))(array)
    seconds, size = meter.median("copy")
    return size / seconds


def columns(preset: str, shot: list[Frame], bytes_per_second: float) -> Iterator[list[float]]:
    meter = Meter()
    with ExitStack() as patches:
        for stage, (module, name) in STAGES.items():
            metered = meter.around(stage, getattr(module, name))
            patches.enter_context(mock.patch.object(module, name, metered))
        for interval in load_method("hybrid", preset).analyse(shot, LAYOUT):
            interval.render(0.5)
    for seconds, size in map(meter.median, STAGES):
        yield [1e3 * seconds, 1e3 * size / bytes_per_second]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path, help="footage; by default a rendered scene")
    parser.add_argument("--size", default="1080p")
    options = parser.parse_args()
    reuse_memory()
    use_compile_cache()
    with tempfile.TemporaryDirectory() as folder:
        pictures = Footage(options.clip, options.size, FRAMES + 1, Path(folder)).truths
    shot = [Frame(jax.device_put(planes), Fraction(k)) for k, planes in enumerate(pictures)]
    speed = bandwidth()
    measured = zip(STAGES, *(columns(preset, shot, speed) for preset in PRESETS), strict=True)
    header = ["Stage", *(f"{preset}{part}, ms" for preset in PRESETS for part in ("", " floor"))]
    print(format_table(header, [[stage, *quality, *fast] for stage, quality, fast in measured]))
    print(f"\nA copy moves {speed / 1e9:.0f} GB/s.")


if __name__ == "__main__":
    main()
