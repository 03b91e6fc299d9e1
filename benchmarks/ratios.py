"""Times whole processes, and prints ratios, which carry over between machines as seconds do not.

    python -m benchmarks.ratios --clip=film.mp4
    python -m benchmarks.ratios --clip=film.mp4 --only start peers

The parts are `start` (three frames, in units of starting JAX), `peers` (speed over MVTools'),
`cores` (all cores over one; Linux only) and `memory` (the peak at 4K).
"""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import contenders, timing
from benchmarks.footage import Footage

FEW_FRAMES = 3
START_JAX = [sys.executable, "-c", "import jax; jax.devices()"]
PEER_RUNS = {
    "1080p": ("mvtools", "svp", "vfi:fast", "vfi"),
    "720p": ("mvtools", "svp", "vfi:fast"),
    "cif": ("mvtools", "svp", "vfi:fast"),
}
MEMORY_LENGTHS = (8, 32)


class Bench(contextlib.ExitStack):
    """Doubles y4m files, with a compile cache that starts empty."""

    def __init__(self, clip: Path | None, frames: int) -> None:
        super().__init__()
        self.clip, self.frames = clip, frames
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def footage(self, size: str, length: int) -> Footage:
        return Footage(self.clip, size, length, self.folder)

    def run(self, name: str, footage: Footage, length: int) -> timing.Run:
        command = contenders.doubling_command(name, footage.source(length))
        return timing.run(command, keep=None, compile_cache=self.folder / "cache")

    def start(self) -> Iterator[str]:
        unit = min(timing.run(START_JAX).seconds for _ in range(3))
        yield f"Starting JAX: {unit:.2f} s"
        large, other = (self.footage(size, FEW_FRAMES) for size in ("1080p", "720p"))
        runs = (("first run", large, 1), ("a new size", other, 1), ("warm", large, 3))
        for label, footage, count in runs:
            seconds = min(self.run("vfi", footage, FEW_FRAMES).seconds for _ in range(count))
            yield f"Three frames, {label}: {seconds:.1f} s, {seconds / unit:.1f} units"

    def peers(self) -> Iterator[str]:
        for size, names in PEER_RUNS.items():
            footage, runs = self.footage(size, self.frames), {}
            for name in contenders.available(names):
                self.run(name, footage, FEW_FRAMES)
                runs[name] = run = self.run(name, footage, self.frames)
                ratio = runs["mvtools"].seconds / run.seconds if "mvtools" in runs else float("nan")
                yield (
                    f"{size}, {name}: {run.seconds:.1f} s ({run.cpu_seconds:.1f} s of CPU), "
                    f"{ratio:.2f} times MVTools' speed"
                )

    def cores(self) -> Iterator[str]:
        footage, every = self.footage("1080p", self.frames), os.sched_getaffinity(0)
        self.run("vfi:fast", footage, FEW_FRAMES)
        steady = []
        for allowed in ({min(every)}, every):
            os.sched_setaffinity(0, allowed)
            short, long = (self.run("vfi:fast", footage, n) for n in (FEW_FRAMES, self.frames))
            steady.append(long.seconds - short.seconds)
        gain = steady[0] / steady[1]
        yield f"1080p, vfi:fast, steady: {len(every)} cores are {gain:.2f} times one"

    def memory(self) -> Iterator[str]:
        footage = self.footage("4k", min(MEMORY_LENGTHS))
        self.run("vfi", footage, FEW_FRAMES)
        for length in MEMORY_LENGTHS:
            yield f"4K, {length} frames: {self.run('vfi', footage, length).gibibytes:.2f} GiB"


def main() -> None:
    parts = ["start", "peers", "cores", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path, help="footage; by default a rendered scene")
    parser.add_argument("--frames", type=int, default=240)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with Bench(options.clip, options.frames) as bench:
        for part in sorted(options.only, key=parts.index):
            for line in getattr(bench, part)():
                print(line, flush=True)


if __name__ == "__main__":
    main()
