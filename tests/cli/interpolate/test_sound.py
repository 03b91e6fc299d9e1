"""Converted sound keeps its channels and its time, and its losses are told."""

import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import H264, ffmpeg, film, streams

CARD = media.PICTURE.format(rate=24, seconds=0.5)
PITCHES = {"FL": 300, "FR": 500, "FC": 700, "LFE": 60, "BL": 900, "BR": 1100, "BC": 1300}


def pitches(path):
    """The pitch in each channel that is not silent, by its speaker."""
    with av.open(path) as file:
        frames = list(file.decode(audio=0))
        resampler = av.AudioResampler("flt")
        flat = [out.to_ndarray()[0] for frame in frames for out in resampler.resample(frame)]
    names = [channel.name.replace("S", "B") for channel in frames[0].layout.channels]
    spectra = np.abs(np.fft.rfft(np.concatenate(flat).reshape(-1, len(names)).T, 48_000))
    peaks = {name: s.argmax() for name, s in zip(names, spectra, strict=True) if s.max() > 100}
    return {name: round(int(pitch), -1) for name, pitch in peaks.items()}


@pytest.mark.parametrize(
    ("layout", "name"),
    [("2.1", "out.mp4"), ("2.1", "out.webm"), ("quad", "out.mp4"), ("quad", "out.m2ts"),
     ("4.0", "out.webm"), ("5.0(side)", "out.webm"), ("5.1(side)", "out.mp4")],
)  # fmt: skip
def test_each_channel_keeps_its_place(convert, layout, name):
    speakers = [channel.name.replace("S", "B") for channel in av.AudioLayout(layout).channels]
    tones = "|".join(f"sin(2*PI*{PITCHES[speaker]}*t)/4" for speaker in speakers)
    sound = f"-f lavfi -i aevalsrc={tones}:c={layout}:d=0.5:s=48000"
    ffmpeg(f"{CARD} {sound} {H264} -c:a pcm_s16le in.mov")
    convert("in.mov", name)
    assert pitches(name) == {speaker: PITCHES[speaker] for speaker in speakers}


def test_a_mixdown_is_said(convert):
    film("in.mkv", f"{H264} -c:a flac -ac 8", seconds=0.25, sound=True)
    assert "mixed down to 5.1" in convert("in.mkv", "out.m2ts")[0]


def test_surround_that_begins_late_is_kept_and_said(convert):
    parts = [film(f"{n}.ts", f"{H264} -c:a ac3 -ac {n}", seconds=0.5, sound=True) for n in (2, 6)]
    Path("in.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    assert "stereo and 5.1" in convert("in.ts", "out.webm")[0]
    assert streams("out.webm", "audio")[0]["channels"] == 6


def test_blu_ray_streams_get_sound_that_they_can_name(convert):
    convert(film("in.mp4", seconds=0.25, sound=True), "out.m2ts")
    (stream,) = streams("out.m2ts", "audio")
    assert (stream["codec_name"], stream["codec_tag_string"]) == ("ac3", "AC-3")


def spoil_sound(chosen):
    """Writes in.mkv, in which the sound packets whose numbers are `chosen` do not decode."""
    film("whole.mkv", f"{H264} -c:a alac", sound=True)
    data = Path("whole.mkv").read_bytes()
    for packet in media.packets("whole.mkv", "audio")[chosen]:
        data = data.replace(packet, b"\xdf" * len(packet))
    Path("in.mkv").write_bytes(data)


def test_sound_that_does_not_decode_is_counted_and_leaves_silence(convert):
    spoil_sound(slice(3, 5))
    assert "2 damaged packets in sound track 1" in convert("in.mkv", "out.webm")[-1]
    _, samples, rate = media.sound("out.webm")
    assert len(samples) / rate == pytest.approx(1, abs=0.01)
    assert np.abs(samples[13_000:20_000]).max() < 0.01 < np.abs(samples[22_000:23_000]).max()


def test_a_track_of_which_nothing_decodes_is_named_before_the_work(convert):
    spoil_sound(slice(None))
    assert "sound track 1 (alac)" in convert("in.mkv", "out.webm")[0]
    assert not streams("out.webm", "audio")


def with_gap(seconds):
    jump = f"-af asetpts=PTS+gte(T\\,0.5)*{seconds}/TB"
    return film("in.mkv", f"{jump} {H264} -c:a flac", sound=True)


@pytest.mark.parametrize("seconds", [20, 3000])
def test_a_gap_in_the_sound_takes_no_memory_and_keeps_the_time(convert, seconds):
    convert(film("warm.mkv", seconds=0.125), "warm.webm")
    source = with_gap(seconds)
    tracemalloc.start()
    convert(source, "out.webm")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6e6  # Twenty seconds of samples would take 7.7e6 bytes.
    with av.open("out.webm") as file:
        loud = [f.time for f in file.decode(audio=0) if np.abs(f.to_ndarray()).max() > 0.05]
    assert loud[-1] == pytest.approx(seconds + 1, abs=0.05)
    assert not [time for time in loud if 0.65 < time < seconds + 0.45]


def test_a_gap_that_mp4_cannot_hold_is_refused_at_once(refuse):
    assert "has a gap of 100000." in refuse(with_gap(100_000), "out.mp4")


@pytest.mark.parametrize(
    ("timing", "flash"),
    [("--slow=0.5", 0.5), ("--slow=8", 8), ("--ramp=0:1,1:4,2:0.5", 2.5),
     ("--ramp=0:0.5,2:1.5 --start=0.4", 0.51)],
)  # fmt: skip
def test_a_beep_starts_on_its_flash_under_any_map(convert, timing, flash):
    media.flash_and_beep("in.ts", f"-s 32x32 {H264} -c:a aac", seconds=1.5)
    convert("in.ts", "out.mkv", "--fps=60", *timing.split())
    assert media.beep_time("out.mkv") == pytest.approx(media.flash_time("out.mkv"), abs=1 / 60)
    assert media.flash_time("out.mkv") == pytest.approx(flash, abs=0.25)


def test_slowed_lossless_sound_stays_lossless_where_it_can(convert):
    film("in.mov", f"{H264} -c:a pcm_s24le", seconds=0.25, sound=True)
    for name, codec in [("out.mov", "pcm_s24le"), ("out.mkv", "flac")]:
        assert len(convert("in.mov", name, "--slow=2")) == 1
        assert streams(name, "audio")[0]["codec_name"] == codec
