"""Makes subjects of the paths that a user names."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from av.video.reformatter import ColorRange

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.colour import YuvCoding
from vfi_jax.evaluation.protocol import Subject, Take
from vfi_jax.evaluation.triplets import VIMEO_TEST_LIST, Triplet, find_triplets
from vfi_jax.video.read.opening import is_video, open_source, open_stills, read_frames, to_rgb
from vfi_jax.video.read.source import Source


def subjects_at(
    path: Path, frames: int | None = None, triplets: int | None = None, factor: int = 2
) -> list[Subject]:
    """A video, a list of triplets, or a folder of triplets, of videos or of one clip's images.

    `frames` bounds what is read of each clip, and `triplets` of each set.
    """
    if sets := find_triplets(path):
        if factor != 2:
            raise VfiError(f"{path}: triplets hold only the midpoint, so the factor must be 2")
        return [_triplets(name, found, triplets) for name, found in sets.items()]
    clips = _videos_in(path) if path.is_dir() else []
    return [_clip(clip, frames, factor) for clip in clips or [path]]


def _videos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file() and is_video(path))


def _clip(path: Path, frames: int | None, factor: int) -> Subject:
    # Opened now, so that a bad file is named before any work. Each method reads it afresh.
    if not (files := open_source(path).files):
        raise VfiError(f"{path}: a pipe cannot be scored; save it to a file first")
    name, files = str(path), (path, *files)
    return Subject(name, "clip", lambda: [_take(name, open_source(path), frames)], factor, files)


def _triplets(path: Path, triplets: Sequence[Triplet], limit: int | None) -> Subject:
    def takes() -> Iterator[Take]:
        for name, sequence, files in triplets[:limit]:
            source = open_stills([str(file) for file in files])
            yield _take(name, source, None)._replace(sequence=sequence)

    listing = path / VIMEO_TEST_LIST if path.is_dir() else path
    pictures = (file for triplet in triplets for file in triplet.files)
    return Subject(str(path), "triplets", takes, files=(listing, *pictures))


def _take(name: str, source: Source, limit: int | None) -> Take:
    frames, format = itertools.islice(read_frames(source), limit), source.format
    coding = YuvCoding(*format.luma_shares, full_range=format.range == ColorRange.JPEG)
    return Take(name, frames, format.layout, lambda planes: to_rgb(planes, format), coding)
