"""Times us beside the peers that are installed, and draws quality against speed.

    python -m benchmarks.speed --output=DIR
    python -m benchmarks.speed --output=DIR --clip=film.mp4 --sizes 1080p --run vfi:fast dis

Speeds are new frames a second when the rate is doubled.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import contenders, timing
from benchmarks.footage import SIZES, Footage
from benchmarks.peers import PEERS
from benchmarks.trade_off import trade_off
from vfi_jax.evaluation.metrics import psnr
from vfi_jax.evaluation.table import format_table

WARM_UP_FRAMES = 4
QUICK_PEERS = ("mvtools", "svp")
HEADER = (
    *("Size", "Contender", "Frames", "Whole process, fps", "Steady, fps"),
    *("CPU s a frame", "Compile, s", "Peak GiB", "PSNR"),
)


class Row(NamedTuple):
    size: str
    contender: str
    frames: int
    whole_fps: float
    steady_fps: float
    cpu_seconds_per_frame: float
    compile_seconds: float | None
    gibibytes: float
    psnr: float


def main() -> None:
    options = parse_options()
    names = list(contenders.available(options.run))
    options.output.mkdir(parents=True, exist_ok=True)
    rows = []
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            length = max(options.frames, options.peer_frames)
            footage = Footage(options.clip, size, length, Path(folder))
            measured = [measure(name, size, footage, options) for name in names]
        print(format_table(HEADER, measured), end="\n\n", flush=True)
        rows += measured
        points = {row.contender: (row.steady_fps, row.psnr) for row in measured}
        (options.output / f"{size}.svg").write_text(trade_off(points, size), "utf-8")
        document = {"version": 1, "rows": [row._asdict() for row in rows]}
        (options.output / "speed.json").write_text(json.dumps(document, indent=1))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, required=True, help="gets speed.json and a chart for each size")
    add("--clip", type=Path, help="footage, scaled to each size; by default a rendered scene")
    add("--sizes", nargs="+", default=list(SIZES), help="names or WIDTHxHEIGHT")
    add(
        "--run",
        nargs="+",
        default=["vfi", "vfi:fast", "mvtools", "svp", "minterpolate", "dis", "rife"],
    )
    add("--frames", type=int, default=80, help="source frames for ours, MVTools and SVP")
    add("--peer_frames", type=int, default=8, help="source frames for the slow peers")
    add("--skip_cold", action="store_true", help="use the usual compile cache; no compile time")
    options = parser.parse_args()
    if min(options.frames, options.peer_frames) < 3:
        parser.error("a steady speed needs at least three frames")
    return options


def measure(name: str, size: str, footage: Footage, options: argparse.Namespace) -> Row:
    is_ours = name not in PEERS
    length = options.frames if is_ours or name in QUICK_PEERS else options.peer_frames
    # Every contender is scored on the same frames.
    truths = footage.truths[: min(options.frames, options.peer_frames) - 1]
    with tempfile.TemporaryDirectory() as empty:
        cache = None if options.skip_cold else Path(empty)
        compile_seconds = warm_up(name, footage, cache) if is_ours else None
        source = footage.source(length)
        command = contenders.doubling_command(name, source)
        run = timing.run(command, keep=2 * len(truths), compile_cache=cache)
    new = run.arrivals[1 : 2 * length - 1 : 2]
    scores = [psnr(made[0], true[0]) for made, true in zip(run.opening[1::2], truths, strict=True)]
    return Row(
        size,
        name,
        length,
        whole_fps=len(new) / run.seconds,
        steady_fps=(len(new) - 1) / (new[-1] - new[0]),
        cpu_seconds_per_frame=run.cpu_seconds / len(new),
        compile_seconds=compile_seconds,
        gibibytes=run.gibibytes,
        psnr=float(np.mean(scores)),
    )


def warm_up(name: str, footage: Footage, empty_cache: Path | None) -> float | None:
    """Fills the compile cache. With an empty one, returns how much longer the first run took."""
    command = contenders.doubling_command(name, footage.source(WARM_UP_FRAMES))
    first = timing.run(command, compile_cache=empty_cache)
    if empty_cache is None:
        return None
    return first.seconds - timing.run(command, compile_cache=empty_cache).seconds


if __name__ == "__main__":
    main()
