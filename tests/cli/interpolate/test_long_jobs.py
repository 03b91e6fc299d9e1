import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import H264, film, video
from vfi_jax.cli.main import main
from vfi_jax.cli.progress import Progress
from vfi_jax.video.job.folder import JobFolder

COMMAND = [sys.executable, "-m", "vfi_jax.cli", "interpolate"]
JOB = Path("out.mkv.vfi-job")
KILLED_IN_SECOND_CHUNK = """
import os, signal, time
from vfi_jax.cli.main import main
from vfi_jax.video.job.folder import JobFolder

def until_killed(coded):
    for frame in coded:
        if frame.time > 3:
            while not committed:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGKILL)
        yield frame

committed, save, commit = [], JobFolder.save, JobFolder.commit
JobFolder.commit = lambda self, chunk: committed.append(commit(self, chunk))
JobFolder.save = lambda self, chunk, coded: save(self, chunk, until_killed(coded))
main()
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A film of three chunks, and what one uninterrupted run of the default method makes of it."""
    folder = tmp_path_factory.mktemp("plain")
    source = film(folder / "in.mp4", seconds=4.5, sound=True)
    words = [str(source), str(folder / "out.mkv"), "--codec=ffv1", "--workers=1"]
    assert main(["interpolate", *words]) == 0
    return source, folder / "out.mkv"


def assert_same_film(path, reference):
    made, wanted = video(path), video(reference)
    np.testing.assert_array_equal(made.times, wanted.times)
    for made_planes, wanted_planes in zip(made.planes, wanted.planes, strict=True):
        assert all(map(np.array_equal, made_planes, wanted_planes))
    assert media.packets(path, "audio") == media.packets(reference, "audio")
    assert media.sound(path)[0] == media.sound(reference)[0]
    assert not JOB.exists()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_together(*arguments):
    """Runs one process for each list of arguments; returns their statuses and what they print."""
    team = [f"--coordinator=127.0.0.1:{free_port()}", f"--process_count={len(arguments)}"]
    processes = [
        subprocess.Popen(
            [*COMMAND, *own, *team, f"--process_index={index}"], stderr=subprocess.PIPE, text=True
        )
        for index, own in enumerate(arguments)
    ]
    try:
        printed = [process.communicate(timeout=300)[1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    return [process.returncode for process in processes], printed


def test_a_killed_run_resumes_to_the_same_frames(plain, convert):
    source, reference = plain
    command = [sys.executable, "-c", KILLED_IN_SECOND_CHUNK, "interpolate", source, "out.mkv"]
    assert subprocess.run([*command, "--codec=ffv1", "--workers=1"]).returncode == -signal.SIGKILL
    assert (JOB / "000001.frames").stat().st_size
    assert not Path("out.mkv").exists()
    lines = convert(source, "out.mkv", "--codec=ffv1", method=None)
    assert "96 frames are already done" in lines[0] and "108 frames in, 216 out" in lines[-1]
    assert_same_film("out.mkv", reference)


def test_several_workers_make_the_same_frames(plain, convert):
    source, reference = plain
    convert(source, "out.mkv", "--codec=ffv1", "--workers=3", method=None)
    assert_same_film("out.mkv", reference)


def test_several_workers_fill_a_y4m_file_and_a_pipe_in_order(vfi, convert):
    source = Path(film("in.y4m", "", seconds=6.5)).read_bytes()
    convert("in.y4m", "one.y4m", "--workers=1")
    convert("in.y4m", "three.y4m", "--workers=3")
    piped = vfi("interpolate", "-", "-", "--method=blend", "--workers=3", input=source, text=False)
    assert Path("one.y4m").read_bytes() == Path("three.y4m").read_bytes() == piped.stdout
    np.testing.assert_array_equal(video("three.y4m").luma[::2], video("in.y4m").luma)


@pytest.mark.slow
def test_two_processes_make_the_same_frames(plain):
    source, reference = plain
    statuses, printed = run_together(*[[source, "out.mkv", "--codec=ffv1"]] * 2)
    assert statuses == [0, 0], printed
    assert "108 frames in, 216 out" in printed[0] and "on 2 x" in printed[0]
    assert_same_film("out.mkv", reference)


def test_processes_that_disagree_all_stop():
    words = [film("in.mp4"), "out.mkv", "--method=blend"]
    statuses, printed = run_together(words, [*words, "--factor=3"])
    assert statuses == [1, 1]
    assert all("another --factor" in text and "Traceback" not in text for text in printed)
    assert [path.name for path in Path().iterdir()] == ["in.mp4"]


def test_the_launch_script_shares_a_film_among_hosts(tmp_path, pytestconfig):
    stand_ins = {
        "ssh": 'cd / && exec bash -c "$3"',
        "vfi": f'exec "{sys.executable}" -m vfi_jax.cli "$@"',
    }
    for name, line in stand_ins.items():
        Path(name).write_text(f"#!/bin/sh\n{line}\n")
        Path(name).chmod(0o755)
    source, script = "it's $a film.mp4", pytestconfig.rootpath / "launch" / "interpolate_hosts.sh"
    film(source, seconds=2.5)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PORT": str(free_port())}
    command = [script, "127.0.0.1,127.0.0.1", source, "out.mkv", "--method=blend"]
    subprocess.run(command, env={**os.environ, **environment}, check=True, timeout=300)
    assert len(video("out.mkv")) == 120


def test_every_local_device_takes_a_share(vfi, convert):
    film("in.mp4", seconds=4.5, sound=True)
    convert("in.mp4", "plain.mkv")
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    done = vfi("interpolate", "in.mp4", "out.mkv", "--method=blend", env=environment)
    assert "on 2 x cpu" in done.stderr
    assert_same_film("out.mkv", "plain.mkv")


@pytest.fixture
def interrupted(attempt, monkeypatch):
    """Leaves two finished chunks of `in.mp4 out.mkv`."""
    commit, committed = JobFolder.commit, threading.Semaphore(0)

    def commit_two(folder, chunk):
        if chunk.number == 2:
            assert committed.acquire(timeout=60) and committed.acquire(timeout=60)
            raise KeyboardInterrupt
        commit(folder, chunk)
        committed.release()

    media.flash_and_beep("in.mp4", H264, at=3.5, seconds=4)
    with monkeypatch.context() as patch:
        patch.setattr(JobFolder, "commit", commit_two)
        assert attempt("in.mp4", "out.mkv") == (130, ["vfi: interrupted"])


def test_a_default_encode_resumes_cleanly(interrupted, convert):
    assert "192 frames" in convert("in.mp4", "out.mkv")[0]
    convert("in.mp4", "plain.mkv")
    assert_same_film("out.mkv", "plain.mkv")
    assert media.flash_time("out.mkv") == pytest.approx(media.beep_time("out.mkv"), abs=0.003)


def test_h264_chunks_do_not_depend_on_the_cores_that_made_them(convert):
    film("in.mp4", f"-s 32x160 {H264}", seconds=2.25)
    convert("in.mp4", "out.mkv")
    # x264 would take its threads from the cores. It names them in each chunk's first packet.
    coded = b"".join(media.packets("out.mkv", "video"))
    assert coded.count(b" threads=") == coded.count(b" threads=4 ") == 2


def test_no_raw_frames_wait_on_disk(interrupted):
    assert sum(path.stat().st_size for path in JOB.iterdir()) < 192 * 128 * 96 / 10


@pytest.mark.parametrize(("suffix", "zeroed"), [("frames", True), ("json", False)])
def test_a_chunk_that_a_power_cut_damaged_is_made_again(interrupted, convert, suffix, zeroed):
    path = JOB / f"000000.{suffix}"
    path.write_bytes(bytes(path.stat().st_size) if zeroed else path.read_bytes()[:50])
    assert "96 frames" in convert("in.mp4", "out.mkv")[0]
    convert("in.mp4", "plain.mkv")
    assert_same_film("out.mkv", "plain.mkv")


def test_leftovers_of_another_job_are_refused_and_kept(interrupted, refuse):
    flags = "--factor=3 --crf=20 --preset=fast --keep_repeats --start=1 --ramp=0:1,1:2 --repair"
    for flag in (*flags.split(), "--shutter=90", "--compare", "--pix_fmt=yuv444p"):
        assert f"another {flag.split('=')[0]};" in refuse("in.mp4", "out.mkv", flag, "--overwrite")
    film("in.mp4")
    assert "another input" in refuse("in.mp4", "out.mkv")


def test_leftovers_of_another_method_are_refused_by_name(interrupted, refuse):
    assert "with --method=blend" in refuse("in.mp4", "out.mkv", method="homdf")
    record = JOB / "job.json"
    record.write_text(record.read_text().replace('"blend"', '"homdf"'))
    assert "another --method; run that job again with --method=homdf" in refuse(
        "in.mp4", "out.mkv", method=None
    )


@pytest.mark.parametrize("stage", ["commit", "frames"])
def test_an_input_that_is_replaced_during_the_run_is_an_error(attempt, monkeypatch, stage):
    film("in.mp4", seconds=0.25, sound=True)
    film("other.mp4", seconds=0.5, sound=True)
    usual = getattr(JobFolder, stage)

    def replacing(*arguments):
        Path("other.mp4").replace("in.mp4")
        return usual(*arguments)

    monkeypatch.setattr(JobFolder, stage, replacing)
    status, lines = attempt("in.mp4", "out.mkv")
    assert status == 1 and "in.mp4: it changed during the run" in lines[-1]
    assert [path.name for path in Path().iterdir()] == ["in.mp4"]


def test_an_input_that_is_moved_away_is_named_and_loses_no_work(attempt, convert, monkeypatch):
    film("in.mp4", seconds=0.25)
    with monkeypatch.context() as patch:
        patch.setattr(Progress, "joining", lambda _: Path("in.mp4").rename("away.mp4"))
        assert attempt("in.mp4", "out.mkv") == (1, ["vfi: in.mp4: No such file or directory"])
    Path("away.mp4").rename("in.mp4")
    assert "12 frames are already done" in convert("in.mp4", "out.mkv")[0]


def test_leftovers_of_a_newer_version_are_refused(interrupted, refuse):
    (JOB / "job.json").write_text(json.dumps({"version": 99}))
    assert "newer" in refuse("in.mp4", "out.mkv")


def test_a_job_is_not_run_twice_at_once(interrupted, refuse):
    with (JOB / "job.json").open() as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        assert "another vfi is at work" in refuse("in.mp4", "out.mkv")


def test_a_folder_that_only_has_the_jobs_name_is_left_alone(refuse):
    JOB.mkdir()
    (JOB / "000000.json").write_text("mine")
    assert "move it away" in refuse(film("in.mp4", seconds=0.125), "out.mkv")
