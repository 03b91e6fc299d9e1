"""GIF, APNG and WebP give each frame a delay, in whole ticks, in place of a timestamp."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from vfi_jax.video.write.output import Coded

# Browsers play a delay of this many seconds, or less, as a tenth of a second.
TOO_SHORT = Fraction(1, 100)


class Delays(NamedTuple):
    tick: Fraction
    max_ticks: int

    @property
    def min_ticks(self) -> int:
        return TOO_SHORT // self.tick + 1

    @property
    def max_rate(self) -> Fraction:
        return Fraction(1 // (self.min_ticks * self.tick))

    def of(self, coded: Iterable[Coded]) -> Iterator[tuple[bytes, int]]:
        """Gives each frame its delay. One that is shown too long for that is given again."""
        for data, ticks in self._shown(coded):
            parts = -(-ticks // self.max_ticks)
            yield from ((data, (ticks + part) // parts) for part in range(parts))

    def _shown(self, coded: Iterable[Coded]) -> Iterator[tuple[bytes, int]]:
        """Leaves out the frames that follow the last too closely."""
        held, start, stop, origin = None, 0, 0, None
        for frame in coded:
            origin = frame.time if origin is None else origin
            times = (frame.time - origin, frame.end - origin)
            tick, stop = (int(time / self.tick + Fraction(1, 2)) for time in times)
            if held is None or tick - start >= self.min_ticks:
                if held is not None:
                    yield held, tick - start
                held, start = frame.data, tick
        if held is not None:
            yield held, max(stop - start, self.min_ticks)
