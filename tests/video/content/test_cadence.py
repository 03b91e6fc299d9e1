import functools
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from tests.video.content.pictures import YUV, frames_of, view
from vfi_jax.methods.interface import Frame
from vfi_jax.video.content import LOOK_AHEAD, mark


@functools.cache
def picture(shot, x):
    return next(frames_of([view(shot, x)])).planes


def film(places, rate, shot=lambda place: 0):
    return [Frame(picture(shot(x), 2 * x), Fraction(n) / rate) for n, x in enumerate(places)]


def shown(own, rate, count, phase=0):
    return [math.floor(Fraction(n * own, rate) + phase) for n in range(count)]


def kept_times(frames, **options):
    return [marked.frame.time for marked in mark(frames, YUV, **options) if not marked.repeat]


@pytest.mark.parametrize(
    ("own", "rate"),
    [(24, 30), (24, 50), (24, 60), (25, 30), (25, 60), (30, 50), (30, 60), (50, 60), (24, 25),
     (12, 30), (15, 60), (16, 30), (18, 24), (20, 30), (22, 30), (24, 120)],
)  # fmt: skip
def test_a_steady_cadence_gets_even_times(own, rate):
    phase = Fraction(int(np.random.default_rng([own, rate]).integers(own)), rate)
    places = shown(own, rate, 70, phase)
    times = kept_times(film(places, rate))
    assert len(times) == len(set(places)) and times[0] == 0
    # The search starts when a repeat is near, and one frame in 25 may be far off.
    steps = np.diff(times)[19 if rate == 25 else 0 :]
    assert set(steps) == {Fraction(1, own)}


def test_a_short_film_is_even_too():
    assert set(np.diff(kept_times(film(shown(24, 30, 13), 30)))) == {Fraction(1, 24)}


def test_a_cadence_goes_on_through_a_standstill():
    places = [min(x, 20) + max(x - 40, 0) for x in shown(24, 30, 70)]
    assert set(np.diff(kept_times(film(places, 30)))) == {Fraction(1, 24)}


def test_an_edit_starts_the_cadence_anew():
    places = shown(24, 30, 31) + [100 + x for x in shown(24, 30, 30, Fraction(3, 5))]
    marks = list(mark(film(places, 30, shot=lambda x: x // 100), YUV))
    assert marks[31].cut and marks[31].frame.time == Fraction(31, 30)
    for shot in (marks[:31], marks[31:]):
        assert set(np.diff([m.frame.time for m in shot if not m.repeat])) == {Fraction(1, 24)}


@pytest.mark.parametrize("dropped", [[12], [12, 17], [9, 20, 24, 37], range(4, 50, 5)])
def test_a_capture_that_drops_frames_keeps_its_times(dropped):
    frames = film([n - (n in dropped) for n in range(50)], 30)
    assert kept_times(frames) == [Fraction(n, 30) for n in range(50) if n not in dropped]


def test_a_new_detail_on_a_due_repeat_is_kept():
    frames = film(shown(24, 30, 40), 30)
    luma, *chroma = frames[21].planes
    luma = luma.copy()
    luma[50:52, 50:52] ^= 64
    frames[21] = frames[21]._replace(planes=(luma, *chroma))
    even = [Fraction(n, 24) for n in range(32)]
    assert kept_times(frames) == sorted([*even, Fraction(21, 30)])


def test_a_hold_on_twos_stays_whole():
    places = [min(x, 12) + max(x - 18, 0) for x in shown(12, 24, 60)]
    assert not any(marked.repeat for marked in list(mark(film(places, 24), YUV))[25:38])


@pytest.mark.parametrize("length", [3, 8, 9])
def test_repair_takes_freezes_of_up_to_eight_frames_for_repeats(length):
    frozen = range(6, 6 + length)
    frames = film([5 if n in frozen else n for n in range(22)], 60)
    assert len(kept_times(frames)) == 22
    expected = [Fraction(n, 60) for n in range(22) if n not in frozen or length > 8]
    assert kept_times(frames, repair=True) == expected


def test_keep_repeats_changes_nothing():
    frames = film(shown(24, 30, 30), 30)
    assert kept_times(frames, keep_repeats=True) == [frame.time for frame in frames]


@pytest.mark.parametrize("seed", range(6))
def test_times_always_rise_and_stay_within_a_frame(seed):
    rng = np.random.default_rng(seed)
    places, durations = [0], []
    while len(places) < 130:
        own = int(rng.choice([0, 15, 24, 24, 25, 30, 50, 60]))
        start = places[-1] % 100 // 2 + 100 * int(rng.integers(2))
        piece = shown(own, 60, rng.integers(3, 45), Fraction(int(rng.integers(60)), 60))
        places += [start + x for x in piece]
        durations += [Fraction(1, int(rng.choice([60, 60, 60, 50, 30])))] * len(piece)
    times = [0, *itertools.accumulate(durations)]
    frames = [Frame(picture(x // 100, 2 * x), t) for x, t in zip(places, times, strict=True)]
    unread, kept = iter(frames), []
    for n, marked in enumerate(mark(unread, YUV, repair=bool(seed % 2))):
        assert len(frames) - unread.__length_hint__() <= n + 1 + LOOK_AHEAD
        if marked.cut or marked.repeat or n == 0:
            assert marked.frame.time == times[n] and not (marked.cut and marked.repeat)
        else:
            assert times[n - 1] < marked.frame.time < [*times, math.inf][n + 1]
        kept += [] if marked.repeat else [marked.frame.time]
    assert n == len(frames) - 1 and min(np.diff(kept)) > 0
