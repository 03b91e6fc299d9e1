"""Paths that may lie in a bucket: workdirs, datasets and weights."""

import contextlib
import os
import re
import tempfile
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.outputs import OutputFile, PathName

# Orbax and ArrayRecord read and write no other kind of bucket.
SCHEMES = ("gs",)


def is_remote(name: PathName) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", os.fspath(name)))


def as_path(name: PathName) -> Path:
    """A URL gives an `etils.epath.Path`, so use only what that shares with `pathlib.Path`."""
    if not is_remote(name):
        return Path(name)
    if os.fspath(name).partition(":")[0] not in SCHEMES:
        raise VfiError(f"{name}: only gs:// buckets are supported; mount any other as a folder")
    from etils import epath

    return epath.Path(name)  # type: ignore[return-value]


def absolute(path: Path) -> Path:
    """`resolve` would take a URL for a name in the current folder."""
    return path if is_remote(path) else path.resolve()


def write_whole(path: Path, contents: bytes, *, overwrite: bool) -> None:
    """Leaves the old file or the new one, never part of one."""
    if not is_remote(path):
        OutputFile(path, overwrite=overwrite).write_bytes(contents)
    elif path.exists() and not overwrite:
        raise VfiError(f"{path}: it already exists; use --overwrite to replace it")
    else:
        path.write_bytes(contents)  # An object appears only once it is whole.


def upload(local: Path, remote: Path) -> None:
    from etils import epath

    remote.parent.mkdir(parents=True, exist_ok=True)
    epath.Path(local).copy(remote, overwrite=True)


class Mirror(contextlib.ExitStack):
    """A local stand-in for a folder, for files that grow: a bucket cannot append to an object."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._remote = folder if is_remote(folder) else None
        self._sent: dict[Path, int] = {}
        self.local = absolute(folder)
        if self._remote:
            self.local = Path(self.enter_context(tempfile.TemporaryDirectory()))
            self.callback(self.send)

    def send(self) -> None:
        """Uploads the files whose size has changed."""
        if self._remote is None:
            return
        for file in filter(Path.is_file, self.local.rglob("*")):
            if self._sent.get(file) != (size := file.stat().st_size):
                upload(file, self._remote / file.relative_to(self.local).as_posix())
                self._sent[file] = size
