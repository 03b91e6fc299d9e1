"""Makes sound follow any rising map of time, at its own pitch.

This is WSOLA (Verhelst and Roelands, 1993): the output is a chain of half-overlapping grains, each
taken from near the source time that the map gives, where it best continues the last. Alone, that
repeats a click in slow motion and drops it in fast. So the grains that cover an onset's output
time are pinned to it, and the others keep clear of it.
"""

import collections
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float

from vfi_jax.video.timeline import TimeMap

Samples: TypeAlias = Float[np.ndarray, "_samples channels"]

# Half a grain, and how far a grain may move: one period of 50 Hz in all.
HOP_SECONDS, SEARCH_SECONDS = 0.015, 0.010
# The part of a sound after its onset that is played only once.
ATTACK_SECONDS = 0.010
# An onset is a block with this many times the energy of any just before it, and above a floor.
BLOCK_SECONDS, HISTORY_BLOCKS, ONSET_RISE, ONSET_FLOOR = 0.0025, 12, 4, 1e-7


class Onset(NamedTuple):
    source: int
    output: int
    energy: float


class Stretcher:
    """Stretches one unbroken run of sound. Positions are in samples, on the map's two clocks."""

    def __init__(self, time_map: TimeMap, rate: int, channels: int, start: int) -> None:
        self._map, self._rate = time_map, rate
        seconds = (HOP_SECONDS, SEARCH_SECONDS, ATTACK_SECONDS, BLOCK_SECONDS)
        self._hop, self._search, self._attack, self._block = (
            max(1, round(length * rate)) for length in seconds
        )
        # Onsets stay this far apart, so that a grain and its search fit between two.
        self._spacing = 2 * self._hop + self._attack + 2 * self._search
        self._fade_in = np.sin(np.linspace(0, np.pi / 2, self._hop, endpoint=False))[:, None] ** 2

        self._centre = self._place(start)
        self.output_start = self._centre - self._hop
        """Where the first sample that it gives belongs."""
        self._start = self._to_source(self.output_start) - self._spacing
        self._samples = np.zeros((start - self._start, channels))
        self._tail = np.zeros((self._hop, channels))
        self._scanned = start
        self._energies = np.zeros(HISTORY_BLOCKS)
        self._onsets: collections.deque[Onset] = collections.deque()
        self._passed: Onset | None = None

    def push(self, samples: Samples) -> Iterator[Samples]:
        """Takes the next samples, and yields the output that they complete."""
        self._samples = np.concatenate([self._samples, samples])
        self._find_onsets()
        # An onset is certain once no stronger one can follow it closely.
        margin = self._spacing + self._hop + self._search
        while self._to_source(self._centre + self._hop) + margin <= self._scanned:
            centre = self._next_centre()
            head, tail = np.split(self._between(centre - self._hop, centre + self._hop), 2)
            mixed = self._tail + (head - self._tail) * self._fade_in
            self._tail, self._centre = tail, self._centre + self._hop
            yield mixed
        spent = max(0, self._to_source(self._centre - self._hop) - self._spacing - self._start)
        self._samples, self._start = self._samples[spent:], self._start + spent

    def _next_centre(self) -> int:
        """Where in the source the grain is centred."""
        while self._onsets and self._onsets[0].output <= self._centre - self._hop:
            self._passed = self._onsets.popleft()
        coming = self._onsets[0] if self._onsets else None
        if coming and coming.output < self._centre + self._hop:
            return coming.source + self._centre - coming.output
        nominal = self._to_source(self._centre)
        if coming:
            nominal = min(nominal, coming.source - self._hop - self._search)
        if self._passed:
            nominal = max(nominal, self._passed.source + self._attack + self._hop + self._search)
        first = nominal - self._search
        heads = self._between(first - self._hop, nominal + self._search).sum(1)
        energy = np.cumsum(np.concatenate([[0], heads**2]))
        energy = np.maximum(energy[self._hop :] - energy[: -self._hop], 0)
        likeness = np.correlate(heads, self._tail.sum(1)) / np.sqrt(energy + 1e-12)
        return first + int(likeness.argmax()) if likeness.any() else nominal

    def _find_onsets(self) -> None:
        """Looks at differences of samples, so that bass does not hide a click."""
        count = (self._start + len(self._samples) - self._scanned) // self._block
        if not count:
            return
        start, self._scanned = self._scanned, self._scanned + count * self._block
        changes = np.diff(self._between(start - 1, self._scanned), axis=0)
        blocks = (changes**2).mean(1).reshape(count, self._block)
        energies = np.concatenate([self._energies, blocks.mean(1)])
        self._energies, now = energies[count:], energies[HISTORY_BLOCKS:]
        before = np.lib.stride_tricks.sliding_window_view(energies[:-1], HISTORY_BLOCKS).max(1)
        for index in np.flatnonzero(now > ONSET_RISE * before + ONSET_FLOOR):
            loud = blocks[index] >= blocks[index].max() / ONSET_RISE
            self._add_onset(start + int(index) * self._block + int(loud.argmax()), now[index])

    def _add_onset(self, source: int, energy: float) -> None:
        last = self._onsets[-1] if self._onsets else None
        if last and source - last.source < self._spacing:
            # The next block of one attack is no new onset, but the click after a pre-echo is.
            if energy <= last.energy or source - last.source <= self._block:
                self._onsets[-1] = last._replace(energy=max(energy, last.energy))
                return
            self._onsets.pop()
        self._onsets.append(Onset(source, self._place(source), energy))

    def _between(self, start: int, stop: int) -> Samples:
        return self._samples[start - self._start : stop - self._start]

    def _place(self, source: int) -> int:
        return round(self._map.place(Fraction(source, self._rate)) * self._rate)

    def _to_source(self, output: int) -> int:
        return round(self._map.source_time(Fraction(output, self._rate)) * self._rate)
