"""Stops the real command at seeded moments, from its first millisecond on."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import film

COMMAND = [sys.executable, "-m", "vfi_jax.cli", "interpolate", "--method=blend"]
FLAGS = ["--overwrite", "--workers=2"]
OLD = b"an older output"


def start(*words):
    # A shell starts its background jobs, which the tests may be, with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True)
    finally:
        signal.signal(signal.SIGINT, before)


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.001)


def contents(path):
    return media.packets(path, "video"), media.packets(path, "audio")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_at_any_moment_stops_the_job_and_the_rerun_matches(convert, number):
    source = Path(film("in.mp4", seconds=8, sound=True)).read_bytes()
    convert("in.mp4", "plain.mkv", *FLAGS)
    wanted, rng = contents("plain.mkv"), random.Random(int(number))
    output, job = Path("out.mkv"), Path("out.mkv.vfi-job")
    moments = [
        (lambda: True, 0.001),
        (lambda: True, 0.2),
        (lambda: True, 1.5),
        (job.exists, 0.1),
        ((job / "000000.json").exists, 0.05),
        ((job / "000003.json").exists, 0.01),
    ]
    for condition, seconds in moments:
        output.write_bytes(OLD)
        with start("in.mp4", output, *FLAGS) as process:
            wait_for(condition, process)
            time.sleep(rng.uniform(0, seconds))
            process.send_signal(signal.SIGSTOP)  # To see how far it has come when it is hit.
            if process.returncode is None:
                os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            was_unfinished = output.read_bytes() == OLD
            is_far_from_done = was_unfinished and not (job / "000003.json").exists()
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
            printed = process.communicate(timeout=120)[1]
        if was_unfinished:
            # Python itself gives up with 1 if it is hit while it starts.
            is_unborn = "Fatal Python error: init" in printed
            assert process.returncode in (-number, 128 + number) or is_unborn, printed
        assert Path("in.mp4").read_bytes() == source
        assert output.read_bytes() == OLD or (not is_far_from_done and contents(output) == wanted)
        convert("in.mp4", output, *FLAGS)
        assert contents(output) == wanted
        assert sorted(path.name for path in Path().iterdir()) == ["in.mp4", "out.mkv", "plain.mkv"]


def test_ctrl_c_stops_a_run_whose_reader_has_stalled():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, film("in.mp4"), "-"], **pipes) as process:
        signal.signal(signal.SIGINT, before)
        process.stdout.read(20_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130


@pytest.mark.parametrize("stderr", ["2>&-", "2>/dev/full"])
def test_a_closed_or_failing_standard_error_stops_nothing(stderr):
    film("in.mp4", seconds=0.125)
    done = subprocess.run(["sh", "-c", f'"$@" {stderr}', "sh", *COMMAND, "in.mp4", "out.y4m"])
    assert done.returncode == 0
    assert len(media.video("out.y4m")) == 6
