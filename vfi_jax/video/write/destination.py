"""What the output's name asks for, and the guard that stands before it."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.outputs import SCRATCH_SUFFIX, OutputFile, OutputFolder, Read, is_read
from vfi_jax.video.ffmpeg.media import PIPE, blame
from vfi_jax.video.ffmpeg.sequence import IMAGE_SUFFIXES, Pattern

FRAME_NAMES = rf"\d{{8}}({'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
STDIN, STDOUT = 0, 1


class Destination:
    """A file, numbered images (a pattern, or a name that ends in a slash), or "-" for y4m."""

    def __init__(self, name: str, overwrite: bool) -> None:
        self.is_pipe = name == PIPE
        self.name = "standard output" if self.is_pipe else name
        self._overwrite = overwrite
        self._reads: list[Read] = []
        ends_in_slash = name.endswith(("/", os.sep))
        self.pattern = None if ends_in_slash else Pattern.parse(Path(name).name)
        self.is_folder = ends_in_slash or self.pattern is not None
        self.kind = "/" if self.is_folder else ".y4m" if self.is_pipe else Path(name).suffix.lower()
        # A file's own link is not followed, so that the guard sees it.
        parent, last = (name, "") if ends_in_slash else os.path.split(name)
        self.path = Path(os.path.realpath(parent), last)
        """The file, the folder or the pattern."""
        is_homeless = self.pattern is not None and not self.path.parent.is_dir()
        self.anchor = self.path.parent if is_homeless else self.path
        """A path in a folder that exists, after which work in progress can be named."""

    def check(self, reads: Iterable[Read]) -> None:
        """Refuses a name that would harm something. Writing checks against `reads` again."""
        self._reads = list(reads)
        if self.is_pipe:
            if is_read([STDOUT], self._reads):
                raise VfiError(f"{self.name}: the output is the input; give another name")
            return
        self._guard()

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives a path that does not exist yet, for the file or for a folder of the frames."""
        guard = self._guard()
        with guard.writing() as staged:
            if self.is_folder:
                staged.rmdir()
            yield staged
            if isinstance(guard, OutputFolder):
                self._check_no_stale_tail(guard, staged)

    def partial(self) -> "Destination":
        """A free name for an incomplete output. Frames get a folder of their own."""
        path = self.path.parent if self.pattern else self.path
        stem, suffix = (path.name, "") if self.is_folder else (path.stem, path.suffix)
        marks = itertools.chain([""], map(str, itertools.count(2)))
        paths = (path.with_name(f"{stem}.partial{mark}{suffix}") for mark in marks)
        if self.pattern and path.is_dir():  # It may be the working folder: stay inside it.
            paths = (path / other.name for other in paths)
        free = next(path for path in paths if not os.path.lexists(path))
        if self.pattern:
            return Destination(str(free / self.path.name), overwrite=False)
        return Destination(f"{free}/" if self.is_folder else str(free), overwrite=False)

    def _guard(self) -> OutputFile | OutputFolder:
        path, reads, overwrite = self.path, [*self._reads, STDIN], self._overwrite
        if not self.is_folder:
            if path.is_dir():
                raise VfiError(f"{self.name}: it is a folder; end the name in / to fill it")
            return OutputFile(path, reads=reads, overwrite=overwrite, name=self.name)
        if self.pattern:
            prefix, digits, ending = self.pattern
            names = rf"{re.escape(prefix)}(\d{{{digits}}}|[1-9]\d{{{digits},}}){re.escape(ending)}"
            shown = str(Path(self.name).parent)
            return OutputFolder(path.parent, names, reads=reads, overwrite=overwrite, name=shown)
        guard = OutputFolder(path, FRAME_NAMES, reads=reads, overwrite=overwrite, name=self.name)
        with blame(self.name):
            held = path.iterdir() if path.exists() and not overwrite else ()
            if any(not entry.name.endswith(SCRATCH_SUFFIX) for entry in held):
                raise VfiError(f"{self.name}: it already exists; use --overwrite to replace it")
        return guard

    def _check_no_stale_tail(self, guard: OutputFolder, staged: Path) -> None:
        """Someone else's longer sequence would be half replaced, and go on after the new frames."""
        names = [path.name for path in staged.iterdir()]
        if not names:
            return
        pattern = self.pattern or Pattern("", 8, Path(names[0]).suffix)
        last = max(pattern.number(name) or 0 for name in names)
        old = [guard.path / pattern.name(number) for number in (last, last + 1)]
        if all(path.exists() and not guard.wrote(path) for path in old):
            raise VfiError(
                f"{self.name}: {old[1].name} would follow the new frames, and is not known to be "
                "an earlier run's; move the old frames away, and run this again"
            )
