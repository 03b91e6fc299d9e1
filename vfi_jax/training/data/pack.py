"""A dataset as one small, lossy zip file, which travels easily and is read without TFDS."""

import collections
import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.training.data.window import Window

SUFFIX = ".zip"
COMMENT = b"vfi_jax pack 1"
WEBP_QUALITY = 75
# More than a zip file spends on one member.
MEMBER_BYTES = 160


def pack(splits: Mapping[str, Sequence[Window]], most_bytes: int) -> bytes:
    """Each split keeps a random choice of its windows, as many as its share of the bytes holds."""
    contents, count = io.BytesIO(), sum(map(len, splits.values()))
    with zipfile.ZipFile(contents, "w") as archive:
        archive.comment = COMMENT
        for split, windows in splits.items():
            room = most_bytes * len(windows) // count
            for kept, number in enumerate(np.random.default_rng(0).permutation(len(windows))):
                files = [_webp(frame) for frame in windows[int(number)]]
                if (room := room - sum(len(file) + MEMBER_BYTES for file in files)) < 0:
                    if not kept:
                        raise VfiError(f"no {split} window fits into {most_bytes / 1e6:g} MB")
                    break
                for index, file in enumerate(files):
                    archive.writestr(zipfile.ZipInfo(f"{split}/{number}/{index}.webp"), file)
    return contents.getvalue()


def unpack(path: Path, split: str) -> list[Window]:
    files = collections.defaultdict(list)
    try:
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
            for member in archive.infolist() if archive.comment == COMMENT else ():
                if member.filename.startswith(f"{split}/"):
                    files[member.filename.rpartition("/")[0]].append(archive.read(member))
    except zipfile.BadZipFile as error:
        raise VfiError(f"{path}: damaged pack; make it again ({error})") from error
    if not files:
        raise VfiError(f"{path}: not a pack that this `vfi dataset --pack` writes")
    return [Window(frames, name) for name, frames in files.items()]


def _webp(frame: np.ndarray) -> bytes:
    Image.fromarray(frame).save(file := io.BytesIO(), "WEBP", quality=WEBP_QUALITY)
    return file.getvalue()
