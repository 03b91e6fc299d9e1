from pathlib import Path

import av
import numpy as np
import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import H264, encode, ffmpeg, film, probe, streams, texture, video


def test_the_default_doubles_the_frames_and_copies_the_sound(convert):
    film("in.mp4", sound=True)
    lines = convert("in.mp4", "out.mp4", method=None)
    np.testing.assert_allclose(video("out.mp4").times, np.arange(48) / 48, atol=1e-6)
    assert float(probe("out.mp4")["format"]["duration"]) == pytest.approx(1, abs=0.002)
    assert media.packets("out.mp4", "audio") == media.packets("in.mp4", "audio")
    assert len(lines) == 1
    assert "24 frames in, 48 out, 0 cuts, 0 repeats" in lines[0] and "frames/s on" in lines[0]
    assert sorted(path.name for path in Path().iterdir()) == ["in.mp4", "out.mp4"]


@pytest.mark.parametrize("name", ["out.mp4", "out.mov", "out.mkv", "out.webm", "out.ts"])
def test_the_default_encode_is_visually_lossless_across_chunks(convert, name):
    source = np.array([texture(2 * n) for n in range(100)])
    encode("in.y4m", source, "gray", "")
    convert("in.y4m", name)
    made = video(name)
    np.testing.assert_allclose(made.times - made.times[0], np.arange(200) / 48, atol=6e-4)
    worst = ((made.luma[::2] - source.astype(float)) ** 2).mean((1, 2)).max()
    assert 10 * np.log10(255**2 / worst) > 38


def test_source_frames_are_kept_bit_for_bit_and_the_last_is_repeated(convert):
    film("in.mp4")
    convert("in.mp4", "out.mkv", "--factor=3", "--codec=ffv1", method=None)
    source, made = video("in.mp4"), video("out.mkv")
    assert len(made) == 72
    for kept, original in zip(made.planes[::3], source.planes, strict=True):
        assert all(map(np.array_equal, kept, original))
    assert (made.luma[-3:] == source.luma[-1]).all()


@pytest.mark.parametrize(
    ("flag", "rate", "count"),
    [("60", "60/1", 60), ("59.94", "60000/1001", 60), ("60000/1001", "60000/1001", 60),
     ("10", "10/1", 10)],
)  # fmt: skip
def test_fps_gives_that_rate(convert, flag, rate, count):
    film("in.mp4", sound=True)
    convert("in.mp4", "out.mp4", f"--fps={flag}")
    (stream,) = streams("out.mp4", "video")
    assert (stream["avg_frame_rate"], int(stream["nb_frames"])) == (rate, count)
    assert streams("out.mp4", "audio")


@pytest.mark.parametrize(
    ("timing", "count"),
    [("--fps=60", 60), ("--factor=3", 72), ("--factor=5", 120), ("--slow=2.5", 60),
     ("--slow=4 --fps=30", 120), ("--slow=0.75", 18), ("--slow=2 --factor=2", 96)],
)  # fmt: skip
def test_a_steady_change_advances_evenly(convert, timing, count):
    ramp = [texture(0).astype(np.uint16) * 100 + 1200 * n for n in range(24)]
    encode("in.mkv", ramp, "gray16le")
    convert("in.mkv", "out.mkv", *timing.split())
    level = (video("out.mkv").luma[:, 0, 0] - float(ramp[0][0, 0])) / 1200
    np.testing.assert_allclose(level, np.minimum(np.arange(count) * 24 / count, 23), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_picture_and_sound_follow_any_ramp(convert, seed):
    rng = np.random.default_rng(seed)
    times, slowdowns = np.sort(rng.choice(20, 3, False)) / 10, rng.choice([0.5, 1, 2, 4], 3)
    at, fps = rng.integers(10, 50) / 30, 30 / min(*slowdowns, 1)  # So the flash is never skipped.
    media.flash_and_beep("in.mkv", f"{H264} -c:a flac", at=at)
    ramp = ",".join(f"{time}:{slowdown}" for time, slowdown in zip(times, slowdowns, strict=True))
    convert("in.mkv", "out.mkv", f"--ramp={ramp}", f"--fps={fps}")

    def placed(time):
        moments = np.linspace(0, time, 10_001)
        return np.trapezoid(np.interp(moments, times, slowdowns), moments)

    made = video("out.mkv")
    np.testing.assert_allclose(made.times, np.arange(len(made)) / fps, atol=1e-3)
    assert -1e-6 < len(made) / fps - placed(2) < 1 / fps
    assert media.flash_time("out.mkv") == pytest.approx(placed(at), abs=1 / fps)
    start, samples, rate = media.sound("out.mkv")
    middle_of_beep = start + np.average(np.arange(len(samples)), weights=samples**2) / rate
    assert middle_of_beep == pytest.approx(placed(at + 0.025), abs=1 / fps)
    assert start + len(samples) / rate == pytest.approx(placed(2), abs=1 / fps)


@pytest.mark.parametrize(("slow", "name"), [(4, "out.mp4"), (1.5, "out.mkv"), (16, "out.webm")])
def test_slow_motion_stretches_the_sound_at_its_own_pitch(convert, slow, name):
    film("in.mp4", sound=True, seconds=0.5)
    convert("in.mp4", name, f"--slow={slow}")
    made = video(name)
    np.testing.assert_allclose(np.diff(made.times), 1 / 24, atol=1e-3)
    assert len(made) == 12 * slow
    _, samples, rate = media.sound(name)
    assert len(samples) / rate == pytest.approx(slow / 2, abs=0.05)
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == pytest.approx(440, abs=4)


@pytest.mark.parametrize("slow", [2, 8])
def test_slow_sound_stays_on_its_picture(convert, slow):
    media.flash_and_beep("in.mkv", f"{H264} -c:a flac")
    convert("in.mkv", "out.mkv", f"--slow={slow}")
    assert media.flash_time("out.mkv") == pytest.approx(slow, abs=1e-3)
    start, samples, rate = media.sound("out.mkv")
    middle_of_beep = start + np.average(np.arange(len(samples)), weights=samples**2) / rate
    assert middle_of_beep / slow == pytest.approx(1.025, abs=1 / 60)


def test_an_ntsc_rate_survives_matroskas_rounding(convert):
    picture = "-f lavfi -i testsrc2=size=32x32:rate=24000/1001:duration=20.02"
    ffmpeg(f"{picture} -f lavfi -i sine=duration=20.02:sample_rate=8000 {H264} -c:a flac in.mkv")
    convert("in.mkv", "out.mp4")
    assert streams("out.mp4", "video")[0]["avg_frame_rate"] == "48000/1001"
    np.testing.assert_allclose(video("out.mp4").times, np.arange(960) * 1001 / 48000, atol=1e-6)
    start, samples, rate = media.sound("out.mp4")
    assert start + len(samples) / rate == pytest.approx(20.02, abs=1e-3)


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_a_variable_rate_keeps_its_times(convert, suffix):
    name, thinning = f"in.{suffix}", r"select=lt(t\,1)+not(mod(n\,3))"
    media.flash_and_beep(name, H264, at=2, seconds=3, filters=thinning)
    source = video(name).times
    convert(name, "divided.mp4")
    made = video("divided.mp4").times
    np.testing.assert_allclose(made[::2], source, atol=1e-3)
    np.testing.assert_allclose(made[1:-1:2], (source[1:] + source[:-1]) / 2, atol=1e-3)
    convert(name, "steady.mp4", "--fps=60")
    np.testing.assert_allclose(np.diff(video("steady.mp4").times), 1 / 60, atol=1e-6)
    for output in ("divided.mp4", "steady.mp4"):
        assert media.flash_time(output) == pytest.approx(media.beep_time(output), abs=0.004)


def test_y4m_has_no_timestamps_so_a_variable_rate_becomes_steady(convert):
    media.flash_and_beep(
        "in.mkv", H264, at=2, seconds=3, filters=r"select=lt(t\,1.7)+not(mod(n\,3))"
    )
    convert("in.mkv", "out.y4m")
    assert media.flash_time("out.y4m") == pytest.approx(2, abs=1e-3)


def test_a_long_gap_is_a_pause_and_not_slow_motion(convert):
    pause = r"-vf setpts=PTS+gte(N\,6)*2/TB -vsync vfr -c:v ffv1"
    encode("in.mkv", [texture(2 * n) for n in range(12)], "gray", pause)
    convert("in.mkv", "out.mkv", "--fps=48")
    assert (video("out.mkv").luma[10:108] == texture(10)).all()


@pytest.mark.parametrize("name", ["out.mkv", "out.mp4", "out.ts"])
def test_a_late_picture_stays_late(convert, name):
    film("in.mkv", f"-vf setpts=PTS+0.5/TB -vsync passthrough {H264} -c:a mp2", sound=True)
    lead = video("in.mkv").times[0] - media.sound("in.mkv")[0]
    convert("in.mkv", name)
    assert lead == pytest.approx(0.5, abs=0.02)
    assert video(name).times[0] - media.sound(name)[0] == pytest.approx(lead, abs=0.025)


def test_a_file_without_a_length_is_read_to_its_end(convert):
    picture = media.PICTURE.format(rate=24, seconds=1)
    Path("in.webm").write_bytes(ffmpeg(f"{picture} -c:v libvpx -f webm -"))
    convert("in.webm", "out.mp4")
    assert len(video("out.mp4")) == 48


def test_the_last_frame_of_a_live_recording_lasts_a_usual_time(convert):
    jitter = "-vf settb=1/1000,setpts=PTS+floor(random(0)*12) -vsync passthrough"
    film("in.webm", f"{jitter} -enc_time_base 1/1000 -c:v libvpx -live 1")
    convert("in.webm", "out.mp4")
    assert np.diff(video("out.mp4").times)[-1] == pytest.approx(1 / 48, rel=0.2)


def test_a_gif_gets_its_highest_rate_when_none_was_asked_for(convert):
    convert(film("in.mp4", rate=30), "out.gif")
    np.testing.assert_allclose(video("out.gif").times, np.arange(50) / 50, atol=1e-6)


def test_loop_leads_the_last_frame_to_the_first(convert):
    source = [texture(5 * np.sin(n * np.pi / 6 + 0.3)) for n in range(12)]
    encode("in.mkv", source, "gray")
    convert("in.mkv", "out.mkv", "--loop")
    made = video("out.mkv").luma
    assert len(made) == 24
    np.testing.assert_allclose(made[-1], (source[-1] / 2 + source[0] / 2), atol=0.51)


@pytest.mark.parametrize("sound", ["aac", "flac -strict -2"])
def test_start_and_end_cut_picture_and_sound_alike(convert, sound):
    media.flash_and_beep("in.mp4", f"{H264} -c:a {sound}")
    convert("in.mp4", "out.mp4", "--start=0.5", "--end=0:01.5")
    np.testing.assert_allclose(video("out.mp4").times, np.arange(60) / 60, atol=1e-6)
    assert media.flash_time("out.mp4") == pytest.approx(0.5)
    assert media.beep_time("out.mp4") == pytest.approx(0.5, abs=0.003)
    assert float(probe("out.mp4")["format"]["duration"]) == pytest.approx(1, abs=0.025)


def test_a_late_start_gives_the_frames_that_decoding_everything_gives(convert):
    film("in.mp4", f"{H264} -g 10", rate=4, seconds=50)
    convert("in.mp4", "out.y4m", "--start=45", "--factor=1", "--keep_repeats")
    np.testing.assert_array_equal(video("out.y4m").luma, video("in.mp4").luma[180:])


def test_an_edit_list_hides_its_frames_and_keeps_the_sound_in_step(convert):
    media.flash_and_beep("whole.mp4", H264)
    ffmpeg("-ss 0.5 -i whole.mp4 -c copy in.mp4")
    for name in ("out.mp4", "out.mkv"):
        convert("in.mp4", name)
        assert len(video(name)) == 90
        assert media.flash_time(name) == pytest.approx(media.beep_time(name), abs=0.003)
        assert media.flash_time(name) == pytest.approx(0.5, abs=0.05)


def test_joined_transport_streams_play_on_in_step(convert):
    film("first.ts", f"{H264} -c:a aac -output_ts_offset 7000", rate=30, sound=True)
    ffmpeg("-i first.ts -c:v copy -af volume=0 -c:a aac -output_ts_offset 7000 quiet.ts")
    media.flash_and_beep("second.ts", f"{H264} -c:a aac")
    Path("in.ts").write_bytes(Path("quiet.ts").read_bytes() + Path("second.ts").read_bytes())
    convert("in.ts", "out.mkv")
    made = video("out.mkv")
    assert len(made) == 180 and made.times[0] < 0.1 and made.times[-1] < 3.2
    with av.open("out.mkv") as container:
        loud = (f for f in container.decode(audio=0) if np.abs(f.to_ndarray()).max() > 0.3)
        assert next(loud).time == pytest.approx(media.flash_time("out.mkv"), abs=0.025)


@pytest.mark.parametrize("name", ["in.h264", "in.avi"])
def test_frames_without_timestamps_follow_the_rate(convert, name):
    film(name)
    convert(name, "out.mp4")
    np.testing.assert_allclose(video("out.mp4").times, np.arange(48) / 48, atol=1e-6)


def test_frames_that_share_a_timestamp_are_all_kept(convert):
    encode("steady.mkv", [texture(2 * n) for n in range(12)], "gray")
    ffmpeg(r"-i steady.mkv -c copy -bsf:v setts=ts=if(eq(N\,5)\,PREV_OUTPTS\,PTS) in.mkv")
    assert len(set(video("in.mkv").times)) == 11
    convert("in.mkv", "out.mkv")
    np.testing.assert_allclose(video("out.mkv").times, np.arange(24) / 48, atol=1e-3)
