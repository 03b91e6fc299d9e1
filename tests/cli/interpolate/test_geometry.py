from pathlib import Path

import av
import numpy as np
import pytest

from tests.cli.interpolate.media import H264, encode, film, raw, streams, texture, video


@pytest.mark.parametrize(("width", "height"), [(127, 95), (17, 9), (720, 396), (2, 2)])
@pytest.mark.parametrize("name", ["out.mov", "out.mkv", "out.y4m"])
def test_any_size_comes_out_the_same_size(convert, width, height, name):
    frames = [texture(n, width, height) for n in range(3)]
    encode("in.mkv", frames, "gray", "-c:v ffv1 -pix_fmt yuv420p")
    convert("in.mkv", name)
    made = video(name).luma
    assert made.shape == (6, height, width)
    assert np.abs(made[::2] - video("in.mkv").luma.astype(int)).mean() < 3


@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_an_odd_side_gains_one_repeated_line_for_delivery(convert, name):
    encode("in.mkv", [texture(n, 127, 95) for n in range(2)], "gray", "-c:v ffv1 -pix_fmt yuv420p")
    assert "the odd size (it becomes 128x96)" in convert("in.mkv", name)[0]
    assert streams(name, "video")[0]["pix_fmt"] == "yuv420p"
    padded = np.pad(video("in.mkv").luma.astype(int), [(0, 0), (0, 1), (0, 1)], mode="edge")
    error = np.abs(video(name).luma[::2] - padded)
    assert max(error.mean(), error[:, -1].mean(), error[:, :, -1].mean()) < 3
    convert("in.mkv", name, "--pix_fmt=yuv444p", "--overwrite")
    assert video(name).luma.shape == (4, 95, 127)


def test_a_codec_that_cannot_hold_the_size_names_one_that_can(refuse):
    encode("in.mkv", [texture(n, 7, 5) for n in range(3)], "gray")
    line = refuse("in.mkv", "out.mp4", "--codec=hevc")
    assert "7x5" in line and "ffv1" in line


def turned(name, degrees, mirrored):
    film("plain.mp4", seconds=0.25)
    with av.open("plain.mp4") as source, av.open(name, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees, hflip=mirrored)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_film_is_shown_the_same_way_up(convert, degrees, mirrored):
    turned("in.mp4", degrees, mirrored)
    shown = raw("in.mp4", "yuv420p").reshape(6, -1)
    for output in (["out.mp4", "--crf=0"], ["out.mkv", "--codec=ffv1"], ["out.y4m"]):
        convert("in.mp4", *output)
        np.testing.assert_array_equal(raw(output[0], "yuv420p").reshape(12, -1)[::2], shown)


@pytest.mark.parametrize("output", ["out.mp4", "out.y4m", "out.ts", "out.mkv --codec=ffv1"])
def test_the_pixel_shape_is_kept(convert, output):
    film("in.mp4", f"-vf setsar=32/27 {H264}", seconds=0.25)
    convert("in.mp4", *output.split())
    assert streams(output.split()[0], "video")[0]["sample_aspect_ratio"] == "32:27"


def test_anamorphic_webm_gives_its_display_size_in_pixels(convert):
    film("in.mp4", f"-vf scale=720:480,setsar=32/27 {H264} -frames:v 2")
    convert("in.mp4", "out.webm", "--factor=1")
    header = Path("out.webm").read_bytes()[:1000]
    sizes = [header.split(element)[1][3:9] for element in (b"\x54\xb0", b"\x54\xba")]
    assert list(map(int.from_bytes, sizes)) == [853, 480]
    assert b"\x54\xb2" not in header  # No unit but pixels.


def test_completing_a_matroska_header_keeps_the_title(convert):
    film("in.mkv", f"-vf setsar=2 {H264} -metadata:s:v title=Wide", seconds=0.25)
    convert("in.mkv", "out.mkv")
    assert streams("out.mkv", "video")[0]["tags"]["title"] == "Wide"


@pytest.mark.parametrize("first", ["tff", "bff"])
def test_each_field_becomes_a_frame_at_its_own_time(convert, first):
    fields = np.array([texture(4 * n) for n in range(20)])
    woven, top = fields[::2].copy(), int(first == "tff")
    woven[:, top::2] = fields[1::2, top::2]
    encode("in.mkv", woven, "gray", f"-vf setfield={first} -top {top} -c:v ffv1 -level 3", rate=25)
    assert "10 frames in, 20 out" in convert("in.mkv", "out.mkv")[0]
    made = video("out.mkv")
    np.testing.assert_allclose(made.times, np.arange(20) / 50, atol=1e-3)
    assert np.abs(made.luma - fields.astype(int)).mean((1, 2)).max() < 2
    assert streams("out.mkv", "video")[0].get("field_order", "progressive") == "progressive"


def test_whole_frames_flagged_as_interlaced_are_interpolated(convert):
    frames = np.array([texture(4 * n) for n in range(8)])
    encode("in.mkv", frames, "gray", "-vf setfield=tff -top 1 -c:v ffv1 -level 3")
    convert("in.mkv", "out.mkv")
    made = video("out.mkv").luma
    np.testing.assert_array_equal(made[::2], frames)
    np.testing.assert_allclose(made[1:-1:2], frames[1:] / 2 + frames[:-1] / 2, atol=0.51)


def test_a_stream_that_changes_size_is_scaled_to_its_first(convert):
    parts = film("a.ts", seconds=0.25), film("b.ts", f"-s 192x144 {H264}", seconds=0.25)
    Path("in.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    convert("in.ts", "out.y4m")
    made = video("out.y4m").luma.astype(int)
    assert made.shape == (24, 96, 128)
    assert np.abs(made[12] - made[0]).mean() < 3
