"""Decides when output frames are due, in exact fractions of a second."""

import bisect
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from vfi_jax.errors import VfiError

MAX_FACTOR = 1024
MIN_RATE, MAX_RATE = Fraction(1, 10_000), Fraction(100_000)  # Frames a second.
MAX_GAP = 3600  # Seconds without a frame or a sample that an output may have to fill.
STILLS_RATE = Fraction(30)  # Frames a second, where only a duration is given.
ROOT_STEPS = 10**12  # The one inexact operation, a ramp's square root, is rounded to 1 / this.
# Decimals that stand for the rates of NTSC.
NTSC_RATES = {
    text: Fraction(round(float(text)) * 1000, 1001)
    for text in ("23.976", "23.98", "29.97", "47.952", "59.94", "119.88")
}

TimeRange = tuple[Fraction, Fraction]
Ramp = tuple[tuple[Fraction, Fraction], ...]
"""Rising source times, each with its slowdown. It is linear between them and constant outside."""

OWN_PACE: Ramp = ((Fraction(0), Fraction(1)),)


@dataclasses.dataclass(frozen=True)
class Timing:
    """The new timing. With none of the first five fields, the factor is two."""

    factor: int | None = None
    fps: Fraction | None = None
    slow: Fraction | None = None
    ramp: Ramp | None = None
    duration: Fraction | None = None
    """The seconds over which stills are spread."""
    start: Fraction = Fraction(0)
    end: Fraction | None = None
    loop: bool = False
    shutter: Fraction = Fraction(0)
    """Degrees of an output frame."""

    def __post_init__(self) -> None:
        if self.factor is not None and self.fps is not None:
            raise VfiError("give only one of --factor and --fps")
        if sum(value is not None for value in (self.slow, self.ramp, self.duration)) > 1:
            raise VfiError("give only one of --slow, --ramp and --duration")
        if self.factor is not None and not 1 <= self.factor <= MAX_FACTOR:
            raise VfiError(f"--factor must be from 1 to {MAX_FACTOR}, not {self.factor}")
        if self.fps is not None:
            check_rate("--fps", self.fps)
        for _, slowdown in self.slowdowns:
            if not Fraction(1, MAX_FACTOR) <= slowdown <= MAX_FACTOR:
                what = "the slowdowns of --ramp" if self.ramp else "--slow"
                limits = f"1/{MAX_FACTOR} to {MAX_FACTOR}"
                raise VfiError(f"{what} must be from {limits}, not {float(slowdown):g}")
        if any(a >= b for (a, _), (b, _) in itertools.pairwise(self.slowdowns)):
            raise VfiError("the times of --ramp must rise")
        if self.start < 0:
            raise VfiError("--start must not be negative")
        if self.end is not None and self.end <= self.start:
            raise VfiError("--end must come after --start")
        if self.duration is not None and self.duration <= 0:
            raise VfiError("--duration must be above 0")
        if self.duration is not None and (self.start or self.end):
            raise VfiError("--duration spreads all the stills, so it takes no --start or --end")
        if not 0 <= self.shutter <= 360:
            raise VfiError(f"--shutter must be from 0 to 360 degrees, not {float(self.shutter):g}")

    @property
    def slowdowns(self) -> Ramp:
        return self.ramp or (OWN_PACE if self.slow is None else ((Fraction(0), self.slow),))

    @property
    def is_default(self) -> bool:
        """Whether neither a rate nor a pace was asked for."""
        return (self.factor, self.fps, self.slow, self.ramp, self.duration) == (None,) * 5

    def rate(self, source_rate: Fraction) -> Fraction:
        """The output's frames a second."""
        return self.fps or source_rate * (self.factor or (2 if self.is_default else 1))


def check_rate(name: str, rate: Fraction) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        limits = f"{float(MIN_RATE):g} to {MAX_RATE}"
        raise VfiError(f"{name} must be from {limits} frames a second, not {float(rate):.10g}")


@dataclasses.dataclass(frozen=True)
class TimeMap:
    """The one map between the source's clock and the output's, which every track follows.

    Output time is the integral of the slowdown over source time, from `origin`.
    """

    origin: Fraction = Fraction(0)
    end: Fraction | None = None
    """The source time at which the output stops, if not at the source's end."""
    ramp: Ramp = OWN_PACE

    @property
    def keeps_pace(self) -> bool:
        return all(slowdown == 1 for _, slowdown in self.ramp)

    def place(self, source_time: Fraction) -> Fraction:
        """The output time at which a moment of the source is shown."""
        return self._integral(source_time) - self._at_origin

    def source_time(self, output_time: Fraction) -> Fraction:
        """The inverse of `place`."""
        area = output_time + self._at_origin
        knot, slope = self._piece(bisect.bisect(self._areas, area))
        (time, slowdown), area = self.ramp[knot], area - self._areas[knot]
        # The root of area = slowdown x + slope x^2 / 2, in the form that allows a slope of zero.
        reached = _root(slowdown**2 + 2 * slope * area) if slope else slowdown
        return time + 2 * area / (slowdown + reached)

    def _integral(self, source_time: Fraction) -> Fraction:
        knot, slope = self._piece(bisect.bisect(self.ramp, source_time, key=lambda knot: knot[0]))
        time, slowdown = self.ramp[knot]
        elapsed = source_time - time
        return self._areas[knot] + elapsed * (slowdown + slope * elapsed / 2)

    def _piece(self, knots_passed: int) -> tuple[int, Fraction]:
        """The knot from which a piece of the ramp is measured, and the piece's slope."""
        if not 0 < knots_passed < len(self.ramp):
            return max(knots_passed - 1, 0), Fraction(0)
        (start, first), (stop, last) = self.ramp[knots_passed - 1 : knots_passed + 1]
        return knots_passed - 1, (last - first) / (stop - start)

    @functools.cached_property
    def _areas(self) -> list[Fraction]:
        """The integral from the first knot to each."""
        pieces = ((b - a) * (x + y) / 2 for (a, x), (b, y) in itertools.pairwise(self.ramp))
        return list(itertools.accumulate(pieces, initial=Fraction(0)))

    @functools.cached_property
    def _at_origin(self) -> Fraction:
        return self._integral(self.origin)


def _root(square: Fraction) -> Fraction:
    return Fraction(math.isqrt(int(square * ROOT_STEPS**2)), ROOT_STEPS)


class Exposure(NamedTuple):
    """What one output frame sees of one source picture."""

    span: TimeRange
    """When the output frame is shown, on the output's clock."""
    seen: TimeRange
    """On the source's clock. It is one instant, unless the shutter is open."""
    is_centre: bool
    """Whether the frame's own moment lies in it, as it does in exactly one of a frame's."""


@dataclasses.dataclass(frozen=True)
class Timeline:
    """The output's frame times. They depend on timestamps alone, never on content."""

    time_map: TimeMap
    first: Fraction
    """The source time of the first frame."""
    rate: Fraction
    """The output's frames a second."""
    factor: Fraction
    """Output frames for each source frame, where there are most."""
    divisions: int | None = None
    """Into how many parts each source frame's time is divided. None asks for a steady `rate`."""
    open_share: Fraction = Fraction(0)
    """The share of an output frame's time, centred on its start, for which the shutter is open."""
    count: int | None = None
    """The number of frames, if they end before the source does."""

    def __post_init__(self) -> None:
        if self.factor > MAX_FACTOR:
            raise VfiError(
                f"{float(self.factor):.6g} frames for each source frame is a factor above the "
                f"limit of {MAX_FACTOR}"
            )
        check_rate("the output's rate", self.rate)

    @classmethod
    def of(
        cls, timing: Timing, source_rate: Fraction, first: Fraction, *, steady: bool = False
    ) -> "Timeline":
        """`first` is the first frame's time; `steady` is for outputs without timestamps."""
        rate = timing.rate(source_rate)
        ratio = rate * max(slowdown for _, slowdown in timing.slowdowns) / source_rate
        steady = steady or bool(timing.fps or timing.ramp or timing.shutter)
        time_map = TimeMap(first if timing.start else Fraction(0), timing.end, timing.slowdowns)
        divisions = None if steady or ratio.denominator > 1 else int(ratio)
        return cls(time_map, first, rate, ratio, divisions, timing.shutter / 360)

    @classmethod
    def of_stills(cls, timing: Timing, source_rate: Fraction, stills: int) -> "Timeline":
        """Spreads stills over `timing.duration`. The last frame is the last, unless they loop."""
        assert timing.duration is not None
        steps, closing = (stills, 0) if timing.loop else (stills - 1, 1)
        if timing.factor:
            count = steps * timing.factor + closing
            rate = count / timing.duration
        else:
            rate = timing.fps or STILLS_RATE
            count = round(timing.duration * rate)
        if count < 2:
            raise VfiError(f"--duration={float(timing.duration):g} is less than two frames")
        ratio = Fraction(count - closing, steps)
        time_map = TimeMap(ramp=((Fraction(0), ratio * source_rate / rate),))
        return cls(time_map, Fraction(0), rate, ratio, None, timing.shutter / 360, count)

    def exposures(self, shown: TimeRange, frame: TimeRange) -> Iterator[Exposure]:
        """What is due while a picture shows, which is for all or part of a source frame."""
        place, source_time = self.time_map.place, self.time_map.source_time
        anchor, step = place(self.first), 1 / self.rate
        if self.divisions:
            anchor = place(frame[0])
            step = (place(frame[1]) - anchor) / self.divisions
        start, stop = map(place, shown)
        reach = self.open_share * step / 2
        first, last = (math.ceil((time - anchor) / step) for time in (start - reach, stop + reach))
        for number in range(max(first, 0), min(last, self.count or last)):
            time = anchor + number * step
            opens, closes = max(time - reach, start), min(time + reach, stop)
            if (is_centre := start <= time < stop) or opens < closes:
                a, b = (shown[0] if t == start else source_time(t) for t in (opens, closes))
                yield Exposure((time, time + step), (a, b), is_centre)
