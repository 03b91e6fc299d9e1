"""The folder that keeps compiled programs between runs: private, bounded and self-healing."""

import contextlib
import hashlib
import os
import stat
import tempfile
import time
from pathlib import Path

import platformdirs

MOST_BYTES = 2**30
ENTRY, UNFINISHED = ".program", ".unfinished"
ABANDONED_SECONDS = 3600
CHECKSUM_BYTES = hashlib.sha256().digest_size


def default_folder() -> Path:
    """JAX_COMPILATION_CACHE_DIR moves it, unless that names a bucket."""
    named = os.environ.get("JAX_COMPILATION_CACHE_DIR", "")
    if named and "://" not in named:
        return Path(named).expanduser() / "vfi_jax"
    return platformdirs.user_cache_path("vfi_jax", appauthor=False)


class CompileCache:
    """A cache only saves time, so one that cannot be read or written is no error."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, key: str) -> bytes | None:
        """An entry is code, so it counts only if it is whole and nobody else could write it."""
        path = self.folder / f"{key}{ENTRY}"
        try:
            with path.open("rb") as file:
                if not _is_private(os.fstat(file.fileno())):
                    return None
                checksum, contents = file.read(CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return contents if checksum == _checksum(key, contents) else None

    def write(self, key: str, contents: bytes) -> None:
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(UNFINISHED, dir=self.folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.writelines([_checksum(key, contents), contents])
                Path(name).replace(self.folder / f"{key}{ENTRY}")
            finally:
                Path(name).unlink(missing_ok=True)
            for path in self.folder.glob(f"*{UNFINISHED}"):
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()
            prune(self.folder, f"*{ENTRY}")


def prune(folder: Path, pattern: str) -> None:
    """Removes the entries that were used longest ago, until the rest fit in `MOST_BYTES`."""
    entries = [(path.stat(), path) for path in folder.glob(pattern)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def _checksum(key: str, contents: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(contents)
    return digest.digest()


def _is_private(status: os.stat_result) -> bool:
    if os.name == "nt":  # There, the user's folder is what keeps others out.
        return True
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
