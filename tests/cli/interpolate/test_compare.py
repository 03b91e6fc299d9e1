import numpy as np
import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import encode, ffmpeg, film, texture, video


def test_the_source_is_on_the_left_with_its_repeats_and_the_result_on_the_right(convert):
    source = np.array([texture(4 * (n // 2)) for n in range(12)])
    encode("in.mkv", source, "gray")
    convert("in.mkv", "plain.mkv", "--factor=3")
    convert("in.mkv", "both.mkv", "--factor=3", "--compare")
    left, right = np.split(video("both.mkv").luma, 2, axis=2)
    np.testing.assert_array_equal(left, source.repeat(3, 0))
    np.testing.assert_array_equal(right, video("plain.mkv").luma)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_left_is_left_in_a_turned_film_and_the_sound_stays(convert, degrees):
    film("upright.mp4", f"{media.H264} -crf 0", seconds=0.25, sound=True)
    ffmpeg(f"-i upright.mp4 -c copy -metadata:s:v rotate={degrees} in.mp4")
    convert("in.mp4", "out.mp4", "--compare", "--crf=0")
    height, width = (96, 128) if degrees == 180 else (128, 96)
    source = media.raw("in.mp4", "gray").reshape(-1, height, width)
    made = media.raw("out.mp4", "gray").reshape(-1, height, 2 * width)
    np.testing.assert_array_equal(made[..., :width], source.repeat(2, 0))
    assert media.packets("out.mp4", "audio") == media.packets("in.mp4", "audio")


def test_an_odd_width_keeps_its_colours_in_place(convert):
    film("in.mkv", "-vf scale=33:21 -pix_fmt yuv420p -c:v ffv1", seconds=0.125)
    convert("in.mkv", "out.mkv", "--compare")
    for made, source in zip(video("out.mkv").planes[0], video("in.mkv").planes[0], strict=True):
        width = source.shape[1]
        np.testing.assert_array_equal([made[:, :width], made[:, -width:]], [source, source])
