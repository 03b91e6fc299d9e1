"""Whatever a source has is kept, converted or named, in every kind of output."""

import contextlib
import dataclasses
import io
import shutil
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.cli.interpolate import media
from tests.cli.interpolate.media import H264, box, encode, ffmpeg, film, probe, raw, streams, video
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.read.opening import open_source
from vfi_jax.video.write.choosing import IMAGES, SUFFIXES

SAME_AS_OTHERS = (".m4v", ".mts", ".png")
OUTPUTS = [
    *(f"out{suffix}" for suffix in SUFFIXES if suffix not in SAME_AS_OTHERS),
    *(f"%d{suffix}" for suffix in IMAGES),
]
SOURCES = ("phone.mov", "disc.mkv", "photos", "render", "thrice.apng")
CARD = "-f lavfi -i testsrc2=size=96x64:rate=24:duration=0.125"
CHAPTERS = ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=1\ntitle=One\n"


def make_phone_clip():
    display = "G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(40000000,50)"
    x265 = f"-c:v libx265 -x265-params log-level=none:master-display={display}:max-cll=900,300"
    colour = "-colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084"
    tags = "-metadata com.apple.quicktime.model=Phone -metadata title=Walk -timecode 01:00:00:12"
    ffmpeg(
        f"{CARD} -f lavfi -i sine=duration=0.125 -vf setsar=2 -pix_fmt yuv422p12le {x265} {colour} "
        f"-c:a pcm_s24le {tags} -movflags use_metadata_tags phone.mov"
    )
    mapping = box(b"prhd", struct.pack(">4x3i", 90 << 16, 0, 0)) + box(b"equi", bytes(20))
    sphere = box(b"sv3d", box(b"svhd", bytes(5)) + box(b"proj", mapping))
    room = box(b"amve", struct.pack(">IHH", 3_140_000, 15635, 16450))
    media.add_to_sample_entry("phone.mov", room + box(b"st3d", b"\0\0\0\0\1") + sphere)
    data, upright = Path("phone.mov").read_bytes(), struct.pack(">i12xi", 1 << 16, 1 << 16)
    at = data.index(upright, data.rindex(b"moov") + 120)
    upside_down = struct.pack(">i12xi", -1 << 16, -1 << 16)
    Path("phone.mov").write_bytes(data[:at] + upside_down + data[at + len(upright) :])


def make_disc_copy():
    Path("cues.srt").write_text("1\n00:00:00,000 --> 00:00:00,100\nhello\n")
    Path("chapters.txt").write_text(CHAPTERS)
    Path("face.ttf").write_bytes(b"glyphs")
    Image.new("RGB", (16, 16)).save("cover.png")
    ffmpeg(
        f"{CARD} -f lavfi -i sine=duration=0.125 -i cues.srt -i chapters.txt "
        f"-map 0 -map 0 -map 1 -map 2 {H264} -c:a ac3 -metadata:s:a language=jpn "
        "-colorspace bt709 -color_range pc -chroma_sample_location topleft "
        "-metadata:s:v:0 stereo_mode=bottom_top -metadata director=Someone "
        "-attach face.ttf -metadata:s:t:0 mimetype=font/ttf "
        "-attach cover.png -metadata:s:t:1 mimetype=image/png disc.mkv"
    )


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    with contextlib.chdir(folder):
        make_phone_clip()
        make_disc_copy()
        for name in ("photos", "render"):
            Path(name).mkdir()
        for index in range(2):
            photo = Image.new("RGB", (33, 32), (150, 90 + index, 70))
            photo.save(f"photos/{index}.png", icc_profile=media.icc_profile("Display P3"))
        ffmpeg(f"{CARD} -plays 3 thrice.apng")
        encode("render/%d.exr", np.full((2, 3, 32, 32), 4, "<f4"), "gbrpf32le", "", size=(32, 32))
    return folder


def same(field):
    return lambda a, b: getattr(a, field) == getattr(b, field)


def same_mastering(a, b):
    """AV1 has it in binary fractions."""
    if not (a.mastering and b.mastering):
        return a.mastering == b.mastering
    return np.allclose(*(np.hstack(f.mastering).astype(float) for f in (a, b)), atol=1e-4)


def is_converted(format):
    """To RGB or to JPEG's own YUV, which `test_colour` shows to be right."""
    return format.pixels.colour == "rgb" or format.matrix == 5


def same_or_converted(field):
    return lambda a, b: same(field)(a, b) or is_converted(a) or is_converted(b)


# For each field of `Format`: whether an output has kept it, and how its loss would be named.
PICTURE = {
    "width": [(same("width"), "odd size")],
    "height": [(lambda a, b: a.height == b.height and a.width == b.width, "odd size")],
    "pixels": [
        (lambda a, b: b.pixels.bits >= a.pixels.bits, "bits of depth"),
        (lambda a, b: b.pixels.is_float >= a.pixels.is_float, "values above 1"),
        (lambda a, b: b.pixels.chroma <= a.pixels.chroma, "colour resolution"),
    ],
    "matrix": [(same_or_converted("matrix"), "colour tags")],
    "range": [(same_or_converted("range"), "range")],
    "primaries": [(lambda a, b: a.primaries in (2, b.primaries), "colour tags")],
    "transfer": [(lambda a, b: a.transfer in (2, 8, b.transfer), "colour tags")],
    "chroma_location": [
        (
            lambda a, b: a.pixels.chroma != (2, 2) or same_or_converted("chroma_location")(a, b),
            "sit",
        )
    ],
    "sample_aspect_ratio": [(same("sample_aspect_ratio"), "aspect ratio")],
    # Turned pixels are compared with what a player shows, further down.
    "display_matrix": [(lambda a, b: b.display_matrix in (None, a.display_matrix), "rotation")],
    "mastering": [(same_mastering, "mastering")],
    "light_levels": [(same("light_levels"), "light-level")],
    "ambient": [(same("ambient"), "viewing environment")],
    "icc_profile": [
        (lambda a, b: same("icc_profile")(a, b) or (b.primaries, b.transfer) == (12, 13), "ICC")
    ],
    "stereo_mode": [(same("stereo_mode"), "3D")],
    "spherical": [(same("spherical"), "360")],
    "plays": [(same("plays"), "number of plays")],
}


def beside_the_picture(path):
    """What a file has, under the words that would name its loss."""
    if Path(path).suffix not in (".mp4", ".mov", ".mkv", ".webm", ".ts", ".m2ts"):
        return set()
    with av.open(str(path)) as file:
        tags = {k.lower() for labelled in (file, *file.streams) for k in labelled.metadata}
        covers = [s for s in file.streams.video if s.disposition & s.disposition.attached_pic]
        sound = [stream.codec_context.codec for stream in file.streams.audio]
        found = {
            "sound track": sound,
            "losslessness": any(codec.lossless and not codec.lossy for codec in sound),
            "jpn": any(stream.language == "jpn" for stream in file.streams.audio),
            "subtitle track": file.streams.subtitles,
            "video track": len(file.streams.video) - len(covers) > 1,
            "cover": covers,
            "face.ttf": file.streams.attachments,
            "chapters": file.chapters(),
            "title": "title" in map(str.lower, file.metadata),
            **{tag: tag in tags for tag in ("com.apple.quicktime.model", "director", "timecode")},
        }
    return {name for name, is_there in found.items() if is_there}


def test_the_sources_have_every_property_and_each_has_a_rule(sources):
    assert set(PICTURE) == {field.name for field in dataclasses.fields(Format)}
    formats = [open_source(sources / name).format for name in SOURCES]
    for field in dataclasses.fields(Format):
        assert any(getattr(format, field.name) != field.default for format in formats), field.name
    both = beside_the_picture(sources / "phone.mov") | beside_the_picture(sources / "disc.mkv")
    assert len(both) == 12


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("source", SOURCES)
def test_every_property_is_either_kept_or_named(convert, sources, source, name):
    *notes, _ = convert(sources / source, name, "--keep_repeats")
    assert len(notes) <= 1
    note = notes[0].partition(name)[2] if notes else ""
    before, after = open_source(sources / source).format, open_source(name).format
    lost = {
        words
        for rules in PICTURE.values()
        for is_kept, words in rules
        if not is_kept(before, after)
    }
    if name.endswith((".gif", ".webp")) and "aspect ratio" not in note:
        lost.discard("aspect ratio")  # GIF has it in steps of 1/64, which FFmpeg does not read.
        assert name.endswith(".gif") or before.sample_aspect_ratio == 1
    lost |= beside_the_picture(sources / source) - beside_the_picture(name)
    if "sound track" in lost:
        lost.discard("losslessness")
    assert not {words for words in lost if words.lower() not in note.lower()}, note
    # No false note either.
    named = {words for rules in PICTURE.values() for _, words in rules if words in note}
    named |= {words for words in beside_the_picture(name) - {"sound track"} if words in note}
    assert named <= lost, note


@pytest.mark.parametrize(
    ("source", "options", "pixels"),
    [
        ("%d.png", "", "yuv420p"),
        ("%d.png", "-pix_fmt rgb48be", "yuv420p10le"),
        ("%d.jpg", "-pix_fmt yuvj422p", "yuv420p"),
        ("in.gif", "", "yuv420p"),
        ("in.nut", "-c:v rawvideo -pix_fmt yuv411p", "yuv420p"),
        ("in.mp4", "-pix_fmt yuv444p -qp 0", "yuv420p"),
    ],
)
@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_mp4_and_webm_are_4_2_0(convert, source, options, pixels, name):
    convert(film(source, options, seconds=0.125), name)
    (stream,) = streams(name, "video")
    assert stream["pix_fmt"].replace("yuvj", "yuv") == pixels
    assert "4:4:4" not in stream["profile"]


def test_phone_tags_the_cover_and_the_timecode_share_a_file(convert, sources):
    shutil.copy(sources / "phone.mov", "in.mov")
    convert("in.mov", "out.mov", "--codec=prores")
    found = probe("out.mov")
    assert found["format"]["tags"]["com.apple.quicktime.model"] == "Phone"
    assert found["format"]["tags"]["title"] == "Walk" and "keywords" not in found["format"]["tags"]
    assert found["streams"][0]["tags"]["timecode"] == "01:00:00:24"
    sides = {k: v for side in found["streams"][0]["side_data_list"] for k, v in side.items()}
    assert (sides["max_content"], sides["max_luminance"]) == (900, "40000000/10000")
    assert (sides["projection"], sides["yaw"], sides["type"]) == (
        "equirectangular",
        90,
        "top and bottom",
    )


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("space", ["Adobe RGB", "Display P3"])
def test_a_profile_without_a_place_moves_the_colours_as_little_cms_does(convert, space, suffix):
    profile = media.icc_profile(space)
    photo = Image.fromarray(np.random.default_rng(0).integers(60, 200, (16, 16, 3), np.uint8))
    for name in "ab":
        photo.save(f"{name}.{suffix}", icc_profile=profile)
    assert "become sRGB" in convert(f"a.{suffix}", f"b.{suffix}", "%d.bmp")[0]
    wanted = ImageCms.profileToProfile(photo, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    error = np.abs(np.array(Image.open("1.bmp"), int) - wanted)
    assert error.mean() < 0.3 and error.max() <= 3
    assert np.abs(np.array(photo, int) - wanted).mean() > 5


@pytest.mark.parametrize("name", ["in.mov", "in.mkv"])
def test_a_hidden_border_stays_hidden(convert, name):
    film("whole.mov", seconds=0.125)
    shutil.copy("whole.mov", "in.mov")
    media.add_to_sample_entry("in.mov", box(b"clap", struct.pack(">8i", 96, 1, 64, 1, 4, 1, 0, 1)))
    with av.open("in.mov") as source, av.open("in.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    convert(name, "out.y4m")
    np.testing.assert_array_equal(
        video("out.y4m").luma[::2], video("whole.mov").luma[:, 16:80, 20:116]
    )


def test_a_stream_that_changes_shape_is_fitted(convert):
    white = "-f lavfi -i color=white:rate=24:duration=0.125:size="
    ffmpeg(f"{white}64x96 {H264} a.ts")
    ffmpeg(f"{white}160x180 -vf setsar=2 {H264} b.ts")
    Path("in.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    convert("in.ts", "out.y4m")
    last = video("out.y4m").luma[-1]
    assert (last[30:66] > 230).all() and (last[:30] == 16).all() and (last[66:] == 16).all()


def test_dolby_vision_profile_5_is_refused(refuse):
    film("in.mp4", "-c:v libx265 -x265-params log-level=none -frames:v 2")
    media.add_to_sample_entry("in.mp4", box(b"dvcC", struct.pack(">BBH20x", 1, 0, 5 << 9 | 13)))
    assert "in.mp4: Dolby Vision profile 5" in refuse("in.mp4", "out.mp4")


def test_a_gif_takes_soft_edges_but_no_veil(convert, refuse):
    for index in range(2):
        veil = Image.new("RGBA", (32, 32), (200, 50 * index, 0, 100))
        veil.save(f"veil{index}.png")
        veil.paste((9, 9, 9, 255), (1, 1, 31, 31))
        veil.save(f"edge{index}.png")
    assert "partial transparency" in refuse("veil%d.png", "out.gif")
    assert "soft edges" in convert("edge%d.png", "out.gif")[0]


def test_a_dvd_gets_no_note_on_its_navigation_packets(convert):
    film("in.vob", "-c:v mpeg2video -c:a ac3 -f dvd", seconds=0.25, sound=True)
    assert len(convert("in.vob", "out.mkv")) == 1


def test_a_variable_rate_becomes_steady_in_a_folder(convert):
    film("in.mkv", f"-vf select=lt(n\\,6)+not(mod(n\\,3)) -vsync vfr {H264}", seconds=0.5)
    convert("in.mkv", "out/")
    assert len(list(Path("out").iterdir())) == 20


def test_what_only_single_photos_have_is_named(convert):
    exif = Image.Exif()
    exif[0x0110] = "Camera"
    for name, space in [("a.jpg", "Display P3"), ("b.jpg", "Adobe RGB")]:
        Image.new("RGB", (16, 16)).save(name, exif=exif, icc_profile=media.icc_profile(space))
    assert "EXIF tags; the ICC profiles that differ" in convert("a.jpg", "b.jpg", "out/")[0]


def test_an_upright_photo_is_within_the_size_limit(convert):
    for name in "ab":
        Image.new("L", (16, 6000)).save(f"{name}.jpg")
    convert("a.jpg", "b.jpg", "out/")
    assert Image.open("out/00000002.png").size == (16, 6000)


def test_a_real_phone_clip_keeps_its_place_date_camera_and_room(convert, test_data):
    source = test_data / "public/dolbyVision-hdr.MOV"
    note, _ = convert(source, "out.mp4", "--factor=1", "--codec_options=preset=ultrafast")
    assert "Dolby Vision" in note
    before, after = (probe(name)["format"]["tags"] for name in (source, "out.mp4"))
    wanted = {k: v for k, v in before.items() if k.startswith(("com.apple", "creation"))}
    assert len(wanted) == 7 and wanted.items() <= after.items()
    assert open_source("out.mp4").format.ambient.illuminance == 314


def test_an_animated_avif_keeps_its_alpha(convert, test_data):
    source = test_data / "public/star.avifs"
    assert "track" not in convert(source, "out/", "--factor=1", "--keep_repeats")[0]
    wanted = np.frombuffer(ffmpeg(f"-i {source} -map 0:v:1 -pix_fmt gray -f rawvideo -"), np.uint8)
    alpha = raw("out/%08d.png", "rgba")[3::4]
    assert (alpha.min(), alpha.max()) == (0, 255)
    assert np.abs(alpha - wanted.astype(int)).mean() < 8


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_dvd_subtitles_keep_their_canvas(convert, test_data, name):
    source = test_data / "public/sample_with_vobsub.mp4"
    convert(source, name, "--factor=1", "--end=0.005", "--codec_options=preset=ultrafast")
    (stream,) = streams(name, "subtitle")
    assert (stream["width"], stream["height"]) == (1280, 720)
