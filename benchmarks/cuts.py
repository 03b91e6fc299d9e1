"""Scores the cut detector, beside ffmpeg's scdet, on an edit spliced from a folder of clips.

    python -m benchmarks.cuts CLIPS_FOLDER

In name order, the first, third, ... clips are for scoring and the others for tuning.
"""

import argparse
import collections
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks import edit
from vfi_jax.evaluation.table import format_table
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content.marks import mark

SCDET_DEFAULT = 10
YUV = Layout("yuv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["scoring", "tuning"], default="scoring")
    parser.add_argument("--cuts", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keeps the decoded clips between runs")
    options = parser.parse_args()
    clips = sorted(options.folder.iterdir())[options.half == "tuning" :: 2]
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(exist_ok=True)
        spliced = edit.splice(clips, cache, options.cuts, options.seed)
        video = Path(scratch, "edit.mp4")
        encode(spliced.frames, video)
        effects = dict(collections.Counter(spliced.effects))
        print(f"{len(clips)} clips, {len(spliced.frames)} frames, {effects}\n")
        compare(video, spliced.cuts, len(spliced.frames))
    print(f"\n{milliseconds_at_1080p():.1f} ms of CPU time a frame at 1080p, in a fast pan")


def compare(video: Path, truth: set[int], length: int) -> None:
    scores = scdet_scores(video)
    by_threshold = {level: set(np.flatnonzero(scores >= level)) for level in range(1, 40)}
    best = min(by_threshold, key=lambda level: len(by_threshold[level] ^ truth))
    detectors = {
        "vfi": {
            i for i, marked in enumerate(mark(read(video), YUV, keep_repeats=True)) if marked.cut
        },
        f"scdet, default threshold ({SCDET_DEFAULT})": by_threshold[SCDET_DEFAULT],
        f"scdet, best threshold for this edit ({best})": by_threshold[best],
    }
    rows = [
        [name, len(found & truth), len(found - truth), 1000 * len(found - truth) / length]
        for name, found in detectors.items()
    ]
    print(format_table(["Detector", f"Found, of {len(truth)}", "False", "Per 1,000 frames"], rows))


def encode(frames: Iterable[np.ndarray], video: Path) -> None:
    with av.open(str(video), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "23", "preset": "veryfast"})
        stream.width, stream.height, stream.thread_count = edit.WIDTH, edit.HEIGHT, 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.array(frame), "yuv444p")))
        container.mux(stream.encode())


def read(video: Path) -> Iterator[Frame]:
    with av.open(str(video)) as container:
        for index, frame in enumerate(container.decode(video=0)):
            yield Frame(tuple(frame.to_ndarray(format="yuv444p")), Fraction(index))


def scdet_scores(video: Path) -> np.ndarray:
    graph = "scdet,metadata=print:key=lavfi.scd.score:file=-"
    command = [
        "ffmpeg",
        "-nostdin",
        "-v",
        "error",
        "-i",
        str(video),
        "-vf",
        graph,
        "-f",
        "null",
        "-",
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return np.array(re.findall(r"score=(\S+)", printed), float)


def milliseconds_at_1080p(count: int = 50) -> float:
    """The dear case: every step changes enough to need the motion search."""
    wide = np.random.default_rng(0).integers(256, size=(30, 300), dtype=np.uint8)
    wide = wide.repeat(36, axis=0).repeat(36, axis=1)
    lumas = [wide[:, 100 * i :][:, :1920] for i in range(count)]
    frames = [Frame((y, y[::2, ::2], y[::2, ::2]), Fraction(i)) for i, y in enumerate(lumas)]
    start = time.process_time()
    collections.deque(mark(frames, YUV), maxlen=0)
    return 1000 * (time.process_time() - start) / count


if __name__ == "__main__":
    main()
