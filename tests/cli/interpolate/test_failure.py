import errno
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

from tests.cli.interpolate.media import H264, ffmpeg, film, video
from vfi_jax.cli import interpolate
from vfi_jax.methods import blend
from vfi_jax.methods.planes import from_unit

COMMAND = [sys.executable, "-m", "vfi_jax.cli", "interpolate", "--method=blend"]
# A shell starts its background jobs, which the tests may be, with SIGINT ignored.
IN_FOREGROUND = """
import signal, sys
from vfi_jax.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.mp4 out.mp4", "missing.mp4: No such file"),
        ("text.mp4 out.mp4", "text.mp4: not a video"),
        ("empty out.mp4", "empty: there are no"),
        ("in.mp4", "an input and an output"),
        ("in.mp4 out.xyz", "out.xyz: end the name in"),
        ("in.mp4 nowhere/out.mp4", "there is no folder"),
        ("in.mp4 empty", "end the name in /"),
        ("in.mp4 text.mp4", "text.mp4: it already exists"),
        ("in.mp4 in.mp4 --overwrite", "in.mp4: the output is the input"),
        ("in.mp4 out.mp4 --factor=1025", "--factor must be from 1 to 1024"),
        ("in.mp4 out.mp4 --factor=0", "--factor must be from 1 to 1024"),
        ("in.mp4 out.mp4 --slow=2000", "--slow must be from 1/1024 to 1024"),
        ("in.mp4 out.mp4 --fps=30000", "above the limit of 1024"),
        ("in.mp4 out.mp4 --fps=1/0", "--fps must be a number"),
        ("in.mp4 out.mp4 --fps=0", "--fps must be a number"),
        ("in.mp4 out.mp4 --fps=60 --factor=2", "only one of"),
        ("in.mp4 out.mp4 --slow=2 --ramp=0:1", "only one of"),
        ("in.mp4 out.mp4 --slow=512 --fps=60", "above the limit of 1024"),
        ("in.mp4 out.mp4 --ramp=0:1,2", "--ramp must be times with slowdowns"),
        ("in.mp4 out.mp4 --ramp=0:1,2:0", "--ramp must be times with slowdowns"),
        ("in.mp4 out.mp4 --ramp=2:1,1:4", "times of --ramp must rise"),
        ("in.mp4 out.mp4 --shutter=361", "--shutter must be from 0 to 360"),
        ("in.mp4 out.mp4 --repair --keep_repeats", "cannot go with --keep_repeats"),
        ("in.mp4 out.mp4 --workers=0", "--workers"),
        ("empty out.mp4 --input_fps=999999999", "--input_fps must be from 0.0001 to 100000"),
        ("in.mp4 out.mp4 --start=soon", "--start must be seconds"),
        ("in.mp4 out.mp4 --start=2 --end=1", "--end must come after"),
        ("in.mp4 out.mp4 --start=9", "two frames are needed, and it has 0 between"),
        ("in.mp4 out.webm --codec=h264", ".webm cannot hold h264; choose from vp9"),
        ("in.mp4 out.mp4 --codec=zip", "unknown codec 'zip'"),
        ("in.mp4 out.mkv --codec=ffv1 --crf=9", "ffv1 takes no --crf"),
        ("in.mp4 out.mp4 --crf=99", "--crf must be from 0 to 51"),
        ("in.mp4 out.y4m --crf=9", "--codec and --crf apply to"),
        ("in.mp4 out.gif --fps=60", "use --fps=50"),
        ("in.mp4 out.mp4 --method=magic", "unknown method"),
        ("in.mp4 out.mp4 --weights=missing.safetensors", "missing.safetensors"),
        ("in.mp4 out.mp4 --weights=text.mp4", "text.mp4"),
    ],
)
def test_bad_requests_are_refused_before_the_work(refuse, words, cause):
    film("in.mp4", seconds=0.125)
    Path("text.mp4").write_text("not a film")
    Path("empty").mkdir()
    assert cause in refuse(*words.split(), method=None)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_input_is_never_overwritten_through_a_link(refuse, link):
    link(film("in.mp4", seconds=0.125), "out.mp4")
    assert "the output is the input" in refuse("in.mp4", "out.mp4", "--overwrite")


def test_overwrite_never_replaces_a_device_or_a_pipe(refuse):
    os.mkfifo("out.y4m")
    assert "not a regular file" in refuse(film("in.mp4", seconds=0.125), "out.y4m", "--overwrite")


def test_overwrite_replaces_a_file(convert):
    Path("out.mp4").write_text("old")
    convert(film("in.mp4", seconds=0.125), "out.mp4", "--overwrite")
    assert len(video("out.mp4")) == 6


def test_overwriting_a_folder_replaces_only_its_frames(convert, refuse):
    convert(film("in.mp4", seconds=0.125), "out/", "--factor=4")
    Path("out/notes.txt").write_text("mine")
    assert "already exists" in refuse("in.mp4", "out/")
    assert "the output is the input" in refuse("out", "out/", "--overwrite")
    assert "is the input" in refuse("out/00000001.png", "out/00000002.png", "out/", "--overwrite")
    convert("in.mp4", "out/", "--overwrite")
    assert len(list(Path("out").glob("*.png"))) == 6
    assert Path("out/notes.txt").read_text() == "mine"


def test_one_frame_is_not_enough(refuse):
    assert "in.mp4: two frames are needed" in refuse(film("in.mp4", f"{H264} -frames:v 1"), "o.mp4")


def test_sound_alone_is_not_a_film(refuse):
    ffmpeg("-f lavfi -i sine=duration=0.1 in.m4a")
    assert "in.m4a: there is no video" in refuse("in.m4a", "out.mp4")


@pytest.mark.parametrize("size", [(96, 64), (48, 64)])
def test_the_image_whose_size_differs_is_named(refuse, size):
    Path("in").mkdir()
    for index in range(5):
        Image.new("L", size if index == 3 else (64, 48)).save(f"in/{index}.png")
    assert f"3.png: its size is {size[0]}x{size[1]}, but 0.png is 64x48" in refuse("in", "out/")


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_off_image_is_named(refuse, suffix):
    Path("in").mkdir()
    film(f"in/%d.{suffix}", "", seconds=0.25)
    damaged = Path(f"in/5.{suffix}")
    damaged.write_bytes(damaged.read_bytes()[:1500])
    assert str(damaged) in refuse("in", "out/")


@pytest.mark.parametrize("size", ["W8200 H16", "W4400 H4400", "W90000 H90000"])
def test_a_frame_above_the_limit_is_refused_from_its_header(refuse, size):
    Path("in.y4m").write_text(f"YUV4MPEG2 {size} F24:1 Ip C420jpeg\nFRAME\n")
    assert "above the limit of 8192x4352" in refuse("in.y4m", "out.y4m")


@pytest.mark.parametrize(
    ("name", "options"),
    [("in.mp4", f"{H264} -movflags +faststart"), ("in.mkv", H264), ("in.y4m", ""), ("in.gif", ""),
     ("in.avi", "-c:v mpeg4")],
)  # fmt: skip
def test_a_truncated_file_keeps_what_was_converted(attempt, name, options):
    whole = Path(film(name, options, seconds=2)).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 3 // 5])
    status, lines = attempt(name, "out.mkv")
    assert status == 1 and len(lines) == 1
    assert {path.name for path in Path().iterdir()} == {name, "out.partial.mkv"}
    assert f"{name}: the file ends early, at" in lines[0] and "out.partial.mkv" in lines[0]
    said = float(lines[0].split(" at ")[1].split()[0])
    assert 0.3 < said < 1.6
    assert video("out.partial.mkv").times[-1] == pytest.approx(said, abs=0.1)


def test_a_partial_output_replaces_nothing(attempt):
    whole = Path(film("out.partial.y4m", "", seconds=0.25)).read_bytes()
    Path("out.partial.y4m").write_bytes(whole[:-9])
    attempt("out.partial.y4m", "out.y4m", "--overwrite")
    assert Path("out.partial.y4m").read_bytes() == whole[:-9]
    assert len(video("out.partial2.y4m")) == 10


def test_damage_in_the_middle_is_bridged_and_counted(convert):
    data = bytearray(Path(film("in.mkv", "-c:v png")).read_bytes())
    start = data.index(b"\x89PNG", len(data) // 2)
    data[start : start + 20] = bytes(20)
    Path("in.mkv").write_bytes(data)
    line = convert("in.mkv", "out.mp4", "--fps=48")[-1]
    read, damaged = map(int, re.search(r"(\d+) frames in.* (\d+) damaged", line).groups())
    assert damaged in (1, 2) and read + damaged == 24  # The parser may merge two packets.
    assert len(video("out.mp4")) == 48


@pytest.mark.parametrize("live", ["", "-live 1"])
def test_a_gap_past_the_limit_is_refused_where_it_would_be_filled(refuse, convert, live):
    film("in.mkv", rf"-vf setpts=PTS+gte(N\,12)*1000000/TB -vsync passthrough -c:v ffv1 {live}")
    assert "in.mkv: a gap of 1000000 s" in refuse("in.mkv", "out.mkv", "--fps=60")
    convert("in.mkv", "out.mkv")
    assert len(video("out.mkv")) == 48


def test_non_finite_frames_stop_the_run(refuse, monkeypatch):
    def broken(layout, first, second, t):
        return from_unit(tuple(jnp.full(plane.shape, np.nan) for plane in first), layout)

    monkeypatch.setattr(blend, "cross_fade", broken)
    assert "non-finite" in refuse(film("in.mp4"), "out.mp4")


def test_a_workers_error_reaches_the_user(refuse, monkeypatch):
    def failing(*arguments):
        raise MemoryError

    monkeypatch.setattr(blend, "cross_fade", failing)
    assert "in.mp4: out of memory" in refuse(film("in.mp4"), "out.mp4")


@pytest.fixture
def limit_file_size():
    """Makes writing past a size fail, as it does on a full disk."""
    original = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size=original[0]: resource.setrlimit(resource.RLIMIT_FSIZE, (size, original[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, original)


@pytest.mark.parametrize("output", ["out.y4m", "out.mkv --codec=ffv1"])
def test_a_full_disk_stops_the_run_and_loses_no_work(attempt, convert, limit_file_size, output):
    film("in.mp4", seconds=5)
    name, *flags = output.split()
    convert("in.mp4", f"whole-{name}", *flags)
    limit_file_size(Path(f"whole-{name}").stat().st_size * 3 // 4)
    status, lines = attempt("in.mp4", name, *flags, "--workers=1")
    limit_file_size()
    assert (status, lines) == (1, [f"vfi: {name}: {os.strerror(errno.EFBIG)}"])
    assert not Path(name).exists()
    done = 96 if name == "out.y4m" else 240  # Raw frames go straight to their places.
    assert f"{done} frames are already done" in convert("in.mp4", name, *flags)[0]
    np.testing.assert_array_equal(video(name).luma, video(f"whole-{name}").luma)


def test_a_closed_pipe_is_one_line():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, film("in.mp4"), "-"], **pipes) as process:
        process.stdout.read(100)
        process.stdout.close()
        lines = process.stderr.read().decode().splitlines()
    assert process.returncode == 1
    assert [line for line in lines if "compiling" not in line] == [
        "vfi: standard output: Broken pipe"
    ]


def test_ctrl_c_stops_a_run_that_waits_on_its_input():
    source = Path(film("in.y4m", "")).read_bytes()
    with subprocess.Popen(
        [sys.executable, "-c", IN_FOREGROUND, "interpolate", "--method=blend", "-", "out.mp4"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(source)  # Returns once the job has read most of it.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert process.stderr.read().decode().splitlines()[-1] == "vfi: interrupted"
    assert [path.name for path in Path().iterdir()] == ["in.y4m"]


def test_an_idle_gpu_is_pointed_out(convert, monkeypatch):
    monkeypatch.setattr(interpolate, "NVIDIA_DRIVER", Path(film("in.mp4", seconds=0.125)))
    monkeypatch.setattr("jax.default_backend", lambda: "cpu")
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    assert "jax[cuda12]" in convert("in.mp4", "out.mp4")[0]
