"""Damage that a demuxer passes over is counted too, and costs neither length nor sync."""

import re
from pathlib import Path

import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import H264, film, video


def zero(name, start, stop):
    data = bytearray(Path(name).read_bytes())
    start, stop = int(len(data) * start), int(len(data) * stop)
    data[start:stop] = bytes(stop - start)
    Path(name).write_bytes(data)


@pytest.mark.parametrize(
    ("name", "options"),
    [("in.mkv", f"{H264} -g 8 -c:a flac -cluster_time_limit 200"),
     ("in.avi", "-c:v mjpeg -c:a pcm_s16le")],
)  # fmt: skip
def test_skipped_frames_are_counted_and_the_rest_keep_their_times(convert, name, options):
    media.flash_and_beep(name, f"-s 64x48 {options}", at=1.8)
    zero(name, 0.4, 0.5)
    line = convert(name, "out.mkv", "--fps=60")[-1]
    read, damaged = (int(re.search(rf"(\d+) {w}", line)[1]) for w in ("frames in", "damaged"))
    assert 60 - read <= damaged <= 60 - read + 8 and read < 60  # Some decode, but patched up.
    assert len(video("out.mkv")) == 120
    assert media.flash_time("out.mkv") == pytest.approx(1.8, abs=0.002)


@pytest.mark.parametrize("options", ["-c:v mjpeg", "-c:v mpeg4 -bf 2", "-c:v mjpeg -seekable 0"])
def test_an_avi_without_an_index_never_passes_for_whole_after_damage(attempt, convert, options):
    path = Path(film("in.avi", options, seconds=4, sound=True))
    path.write_bytes(path.read_bytes().split(b"idx1")[0])
    assert "damaged" not in convert(path, "whole.mkv")[-1]
    zero(path, 0.5, 0.6)
    status, lines = attempt(path, "out.mkv")
    assert status == 1 and "without an index" in lines[-1] and not Path("out.mkv").exists()
    assert 0.75 < len(video("out.partial.mkv")) / len(video("whole.mkv")) < 1


def test_a_variable_rate_is_no_damage(convert):
    film("in.mkv", f"-vf select=lt(n\\,9)+not(mod(n\\,4)) -vsync vfr {H264} -g 3", sound=True)
    assert "damaged" not in convert("in.mkv", "out.mkv")[-1]


@pytest.mark.parametrize(
    ("name", "options", "stop", "cause"),
    [("in.y4m", "", 0.6, "is damaged, at"), ("in.mkv", "-c:v ffv1", 1, "ends early, at")],
)
def test_what_comes_before_hopeless_damage_is_kept(attempt, name, options, stop, cause):
    zero(film(name, options, seconds=2), 0.5, stop)
    status, (line,) = attempt(name, "out.mkv")
    assert status == 1 and cause in line
    assert len(video("out.partial.mkv")) == pytest.approx(48, abs=4)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("W16 H16 F2000000000:1", "'2000000000:1' as the frame rate"),
        ("W16 H16 F1:2000000000", "'1:2000000000' as the frame rate"),
        ("W16 H16 F25:0", "'25:0' as the frame rate"),
        ("W-16 H16 F25:1", "'-16x16' as the size"),
        ("W16 F25:1", "'16x' as the size"),
        ("H90000 F25:1 W90000", "above the limit"),
        ("W16 H16 F25:1 Im", "mixed interlacing"),
        ("W16 H16 F25:1 C999", "header is not understood: 'YUV4MPEG2 W16 H16 F25:1 C999'"),
    ],
)
def test_a_bad_y4m_header_is_refused_with_its_cause(refuse, header, cause):
    Path("in.y4m").write_bytes(f"YUV4MPEG2 {header}\n".encode() + (b"FRAME\n" + bytes(384)) * 3)
    assert cause in refuse("in.y4m", "out.mp4")
