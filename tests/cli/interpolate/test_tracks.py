from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import H264, ffmpeg, film, probe, streams, video

CUES = "1\n00:00:00,200 --> 00:00:00,800\nhello\n\n2\n00:00:01,200 --> 00:00:01,800\nwörld\n"
CHAPTERS = ";FFMETADATA1\ntitle=Film\n" + "".join(
    f"[CHAPTER]\nTIMEBASE=1/1\nSTART={n}\nEND={n + 1}\ntitle=Part {n}\n" for n in range(2)
)


def furnished(name, options):
    """A film with two sound tracks, subtitles and chapters."""
    film("plain.mkv", f"{H264} -c:a flac", seconds=2, sound=True)
    Path("cues.srt").write_text(CUES, encoding="utf-8")
    Path("chapters.txt").write_text(CHAPTERS)
    inputs = "-i plain.mkv -i cues.srt -i chapters.txt -map_metadata 2"
    languages = (
        "-metadata:s:a:0 language=jpn -metadata:s:a:1 language=eng -metadata:s:s language=spa"
    )
    tracks = "-map 0:v -map 0:a -map 0:a -map 1 -disposition:a:0 0 -disposition:a:1 default"
    ffmpeg(f"{inputs} {tracks} -c:v copy {languages} {options}", name)


def cues(path):
    """(start, end, text) of each subtitle, in seconds from the first frame."""
    origin, result = video(path).times[0], []
    with av.open(path) as container:
        for packet in container.demux(subtitles=0):
            for cue in packet.decode() if packet.size else ():
                start = float(packet.pts * packet.time_base) - origin
                end = start + float(packet.duration * packet.time_base)
                result.append((round(start, 2), round(end, 2), cue.dialogue.decode()))
    return result


def chapters(path):
    found = probe(path)["chapters"]
    return [
        (round(float(c["start_time"]), 1), round(float(c["end_time"]), 1), c["tags"]["title"])
        for c in found
    ]


@pytest.mark.parametrize(
    ("source", "options", "name"),
    [
        ("in.mp4", "-c:s mov_text", "out.mkv"),
        ("in.mp4", "-c:s mov_text", "out.webm"),
        ("in.mp4", "-c:s mov_text", "out.mov"),
        ("in.mkv", "-c:a flac -c:s ass", "out.mp4"),
        ("in.mkv", "-c:a flac -c:s srt", "out.mkv"),
    ],
)
def test_every_track_arrives_with_its_labels(convert, source, options, name):
    furnished(source, options)
    assert len(convert(source, name)) == 1
    sounds = [(s["tags"]["language"], s["disposition"]["default"]) for s in streams(name, "audio")]
    assert sounds == [("jpn", 0), ("eng", 1)]
    assert streams(name, "subtitle")[0]["tags"]["language"] == "spa"
    assert cues(name) == [(0.2, 0.8, "hello"), (1.2, 1.8, "wörld")]
    assert chapters(name) == [(0, 1, "Part 0"), (1, 2, "Part 1")]
    assert probe(name)["format"]["tags"]["title"] == "Film"


@pytest.mark.parametrize("name", ["out.mkv", "out.mp4"])
def test_subtitles_and_chapters_follow_a_slowed_piece(convert, name):
    furnished("in.mkv", "-c:a flac -c:s ass")
    convert("in.mkv", name, "--start=0.5", "--end=1.5", "--slow=2")
    assert cues(name) == [(0, 0.6, "hello"), (1.4, 2, "wörld")]
    assert chapters(name) == [(0, 1, "Part 0"), (1, 2, "Part 1")]


@pytest.mark.parametrize(
    ("source", "name", "codec", "channels"),
    [
        ("pcm_s24le", "out.mov", "pcm_s24le", 1),
        ("alac", "out.mp4", "alac", 1),
        ("pcm_s16le -ac 2", "out.mp4", "aac", 2),
        ("pcm_s16le -ac 4", "out.webm", "opus", 4),
        ("ac3 -ac 6", "out.mp4", "ac3", 6),
        ("ac3 -ac 6", "out.webm", "opus", 6),
        ("libopus -ac 6", "out.mov", "aac", 6),
        ("libvorbis -ar 22050", "out.ts", "aac", 1),
        ("flac -ar 44100", "out.webm", "opus", 1),
    ],
)
def test_sound_is_copied_or_converted_and_stays_in_step(convert, source, name, codec, channels):
    media.flash_and_beep("in.mkv", f"{H264} -c:a {source}")
    lag = media.beep_time("in.mkv") - media.flash_time("in.mkv")
    convert("in.mkv", name)
    (stream,) = streams(name, "audio")
    assert (stream["codec_name"], stream["channels"]) == (codec, channels)
    _, samples, rate = media.sound(name)
    assert len(samples) / rate > 1.99
    assert media.beep_time(name) - media.flash_time(name) == pytest.approx(lag, abs=0.004)


def test_sound_that_changes_its_format_is_converted_whole(convert):
    first = film("a.ts", f"{H264} -c:a ac3 -ac 6", sound=True)
    second = film("b.ts", f"{H264} -c:a ac3 -ac 2", sound=True)
    Path("in.ts").write_bytes(Path(first).read_bytes() + Path(second).read_bytes())
    convert("in.ts", "out.mp4", "--slow=2")
    _, samples, rate = media.sound("out.mp4")
    assert len(samples) / rate == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize("codec", ["aac", "eac3"])
def test_a_recording_with_bad_reception_is_converted(convert, codec, name):
    whole = Path(film("in.ts", f"{H264} -g 12 -c:a {codec}", seconds=3, sound=True)).read_bytes()
    cells = np.frombuffer(whole, np.uint8).reshape(-1, 188)
    received = np.random.default_rng(0).random(len(cells)) > 0.04
    received[:40] = True
    Path("in.ts").write_bytes(cells[received].tobytes()[:-300])
    convert("in.ts", name)
    assert streams(name, "audio")[0]["codec_name"] == codec
    assert float(probe(name)["format"]["duration"]) == pytest.approx(3, abs=0.15)


def test_fonts_stay_attached_or_are_named_before_the_work(convert):
    Path("face.ttf").write_bytes(b"glyphs")
    furnished("in.mkv", "-c:a flac -c:s ass -attach face.ttf -metadata:s:t mimetype=font/ttf")
    convert("in.mkv", "out.mkv")
    with av.open("out.mkv") as container:
        assert [(s.name, s.data) for s in container.streams.attachments] == [
            ("face.ttf", b"glyphs")
        ]
    assert "face.ttf" in convert("in.mkv", "out.mp4")[0]


def test_bitmap_subtitles_are_copied_or_named_before_the_work(convert):
    film("plain.mkv", seconds=0.5)
    with av.open("plain.mkv") as source, av.open("in.mkv", "w") as target:
        picture = target.add_stream_from_template(source.streams.video[0])
        bitmaps = target.add_mux_stream("hdmv_pgs_subtitle", time_base=Fraction(1, 1000))
        end_of_display = av.Packet(b"\x80\0\0")
        end_of_display.stream, end_of_display.pts, end_of_display.dts = bitmaps, 100, 100
        target.mux(end_of_display)
        for packet in source.demux():
            if packet.size:
                packet.stream = picture
                target.mux(packet)
    convert("in.mkv", "out.mkv")
    assert media.packets("out.mkv", "subtitles") == [b"\x80\0\0"]
    assert "subtitle track 1 (hdmv_pgs_subtitle)" in convert("in.mkv", "out.mp4")[0]


def test_outputs_without_tracks_name_what_they_leave_out(convert):
    film("in.mov", f"{H264} -timecode 01:00:00:00", seconds=0.25, sound=True)
    notice = convert("in.mov", "out.y4m")[0]
    assert "sound track 1 (aac" in notice and "timecode track 2" in notice


def test_a_cover_stays_a_cover(convert):
    film("plain.mp4", seconds=0.25)
    ffmpeg("-f lavfi -i color=red:size=256x256 -frames:v 1 cover.png")
    ffmpeg("-i cover.png -i plain.mp4 -map 1 -map 0 -c copy -disposition:v:1 attached_pic in.mp4")
    for source, name in [("in.mp4", "out.mp4"), ("in.mp4", "out.mkv"), ("out.mkv", "back.mp4")]:
        assert len(convert(source, name)) == 1
        picture, cover = streams(name, "video")
        assert picture["width"] == 128 and cover["disposition"]["attached_pic"]
        assert len(video(name)) == 2 * len(video(source))
        assert ffmpeg(f"-i {name} -map 0:v:1 -c copy -f data -") == Path("cover.png").read_bytes()


def test_tags_that_are_not_utf8_are_no_obstacle(convert):
    film("plain.mkv", f"{H264} -metadata title=cafX", seconds=0.25)
    Path("in.mkv").write_bytes(Path("plain.mkv").read_bytes().replace(b"cafX", b"caf\xe9"))
    convert("in.mkv", "out.mkv")
    assert b"caf\xe9" in Path("out.mkv").read_bytes()


@pytest.mark.parametrize(
    ("timing", "wanted_cues", "wanted_chapters"),
    [
        ("--slow=0.5", [(0.1, 0.4), (0.6, 0.9)], [(0, 0.5), (0.5, 1)]),
        ("--ramp=0:1,2:3", [(0.22, 1.12), (1.92, 3.42)], [(0, 1.5), (1.5, 4)]),
    ],
)
def test_subtitles_and_chapters_follow_the_time_map(convert, timing, wanted_cues, wanted_chapters):
    furnished("in.mkv", "-c:a flac -c:s ass")
    convert("in.mkv", "out.mkv", timing)
    assert [cue[:2] for cue in cues("out.mkv")] == wanted_cues
    assert [chapter[:2] for chapter in chapters("out.mkv")] == wanted_chapters


def test_a_cue_that_does_not_decode_is_counted(convert):
    furnished("whole.mkv", "-c:a flac -c:s srt")
    Path("in.mkv").write_bytes(Path("whole.mkv").read_bytes().replace(b"hello", b"h\xe9llo"))
    assert "1 damaged packet in subtitle track 3" in convert("in.mkv", "out.mp4")[-1]
