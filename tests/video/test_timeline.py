import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vfi_jax.video.timeline import Timeline, TimeMap, Timing

seeded = settings(derandomize=True, deadline=None, max_examples=60)
rates = st.sampled_from([Fraction(24000, 1001), Fraction(30000, 1001)]) | st.fractions(
    1, 120, max_denominator=9
)
steps = st.lists(
    st.fractions(Fraction(1, 200), Fraction(1, 4), max_denominator=1000), min_size=2, max_size=20
)
starts = st.fractions(0, 100, max_denominator=1000)
slowdowns = st.fractions(Fraction(1, 8), 8, max_denominator=8)
ramps = st.dictionaries(st.fractions(0, 2, max_denominator=10), slowdowns, min_size=1, max_size=5)
ramps = ramps.map(lambda knots: tuple(sorted(knots.items())))


def spans(start, steps):
    return list(itertools.pairwise(itertools.accumulate(steps, initial=start)))


def exposures(timeline, frames, fields=False):
    for start, end in frames:
        middle = (start + end) / 2
        for shown in [(start, middle), (middle, end)] if fields else [(start, end)]:
            for exposure in timeline.exposures(shown, (start, end)):
                assert shown[0] <= exposure.seen[0] <= exposure.seen[1] <= shown[1] + 1e-9
                yield exposure


def due(timing, rate, frames, fields=False):
    timeline = Timeline.of(timing, rate, frames[0][0])
    made = [e for e in exposures(timeline, frames, fields) if e.is_centre]
    assert all(e.span[0] < e.span[1] for e in made)
    assert all(a.span[1] == b.span[0] and a.seen < b.seen for a, b in itertools.pairwise(made))
    return timeline, made


def integral(ramp, start, stop):
    times = np.linspace(float(start), float(stop), 20_001)
    return np.trapezoid(np.interp(times, *np.array(ramp, float).T), times)


@seeded
@given(rates, starts, steps, st.integers(1, 9), st.booleans())
def test_a_factor_divides_every_frame_and_keeps_the_length(rate, start, steps, factor, fields):
    frames = spans(start, steps)
    _, made = due(Timing(factor=factor), rate, frames, fields)
    assert len(made) == factor * len(frames)
    assert [e.span[0] for e in made[::factor]] == [time for time, _ in frames]
    assert made[-1].span[1] == frames[-1][1]


@seeded
@given(rates, starts, steps, rates, slowdowns, st.booleans())
def test_fps_is_steady_at_any_pace_and_keeps_the_length(rate, start, steps, fps, slow, fields):
    timeline, made = due(Timing(fps=fps, slow=slow), rate, spans(start, steps), fields)
    assert timeline.rate == fps
    times = [start * slow + k / fps for k in range(math.ceil(sum(steps) * slow * fps))]
    assert [(e.span[0], e.seen[0]) for e in made] == [(time, time / slow) for time in times]


@seeded
@given(rates, st.integers(2, 40), slowdowns)
def test_slow_keeps_the_rate_and_shows_each_due_source_frame_once(rate, count, slow):
    _, made = due(Timing(slow=slow), rate, spans(Fraction(0), [1 / rate] * count))
    assert [e.span[0] for e in made] == [k / rate for k in range(math.ceil(count * slow))]
    on_source = [e.seen[0] * rate for e in made if (e.seen[0] * rate).denominator == 1]
    assert on_source == list(range(0, count, slow.denominator))


@seeded
@given(ramps, st.fractions(0, 2, max_denominator=50), st.fractions(-1, 3, max_denominator=1000))
def test_the_map_is_the_ramps_integral_and_has_an_inverse(ramp, origin, time):
    time_map = TimeMap(origin, None, ramp)
    assert time_map.place(time) == pytest.approx(integral(ramp, origin, time), abs=1e-5)
    assert time_map.source_time(time_map.place(time)) == pytest.approx(time, abs=1e-10)


@seeded
@given(ramps, rates, steps)
def test_a_ramps_frames_rise_and_last_as_long_as_its_integral(ramp, fps, steps):
    _, made = due(Timing(fps=fps, ramp=ramp), Fraction(24), spans(Fraction(0), steps))
    assert -1e-4 < len(made) / fps - integral(ramp, 0, sum(steps)) < 1 / fps + 1e-4
    middle = made[len(made) // 2]
    assert middle.span[0] == pytest.approx(integral(ramp, 0, middle.seen[0]), abs=1e-5)


@seeded
@given(rates, steps, slowdowns, st.integers(1, 360))
def test_the_shutter_is_open_around_each_frames_moment(fps, steps, slow, degrees):
    timing = Timing(fps=fps, slow=slow, shutter=Fraction(degrees))
    parts = exposures(Timeline.of(timing, Fraction(24), Fraction(0)), spans(Fraction(0), steps))
    reach = Fraction(degrees, 720) / fps
    for (time, _), group in itertools.groupby(parts, key=lambda exposure: exposure.span):
        group = list(group)
        assert sum(e.is_centre for e in group) == (time / slow < sum(steps))
        assert all(a.seen[1] == b.seen[0] for a, b in itertools.pairwise(group))
        assert group[0].seen[0] == max(0, (time - reach) / slow)
        assert group[-1].seen[1] == min(sum(steps), (time + reach) / slow)


@seeded
@given(st.integers(2, 9), st.fractions(1, 5, max_denominator=10), st.integers(5, 60))
def test_stills_fill_their_duration_and_end_on_the_last(stills, duration, fps):
    rate = Fraction(24)
    timeline = Timeline.of_stills(Timing(fps=Fraction(fps), duration=duration), rate, stills)
    made = list(exposures(timeline, spans(Fraction(0), [1 / rate] * stills)))
    assert len(made) == round(duration * fps)
    assert (made[0].seen[0], made[-1].seen[0] * rate) == (0, stills - 1)
