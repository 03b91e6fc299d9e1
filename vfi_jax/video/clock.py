"""Turns a file's timestamps, which may be rounded, repeated or missing, into exact rising times."""

import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

# Matroska rounds to 1/1000 s and QuickTime often to 1/600 s, and remuxing keeps that error.
MIN_ROUNDING, MAX_ROUNDING = Fraction(1, 1000), Fraction(1, 600)
FALLBACK_RATE = Fraction(25)
FILM_RATE, TELECINE_RATE = Fraction(24000, 1001), Fraction(30000, 1001)


class Stamped(NamedTuple, Generic[T]):
    """A frame with what its file says about it, in seconds."""

    frame: T
    time: Fraction | None
    duration: Fraction | None = None


class Timed(NamedTuple, Generic[T]):
    """A frame that is shown from `time` until `end`."""

    frame: T
    time: Fraction
    end: Fraction


def usual_rate(declared: Iterable[Fraction | None], times: Sequence[Fraction]) -> Fraction:
    """The first declared rate that the opening frames' `times` bear out, or else their own."""
    rates = [rate for rate in declared if rate]
    steps = [b - a for a, b in itertools.pairwise(sorted(set(times)))]
    if not steps:
        return rates[0] if rates else FALLBACK_RATE
    median = statistics.median_low(steps)
    # The mean of the steps near the median is free of both rounding and dropped frames.
    step = statistics.mean(s for s in steps if abs(s - median) <= median / 2)
    whole = Fraction(round(1 / step))
    # A disc with soft telecine declares the rate of its fields' frames, not the film's.
    film = [FILM_RATE] if TELECINE_RATE in rates and whole == round(FILM_RATE) else []
    agreeing = (rate for rate in (*rates, *film, whole) if abs(rate * step - 1) < Fraction(1, 20))
    return next(agreeing, (1 / step).limit_denominator(1001))


def exact_times(frames: Iterable[Stamped[T]], rate: Fraction, tick: Fraction) -> Iterator[Timed[T]]:
    """Keeps every frame. A time within rounding of the steady `rate` is moved onto it."""
    step = 1 / rate
    rounding = min(max(tick, MIN_ROUNDING), MAX_ROUNDING, step / 4)
    rising = _rising(frames, step)
    if (first := next(rising, None)) is None:
        return
    frame, origin, duration = first
    time, previous_length = origin, step
    del first

    def snap(stamp: Fraction, after: Fraction) -> Fraction:
        steady = origin + round((stamp - origin) * rate) * step
        if abs(steady - stamp) <= rounding and steady > after:
            return steady
        return max(stamp, after + rounding / 1000)

    for following, stamp, following_duration in rising:
        end = snap(stamp, time)
        yield Timed(frame, time, end)
        frame, time, duration, previous_length = following, end, following_duration, end - time
    # Live recordings and FLV give every frame one tick, or nothing.
    if not duration or duration < min(step, previous_length) / 2:
        duration = step
    yield Timed(frame, time, snap(time + duration, time))


def _rising(
    frames: Iterable[Stamped[T]], step: Fraction
) -> Iterator[tuple[T, Fraction, Fraction | None]]:
    last: Fraction | None = None
    lasted = step
    for current, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert current is not None
        time, limit = current.time, following.time if following else None
        if last is None:
            time = time or Fraction(0)
        else:
            limit = limit if limit is not None and limit > last else None
            if time is None or time <= last or (limit is not None and time > limit):
                time = last + _guessed_step(lasted, step, None if limit is None else limit - last)
        yield current.frame, time, current.duration
        last, lasted = time, current.duration or step


def _guessed_step(stated: Fraction, usual: Fraction, room: Fraction | None) -> Fraction:
    """How long a frame lasts before one without a time. `room` is until the one after that."""
    if usual / 2 <= stated <= 2 * usual and (room is None or stated <= room - usual / 2):
        return stated
    return usual if room is None else min(usual, room / 2)
