"""A seeded fuzz: whatever happens to a job's folder, what is taken from it is what was saved."""

import os
import random
import shutil
from fractions import Fraction

import pytest

from vfi_jax.errors import VfiError
from vfi_jax.video.job import folder as folder_module
from vfi_jax.video.job.chunks import Chunk
from vfi_jax.video.job.folder import JobFolder
from vfi_jax.video.write.output import Coded

CHUNKS = [Chunk(number, 3 * number) for number in range(3)]
JUNK = [b"", b"null", b"[]", b"{}", b'{"version": 1e999}', b'{"version": 2, "identity": 7}',
        b'{"version": 2, "identity": {"--factor": [1]}}', b"[" * 100_000, b"\xff\xfe"]  # fmt: skip


def frames_of(chunk, salt=0):
    times = range(chunk.first_frame, chunk.first_frame + 3)
    return [
        Coded(random.Random(n + salt).randbytes(40), Fraction(n), Fraction(n + 1)) for n in times
    ]


def save(folder, chunks, salt=0):
    for chunk in chunks:
        folder.save(chunk, frames_of(chunk, salt))
        folder.commit(chunk)


def damage(path, rng, other_job, bystander):
    data = path.read_bytes()
    at, kind = rng.randrange(len(data)), rng.randrange(11)
    path.unlink()
    contents = [
        data[:at],
        data[:at] + bytes(len(data) - at),
        data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
        data + rng.randbytes(9),
        rng.choice(JUNK),
        (other_job / path.name).read_bytes(),
        rng.choice(sorted(other_job.iterdir())).read_bytes(),
    ]
    if kind < len(contents):
        path.write_bytes(contents[kind])
    elif kind < 10:
        [os.mkfifo, os.mkdir, lambda path: path.symlink_to(bystander)][kind - len(contents)](path)


@pytest.mark.parametrize("header", [None, b"HEADER\n"])
def test_a_damaged_folder_is_mended_or_refused(tmp_path, monkeypatch, header):
    monkeypatch.setattr(folder_module, "sync", lambda path: None)
    other = JobFolder(tmp_path / "other", {"--factor": "3"}, header)
    with other.claimed(resumable=True):
        save(other, CHUNKS, salt=100)
    bystander = tmp_path / "mine"
    bystander.write_text("mine")
    wanted = [frame for chunk in CHUNKS for frame in frames_of(chunk)]
    outcomes = set()
    for seed in range(150):
        rng, folder = random.Random(seed), JobFolder(tmp_path / "out", {"--factor": "2"}, header)
        with folder.claimed(resumable=True):
            save(folder, CHUNKS)
        for path in rng.sample(sorted(folder.path.iterdir()), rng.choice([1, 1, 2])):
            damage(path, rng, other.path, bystander)
        try:
            with folder.claimed(resumable=True):
                finished = folder.finished_chunks()
                save(folder, [chunk for chunk in CHUNKS if chunk not in finished])
                assert list(folder.frames(CHUNKS)) == wanted, seed
                if header:
                    whole = header + b"".join(frame.data for frame in wanted)
                    assert folder.assembled(CHUNKS).read_bytes() == whole, seed
            outcomes.add(len(finished))
        except VfiError as error:
            assert str(error).endswith(("start afresh", "move it away")), seed
            outcomes.add("refused")
        assert bystander.read_text() == "mine"
        shutil.rmtree(folder.path)
    assert outcomes >= {"refused", 1, 2, 3}


def test_a_chunk_that_is_damaged_after_its_check_stops_the_join(tmp_path):
    folder = JobFolder(tmp_path / "out", {})
    with folder.claimed(resumable=True):
        save(folder, CHUNKS)
        (folder.path / "000001.frames").write_bytes(bytes(120))
        with pytest.raises(VfiError, match="chunk 1 is damaged"):
            list(folder.frames(CHUNKS))


def test_only_the_jobs_own_files_are_removed_with_it(tmp_path):
    folder = JobFolder(tmp_path / ("long" * 63), {})
    with folder.claimed(resumable=False):
        save(folder, CHUNKS)
        (folder.path / "notes.txt").write_text("mine")
    assert [path.name for path in folder.path.iterdir()] == ["notes.txt"]
