"""Runs a contender as a process of its own, and measures it from outside."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import y4m
from benchmarks.y4m import Yuv

ROOT = Path(__file__).parent.parent


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    gibibytes: float
    arrivals: list[float]
    """When each frame came out of the process."""
    opening: list[Yuv]
    """The first frames that did."""


def run(
    command: Sequence[str],
    *,
    keep: int | None = 0,
    compile_cache: Path | None = None,
    folder: Path = ROOT,
) -> Run:
    """Reads y4m from the command's standard output, if it writes any, and keeps `keep` frames.

    With None the output is thrown away unread, so that reading takes no core from the command.
    """
    environment = os.environ | {"PYTHONPATH": str(ROOT.absolute())}
    if compile_cache is not None:
        environment["JAX_COMPILATION_CACHE_DIR"] = str(compile_cache)
    output = subprocess.DEVNULL if keep is None else subprocess.PIPE
    arrivals, opening = [], []
    with tempfile.NamedTemporaryFile("r") as usage, tempfile.TemporaryFile("w+") as messages:
        watched = [sys.executable, "-S", "-m", "benchmarks.usage", usage.name, *command]
        start = time.perf_counter()
        with subprocess.Popen(
            watched, stdout=output, stderr=messages, env=environment, cwd=folder
        ) as process:
            for planes in y4m.read(process.stdout) if process.stdout else ():
                arrivals.append(time.perf_counter() - start)
                if len(opening) < (keep or 0):
                    opening.append(planes)
        seconds = time.perf_counter() - start
        if process.returncode:
            messages.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{messages.read()}")
        cpu_seconds, peak = map(float, usage.read().split())
    return Run(seconds, cpu_seconds, peak / 2**30, arrivals, opening)
