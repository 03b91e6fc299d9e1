"""Animations, numbered images, floats, and encoders of the user's choice."""

import os
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from tests.cli.interpolate.media import H264, encode, film, raw, streams, texture, video
from vfi_jax.video.read.opening import is_still, is_video, open_stills, read_frames
from vfi_jax.video.write import tiff


def shown(path):
    """The frames and delays of an animation, as Pillow sees them."""
    frames, delays = [], []
    with Image.open(path) as animation:
        for frame in ImageSequence.Iterator(animation):
            frames.append(np.array(frame.convert("RGBA")))
            delays.append(round(frame.info["duration"]))
        assert animation.info["loop"] == 0
    return np.array(frames), delays


def sprite(shift):
    colour = [texture(shift + offset, 48, 32) for offset in (0, 5, 11)]
    return np.stack([*colour, np.maximum(texture(shift, 48, 32), 100)], -1)


@pytest.mark.parametrize("source", ["in.webp", "in.png", "100%d.apng"])
@pytest.mark.parametrize("name", ["out.webp", "out.apng"])
def test_an_animation_keeps_its_frames_delays_and_alpha(convert, source, name):
    first, *rest = (Image.fromarray(sprite(4 * n)) for n in range(4))
    first.save(
        source, save_all=True, append_images=rest, duration=[100, 40, 200, 60], lossless=True
    )
    assert is_video(Path(source)) and not is_still(Path(source))
    assert len(convert(source, name)) == 1
    frames, delays = shown(name)
    np.testing.assert_array_equal(frames[::2], [first, *rest])
    assert delays == [50, 50, 20, 20, 100, 100, 30, 30]


@pytest.mark.parametrize("name", ["out.webp", "out.png"])
def test_video_becomes_an_animation_of_the_same_length(convert, refuse, name):
    film("in.mp4", f"-s 64x48 {H264}", seconds=2.25)  # More than one chunk.
    convert("in.mp4", name)
    frames, delays = shown(name)
    assert len(frames) == 108 and sum(delays) == pytest.approx(2250, abs=20)
    source = raw("in.mp4", "rgba").reshape(54, 48, 64, 4)
    assert np.abs(frames[::2] - source.astype(int)).mean() < 4
    assert "use --fps=90" in refuse("in.mp4", f"quick-{name}", "--fps=120")


def test_a_real_webp_is_read_whole(convert, test_data):
    source = test_data / "public/iss634.webp"
    convert(source, "out/", "--factor=1", "--keep_repeats", "--end=0.3")
    with Image.open(source) as animation:
        first = np.array(animation.convert("RGBA"))
    np.testing.assert_array_equal(Image.open("out/00000001.png"), first)


def test_a_cut_off_webp_and_an_animation_among_stills_are_named(refuse):
    first, second = (Image.fromarray(sprite(n)) for n in (0, 9))
    first.save("1.webp", save_all=True, append_images=[second])
    first.save("2.webp")
    Path("cut.webp").write_bytes(Path("1.webp").read_bytes()[:-200])
    assert "cut.webp: the animation is damaged" in refuse("cut.webp", "out.mkv")
    assert "1.webp: it is an animation" in refuse("%d.webp", "out.mkv")
    assert "2.webp: two frames are needed" in refuse("2.webp", "out.mkv")


def test_patterns_pick_their_own_frames_from_any_number_on(convert, refuse):
    for number in (998, 999, 1000):
        Image.new("L", (16, 16), number - 900).save(f"a_{number:03}.png")
    for stray in ("b_999.png", "a_0999.png", "a_999.jpg"):
        Image.new("L", (8, 8)).save(stray)
    convert("a_%03d.png", "new/100%%_%04d.png", "--factor=1", "--keep_repeats")
    made = sorted(Path("new").iterdir())
    assert [path.name for path in made] == [f"100%_000{n}.png" for n in (1, 2, 3)]
    assert [Image.open(path).getpixel((0, 0)) for path in made] == [98, 99, 100]
    assert "no image with a name like c_001.png" in refuse("c_%03d.png", "out.mp4")
    assert "is the input" in refuse("a_%03d.png", "a_%d.png", "--overwrite")


@pytest.mark.parametrize("output", ["out/%08d.jpg", "out/ --codec=jpeg", "out/ --codec=webp"])
def test_jpeg_and_webp_frames_have_the_colours_of_the_film(convert, output):
    red = np.broadcast_to(np.array([200, 50, 50], np.uint8), (2, 32, 32, 3))
    encode("in.mp4", red, "rgb24", f"-vf scale=out_color_matrix=bt709 {H264} -colorspace bt709")
    assert len(convert("in.mp4", *output.split())) == 1
    (second,) = Path("out").glob(f"00000002.{'webp' if 'webp' in output else 'jpg'}")
    assert np.abs(np.array(Image.open(second), int) - red[0]).max() <= 3


def test_jpeg_quality_is_high_unless_asked_otherwise(convert):
    encode("in.mkv", [texture(n) for n in range(2)], "gray")
    convert("in.mkv", "good%d.jpg")
    convert("in.mkv", "small%d.jpg", "--codec_options=q=20")
    assert np.abs(np.array(Image.open("good1.jpg").convert("L"), int) - texture(0)).mean() < 1
    assert Path("small1.jpg").stat().st_size < Path("good1.jpg").stat().st_size / 2


def floats(path):
    """The red, green, blue and alpha of an image, as FFmpeg decodes them."""
    with av.open(str(path)) as file:
        frame = next(file.decode(video=0))
    dtype = f"<f{frame.format.components[0].bits // 8}"
    rows = [np.frombuffer(plane, dtype).reshape(frame.height, -1) for plane in frame.planes]
    if len(rows) == 1:
        count = len(frame.format.components)
        return np.moveaxis(rows[0][:, : frame.width * count].reshape(frame.height, -1, count), 2, 0)
    return np.array([rows[i][:, : frame.width] for i in (2, 0, 1, 3)[: len(rows)]])


def glow(shift, channels):
    """Linear light from a little below 0 to 60, and premultiplied alpha."""
    light = [np.exp(texture(shift + offset, 48, 32) / 30 - 4) - 0.05 for offset in (0, 5, 11)]
    return np.array([*light, texture(shift, 48, 32) / 255][:channels], np.float32)


@pytest.mark.parametrize(
    ("suffix", "precision", "channels"),
    [("exr", "float", 3), ("exr", "half", 4), ("tif", "float", 4), ("tif", "float", 1)],
)
def test_floats_come_out_as_they_went_in_with_values_above_one(
    convert, suffix, precision, channels
):
    Path("in").mkdir()
    frames = [glow(shift, channels) for shift in (0, 1)]
    if suffix == "exr":
        planar = [frame[[1, 2, 0, 3][:channels]] for frame in frames]
        pixels = "gbrapf32le" if channels == 4 else "gbrpf32le"
        encode("in/%d.exr", planar, pixels, f"-format {precision}", size=(48, 32))
    for number, frame in enumerate(frames, 1) if suffix == "tif" else ():
        if channels == 1:
            Image.fromarray(frame[0]).save(f"in/{number}.tif")
        else:
            Path(f"in/{number}.tif").write_bytes(tiff.encode(frame, None))
    assert len(convert("in", "out/")) == 1
    read = floats if channels > 1 else lambda path: np.array(Image.open(path))[None]
    first, second = (read(f"in/{number}.{suffix}") for number in (1, 2))
    np.testing.assert_allclose(first, frames[0], rtol=2e-3, atol=1e-6)
    made = [read(f"out/{number:08}.{suffix}") for number in (1, 2, 3)]
    assert made[0].dtype == first.dtype
    np.testing.assert_array_equal([made[0], made[2]], [first, second])
    low, high = np.minimum(first, second), np.maximum(first, second)
    assert (low - abs(low) / 100 - 1e-4 <= made[1]).all() and made[1].max() > 30
    assert (made[1] <= high + abs(high) / 100 + 1e-4).all()


def test_the_picture_is_found_in_a_renderers_layers_and_the_rest_is_named(convert):
    names = ["Layer.Combined.B", "Layer.Combined.G", "Layer.Combined.R", "Layer.Depth.Z"]
    window, channel = struct.pack("<4i", 0, 0, 1, 0), struct.pack("<xi4xii", 2, 1, 1)
    attributes = {
        b"channels\0chlist": b"".join(name.encode() + channel for name in names) + b"\0",
        b"compression\0compression": b"\0",
        b"cryptomatte\0string": b"x" * 100_000,
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
    }
    fields = (key + struct.pack("<xI", len(value)) + value for key, value in attributes.items())
    header = b"v/1\1\2\0\0\0" + b"".join(fields) + b"\0"
    line = struct.pack("<QiI8f", len(header) + 8, 0, 32, 3, 3, 2, 2, 1, 1, 9, 9)
    for name in ("1.exr", "2.exr"):
        Path(name).write_bytes(header + line)
    assert "the EXR channels Layer.Depth.Z" in convert("%d.exr", "out/")[0]
    assert floats("out/00000002.exr")[:, 0, 0].tolist() == [1, 2, 3]


def test_a_tiff_that_ffmpeg_would_misread_is_read_right_or_refused(convert, refuse):
    tifffile = pytest.importorskip("tifffile")  # It comes with scikit-image.
    picture = sprite(0)[..., :3]
    tifffile.imwrite("tiles.tif", picture, tile=(16, 16))
    convert("tiles.tif", "tiles.tif", "out/")
    np.testing.assert_array_equal(Image.open("out/00000001.png"), picture)
    tifffile.imwrite("deep.tif", picture.astype(np.uint16), tile=(16, 16))
    assert "deep.tif: tiled TIFF" in refuse("deep.tif", "deep.tif", "other/")
    tifffile.imwrite("half.tif", picture.astype(np.float16), photometric="rgb")
    assert "half.tif: float TIFF is read only at 32 bits" in refuse(
        "half.tif", "half.tif", "other/"
    )


def test_linear_light_is_shown_right_in_video_and_made_from_it(convert):
    encode("%d.exr", np.full((2, 3, 16, 16), 0.2158, "<f4"), "gbrpf32le", "", size=(16, 16))
    assert "values above 1" in convert("%d.exr", "out.mp4")[0]
    assert np.abs(raw("out.mp4", "rgb24") - 128.0).max() <= 2
    convert("out.mp4", "back%d.exr")
    np.testing.assert_allclose(floats("back1.exr"), 0.2158, atol=0.004)


@pytest.mark.parametrize("pixels", ["gbrp10le", "gbrp12le", "rgb48le"])
def test_dpx_in_gives_dpx_out_bit_for_bit(convert, pixels):
    Path("in").mkdir()
    noise = np.random.default_rng(0).integers(0, 65536, (2, 16, 24, 3), np.uint16)
    encode("in/%d.dpx", noise, "rgb48le", f"-pix_fmt {pixels}")
    assert len(convert("in", "out/")) == 1
    np.testing.assert_array_equal(
        raw("out/%08d.dpx", pixels).reshape(4, -1)[::2], raw("in/%d.dpx", pixels).reshape(2, -1)
    )


def test_tiff_frames_open_in_pillow_with_their_alpha_and_profile(convert):
    for number in range(2):
        Image.fromarray(sprite(number)).save(f"{number}.png", icc_profile=b"wide gamut" * 3)
    assert len(convert("%d.png", "%d.tiff")) == 1
    with Image.open("3.tiff") as made:
        np.testing.assert_array_equal(made, sprite(1))
        assert made.info["icc_profile"] == b"wide gamut" * 3


@pytest.mark.parametrize(("size", "has_bars"), [((66, 49), False), ((30, 48), True)])
def test_stills_are_fitted_to_the_first_on_request(size, has_bars):
    Image.new("RGB", (65, 48), "white").save("a.png")
    Image.new("RGB", size, "white").save("b.jpg")
    _, second = read_frames(open_stills(["a.png", "b.jpg"], fit=True))
    assert np.shape(second.planes) == (3, 48, 65)
    white = np.flatnonzero(np.min(second.planes, (0, 1)) > 250)
    assert white.tolist() == list(range(17, 47) if has_bars else range(65))


@pytest.mark.parametrize(
    ("words", "codec", "pixels"),
    [
        ("out.mp4 --pix_fmt=yuv444p", "h264", "yuv444p"),
        ("out.mp4 --pix_fmt=yuv422p10", "hevc", "yuv422p10le"),
        ("out.y4m --pix_fmt=yuv444p", "rawvideo", "yuv444p"),
        ("out.mp4 --codec=mpeg4 --codec_options=bf=2,g=9", "mpeg4", "yuv420p"),
        ("out.ts --codec=mpeg2video", "mpeg2video", "yuv420p"),
        ("out.webm --codec=libvpx --crf=8", "vp8", "yuv420p"),
        ("out.mov --codec=mjpeg", "mjpeg", "yuvj420p"),
        ("out.mov --codec=qtrle", "qtrle", "rgb24"),
    ],
)
def test_any_encoder_and_pixel_format_can_be_asked_for(convert, words, codec, pixels):
    film("in.mp4", f"-s 64x48 {H264}", seconds=2.25)  # More than one chunk.
    convert("in.mp4", *words.split())
    name = words.split()[0]
    (stream,) = streams(name, "video")
    assert (stream["codec_name"], stream["pix_fmt"]) == (codec, pixels)
    made, source = raw(name, "gray").reshape(108, -1), raw("in.mp4", "gray").reshape(54, -1)
    assert np.abs(made[::2] - source.astype(int)).mean(1).max() < 3
    np.testing.assert_allclose(np.diff(video(name).times), 1 / 48, atol=1e-3)


def test_codec_options_reach_the_encoder(convert):
    options = "--codec_options=profile=baseline,x264-params=keyint=2:deblock=1,2"
    convert(film("in.mp4", seconds=0.125), "out.mp4", options)
    assert "Baseline" in streams("out.mp4", "video")[0]["profile"]
    for setting in (b" keyint=2 ", b" deblock=1:1:2 ", b" stitchable=1 "):
        assert setting in Path("out.mp4").read_bytes()


def test_settings_that_cannot_work_are_refused_before_the_work(refuse):
    film("in.mp4", seconds=0.125)
    causes = {
        "out.mp4 --pix_fmt=purple": "unknown --pix_fmt 'purple'",
        "out.mp4 --pix_fmt=pal8": "is not written",
        "out.webm --pix_fmt=rgb24": "cannot hold rgb24; vp9 has yuv420p",
        "out.y4m --pix_fmt=rgb24": "y4m cannot hold rgb24",
        "out.gif --pix_fmt=rgb24": "takes no --pix_fmt",
        "out.mp4 --codec_options=fast": "must be k=v,k=v",
        "out.mp4 --codec_options=speed=9": "libx264 has no option 'speed'",
        "out.mp4 --codec_options=preset=warp": "does not start with --codec_options=preset=warp",
        "out.mp4 --codec=aac": "unknown codec 'aac'",
        "out.webm --codec=mpeg4": ".webm cannot hold mpeg4",
        "out.ts --codec=utvideo": ".ts cannot hold utvideo",
        "out.mov --codec=dnxhd": "it may need its hardware, or --codec_options",
        "%d.png --codec=jpeg": "must be one of png",
    }
    for words, cause in causes.items():
        assert cause in refuse("in.mp4", *words.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "pixels",
    ["yuv420p", "yuv420p10le", "yuv422p", "yuv411p", "yuv444p16le", "yuva420p", "gray", "bgr0",
     "gbrap16le"],
)  # fmt: skip
def test_the_default_method_follows_a_pan_in_each_pixel_layout(convert, pixels):
    def scene(shift):
        channels = [texture(shift + offset, 64, 48) for offset in (0, 3, 6)]
        return np.stack([*channels, np.maximum(channels[0], 200)], -1)

    encode("truth.mkv", [scene(2 * n) for n in range(7)], "rgba", f"-c:v ffv1 -pix_fmt {pixels}")
    encode("in.mkv", [scene(4 * n) for n in range(4)], "rgba", f"-c:v ffv1 -pix_fmt {pixels}")
    convert("in.mkv", "out.mkv", method=None)
    assert streams("out.mkv", "video")[0]["pix_fmt"] == pixels
    made, truth = (raw(f"{n}.mkv", "rgba").reshape(-1, 48, 64, 4)[:7] for n in ("out", "truth"))
    np.testing.assert_array_equal(made[::2], truth[::2])
    error = np.abs(made[1::2] - truth[1::2].astype(int))[:, :, 8:-8].mean()
    blended = np.abs(truth[:-1:2] / 2 + truth[2::2] / 2 - truth[1::2])[:, :, 8:-8].mean()
    assert error < blended / 2


@pytest.mark.slow
def test_the_default_method_follows_a_pan_in_floats(convert):
    encode("%d.exr", [glow(4 * n, 3) for n in range(4)], "gbrpf32le", "", size=(48, 32))
    convert("%d.exr", "out/", method=None)
    made, truth = floats("out/00000004.exr")[[1, 2, 0]], glow(6, 3)
    blended = np.abs(glow(4, 3) / 2 + glow(8, 3) / 2 - truth)[..., 8:-8].mean()
    assert np.abs(made - truth)[..., 8:-8].mean() < blended / 2 and made.max() > 30


@pytest.mark.skipif(not hasattr(os, "sched_getscheduler"), reason="no scheduling policies")
def test_av1_leaves_the_caller_s_scheduling_as_it_was(convert):
    film("in.mp4", f"-s 64x64 {H264}", seconds=0.25)
    before = os.sched_getscheduler(0)
    convert("in.mp4", "out.webm", "--codec=av1")
    assert os.sched_getscheduler(0) == before


def _loop_field(name, plays):
    """What Pillow calls `loop`. A GIF counts repeats, and has none if it plays once."""
    return (plays - 1 or None) if name.endswith(".gif") and plays else plays


@pytest.mark.parametrize("plays", [0, 1, 3])
@pytest.mark.parametrize(
    ("source", "output"), [("a.gif", "b.webp"), ("a.webp", "b.apng"), ("a.apng", "b.gif")]
)
def test_an_animation_plays_as_often_as_its_source(convert, source, output, plays):
    first, *rest = (Image.new("RGB", (16, 16), (60 * k, 0, 0)) for k in range(3))
    loop = {} if _loop_field(source, plays) is None else {"loop": _loop_field(source, plays)}
    first.save(source, save_all=True, append_images=rest, duration=100, **loop)
    for flags, expected in (((), plays), (("--loop", "--overwrite"), 0)):
        convert(source, output, *flags)
        with Image.open(output) as image:
            assert image.info.get("loop") == _loop_field(output, expected)
