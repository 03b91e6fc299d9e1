"""Guards the output's name: nothing incomplete appears under it, and nothing is lost to it."""

import itertools
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg.media import PIPE, blame
from vfi_jax.video.write.images import FRAME_NAME


class Destination:
    """A file, a folder if the name ends in a slash, or "-" for y4m on standard output."""

    def __init__(self, name: str, overwrite: bool) -> None:
        self.is_pipe = name == PIPE
        self.name = "standard output" if self.is_pipe else name
        self._overwrite = overwrite
        self.is_folder = name.endswith(("/", os.sep))
        self.path = Path(os.path.realpath(name))
        self.kind = "/" if self.is_folder else ".y4m" if self.is_pipe else Path(name).suffix.lower()

    def check(self, inputs: Iterable[Path]) -> None:
        if self.is_pipe:
            return
        with blame(self.name):
            if not self.path.parent.is_dir():
                raise VfiError(f"{self.name}: there is no folder {self.path.parent}")
            if not self.path.exists():
                return
            if any(self._would_replace(path) for path in inputs):
                raise VfiError(f"{self.name}: the output is the input; give another name")
            if self.is_folder != self.path.is_dir():
                what = "a file" if self.is_folder else "a folder; end the name in / to fill it"
                raise VfiError(f"{self.name}: it is {what}")
            if not (self.is_folder or self.path.is_file()):
                raise VfiError(f"{self.name}: not a regular file; use - to write to a pipe")
            if not self._overwrite and (not self.is_folder or any(self.path.iterdir())):
                raise VfiError(f"{self.name}: it already exists; use --overwrite to replace it")

    def publish(self, finished: Path) -> None:
        if not (self.is_folder and self.path.exists()):
            finished.replace(self.path)
            return
        # Only an earlier run's frames are replaced: the folder may hold other things.
        for old in self.path.iterdir():
            if FRAME_NAME.fullmatch(old.name):
                old.unlink()
        for frame in finished.iterdir():
            shutil.move(frame, self.path / frame.name)

    def publish_partial(self, finished: Path) -> Path:
        """Keeps an incomplete output under a free name of its own."""
        stem, suffix = (
            (self.path.name, "") if self.is_folder else (self.path.stem, self.path.suffix)
        )
        marks = itertools.chain([""], map(str, itertools.count(2)))
        paths = (self.path.with_name(f"{stem}.partial{mark}{suffix}") for mark in marks)
        return finished.replace(next(path for path in paths if not os.path.lexists(path)))

    def _would_replace(self, path: Path) -> bool:
        if not path.exists():
            return False
        if self.path.samefile(path):
            return True
        is_frame = FRAME_NAME.fullmatch(path.resolve().name)
        return bool(is_frame) and self.path.samefile(path.resolve().parent)
