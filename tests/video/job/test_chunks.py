"""Chunks and their rendering, with a method whose frames record everything it was given."""

import gc
import itertools
import weakref
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from vfi_jax.methods.interface import Interval
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content import marks as content
from vfi_jax.video.job.chunks import CHUNK_LENGTH, Chunker, count_chunks
from vfi_jax.video.job.render import Renderer, Tally
from vfi_jax.video.read.source import Picture
from vfi_jax.video.timeline import Timeline, Timing

SOURCE = SimpleNamespace(
    name="film", rate=Fraction(1), format=SimpleNamespace(layout=Layout("grey"))
)


class Recorder:
    """Renders (the frames read so far, the interval's place among them, t)."""

    def __init__(self, run_in, look_ahead):
        self.run_in, self.look_ahead = run_in, look_ahead

    def analyse(self, shot, layout):
        shot, seen = iter(shot), []
        for place in itertools.count():
            seen += [
                int(f.time) for f in itertools.islice(shot, place + 2 + self.look_ahead - len(seen))
            ]
            if len(seen) < place + 2:
                return
            yield Interval(lambda t, state=(tuple(seen), place): (*state, t))


def pictures(length):
    for number in range(length):
        span = Fraction(number), Fraction(number + 1)
        yield Picture((np.full((1, 1), number, np.uint16),), *span, span)


@pytest.fixture
def marks(monkeypatch):
    """Marks frames by their number, and only where the promised context is there."""
    cuts, repeats = set(), set()

    def mark(frames, layout):
        frames = list(frames)
        numbers = {int(frame.time) for frame in frames}
        for frame in frames:
            n = int(frame.time)
            sure = numbers.issuperset(range(max(0, n - content.LOOK_BACK), n))
            yield content.Marked(frame, n in cuts or not sure, n in repeats and sure)

    monkeypatch.setattr(content, "mark", mark)
    return cuts, repeats


def rendered(length, method, wanted=lambda number: True):
    timeline = Timeline.of(Timing(), SOURCE.rate, Fraction(0))
    renderer = Renderer(SOURCE, method, timeline, False, lambda: None)
    chunker, made = Chunker(method, wanted), {}
    for chunk in chunker.chunks(chunker.items(pictures(length), SOURCE.format.layout)):
        drawn = renderer.render(chunk, Tally())
        made[chunk.number] = [
            (d.span[0], d.planes if d.between else d.planes[0].item()) for d in drawn
        ]
    assert chunker.length == length
    return made


@pytest.mark.parametrize("seed", range(12))
def test_any_split_gives_the_same_frames_and_no_state_crosses_a_cut(marks, seed):
    rng, (cuts, repeats) = np.random.default_rng(seed), marks
    length = int(rng.choice([4 * CHUNK_LENGTH, 4 * CHUNK_LENGTH + 1, 230]))
    method = Recorder(int(rng.choice([0, 2, 20])), int(rng.integers(3)))
    for n in range(1, length):
        if rng.random() < (0.3 if n % CHUNK_LENGTH in (0, 1, CHUNK_LENGTH - 1) else 0.02):
            cuts.add(n)
        elif rng.random() < 0.5 and not {n - 1, n - 2} <= repeats:
            repeats.add(n)
    whole = rendered(length, method)
    assert list(whole) == list(range(count_chunks(length)))
    for workers in (2, 3):
        shares = [
            rendered(length, method, lambda n, k=k, w=workers: n % w == k) for k in range(workers)
        ]
        assert {number: made for share in shares for number, made in share.items()} == whole

    frames = [frame for made in whole.values() for frame in made]
    assert [time for time, _ in frames] == [Fraction(k, 2) for k in range(2 * length)]
    kept = [n for n in range(length) if n not in repeats]
    for time, frame in frames:
        first = max(n for n in kept if n <= time)
        second = min((n for n in kept if n > time), default=None)
        if time == first or second is None or second in cuts:
            assert frame == first
            continue
        seen, place, t = frame
        assert (*seen[place : place + 2], t) == (
            first,
            second,
            float((time - first) / (second - first)),
        )
        shot_start = max((n for n in cuts if n <= first), default=0)
        shot = [
            n for n in kept if shot_start <= n < min((c for c in cuts if c > first), default=length)
        ]
        at = shot.index(first)
        assert (
            set(shot[max(0, at - method.run_in) : at + 2 + method.look_ahead])
            <= set(seen)
            <= set(shot)
        )


def test_few_frames_are_held_however_long_the_film():
    alive, most = weakref.WeakValueDictionary(), 0

    def watched():
        nonlocal most
        for number, picture in enumerate(pictures(6 * CHUNK_LENGTH)):
            alive[number], most = picture.planes[0], max(most, len(alive))
            yield picture

    method = Recorder(2, 1)
    renderer = Renderer(SOURCE, method, Timeline.of(Timing(), SOURCE.rate, 0), False, lambda: None)
    chunker = Chunker(method, lambda number: True)
    gc.disable()
    try:
        for chunk in chunker.chunks(chunker.items(watched(), None)):
            for _ in renderer.render(chunk, Tally()):
                pass
    finally:
        gc.enable()
    assert most <= 20
