from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.interpolate.media import H264, encode, ffmpeg, film, probe, raw, streams, video
from vfi_jax.methods.registry import METHODS

TAGS = ("color_space", "color_range", "color_primaries", "color_transfer", "chroma_location")
RED = np.array([200, 50, 50])


def tags(path):
    return {tag: streams(path, "video")[0].get(tag) for tag in TAGS}


def red_card(name, matrix, options="", size="128x96"):
    source = f"-f lavfi -i color=0xC83232:size={size}:rate=24:duration=0.125,format=rgb24"
    ffmpeg(f"{source} -vf scale=out_color_matrix={matrix} {H264} {options}", name)


def assert_red_png(convert, name):
    convert(name, "frames/")
    assert np.abs(np.array(Image.open("frames/00000002.png")) - RED).max() <= 1


@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        ("bt709", "-colorspace bt709 -color_primaries bt709 -color_trc bt709"),
        ("bt601", "-colorspace smpte170m -chroma_sample_location topleft"),
        ("bt601:out_range=pc", "-colorspace bt470bg -color_range pc"),
    ],
)
def test_colour_and_its_tags_are_kept(convert, matrix, options):
    red_card("in.mp4", matrix, options)
    for name in ("out.mp4", "out.mkv"):
        convert("in.mp4", name)
        assert tags(name) == tags("in.mp4")
        for made, source in zip(video(name).planes[1], video("in.mp4").planes[0], strict=True):
            np.testing.assert_array_equal(made, source)
    assert_red_png(convert, "in.mp4")


@pytest.mark.parametrize(("size", "matrix"), [("1280x720", "bt709"), ("640x480", "bt601")])
def test_untagged_video_stays_untagged_and_is_read_as_players_read_it(convert, size, matrix):
    red_card("in.mp4", matrix, size=size)
    convert("in.mp4", "out.mp4")
    assert tags("out.mp4") == tags("in.mp4")
    assert all(map(np.array_equal, video("out.mp4").planes[1], video("in.mp4").planes[0]))
    assert_red_png(convert, "in.mp4")


@pytest.mark.parametrize(
    "name", ["out.mp4", "out.webm", "out.mov", "out.y4m", "out.mkv", "out.gif"]
)
def test_rgb_keeps_its_colour_in_every_container(convert, name):
    Path("in").mkdir()
    for index in range(2):
        Image.new("RGB", (64, 64), tuple(RED)).save(f"in/{index}.png")
    convert("in", name)
    assert np.abs(raw(name, "rgb24").reshape(-1, 3) - RED).max() <= 1


@pytest.mark.parametrize("name", ["out.mkv", "out.mp4", "out.y4m"])
def test_full_range_stays_full(convert, name):
    frame = np.full((3, 32, 256), 128, np.uint8)
    frame[0] = np.arange(256).clip(16, 239) * 255 // 223 - 18
    frame[0, :, :16], frame[0, :, -16:] = 0, 255
    encode("in.mkv", [frame] * 3, "yuv444p", "-c:v ffv1 -color_range pc", size=(256, 32))
    convert("in.mkv", name)
    assert tags(name)["color_range"] == "pc"
    made = video(name).luma
    assert (made[:, :, :8] == 0).all() and (made[:, :, -8:] == 255).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_still_comes_back_bit_for_bit(convert, method):
    still = np.random.default_rng(0).integers(0, 256, (144, 128), np.uint8)
    encode("in.y4m", [still] * 4, "yuv420p", "", size=(128, 96))
    convert("in.y4m", "out.y4m", "--factor=3", method=method)
    assert (raw("out.y4m", "yuv420p").reshape(12, 144, 128) == still).all()


def test_a_flat_picture_does_not_flicker(convert):
    ffmpeg(f"-f lavfi -i color=0x7F7F7F:size=128x96:rate=24:duration=2.5 {H264} in.mp4")
    convert("in.mp4", "out.mp4", method=None)
    assert np.unique(video("out.mp4").luma).tolist() == np.unique(video("in.mp4").luma).tolist()


@pytest.mark.parametrize(
    "output", ["out.mp4", "out.mkv", "out.ts", "out.webm", "out.mkv --codec=ffv1"]
)
def test_hdr_keeps_its_depth_tags_and_metadata(convert, output):
    frame = np.full((48, 876), 512, np.uint16)
    frame[:32] = np.arange(64, 940)
    display = "G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(40000000,50)"
    x265 = f"-x265-params log-level=none:lossless=1:master-display={display}:max-cll=900,300"
    options = (
        f"-c:v libx265 {x265} -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084"
    )
    encode("in.mp4", [frame] * 3, "yuv420p10le", options, size=(876, 32))
    name = output.split()[0]
    convert("in.mp4", *output.split())
    assert streams(name, "video")[0]["pix_fmt"] == "yuv420p10le"
    assert tags(name) == tags("in.mp4")
    assert np.abs(video(name).luma - frame[:32].astype(int)).max() <= (3 if "webm" in name else 0)
    found = probe(name, "-show_frames -read_intervals %+#1")
    sides = [
        *found["streams"][0].get("side_data_list", []),
        *found["frames"][0].get("side_data_list", []),
    ]
    merged = {key: value for side in sides for key, value in side.items()}
    assert (merged["max_content"], merged["max_average"]) == (900, 300)
    for key, value in {
        "red_x": 0.708,
        "green_y": 0.797,
        "max_luminance": 4000,
        "min_luminance": 0.005,
    }.items():
        assert np.divide(*map(int, merged[key].split("/"))) == pytest.approx(value, rel=1e-3)


@pytest.mark.parametrize(
    "pixels",
    ["gray", "gray16le", "yuv410p", "yuv411p", "yuv422p", "yuv440p", "yuv420p10le", "yuv422p12le",
     "yuv444p16le", "yuva420p", "yuva444p10le", "bgra", "gbrp10le", "gbrap16le"],
)  # fmt: skip
def test_every_pixel_format_survives_bit_for_bit(convert, pixels):
    noise = np.random.default_rng(1).integers(0, 65536, (3, 24, 32, 4), np.uint16)
    encode("in.mkv", noise, "rgba64le", f"-c:v ffv1 -pix_fmt {pixels}")
    convert("in.mkv", "out.mkv")
    assert streams("out.mkv", "video")[0]["pix_fmt"] == pixels
    np.testing.assert_array_equal(
        raw("out.mkv", pixels).reshape(6, -1)[::2], raw("in.mkv", pixels).reshape(3, -1)
    )


@pytest.mark.parametrize(
    ("source", "name", "codec", "pixels"),
    [
        ("yuv422p -c:v rawvideo", "out.mov", "h264", "yuv422p"),
        ("uyvy422 -c:v rawvideo", "out.mkv", "h264", "yuv422p"),
        ("yuv411p -c:v rawvideo", "out.mov", "h264", "yuv422p"),
        ("yuv444p12le -c:v rawvideo", "out.mov", "hevc", "yuv444p12le"),
        ("yuv444p16le -c:v rawvideo", "out.mkv", "ffv1", "yuv444p16le"),
        ("yuv422p10le -c:v prores_ks", "out.mov", "prores", "yuv422p10le"),
    ],
)
def test_the_default_codec_holds_what_the_source_has(convert, source, name, codec, pixels):
    stored = film("in.mov" if "prores" in source else "in.nut", f"-pix_fmt {source}", seconds=0.25)
    assert len(convert(stored, name)) == 1
    (stream,) = streams(name, "video")
    assert (stream["codec_name"], stream["pix_fmt"]) == (codec, pixels)
    assert (
        np.abs(
            raw(name, "gray").reshape(12, -1)[0] - raw(stored, "gray")[: 128 * 96].astype(int)
        ).mean()
        < 2
    )


@pytest.mark.parametrize(
    ("codec", "name"),
    [("h264", "out.mov"), ("libx265", "out.mp4"), ("av1", "out.webm"), ("vp9", "out.mp4"),
     ("prores", "out.mkv")],
)  # fmt: skip
def test_every_codec_joins_its_chunks_in_order(convert, codec, name):
    film("in.mp4", seconds=2.25)
    convert("in.mp4", name, f"--codec={codec}")
    made, source = raw(name, "yuv420p").reshape(108, -1), raw("in.mp4", "yuv420p").reshape(54, -1)
    assert np.abs(made[::2] - source.astype(int)).mean(1).max() < 2.5
    np.testing.assert_allclose(video(name).times, np.arange(108) / 48, atol=1e-3)


def test_crf_trades_size_and_zero_is_and_stays_lossless(convert):
    film("in.mp4", seconds=0.25)
    convert("in.mp4", "small.mp4", "--crf=35")
    convert("in.mp4", "exact.mp4", "--crf=0")
    convert("exact.mp4", "again.mp4", "--factor=1", "--keep_repeats")
    np.testing.assert_array_equal(video("again.mp4").luma, video("exact.mp4").luma)
    assert Path("small.mp4").stat().st_size < Path("exact.mp4").stat().st_size / 4
    np.testing.assert_array_equal(video("exact.mp4").luma[::2], video("in.mp4").luma)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bit_images_keep_every_step(convert, suffix):
    Path("in").mkdir()
    ramp = np.arange(3 * 16 * 512, dtype=np.uint16).reshape(16, 512, 3) + 20_000
    encode(f"in/%d.{suffix}", [ramp, ramp + 2], "rgb48le", "")
    convert("in", "out/")
    made = raw("out/%08d.png", "rgb48le").reshape(4, *ramp.shape)
    np.testing.assert_array_equal(made[:3], [ramp, ramp + 1, ramp + 2])


def discs(folder):
    """A red disc that moves over green, which its alpha hides."""
    Path(folder).mkdir()
    y, x = np.mgrid[:96, :128]
    for index in range(4):
        inside = np.hypot(x - 30 - 8 * index, y - 48) < 14
        pixels = np.where(inside[..., None], (255, 0, 0, 255), (0, 255, 0, 0)).astype(np.uint8)
        Image.fromarray(pixels).save(f"{folder}/{index}.png")


@pytest.mark.parametrize("name", ["out/", "out.mkv", "out.mov", "out.webm", "out.gif"])
def test_alpha_moves_and_hidden_colour_does_not_bleed(convert, name):
    discs("in")
    convert("in", name)
    decoder = "-c:v libvpx-vp9" if name.endswith("webm") else ""
    made = raw(name.replace("/", "/%08d.png"), "rgba", decoder).reshape(8, 96, 128, 4)
    alpha = made[..., 3] / 255
    centres = (alpha * np.arange(128)).sum((1, 2)) / alpha.sum((1, 2))
    np.testing.assert_allclose(centres[:7], 30 + 4 * np.arange(7), atol=0.5)
    assert made[alpha > 0.4][:, 1].max() <= (80 if name.endswith("webm") else 8)


def test_webm_alpha_is_read(convert):
    discs("frames")
    ffmpeg("-i frames/%d.png -c:v libvpx-vp9 -pix_fmt yuva420p in.webm")
    convert("in.webm", "out/")
    alpha = np.array(Image.open("out/00000001.png"))[..., 3]
    assert alpha[48, 30] > 250 and alpha[0, 0] < 5


def test_transparency_is_not_dropped_silently(refuse):
    discs("in")
    assert "transparency" in refuse("in", "out.mp4")


def test_an_alpha_plane_that_hides_nothing_is_no_obstacle(convert):
    film("in.gif", "", seconds=0.25)
    assert "transparency" not in convert("in.gif", "out.mp4")[0]
    assert "transparency" not in convert("in.gif", "%d.jpg")[0]


def test_an_icc_profile_stays_with_images(convert):
    Path("in").mkdir()
    for index in range(2):
        Image.new("RGB", (16, 16), (index, 9, 9)).save(
            f"in/{index}.png", icc_profile=b"wide gamut" * 20
        )
    convert("in", "out/")
    assert Image.open("out/00000002.png").info["icc_profile"] == b"wide gamut" * 20
