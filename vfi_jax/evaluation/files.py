"""Makes subjects of the paths that a user names."""

import functools
import itertools
import mimetypes
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.protocol import Subject, Take
from vfi_jax.evaluation.triplets import Triplet, find_triplets
from vfi_jax.video.read.opening import open_source, open_stills, read_frames, to_rgb
from vfi_jax.video.read.source import Source

# Python's own table of media types lacks these.
VIDEO_SUFFIXES = {".y4m", ".mkv", ".m4v", ".ts", ".mts", ".m2ts", ".flv", ".wmv", ".ogv", ".gif"}


def subjects_at(
    path: Path, frames: int | None = None, triplets: int | None = None
) -> list[Subject]:
    """A video, or a folder of triplets, of videos or of one clip's images.

    `frames` bounds what is read of each clip, and `triplets` of each folder.
    """
    if not path.is_dir():
        return [_clip(path, frames)]
    if found := find_triplets(path):
        takes = functools.partial(_triplet_takes, path, found[:triplets])
        return [Subject(str(path), "triplets", takes)]
    return [_clip(clip, frames) for clip in _videos_in(path) or [path]]


def _videos_in(folder: Path) -> list[Path]:
    def is_video(path: Path) -> bool:
        media_type = mimetypes.types_map.get(path.suffix.lower(), "")
        return path.suffix.lower() in VIDEO_SUFFIXES or media_type.startswith("video/")

    return sorted(path for path in folder.rglob("[!.]*") if path.is_file() and is_video(path))


def _clip(path: Path, frames: int | None) -> Subject:
    # Opened now, so that a bad file is named before any work. Each method reads it afresh.
    if not open_source(path).files:
        raise VfiError(f"{path}: a pipe cannot be scored; save it to a file first")
    return Subject(str(path), "clip", lambda: [_take(str(path), open_source(path), frames)])


def _triplet_takes(root: Path, triplets: Sequence[Triplet]) -> Iterator[Take]:
    for triplet in triplets:
        source = open_stills([str(path) for path in triplet])
        yield _take(os.path.relpath(triplet[0].parent, root), source, None)


def _take(name: str, source: Source, limit: int | None) -> Take:
    frames = itertools.islice(read_frames(source), limit)
    return Take(name, frames, source.format.layout, lambda planes: to_rgb(planes, source.format))
