import itertools
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vfi_jax.video.clock import Stamped, exact_times, usual_rate

seeded = settings(derandomize=True, deadline=None, max_examples=100)
rates = st.sampled_from([24, 25, 30, 60, 120]).flatmap(
    lambda rate: st.sampled_from([Fraction(rate), Fraction(rate * 1000, 1001)])
)
ticks = st.sampled_from([Fraction(1, 1000), Fraction(1, 600), Fraction(1, 90000)])


def timed(stamps, rate, tick):
    return list(exact_times((Stamped(i, stamp) for i, stamp in enumerate(stamps)), rate, tick))


@seeded
@given(rates, ticks, st.fractions(0, 9999, max_denominator=997))
def test_rounded_stamps_become_the_exact_rate_again(rate, tick, start):
    stamps = [round((start + k / rate) / tick) * tick for k in range(48)]
    assert usual_rate([Fraction(1000), None, rate], stamps) == rate
    assert {frame.end - frame.time for frame in timed(stamps, rate, tick)} == {1 / rate}


@seeded
@given(rates, ticks, st.lists(st.none() | st.integers(-50, 300), min_size=1, max_size=30))
def test_any_stamps_give_every_frame_a_rising_time(rate, tick, stamps):
    frames = timed([None if s is None else s * tick for s in stamps], rate, tick)
    assert [frame.frame for frame in frames] == list(range(len(stamps)))
    assert all(frame.time < frame.end for frame in frames)
    assert all(a.end == b.time for a, b in itertools.pairwise(frames))


@seeded
@given(rates, st.lists(st.integers(3, 400), min_size=1, max_size=30))
def test_variable_times_move_by_no_more_than_their_rounding(rate, steps):
    tick = Fraction(1, 1000)
    stamps = [total * tick for total in itertools.accumulate(steps)]
    frames = timed(stamps, rate, tick)
    assert all(abs(f.time - stamp) <= tick for f, stamp in zip(frames, stamps, strict=True))


def test_soft_telecine_has_the_films_rate_and_its_missing_times_filled():
    field = Fraction(1001, 60000)
    lengths = [(3 - k % 2) * field for k in range(24)]
    times = list(itertools.accumulate(lengths, initial=Fraction(0)))[:-1]
    rate = usual_rate([Fraction(30000, 1001)], times)
    assert rate == Fraction(24000, 1001)
    stamps = [Stamped(k, None if k % 3 else times[k], lengths[k]) for k in range(24)]
    made = [float(frame.time) for frame in exact_times(stamps, rate, Fraction(1, 90000))]
    assert made == pytest.approx(times, abs=1e-6)


def test_one_wild_stamp_does_not_move_the_rest():
    stamps = [Fraction(k, 25) for k in (0, 1, 9000, 3, 4)]
    frames = timed(stamps, Fraction(25), Fraction(1, 1000))
    assert [frame.time * 25 for frame in frames] == [0, 1, 2, 3, 4]
