from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.interpolate.media import film, probe, texture, video


def stills(*levels, name="{}.png"):
    for index, level in enumerate(levels):
        Image.new("L", (32, 24), level).save(name.format(index))
    return [name.format(index) for index in range(len(levels))]


def levels(folder):
    return [np.asarray(Image.open(path))[0, 0] for path in sorted(Path(folder).iterdir())]


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--duration=0.5 --fps=10", [40, 80, 120, 160, 200]),
        ("--duration=1 --factor=4", [40, 80, 120, 160, 200]),
        ("--duration=1 --fps=8 --loop", [40, 80, 120, 160, 200, 160, 120, 80]),
    ],
)
def test_two_photos_fill_the_duration_evenly(convert, flags, wanted):
    convert(*stills(40, 200), "out/", *flags.split())
    assert levels("out") == wanted


def test_a_folder_of_unlike_photos_has_no_cuts(convert):
    Path("in").mkdir()
    photos = [texture(0), texture(0)[::-1], 255 - texture(9), texture(40)]
    for index, photo in enumerate(photos):
        Image.fromarray(photo).save(f"in/{index}.png")
    convert("in", "out.mkv", "--duration=1", "--fps=7", "--codec=ffv1")
    made = video("out.mkv").luma
    np.testing.assert_array_equal(made[::2], photos)
    np.testing.assert_allclose(made[1::2], made[:-1:2] / 2 + made[2::2] / 2, atol=0.51)


def test_photos_of_slightly_different_sizes_become_a_clip(convert, refuse):
    Image.fromarray(texture(0)).save("a.jpg")
    Image.fromarray(texture(4, 130, 98)).save("b.jpg")
    Image.fromarray(texture(8, 126, 96)).save("c.jpg")
    assert "its size is" in refuse("a.jpg", "b.jpg", "c.jpg", "out.mp4")
    convert("a.jpg", "b.jpg", "c.jpg", "out.mp4", "--duration=2")
    assert video("out.mp4").luma.shape == (60, 96, 128)
    assert float(probe("out.mp4")["format"]["duration"]) == pytest.approx(2, abs=0.002)


def test_a_duration_needs_stills_and_two_frames(refuse):
    assert "--slow" in refuse(film("in.mp4", seconds=0.125), "out.mp4", "--duration=2")
    assert "less than two frames" in refuse(*stills(0, 9), "out.mp4", "--duration=0.01")
    assert "2.png: it is a still" in refuse(*stills(0, 9, 18), "--duration=2", "--overwrite")
    assert "two frames are needed" in refuse("0.png", "out.mp4", "--duration=2")
