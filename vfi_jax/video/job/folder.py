"""The folder beside the output where finished chunks wait, so that a job can resume."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from vfi_jax.errors import VfiError
from vfi_jax.outputs import lock, sync
from vfi_jax.video.job.chunks import Chunk
from vfi_jax.video.write.output import Coded

VERSION = 2
SUFFIX = ".vfi-job"
RECORD, IN_PLACE = "job.json", "whole.frames"
CHUNK_FILE = re.compile(rf"[0-9]{{6,18}}\.(json|frames)|{re.escape(IN_PLACE)}")
MAX_NAME_BYTES = 255
MAX_RECORD_BYTES = 1 << 20
EMPTY_CHECKSUM = zlib.adler32(b"")
AFRESH = "delete it to start afresh"


class _Index(NamedTuple):
    """Where a chunk's frames are, and what they must be."""

    first_frame: int
    is_in_place: bool
    offset: int
    checksum: int
    rows: list[tuple[int, int, str, str, bool]]
    """For each frame: the sizes of its data and its alpha, its time, its end, and `is_key`."""


class JobFolder:
    """Holds `job.json`, and for each chunk its frames (`.frames`) and their index (`.json`).

    An index is written once the frames are on the disk. It holds their checksum, under a checksum
    of its own that also covers the job's identity, so a damaged or foreign chunk is never used.
    """

    def __init__(
        self, output: Path, identity: Mapping[str, str], header: bytes | None = None
    ) -> None:
        """`identity` is everything that the frames depend on, by the name that the user knows.

        A `header` says that the output is just that and frames of one size. They are then written
        straight to their places in one file, which saves copying raw video.
        """
        name = os.fsencode(output.name)
        if len(name) + len(SUFFIX) > MAX_NAME_BYTES:
            name = f"{output.name[:32]}.{zlib.crc32(name):08x}".encode(errors="replace")
        self.path = output.with_name(os.fsdecode(name) + SUFFIX)
        self._identity, self._header = dict(identity), header
        self._uncommitted: dict[int, _Index] = {}

    @contextlib.contextmanager
    def claimed(self, *, resumable: bool) -> Iterator[None]:
        """Makes the folder, or takes over this job's leftovers. Removes it if nothing is in it."""
        path = self.path / RECORD
        with contextlib.suppress(FileExistsError):
            self.path.mkdir()
        if not self._is_ours():
            raise VfiError(f"{self.path}: the job needs this name for its work; move it away")
        with path.open("a") as record:
            lock(record, self.path)
            if not path.stat().st_size:
                json.dump({"version": VERSION, "identity": self._identity}, record)
                record.flush()
                sync(path)
            self.check()
            if not resumable:
                self.clear()
            try:
                yield
            finally:
                if not (resumable and self._numbers()):
                    self.clear()
                    record.close()
                    with contextlib.suppress(OSError):  # Someone else's files stay.
                        path.unlink()
                        self.path.rmdir()

    def check(self) -> None:
        """Refuses the leftovers of any other job."""
        try:
            with (self.path / RECORD).open("rb") as file:
                record = json.loads(file.read(MAX_RECORD_BYTES))
            version, identity = int(record["version"]), dict(record.get("identity", {}))
        except FileNotFoundError as error:
            raise VfiError(f"{self.path}: not found; all processes must share a folder") from error
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise VfiError(f"{self.path}: the unfinished job in it is damaged; {AFRESH}") from error
        if version != VERSION:
            age = "a newer" if version > VERSION else "an older"
            raise VfiError(f"{self.path}: left by {age} vfi; finish it with that, or {AFRESH}")
        if differing := [key for key, own in self._identity.items() if identity.get(key) != own]:
            had = [f"{key}={identity[key]}" for key in differing if _is_flag(key, identity)]
            raise VfiError(
                f"{self.path}: left by a job with another {', '.join(differing)}; "
                f"run that job again{' with ' * bool(had)}{' '.join(had)}, or {AFRESH}"
            )

    def finished_chunks(self) -> dict[Chunk, int]:
        """Those that are whole, with their numbers of frames. It reads them all to know."""
        indexes = ((number, self._index(number)) for number in self._numbers())
        return {
            Chunk(number, index.first_frame): len(index.rows)
            for number, index in indexes
            if index and self._is_whole(number, index)
        }

    def save(self, chunk: Chunk, coded: Iterable[Coded]) -> None:
        rows: list[tuple[int, int, str, str, bool]] = []
        offset, checksum = 0, EMPTY_CHECKSUM
        is_in_place = self._header is not None
        self._index_path(chunk.number).unlink(missing_ok=True)
        path = self._frames_path(chunk.number, is_in_place)
        path.touch()
        with path.open("r+b") as file:
            for data, time, end, is_key, alpha in coded:
                if self._header is not None and not rows:
                    offset = file.seek(len(self._header) + chunk.first_frame * len(data))
                file.write(data)
                file.write(alpha)
                checksum = _extended(checksum, data, alpha)
                rows.append((len(data), len(alpha), str(time), str(end), is_key))
        index = _Index(chunk.first_frame, is_in_place, offset, checksum, rows)
        self._uncommitted[chunk.number] = index

    def commit(self, chunk: Chunk) -> None:
        index, path = self._uncommitted.pop(chunk.number), self._index_path(chunk.number)
        sync(self._frames_path(chunk.number, index.is_in_place))
        text = json.dumps(index).encode()
        path.write_bytes(self._seal(chunk.number, text) + text)
        sync(path)
        sync(self.path)

    def frames(self, chunks: Sequence[Chunk]) -> Iterator[Coded]:
        for chunk in chunks:
            yield from self._read(chunk.number, self._needed_index(chunk))

    def end(self, chunks: Sequence[Chunk]) -> Fraction:
        """When the last frame ends."""
        rows = (row for chunk in chunks[-2:] for row in self._needed_index(chunk).rows)
        return max((Fraction(end) for _, _, _, end, _ in rows), default=Fraction(0))

    def assembled(self, chunks: Sequence[Chunk]) -> Path | None:
        """The whole output, if every chunk was written in place."""
        path = self.path / IN_PLACE
        if self._header is None:
            return None
        size = len(self._header)
        for chunk in chunks:
            if not (index := self._needed_index(chunk)).is_in_place:
                return None
            size += sum(row[0] for row in index.rows)
        with path.open("r+b") as file:
            file.write(self._header)
            file.truncate(size)
        return path

    def clear(self) -> None:
        for path in self._chunk_files():
            path.unlink(missing_ok=True)

    def _is_ours(self) -> bool:
        """Writing through a link would harm another file, and opening a named pipe would hang."""
        if not self.path.is_dir():
            return False
        record, chunk_files = self.path / RECORD, self._chunk_files()
        files = [record, *chunk_files] if chunk_files or os.path.lexists(record) else []
        return all(path.is_file() and not path.is_symlink() for path in files)

    def _read(self, number: int, index: _Index) -> Iterator[Coded]:
        checksum = EMPTY_CHECKSUM
        with self._frames_path(number, index.is_in_place).open("rb") as file:
            file.seek(index.offset)
            for size, alpha_size, time, end, is_key in index.rows:
                data, alpha = file.read(size), file.read(alpha_size)
                checksum = _extended(checksum, data, alpha)
                if len(data) + len(alpha) < size + alpha_size:
                    raise self._damaged(number)
                yield Coded(data, Fraction(time), Fraction(end), is_key, alpha)
        if checksum != index.checksum:
            raise self._damaged(number)

    def _is_whole(self, number: int, index: _Index) -> bool:
        try:
            return sum(1 for _ in self._read(number, index)) == len(index.rows)
        except (VfiError, FileNotFoundError):
            return False

    def _index(self, number: int) -> _Index | None:
        with contextlib.suppress(FileNotFoundError):
            seal, newline, text = self._index_path(number).read_bytes().partition(b"\n")
            if seal + newline == self._seal(number, text):
                return _Index(*json.loads(text))
        return None

    def _needed_index(self, chunk: Chunk) -> _Index:
        index = self._index(chunk.number)
        if index is None or index.first_frame != chunk.first_frame:
            raise self._damaged(chunk.number)
        return index

    def _seal(self, number: int, text: bytes) -> bytes:
        job = json.dumps([self._identity, number], sort_keys=True).encode()
        return b"%d\n" % zlib.crc32(text, zlib.crc32(job))

    def _damaged(self, number: int) -> VfiError:
        return VfiError(f"{self.path}: chunk {number} is damaged; run the same command to mend it")

    def _chunk_files(self) -> list[Path]:
        return [path for path in self.path.glob("*") if CHUNK_FILE.fullmatch(path.name)]

    def _numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self._chunk_files() if path.suffix == ".json")

    def _index_path(self, number: int) -> Path:
        return self.path / f"{number:06}.json"

    def _frames_path(self, number: int, is_in_place: bool) -> Path:
        return self.path / (IN_PLACE if is_in_place else f"{number:06}.frames")


def _extended(checksum: int, data: bytes, alpha: bytes) -> int:
    """Adler-32 takes under half the time of a CRC, which tells on raw video."""
    return zlib.adler32(alpha, zlib.adler32(data, checksum))


def _is_flag(key: str, identity: Mapping[str, object]) -> bool:
    """Whether a part of an identity can be typed again as it stands."""
    return key.startswith("--") and bool(identity.get(key))
