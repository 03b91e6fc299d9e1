"""Turns a folder of videos, or Vimeo-90K, into training and validation records."""

import collections
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.training.data.dataset import NAME, Record, Splits
from vfi_jax.training.data.footage import Cutting, cut_windows

# Vimeo-90K's list prefixes, and the frames in each of their sequences.
VIMEO_SETS = {"tri": 3, "sep": 7}
SHOOTS_PER_VALIDATION_SHOOT = 10
# A folder with a larger share of the videos is a collection, and too much to hold out.
LARGEST_SHOOT_SHARE = 0.2
NOT_VIDEOS = {".txt", ".md", ".json", ".csv", ".tsv", ".srt", ".png", ".jpg", ".jpeg", ".db"}

Say = Callable[[str], None]


def read_source(folder: Path, cutting: Cutting, scratch: Path, say: Say) -> Splits:
    """`say` gets a line for each video, and for each Vimeo-90K sequence that is skipped."""
    for prefix, length in VIMEO_SETS.items():
        lists = [folder / f"{prefix}_{split}list.txt" for split in ("train", "test")]
        if any(path.exists() for path in lists):
            names = [path.read_text(encoding="utf-8-sig").split() for path in lists]
            return Splits(*(list(_vimeo(folder / "sequences", n, length, say)) for n in names))
    return _videos(folder, cutting, scratch, say)


def _vimeo(folder: Path, names: list[str], length: int, say: Say) -> Iterator[Record]:
    for name in dict.fromkeys(names):
        frames = [folder / name / f"im{index + 1}.png" for index in range(length)]
        try:
            if len({Image.open(frame).convert("RGB").size for frame in frames}) > 1:
                raise VfiError("its frames differ in size")
        except (OSError, SyntaxError, VfiError) as error:  # A broken PNG is a SyntaxError.
            say(f"{name}: skipped: {error}")
        else:
            yield Record(name, frames)


def _videos(folder: Path, cutting: Cutting, scratch: Path, say: Say) -> Splits:
    """Every tenth usable shoot, starting with the second, is held out whole."""
    videos = (_video(folder, name, cutting, scratch, say) for name in _video_names(folder))
    splits = Splits([], [])
    for index, records in enumerate(_shoots(list(filter(None, videos)))):
        held_out = index % SHOOTS_PER_VALIDATION_SHOOT == 1
        (splits.validation if held_out else splits.train).extend(records)
    if not splits.validation:
        raise VfiError(
            f"{folder}: needs two videos that each move for {cutting.window} frames without a "
            "cut, one to train on and one to validate on"
        )
    return splits


def _shoots(videos: list[list[Record]]) -> list[list[Record]]:
    """Joins the records of the videos in each folder, which may show the same scene."""
    folders = [PurePosixPath(records[0].source).parent for records in videos]
    sizes = collections.Counter(folders)
    shoots = collections.defaultdict(list)
    for folder, records in zip(folders, videos, strict=True):
        together = folder.parts and sizes[folder] <= LARGEST_SHOOT_SHARE * len(videos)
        shoots[str(folder) if together else records[0].source].extend(records)
    return list(shoots.values())


def _video_names(folder: Path) -> list[str]:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in files
        if path.suffix.lower() not in NOT_VIDEOS
        and not any(part.startswith(".") or part == NAME for part in path.parts)
    )


def _video(folder: Path, name: str, cutting: Cutting, scratch: Path, say: Say) -> list[Record]:
    """Gives nothing of a damaged video, even if the damage shows only at its end."""
    place = Path(tempfile.mkdtemp(dir=scratch))
    skipped: collections.Counter[str] = collections.Counter()
    rng = np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
    records = []
    try:
        for number, pictures in enumerate(cut_windows(folder / name, cutting, rng, skipped)):
            frames = [place / f"{number}-{index}.png" for index in range(len(pictures))]
            for picture, path in zip(pictures, frames, strict=True):
                picture.save(path, compress_level=1)
            records.append(Record(name, frames))
    except VfiError as error:
        say(f"{name}: skipped as damaged or unreadable: {error}")
        return []
    reasons = ", ".join(f"{reason}: {count}" for reason, count in sorted(skipped.items()))
    if records:
        say(f"{name}: {len(records)} windows" + (f"; skipped {reasons}" if reasons else ""))
    else:
        say(f"{name}: skipped: {reasons or f'fewer than {cutting.window} frames'}")
    return records
