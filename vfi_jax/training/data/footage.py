"""Cuts training windows out of a video, leaving out cuts, repeats and still stretches."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from vfi_jax.methods.planes import Planes
from vfi_jax.video.content.marks import Marked, mark
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.read.opening import open_source, read_frames, to_rgb

Box = tuple[int, int, int, int]
"""Left, top, right, bottom."""

# The mean change between neighbouring frames of a crop, in 8-bit levels.
LEAST_CHANGE = 0.3
# From one step to the next. More is a stall, a flash or a missed cut, and would teach blur.
MOST_CHANGE_RATIO = 2.5
PLACES_TRIED = 4

CUTS, REPEATS, STILL, UNEVEN = "cuts", "repeated frames", "still windows", "uneven windows"


@dataclasses.dataclass(frozen=True)
class Cutting:
    """Each run of `window` frames gives up to `crops` records, each at its own place and scale."""

    window: int
    crops: int
    width: int
    height: int
    runs: int | None = None
    """The most that one video gives, so that long ones do not drown the rest."""


def cut_windows(
    video: Path, cutting: Cutting, rng: np.random.Generator, skipped: collections.Counter[str]
) -> Iterator[list[Image.Image]]:
    """Yields windows, counts what it leaves out, and raises on a damaged video."""
    source = open_source(video)
    format = source.format
    width, height = cutting.width, cutting.height
    if format.height > format.width and width > height:  # A strip would cut its subject off.
        width, height = height, width
    size = min(width, format.width), min(height, format.height)
    runs = _runs(mark(read_frames(source), format.layout), cutting.window, skipped)
    for run in itertools.islice(runs, cutting.runs):
        boxes = _moving_boxes(run, format, size, cutting.crops, rng, skipped)
        pictures = [Image.fromarray(to_rgb(planes, format)) for planes in run] if boxes else []
        for box in boxes:
            yield [picture.resize(size, Image.Resampling.BICUBIC, box) for picture in pictures]


def _runs(
    frames: Iterable[Marked], length: int, skipped: collections.Counter[str]
) -> Iterator[list[Planes]]:
    run: list[Planes] = []
    for frame, cut, repeat in frames:
        if repeat:
            skipped[REPEATS] += 1
            continue
        if cut:
            skipped[CUTS] += 1
            run = []
        run.append(frame.planes)
        if len(run) == length:
            yield run
            run = []


def _moving_boxes(
    run: list[Planes],
    format: Format,
    size: tuple[int, int],
    count: int,
    rng: np.random.Generator,
    skipped: collections.Counter[str],
) -> list[Box]:
    boxes = []
    for _ in range(count):
        for _ in range(PLACES_TRIED):
            box = _random_box(format, size, rng)
            if not (fault := _fault(run, box, format.layout.peak)):
                boxes.append(box)
                break
        else:
            skipped[fault] += 1
    return list(dict.fromkeys(boxes))


def _random_box(format: Format, size: tuple[int, int], rng: np.random.Generator) -> Box:
    """Leans to strong reductions, which hide compression noise and sharpen the detail."""
    largest = min(format.width / size[0], format.height / size[1])
    scale = largest ** np.sqrt(rng.random())
    width, height = (int(side * scale) for side in size)
    left, top = rng.integers([format.width - width + 1, format.height - height + 1]).tolist()
    return left, top, left + width, top + height


def _fault(run: list[Planes], box: Box, peak: int) -> str:
    left, top, right, bottom = box
    step = max(1, (right - left) // 96)
    samples = np.array([planes[0][top:bottom:step, left:right:step] for planes in run], np.float32)
    changes = np.abs(np.diff(samples, axis=0)).mean((1, 2)) * 255 / peak
    if changes.min() < LEAST_CHANGE:
        return STILL
    return UNEVEN if np.abs(np.diff(np.log(changes))).max() > np.log(MOST_CHANGE_RATIO) else ""
