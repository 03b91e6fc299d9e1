"""Shows where a new frame's CPU time goes, and what compiling each of its programs costs.

python -m benchmarks.stages --clip=film.mp4 --run vfi vfi:fast
"""

import argparse
import collections
import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest import mock

import jax

from benchmarks import contenders
from benchmarks.footage import Footage
from vfi_jax.cli.allocator import reuse_memory
from vfi_jax.evaluation.rendered import LAYOUT
from vfi_jax.evaluation.table import format_table
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.registry import load_method
from vfi_jax.programs import Program

FRAMES = 6


@contextlib.contextmanager
def around_programs(wrapper: Callable[[str, Program, tuple[Any, ...]], Any]) -> Iterator[None]:
    """Hands `wrapper` each call: the program's name, the program and its arguments."""

    def call(program: Program, *arguments: Any) -> Any:
        return wrapper(program.name.removeprefix("vfi_jax.methods."), program, arguments)

    with mock.patch.object(Program, "__call__", call), mock.patch.object(Program, "is_new") as new:
        new.return_value = False  # So there is no rehearsal.
        yield


def measure(name: str, shot: list[Frame]) -> dict[str, list[float]]:
    """The CPU seconds of every call, by program."""
    seconds, run = collections.defaultdict(list), Program.__call__

    def timed(stage: str, program: Program, arguments: tuple[Any, ...]) -> Any:
        start = time.process_time()
        result = jax.block_until_ready(run(program, *arguments))
        seconds[stage].append(time.process_time() - start)
        return result

    with around_programs(timed):
        for interval in load_method(*contenders.method_and_preset(name)).analyse(shot, LAYOUT):
            interval.render(0.5)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path, help="footage; by default a rendered scene")
    parser.add_argument("--size", default="1080p")
    parser.add_argument("--run", nargs="+", default=["vfi", "vfi:fast"])
    options = parser.parse_args()
    reuse_memory()
    with tempfile.TemporaryDirectory() as folder:
        pictures = Footage(options.clip, options.size, FRAMES + 1, Path(folder)).truths
    shot = [Frame(jax.device_put(planes), Fraction(k)) for k, planes in enumerate(pictures)]
    for name in options.run:
        rows = [[stage, 1e3 * min(s), s[0] - min(s)] for stage, s in measure(name, shot).items()]
        print(format_table([name, "Least ms a call", "Compiling, s"], rows), end="\n\n")


if __name__ == "__main__":
    main()
