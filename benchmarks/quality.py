"""Scores the peers and our methods by the protocol of `vfi evaluate`, on clips and on scenes.

    python -m benchmarks.quality --scenes hard motion_and_light --run vfi dis:full rife
    python -m benchmarks.quality CLIP... --run vfi minterpolate --json quality.json

The peers take 8-bit 4:2:0 only.
"""

import argparse
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks import contenders
from benchmarks.peers import PEERS, Midpoints
from vfi_jax.cli.compiling import use_compile_cache
from vfi_jax.evaluation.rendered import scene_subjects
from vfi_jax.evaluation.results import HEADER, table_rows, to_json
from vfi_jax.evaluation.scoring import evaluate
from vfi_jax.evaluation.table import format_table
from vfi_jax.methods.interface import Frame, Interval, Method
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.registry import load_method


@dataclasses.dataclass(frozen=True)
class Peer:
    """Gives a peer the interface of our methods. It draws the midpoint whatever time is asked."""

    midpoints: Midpoints
    run_in = 0
    look_ahead = 0

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        for middle in self.midpoints(tuple(map(np.asarray, frame.planes)) for frame in shot):
            yield Interval(lambda t, middle=middle: middle)


def load(name: str) -> Method:
    return Peer(PEERS[name]) if name in PEERS else load_method(*contenders.method_and_preset(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="*")
    parser.add_argument("--scenes", nargs="+", default=[])
    parser.add_argument("--run", nargs="+", default=["vfi", *PEERS])
    parser.add_argument("--frames", type=int, help="read at most this many of each")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    use_compile_cache()
    subjects = scene_subjects(options.scenes, options.frames)
    if options.clips:
        from vfi_jax.evaluation.files import subjects_at  # Scenes alone need no PyAV.

        subjects += [s for clip in options.clips for s in subjects_at(clip, options.frames)]
    methods = {name: load(name) for name in contenders.available(options.run)}
    results = [evaluate(*named, subject) for subject in subjects for named in methods.items()]
    print(format_table(HEADER, table_rows(results)))
    if options.json:
        options.json.write_text(to_json(results))


if __name__ == "__main__":
    main()
