from fractions import Fraction

import numpy as np
import pytest

from tests.cli.interpolate.media import encode, texture, video
from vfi_jax.methods.interface import Interval
from vfi_jax.video.job import Request, interpolate_video
from vfi_jax.video.job.opening import Job
from vfi_jax.video.job.running import Shared
from vfi_jax.video.timeline import Timing

GAMMA = 2.25


def bar(left):
    """A white bar, 8 pixels wide, wherever it lies between pixels."""
    x = np.arange(256)
    cover = np.clip(np.minimum(x + 1, left + 8) - np.maximum(x, left), 0, 1)
    return np.tile(np.round(255 * cover ** (1 / GAMMA)), (16, 1)).astype(np.uint8)


class Oracle:
    """Knows that the bar moves `speed` pixels a frame, so that only the shutter is tested."""

    run_in = look_ahead = 0

    def __init__(self, speed):
        self.speed, self.samples = speed, 0

    def analyse(self, shot, layout):
        shot = iter(shot)
        time = next(shot).time
        for frame in shot:
            flow = np.full((1, 1, 2), [self.speed, 0], np.float32)
            yield Interval(lambda t, n=time * 24: self.render(n + t), lambda flow=flow: flow)
            time = frame.time

    def render(self, number):
        self.samples += 1
        return (bar(20 + self.speed * number),)


@pytest.mark.parametrize(
    ("speed", "fps", "degrees"), [(24, 24, 180), (24, 48, 360), (2, 24, 180), (3, 3, 360)]
)
def test_blur_is_the_light_along_the_motion(monkeypatch, speed, fps, degrees):
    monkeypatch.setattr(Job, "layout_to_mark", None)
    count, method = min(60, 200 // speed), Oracle(speed)
    encode("in.mkv", [bar(20 + speed * n) for n in range(count)], "gray")
    timing = Timing(fps=Fraction(fps), shutter=Fraction(degrees))
    interpolate_video(Request(["in.mkv"], "out.mkv", timing), shared=Shared(method))
    made = video("out.mkv").luma
    assert len(made) == -(-count * fps // 24)
    for index, frame in enumerate(made):
        moments = (index + np.linspace(-0.5, 0.5, 401) * degrees / 360) * 24 / fps
        moments = np.minimum(moments[(moments >= 0) & (moments < count)], count - 1)
        light = np.mean([(bar(20 + speed * n)[0] / 255) ** GAMMA for n in moments], axis=0)
        np.testing.assert_allclose((frame[0] / 255) ** GAMMA, light, atol=0.13 / min(speed, 8))
    travel = speed * (count - 1) * degrees / 360
    assert 0.9 * travel <= method.samples <= travel + 2 * count


def test_the_default_method_blurs_a_pan_along_its_motion(convert):
    film = [texture(8 * n) for n in range(6)]
    encode("in.mkv", film, "gray", "-vf scale=out_range=full -pix_fmt yuv420p -c:v ffv1")
    convert("in.mkv", "out.mkv", "--factor=1", "--shutter=360", method=None)
    light = np.mean([(texture(x) / 255) ** GAMMA for x in np.linspace(20.05, 27.95, 80)], axis=0)
    wanted, inner = 255 * light ** (1 / GAMMA), np.s_[:, 12:-12]
    assert np.abs(video("out.mkv").luma[3] - wanted)[inner].mean() < 1
    assert np.abs(film[3] - wanted)[inner].mean() > 3


@pytest.mark.parametrize("fps", [24, 9, 60])
def test_blur_never_crosses_a_cut(convert, fps):
    noise = (
        np.random.default_rng(0).integers(160, 250, (24, 40), np.uint8).repeat(4, 0).repeat(4, 1)
    )
    shots = [texture(2 * n) // 3 for n in range(9)] + [noise[:, n : n + 128] for n in range(9)]
    encode("in.mkv", shots, "gray")
    assert "1 cut" in convert("in.mkv", "out.mkv", f"--fps={fps}", "--shutter=360")[-1]
    made = video("out.mkv")
    is_first_shot = np.arange(len(made)) * 24 < 9 * fps
    assert made.luma[is_first_shot].max() <= 85 and made.luma[~is_first_shot].min() >= 160


def test_workers_blur_across_their_chunks_as_one_does(convert):
    encode("in.mkv", [texture(2 * n, 48, 32) for n in range(100)], "gray")
    for workers in (1, 3):
        convert("in.mkv", f"{workers}.y4m", "--fps=10", "--shutter=360", f"--workers={workers}")
    assert len(video("1.y4m")) == 42
    np.testing.assert_array_equal(video("1.y4m").luma, video("3.y4m").luma)
