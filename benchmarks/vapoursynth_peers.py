"""Doubles the rate of an 8-bit 4:2:0 y4m file onto standard output, with MVTools or SVP.

    python benchmarks/vapoursynth_peers.py mvtools in.y4m

It imports as little as it can, because the whole process is timed.
"""

import mmap
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import vapoursynth
from vapoursynth import core

MARK = len(b"FRAME\n")
# The tallest frame for which MVTools takes its smaller blocks.
STANDARD_HEIGHT = 576


def open_y4m(path: Path) -> Any:
    with path.open("rb") as file:
        header, contents = file.readline(), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    found = re.search(rb" W(\d+) H(\d+) F(\d+):1 ", header)
    assert found, f"{path} is not a y4m file with a whole rate"
    width, height, rate = map(int, found.groups())
    frame_bytes = MARK + width * height * 3 // 2

    def read(n: int, f: Any) -> Any:
        frame, offset = f.copy(), len(header) + n * frame_bytes + MARK
        for plane in map(np.asarray, frame):
            plane[...] = np.ndarray(plane.shape, np.uint8, contents, offset)
            offset += plane.size
        return frame

    empty = core.std.BlankClip(
        width=width,
        height=height,
        format=vapoursynth.YUV420P8,
        length=(len(contents) - len(header)) // frame_bytes,
        fpsnum=rate,
    )
    return empty.std.ModifyFrame(empty, read)


def mvtools(clip: Any) -> Any:
    """Half-pixel vectors of half-overlapping blocks, and no scene detection."""
    size = 8 if clip.height <= STANDARD_HEIGHT else 16
    pyramid = clip.mv.Super(pel=2)
    backward, forward = (
        pyramid.mv.Analyse(isb=direction, blksize=size, overlap=size // 2) for direction in (1, 0)
    )
    return clip.mv.FlowFPS(pyramid, backward, forward, num=2 * clip.fps_num, den=1, thscd2=255)


def svp(clip: Any) -> Any:
    """On the CPU, with renderer 23 and uniform interpolation."""
    pyramid = clip.svp1.Super("{gpu:0}")
    vectors = core.svp1.Analyse(pyramid["clip"], pyramid["data"], clip, "{}")
    found = (part[key] for part in (pyramid, vectors) for key in ("clip", "data"))
    return clip.svp2.SmoothFps(
        *found, "{algo:23,rate:{num:2,den:1},scene:{mode:0}}", fps=clip.fps_num
    )


if __name__ == "__main__":
    peer = {"mvtools": mvtools, "svp": svp}[sys.argv[1]]
    peer(open_y4m(Path(sys.argv[2]))).output(sys.stdout.buffer, y4m=True)
