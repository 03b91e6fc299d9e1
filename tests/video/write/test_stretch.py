from fractions import Fraction

import numpy as np
import pytest

from vfi_jax.video.timeline import TimeMap
from vfi_jax.video.write.stretch import Stretcher

RATE = 16_000


def stretched(sound, time_map, block=1000):
    """The sound on the output's clock, from its time zero."""
    stretcher = Stretcher(time_map, RATE, 1, 0)
    padded = np.concatenate([sound, np.zeros(RATE)])[:, None]
    blocks = (padded[at : at + block] for at in range(0, len(padded), block))
    result = np.concatenate([out for samples in blocks for out in stretcher.push(samples)])
    length = round(time_map.place(Fraction(len(sound), RATE)) * RATE)
    return result[-stretcher.output_start :, 0][:length]


def random_map(rng):
    slowdowns = np.exp(rng.uniform(np.log(0.25), np.log(8), 3))
    return TimeMap(ramp=tuple((t, Fraction(round(s * 100), 100)) for t, s in enumerate(slowdowns)))


@pytest.mark.parametrize("seed", range(8))
def test_each_click_sounds_once_and_at_its_time(seed):
    rng = np.random.default_rng(seed)
    time_map, times = random_map(rng), np.arange(2 * RATE) / RATE
    sound = 0.2 * np.sin(2 * np.pi * 110 * times) + rng.normal(0, 0.003, len(times))
    clicks = (RATE * (np.arange(0.2, 1.9, 0.4) + rng.uniform(-0.05, 0.05, 5))).astype(int)
    for click in clicks:
        sound[click : click + 48] += 0.7 * np.cos(np.arange(48) * 1.5)
    loud = np.flatnonzero(np.abs(np.diff(stretched(sound, time_map))) > 0.2) / RATE
    starts = loud[np.diff(loud, prepend=-1) > 0.005]
    wanted = [float(time_map.place(Fraction(int(click), RATE))) for click in clicks]
    np.testing.assert_allclose(starts, wanted, atol=0.002)


@pytest.mark.parametrize("seed", range(4))
def test_a_tone_keeps_its_pitch_and_its_loudness(seed):
    rng = np.random.default_rng(seed)
    time_map, pitch = random_map(rng), rng.uniform(60, 1500)
    result = stretched(np.sin(2 * np.pi * pitch * np.arange(2 * RATE) / RATE), time_map)
    middle = result[RATE // 20 : round(time_map.place(Fraction(19, 10)) * RATE)]
    power = np.abs(np.fft.rfft(middle * np.hanning(len(middle)))) ** 2
    is_near = np.abs(np.fft.rfftfreq(len(middle), 1 / RATE) - pitch) < 3 + pitch / 200
    assert power[is_near].sum() > 0.99 * power.sum()
    assert middle.std() == pytest.approx(0.5**0.5, rel=0.02)


def test_the_result_does_not_depend_on_how_the_sound_arrives():
    rng = np.random.default_rng(0)
    sound = rng.normal(0, 0.1, RATE) * (np.arange(RATE) % 3000 < 900)
    time_map = random_map(rng)
    np.testing.assert_array_equal(stretched(sound, time_map, 37), stretched(sound, time_map, 9000))
