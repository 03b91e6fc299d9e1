"""Finds triplets in the folder layouts of Middlebury, Vimeo-90K, UCF101 and SNU-FILM."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeAlias

from vfi_jax.errors import VfiError

Files: TypeAlias = tuple[Path, ...]
"""The first, the true middle and the last picture."""

MIDDLEBURY = ("frame10.png", "frame10i11.png", "frame11.png")
VIMEO = ("im1.png", "im2.png", "im3.png")
UCF101 = ("frame_00.png", "frame_01_gt.png", "frame_02.png")
VIMEO_TEST_LIST = "tri_testlist.txt"
MIDDLEBURY_TRUTH = "other-gt-interp"
SNU_FILM_LISTS = [f"test-{mode}.txt" for mode in ("easy", "medium", "hard", "extreme")]


class Triplet(NamedTuple):
    name: str
    sequence: str
    files: Files


def find_triplets(root: Path) -> dict[Path, list[Triplet]]:
    """Each set of triplets at `root`, under the folder or list that names it."""
    if lists := _snu_film_lists(root):
        sets = {path: _snu_film(path) for path in lists}
    elif (root / VIMEO_TEST_LIST).is_file():
        sets = {root: _vimeo(root)}
    else:
        walked = sorted(_walked(root))
        sets = {root: [_in_own_folder(root, files) for files in walked]} if walked else {}
    for triplet in itertools.chain(*sets.values()):
        for path in triplet.files:
            if not path.is_file():
                raise VfiError(f"{path}: this picture of a triplet is missing")
    return sets


def _in_own_folder(root: Path, files: Files) -> Triplet:
    name = os.path.relpath(files[0].parent, root)
    return Triplet(name, name, files)


def _vimeo(root: Path) -> list[Triplet]:
    """Vimeo-90K keeps its pictures in `sequences`, and its test-only download in `target`."""
    pictures = root / ("target" if (root / "target").is_dir() else "sequences")
    folders = (pictures / line for line in _lines(root / VIMEO_TEST_LIST))
    return [_in_own_folder(root, tuple(folder / file for file in VIMEO)) for folder in folders]


def _snu_film_lists(root: Path) -> list[Path]:
    """One list by its own name, or those in the folder or in a folder inside it."""
    if root.suffix == ".txt" and root.is_file():
        return [root]
    return [path for at in ("", "*/") for name in SNU_FILM_LISTS for path in root.glob(at + name)]


def _snu_film(listing: Path) -> list[Triplet]:
    """A line names three pictures, from the root of its authors' project: `data/SNU-FILM/...`."""
    rows = [[PurePosixPath(word).parts for word in line.split()] for line in _lines(listing)]
    if any(len(row) != 3 for row in rows):
        raise VfiError(f"{listing}: each line must name three pictures, as in SNU-FILM's lists")
    probe = rows[0][0]
    homes = listing.parent, listing.parent / ".."
    places = ((home, skipped) for skipped in range(len(probe)) for home in homes)
    home, skipped = next(
        ((home, skipped) for home, skipped in places if home.joinpath(*probe[skipped:]).is_file()),
        (listing.parent, 0),
    )
    triplets = []
    for row in rows:
        name = PurePosixPath(*row[1][skipped:])
        files = tuple(home.joinpath(*parts[skipped:]) for parts in row)
        triplets.append(Triplet(str(name), str(name.parent), files))
    return triplets


def _lines(listing: Path) -> list[str]:
    lines = map(str.strip, listing.read_text("utf-8-sig", errors="replace").splitlines())
    if not (filled := list(filter(None, lines))):
        raise VfiError(f"{listing}: the list is empty")
    return filled


def _walked(root: Path) -> Iterator[Files]:
    for place, _, files in os.walk(root, followlinks=True):
        folder = Path(place)
        # Middlebury's own download keeps the true frames in a tree beside the inputs.
        apart = folder / ".." / ".." / MIDDLEBURY_TRUTH / folder.name / MIDDLEBURY[1]
        if MIDDLEBURY[0] in files and MIDDLEBURY[1] not in files and apart.is_file():
            yield folder / MIDDLEBURY[0], apart, folder / MIDDLEBURY[2]
        elif MIDDLEBURY[1] in files and folder.parent.name != MIDDLEBURY_TRUTH:
            yield tuple(folder / file for file in MIDDLEBURY)
        elif UCF101[1] in files:
            yield tuple(folder / file for file in UCF101)
        elif VIMEO[0] in files and "im4.png" not in files:
            yield tuple(folder / file for file in VIMEO)
