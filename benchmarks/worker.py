"""Doubles the rate of a y4m file onto standard output, for contenders that have no command."""

import argparse
import collections
import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from benchmarks import y4m
from benchmarks.contenders import method_and_preset
from benchmarks.peers import PEERS, Midpoints
from benchmarks.y4m import Yuv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("source", type=Path)
    options = parser.parse_args()
    midpoints = PEERS.get(options.name) or ours(options.name)
    with options.source.open("rb") as file:
        y4m.write(sys.stdout.buffer, doubled(midpoints, y4m.read(file)), 2 * y4m.SOURCE_RATE)


def ours(name: str) -> Midpoints:
    # Imported here, so that JAX adds nothing to a peer's time and memory.
    from vfi_jax.cli.compiling import use_compile_cache
    from vfi_jax.methods.interface import Frame
    from vfi_jax.methods.planes import Layout
    from vfi_jax.methods.registry import load_method

    use_compile_cache()
    method = load_method(*method_and_preset(name))

    def midpoints(sources: Iterable[Yuv]) -> Iterator[Yuv]:
        frames = (Frame(planes, Fraction(index)) for index, planes in enumerate(sources))
        return (interval.render(0.5) for interval in method.analyse(frames, Layout("yuv")))

    return midpoints


def doubled(midpoints: Midpoints, sources: Iterable[Yuv]) -> Iterator[Yuv]:
    unwritten: collections.deque[Yuv] = collections.deque()

    def noted() -> Iterator[Yuv]:
        for planes in sources:
            unwritten.append(planes)
            yield planes

    for middle in midpoints(noted()):
        yield from (unwritten.popleft(), middle)
    yield from unwritten


if __name__ == "__main__":
    main()
