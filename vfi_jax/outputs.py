"""The one way to write an output: beside its name first, and under it only once it is whole.

    output = OutputFile("scores.json", reads=[clip], overwrite=False)  # Refuses before the work.
    with output.writing() as path:
        path.write_text(text)

An output never touches what the command reads, nor a link, a pipe or a device. A failure leaves
everything as it was, and the next run clears what a killed one left.
"""

import abc
import contextlib
import json
import os
import re
import shutil
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TypeAlias

from vfi_jax.errors import VfiError

PathName: TypeAlias = str | os.PathLike[str]
Read: TypeAlias = PathName | int
"""A file, an open file's descriptor, or a folder, which stands for all that is under it."""

SCRATCH_SUFFIX = ".vfi-tmp"


class _Output(abc.ABC):
    def __init__(self, path: PathName, reads: Iterable[Read], overwrite: bool, name: str) -> None:
        self.path = Path(path)
        self.name = name or os.fspath(path)
        self._reads = list(reads)
        self._overwrite = overwrite
        self.check()

    @abc.abstractmethod
    def check(self) -> None:
        """Refuses an output that would harm something. Runs at once, and again before the swap."""

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives the path to write to. What is there takes the output's name if the block ends well.

        Temporary files may go into that path's parent, which is then removed.
        """
        scratch = self._scratch()
        with self._blamed(scratch), self._claimed(scratch):
            (scratch / "new").mkdir()
            staged = self._staged(scratch / "new")
            try:
                yield staged
            except VfiError as error:  # A writer knows only the path that it was given.
                error.args = (str(error).replace(str(staged), self.name),)
                raise
            self.check()
            self._swap(staged, scratch)

    @abc.abstractmethod
    def _scratch(self) -> Path: ...

    @abc.abstractmethod
    def _staged(self, folder: Path) -> Path: ...

    @abc.abstractmethod
    def _swap(self, staged: Path, scratch: Path) -> None: ...

    def _undo(self, scratch: Path) -> None:  # noqa: B027 (a file's swap is one step)
        """Takes back a swap that did not finish."""

    @contextlib.contextmanager
    def _claimed(self, scratch: Path) -> Iterator[None]:
        if scratch.is_symlink():
            raise VfiError(f"{scratch}: vfi needs this name for its work; move it away")
        scratch.mkdir(parents=True, exist_ok=True)
        with (scratch / "lock").open("a") as file:
            lock(file, self.name)
            try:
                self._clear(scratch)
                yield
            finally:
                self._clear(scratch)
                if sys.platform == "win32":
                    file.close()
                shutil.rmtree(scratch)

    def _clear(self, scratch: Path) -> None:
        self._undo(scratch)
        for folder in (scratch / "new", scratch / "old"):
            if folder.exists():
                shutil.rmtree(folder)

    @contextlib.contextmanager
    def _blamed(self, scratch: Path | None = None) -> Iterator[None]:
        """Names the output in errors, unless they are about another file."""
        try:
            yield
        except OSError as error:
            if scratch and error.filename and str(scratch) not in str(error.filename):
                raise
            raise VfiError(f"{self.name}: {error.strerror or error}") from error

    def _check_unread(self, paths: Iterable[Path]) -> None:
        if is_read(paths, self._reads):
            raise VfiError(f"{self.name}: the output is the input; give another name")

    def _check_writable(self, folder: Path, parents: bool) -> None:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir() or (nearest != folder and not parents):
            raise VfiError(f"{self.name}: there is no folder {folder}")
        if not os.access(nearest, os.W_OK):
            raise VfiError(f"{self.name}: the folder {nearest} may not be written to")


class OutputFile(_Output):
    """One file. `parents` makes missing folders, and `name` is what messages call it."""

    def __init__(
        self,
        path: PathName,
        *,
        reads: Iterable[Read] = (),
        overwrite: bool = False,
        parents: bool = False,
        name: str = "",
    ) -> None:
        self._parents = parents
        super().__init__(path, reads, overwrite, name)

    def check(self) -> None:
        with self._blamed():
            if os.path.lexists(self.path):
                self._check_unread([self.path])
                _check_regular(self.path, self.name)
                if not self._overwrite:
                    raise _exists(self.name)
            self._check_writable(self.path.absolute().parent, self._parents)

    def write_bytes(self, contents: bytes | bytearray) -> None:
        with self.writing() as path:
            path.write_bytes(contents)

    def _scratch(self) -> Path:
        return self.path.absolute().with_name(_scratch_name(self.path.name))

    def _staged(self, folder: Path) -> Path:
        return folder / self.path.name

    def _swap(self, staged: Path, scratch: Path) -> None:
        sync(staged)
        if self.path.exists():
            shutil.copymode(self.path, staged)  # A private file stays private.
        staged.replace(self.path)
        sync(self.path.parent)


class OutputFolder(_Output):
    """Files in a folder that may also hold other things.

    `names` is a regular expression for the files and subfolders that the output may have, relative
    to the folder and with `/` between parts. `overwrite` replaces the files whose names are written
    again, and deletes the rest of them only if an earlier run wrote them and they are unchanged.
    With `trust_names`, the names alone prove that. `refresh` replaces such files of an earlier
    run even without `overwrite`.
    """

    def __init__(
        self,
        path: PathName,
        names: str,
        *,
        reads: Iterable[Read] = (),
        overwrite: bool = False,
        parents: bool = False,
        trust_names: bool = False,
        refresh: bool = False,
        name: str = "",
    ) -> None:
        self._names = re.compile(names, re.DOTALL)
        self._parents, self._trust_names, self._refresh = parents, trust_names, refresh
        super().__init__(os.path.realpath(path), reads, overwrite, name or os.fspath(path))

    def check(self) -> None:
        with self._blamed():
            if not self.path.exists():
                self._check_writable(self.path.parent, self._parents)
                return
            present = self._entries(self.path)
            # A subfolder of an input may take the output, but not the input folder itself.
            if _identity(self.path) in map(_identity, self._reads):
                self._check_unread([self.path])
            self._check_unread(present)
            if not self.path.is_dir():
                raise VfiError(f"{self.name}: it is a file")
            self._check_writable(self.path, parents=False)
            for path in filter(_is_leaf, present):
                shown = str(Path(self.name, path.relative_to(self.path)))
                _check_regular(path, shown)
                if not (self._overwrite or (self._refresh and self.wrote(path))):
                    raise _exists(shown)

    def wrote(self, path: Path) -> bool:
        """Whether an earlier run left this file of the folder as it is now."""
        return self._trust_names or path.stat().st_mtime_ns // 1000 % 10**6 == _stamp(path)

    def _entries(self, root: Path, folder: Path | None = None) -> list[Path]:
        """What has one of the output's names, each folder before its contents."""
        found = []
        for path in sorted((folder or root).iterdir()) if root.is_dir() else []:
            is_named = self._names.fullmatch(path.relative_to(root).as_posix())
            if is_named and not path.name.endswith(SCRATCH_SUFFIX):
                found += [path, *([] if _is_leaf(path) else self._entries(root, path))]
        return found

    def _scratch(self) -> Path:
        # Inside a folder that exists, since it may be a disk of its own.
        name = _scratch_name(self.path.name, self._names.pattern)
        beside = self.path.parent / name
        return self.path / name if self.path.exists() and not beside.exists() else beside

    def _staged(self, folder: Path) -> Path:
        (folder / "output").mkdir()
        return folder / "output"

    def _swap(self, staged: Path, scratch: Path) -> None:
        entries = self._entries(staged)
        if unnamed := set(staged.rglob("*")).difference(entries):
            raise ValueError(f"{min(unnamed)} does not match {self._names.pattern}")
        files = [path.relative_to(staged) for path in entries if path.is_file()]
        for file in files:
            _set_stamp(staged / file)
        for path in [*entries, staged]:
            sync(path)
        if self.path.exists():
            self._merge(staged, files, scratch)
        else:
            staged.rename(self.path)
            sync(self.path.parent)

    def _merge(self, staged: Path, files: list[Path], scratch: Path) -> None:
        """Old files are set aside until all new ones are in place, under a journal for `_undo`."""
        journal, new = scratch / "journal", set(files)
        journal.write_text(json.dumps(list(map(str, files))))
        sync(journal)
        for path in filter(_is_leaf, self._entries(self.path)):
            if (file := path.relative_to(self.path)) in new or self.wrote(path):
                _move(path, scratch / "old" / file)
        for file in files:
            _move(staged / file, self.path / file)
        for folder in {self.path / file.parent for file in files}:
            sync(folder)
        journal.unlink()

    def _undo(self, scratch: Path) -> None:
        journal, old = scratch / "journal", scratch / "old"
        if not journal.exists():
            return
        with contextlib.suppress(json.JSONDecodeError):  # Cut short, so nothing was moved yet.
            listed = set(json.loads(journal.read_text()))
            for path in filter(_is_leaf, self._entries(self.path)):
                file = path.relative_to(self.path)
                was_moved_in = str(file) in listed and not (scratch / "new/output" / file).exists()
                if was_moved_in and self.wrote(path):
                    path.unlink()
        for path in filter(_is_leaf, self._entries(old)):
            if not os.path.lexists(home := self.path / path.relative_to(old)):
                _move(path, home)
        journal.unlink()


def is_read(paths: Iterable[Read], reads: Iterable[Read]) -> bool:
    """Whether any of the paths is read, under whatever name or link."""
    wanted = {_identity(path) for path in paths} - {None}
    pending, seen = list(reads) if wanted else [], set()
    while pending:
        identity = _identity(read := pending.pop())
        if identity in wanted:
            return True
        if identity not in seen and not isinstance(read, int) and Path(read).is_dir():
            seen.add(identity)
            with contextlib.suppress(PermissionError):  # Then the command cannot read it either.
                pending += Path(read).iterdir()
    return False


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of names, would survive a power cut."""
    is_folder = path.is_dir()
    # Windows and some network file systems cannot sync a folder.
    with contextlib.suppress(OSError) if is_folder else contextlib.nullcontext():
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def lock(file: IO[str], name: object) -> None:
    """Keeps other runs out until the file is closed, or the process dies."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise VfiError(f"{name}: another vfi is at work on this output") from error
        except OSError:
            pass  # Some cluster file systems have no locks.


def _identity(path: Read) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (it may be a descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_leaf(path: Path) -> bool:
    return path.is_symlink() or not path.is_dir()


def _check_regular(path: Path, name: str) -> None:
    if path.is_dir() and not path.is_symlink():
        raise VfiError(f"{name}: it is a folder")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise VfiError(f"{name}: not a regular file, so it is never replaced")
    if path.is_symlink():
        raise VfiError(f"{name}: it is a link, so it is never replaced; give another name")


def _exists(name: str) -> VfiError:
    return VfiError(f"{name}: it already exists; use --overwrite to replace it")


def _scratch_name(name: str, kind: str = "") -> str:
    """Hidden, the same in every run, and short enough beside a name of any length."""
    return f".{name[:32]}.{zlib.crc32(os.fsencode(name + kind)):08x}{SCRATCH_SUFFIX}"


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _stamp(path: Path) -> int:
    """The microseconds of the time of change by which a run knows an earlier run's file.

    A list of them would be a stray file among frames that other programs read. Editing, renaming
    or copying a file loses its stamp, as does a file system with coarse times: then it is kept.
    """
    return 1 + zlib.crc32(os.fsencode(f"{path.name} {path.stat().st_size}")) % (10**6 - 1)


def _set_stamp(path: Path) -> None:
    stamped = (int(time.time()) - 1) * 10**9 + _stamp(path) * 1000
    os.utime(path, ns=(stamped, stamped))
