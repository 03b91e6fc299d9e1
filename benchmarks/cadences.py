"""Puts real clips on cadences and through telecine, and counts those that come back even.

    python -m benchmarks.cadences CLIPS_FOLDER

It takes every fourth clip in name order, from the seventh on. Clips that have cuts or repeats of
their own are left out.
"""

import argparse
import collections
import subprocess
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np

from benchmarks import edit
from vfi_jax.evaluation.table import format_table
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content import mark
from vfi_jax.video.read.opening import open_source, read_frames
from vfi_jax.video.read.telecine import match_fields

PICTURES = 40
X264 = "-c:v libx264 -preset faster -crf 23"
MPEG2 = "-flags +ilme+ildct -top 1 -c:v mpeg2video -q:v 4"
# The pictures' own rate, and ffmpeg's options.
FILMS = {
    "24 in 30": (Fraction(24), f"-vf fps=30 {X264}"),
    "24 in 50": (Fraction(24), f"-vf fps=50 {X264}"),
    "24 in 60": (Fraction(24), f"-vf fps=60 {X264}"),
    "25 in 30": (Fraction(25), f"-vf fps=30 {X264}"),
    "Hard telecine": (Fraction(24000, 1001), f"-vf telecine {MPEG2}"),
}
INTERLACED = Fraction(50), f"-vf tinterlace=interleave_top,setfield=tff {MPEG2}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--cache", type=Path, help="keeps the decoded clips between runs")
    options = parser.parse_args()
    shares: dict[str, list[float]] = collections.defaultdict(list)
    woven: list[int] = []
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch, "film.mkv")
        for clip in sorted(options.folder.iterdir())[6::4]:
            shot = edit.decode(clip, options.cache or Path(scratch))[:PICTURES]
            if len(shot) < PICTURES or has_marks(shot):
                continue
            for name, (rate, words) in FILMS.items():
                shares[name].append(even_share(encode(shot, rate, words, video), rate))
            woven.append(woven_frames(encode(shot, *INTERLACED, video)))
            if len(woven) == options.clips:
                break
    rows = [[name, own.count(1), 100 * float(np.mean(own))] for name, own in shares.items()]
    print(format_table(["Film", f"Wholly even, of {len(woven)}", "Even steps, %"], rows))
    print(f"\nTrue interlaced video: {sum(woven)} of {len(woven) * PICTURES // 2} frames woven")


def has_marks(shot: edit.Shot) -> bool:
    frames = (Frame(tuple(planes), Fraction(n, 24)) for n, planes in enumerate(shot))
    return any(cut or repeat for _, cut, repeat in mark(frames, Layout("yuv")))


def encode(shot: edit.Shot, rate: Fraction, words: str, video: Path) -> Path:
    raw = f"-f rawvideo -pix_fmt yuv444p -s {edit.WIDTH}x{edit.HEIGHT} -r {rate} -i -"
    command = f"ffmpeg -v error -y {raw} {words} -pix_fmt yuv420p -threads 1".split()
    subprocess.run([*command, str(video)], input=shot.tobytes(), check=True)
    return video


def even_share(video: Path, rate: Fraction) -> float:
    """The share of the steps between kept pictures that last one frame at `rate`."""
    source = open_source(video)
    marks = mark(read_frames(source), source.format.layout)
    steps = np.diff([float(frame.time * rate) for frame, _, repeat in marks if not repeat])
    return float(np.mean(np.abs(steps - 1) < 0.01))


def woven_frames(video: Path) -> int:
    frames = list(open_source(video).decode())
    return sum(a.frame is not b.frame for a, b in zip(frames, match_fields(frames), strict=True))


if __name__ == "__main__":
    main()
