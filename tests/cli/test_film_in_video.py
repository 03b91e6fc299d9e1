"""Cadences, telecine, freezes and very short shots, through the command.

A cross-fade moves the centre of a square's light as true motion does, so `blend` shows the timing.
"""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.cli.interpolate.media import encode, ffmpeg, texture, video

NTSC_FILM = "24000/1001"
MPEG2 = "-pix_fmt yuv420p -c:v mpeg2video -q:v 2"
H264 = "-pix_fmt yuv420p -c:v libx264 -crf 20"


@pytest.fixture
def convert(run_vfi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, *flags):
        run_vfi("interpolate", source, "out.y4m", "--method=blend", *flags)
        return video("out.y4m").luma

    return run


def square(x):
    picture = np.full((96, 256), 48, np.uint8)
    picture[32:64, 10 + x : 42 + x] = 224
    return picture


def steps(frames):
    light = (frames[:, 36:60] - np.median(frames[0])).mean(axis=1)
    light[np.abs(light) < 4] = 0
    return np.diff(light @ np.arange(256) / light.sum(axis=1))


def flag_soft_pulldown(stream):
    """Sets 29.97 frames a second, and the flags that repeat a field, in an MPEG-2 stream."""
    units, pictures = [bytearray(unit) for unit in stream.split(b"\0\0\1")], 0
    for unit in units[1:]:
        if unit[0] == 0xB3:
            unit[4] = unit[4] & 0xF0 | 4
        elif unit[0] == 0xB5 and unit[1] >> 4 == 1:
            unit[2] &= 0xF7
        elif unit[0] == 0xB5 and unit[1] >> 4 == 8:
            top_first, repeats = pictures % 4 in (0, 3), pictures % 2 == 0
            unit[4] = unit[4] & 0x7D | top_first << 7 | repeats << 1
            pictures += 1
    return b"\0\0\1".join(units)


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("in_30.mp4", NTSC_FILM, f"-vf fps=30000/1001 {H264}"),
        ("in_50.mp4", 24, f"-vf fps=50 {H264}"),
        ("in_60.mkv", NTSC_FILM, f"-vf fps=60000/1001 {H264}"),
        ("25_in_30.mp4", 25, f"-vf fps=30 {H264}"),
        ("hard.vob", NTSC_FILM, f"-vf telecine -flags +ilme+ildct -top 1 {MPEG2} -f vob"),
        ("unflagged.mp4", NTSC_FILM, f"-vf telecine=first_field=bottom {H264}"),
        ("soft.m2v", NTSC_FILM, MPEG2),
    ],
)
def test_film_inside_video_moves_evenly(convert, name, rate, options):
    encode(name, [square(6 * n) for n in range(32)], "gray", options, rate=rate)
    if name == "soft.m2v":
        Path(name).write_bytes(flag_soft_pulldown(Path(name).read_bytes()))
        ffmpeg("-fflags +genpts -i soft.m2v -c copy -f vob", name := "soft.vob")
    made = convert(name, "--fps=59.94")
    assert len(made) == pytest.approx(32 * 59.94 / Fraction(rate), abs=1.5)
    np.testing.assert_allclose(steps(made[:-4]), 6 * Fraction(rate) / 59.94, atol=0.2)
    rows = made[:, 36:60].astype(float)
    assert np.abs(rows[:, ::2] - rows[:, 1::2]).mean(axis=1).max() < 8


def test_repair_rebuilds_a_freeze(convert):
    places = [13 if 14 <= n < 18 else n for n in range(30)]
    encode("in.mp4", [square(6 * x) for x in places], "gray", H264, rate=60)
    np.testing.assert_allclose(steps(convert("in.mp4", "--factor=1", "--repair")), 6, atol=0.2)


def test_a_timecode_keeps_every_frame(convert):
    frames = []
    for n in range(8):
        image = Image.fromarray(texture(16 * (n // 2), 1280, 720))
        ImageDraw.Draw(image).text((40, 40), f"00:00:00:{n:02}", 255)
        frames.append(np.asarray(image))
    np.testing.assert_array_equal(convert(encode("in.y4m", frames, "gray", ""))[::2], frames)


@pytest.mark.parametrize("length", [1, 2])
def test_very_short_shots_are_held(convert, length):
    cells = np.random.default_rng(0).integers(30, 225, (6, 12, 24), np.uint8)
    walls = [np.asarray(Image.fromarray(c).resize((192, 96), Image.BICUBIC)) for c in cells]
    frames = [wall[:, x : x + 176] for wall in walls for x in range(length)]
    made = convert(encode("in.y4m", frames, "gray", ""))
    np.testing.assert_array_equal(made[::2], frames)
    np.testing.assert_array_equal(made[2 * length - 1 :: 2 * length], frames[length - 1 :: length])


def test_a_strobe_is_faded_with_any_method(convert):
    frames = np.array([texture(4 * n) | 255 * (n % 2) for n in range(8)])
    made = convert(encode("in.y4m", frames, "gray", ""), "--method=hybrid")
    np.testing.assert_allclose(made[1:-1:2], frames[1:] / 2 + frames[:-1] / 2, atol=0.51)
