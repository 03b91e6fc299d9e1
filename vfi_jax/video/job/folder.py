"""The folder beside the output where finished chunks wait, so that a job can resume."""

import contextlib
import dataclasses
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from vfi_jax.errors import VfiError
from vfi_jax.video.job.render import Tally
from vfi_jax.video.write.output import Coded

VERSION = 1
SAMPLE_BYTES = 1 << 16


class JobFolder:
    """Holds `job.json`, and for each chunk its frames (`.frames`) and their index (`.json`)."""

    def __init__(self, output: Path, identity: Mapping[str, str]) -> None:
        """`identity` is everything that the frames depend on, by the name the user knows."""
        self.path = output.with_name(f"{output.name}.vfi-job")
        self._record = self.path / "job.json"
        self._identity = dict(identity)

    @contextlib.contextmanager
    def claimed(self, *, resumable: bool) -> Iterator[None]:
        """Makes the folder, or takes over this job's leftovers. Removes it if nothing is in it."""
        self.path.mkdir(exist_ok=True)
        if not self._record.exists() and any(self.path.iterdir()):
            raise VfiError(f"{self.path}: the job needs this name for its work; move it away")
        with self._record.open("a") as record:
            self._lock(record.fileno())
            if not self._record.stat().st_size:
                json.dump({"version": VERSION, "identity": self._identity}, record)
                record.flush()
            self.check()
            if not resumable:
                self.clear()
            try:
                yield
            finally:
                spent = not (resumable and self.finished_chunks())
                if spent:
                    self.clear()
                    record.close()
                    shutil.rmtree(self.path, ignore_errors=True)

    def check(self) -> None:
        """Refuses the leftovers of any other job."""
        advice = "delete it to start afresh"
        try:
            record = json.loads(self._record.read_text())
            version, identity = int(record["version"]), dict(record.get("identity", {}))
        except FileNotFoundError as error:
            raise VfiError(f"{self.path}: not found; all processes must share a folder") from error
        except (ValueError, KeyError, TypeError) as error:
            raise VfiError(f"{self.path}: the unfinished job in it is damaged; {advice}") from error
        if version != VERSION:
            raise VfiError(f"{self.path}: left by a newer vfi; upgrade, or {advice}")
        if differing := [
            key for key, value in self._identity.items() if identity.get(key) != value
        ]:
            raise VfiError(
                f"{self.path}: left by a job with another {', '.join(differing)}; "
                f"run that job again, or {advice}"
            )

    def finished_chunks(self) -> set[int]:
        numbers = (int(path.stem) for path in self.path.glob("[0-9]*.json"))
        return {number for number in numbers if self._is_whole(number)}

    def save(self, number: int, coded: Iterable[Coded], tally: Tally) -> None:
        """`tally` is read after `coded` has ended."""
        rows = []
        with self._chunk_file(number, "frames").open("wb") as file:
            for data, time, end, is_key, alpha in coded:
                file.write(data)
                file.write(alpha)
                rows.append([len(data), len(alpha), str(time), str(end), is_key])
        index = {"frames": rows, "tally": dataclasses.asdict(tally)}
        self._chunk_file(number, "json").write_text(json.dumps(index))

    def frames(self, count: int) -> Iterator[Coded]:
        for number in range(count):
            with self._chunk_file(number, "frames").open("rb") as file:
                for size, alpha_size, time, end, is_key in self._index(number)["frames"]:
                    data, alpha = file.read(size), file.read(alpha_size)
                    yield Coded(data, Fraction(time), Fraction(end), is_key, alpha)

    def tally(self, numbers: Iterable[int]) -> Tally:
        return sum((Tally(**self._index(number)["tally"]) for number in numbers), Tally())

    def end(self, count: int) -> Fraction:
        """When the last frame ends."""
        return max(Fraction(row[3]) for n in range(count) for row in self._index(n)["frames"])

    def fresh_path(self, suffix: str) -> Path:
        """A place to put the output together."""
        staging = self.path / "output"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        return staging / f"whole{suffix}"

    def clear(self) -> None:
        """Removes the chunks, indexes first, so that no half-removed one looks finished."""
        for path in [*self.path.glob("[0-9]*.json"), *self.path.glob("[0-9]*.frames")]:
            path.unlink()

    def _is_whole(self, number: int) -> bool:
        """An index that parses, with all its bytes, also survives a power cut."""
        try:
            size = sum(row[0] + row[1] for row in self._index(number)["frames"])
            return self._chunk_file(number, "frames").stat().st_size == size
        except (ValueError, FileNotFoundError):
            return False

    def _index(self, number: int) -> dict[str, Any]:
        return json.loads(self._chunk_file(number, "json").read_text())

    def _chunk_file(self, number: int, suffix: str) -> Path:
        return self.path / f"{number:06}.{suffix}"

    def _lock(self, descriptor: int) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise VfiError(f"{self.path}: another vfi is at work on this output") from error
            except OSError:
                pass  # Some cluster file systems have no locks.


def fingerprint(paths: Iterable[Path]) -> str:
    """Tells files apart by size, time of change and first bytes, without reading a whole film."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()
