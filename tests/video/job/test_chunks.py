"""Chunks and their drawing, with a method whose frames record everything it was given."""

import gc
import itertools
import weakref
from fractions import Fraction

import numpy as np
import pytest

from vfi_jax.methods.interface import Interval
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.job.chunks import CHUNK_PICTURES, MAX_CHUNK_FRAMES, Schedule
from vfi_jax.video.job.drawing import Renderer
from vfi_jax.video.job.intervals import MarkedPicture, source_intervals
from vfi_jax.video.read.source import Picture
from vfi_jax.video.timeline import Timeline, Timing

RATE = Fraction(1)


class Recorder:
    """Renders (the frames read so far, the interval's place among them, t)."""

    def __init__(self, run_in, look_ahead):
        self.run_in, self.look_ahead, self.analysed = run_in, look_ahead, 0

    def analyse(self, shot, layout):
        shot, seen = iter(shot), []
        for place in itertools.count():
            wanted = place + 2 + self.look_ahead - len(seen)
            seen += [frame.planes[0].item() for frame in itertools.islice(shot, wanted)]
            if len(seen) < place + 2:
                return
            self.analysed += 1
            yield Interval(lambda t, state=(tuple(seen), place): (*state, t))


def pictures(length, cuts=(), repeats=(), fades=(), moments=None):
    for n in range(length):
        span = Fraction(n), Fraction(n + 1)
        picture = Picture((np.full((1, 1), n, np.uint16),), *span, span)
        moment = (moments or {}).get(n, span[0])
        yield MarkedPicture(n, picture, moment, n in cuts, n in repeats, n in fades)


def chunks(marked, method, **timing):
    schedule = Schedule(Timeline.of(Timing(**timing), RATE, Fraction(0)))
    tasks = schedule.tasks(source_intervals(marked, RATE, method))
    return itertools.groupby(tasks, key=lambda task: task.chunk)


def draw(tasks, method):
    renderer = Renderer(method, Format(1, 1, Pixels("grey", 16)), "film")
    for task, planes in renderer.draw(renderer.analyse(tasks)):
        yield task.exposure.span[0], planes if len(planes) == 3 else planes[0].item()


def drawn(marked, method, **timing):
    return [frame for _, tasks in chunks(marked, method, **timing) for frame in draw(tasks, method)]


@pytest.mark.parametrize("seed", range(12))
def test_chunks_in_any_order_give_the_same_frames_and_no_state_crosses_a_cut(seed):
    rng, cuts, repeats = np.random.default_rng(seed), set(), set()
    length = int(rng.choice([2 * CHUNK_PICTURES, 2 * CHUNK_PICTURES + 1, 130]))
    method = Recorder(int(rng.choice([0, 2, 20])), int(rng.integers(3)))
    fps = Fraction(str(rng.choice(["2", "2", "5/2", "2/7"])))
    for n in range(1, length):
        if rng.random() < (0.3 if n % CHUNK_PICTURES in (0, 1, CHUNK_PICTURES - 1) else 0.02):
            cuts.add(n)
        elif rng.random() < 0.5:
            repeats.add(n)
    frames = drawn(pictures(length, cuts, repeats), method, fps=fps)
    listed = [
        (c, list(tasks)) for c, tasks in chunks(pictures(length, cuts, repeats), method, fps=fps)
    ]
    for chunk, tasks in reversed(listed):
        assert list(draw(tasks, method)) == frames[chunk.first_frame :][: len(tasks)]

    assert [time for time, _ in frames] == [k / fps for k in range(-int(-length * fps // 1))]
    kept = [n for n in range(length) if n not in repeats]
    for time, frame in frames:
        first = max(n for n in kept if n <= time)
        second = min((n for n in kept if n > time), default=None)
        if time == first or second is None or second in cuts:
            assert frame == first
            continue
        seen, place, t = frame
        assert seen[place : place + 2] == (first, second)
        assert t == float((time - first) / (second - first))
        shot_start = max((n for n in cuts if n <= first), default=0)
        shot_stop = min((n for n in cuts if n > first), default=length)
        shot = [n for n in kept if shot_start <= n < shot_stop]
        at, since = shot.index(first), shot.index(seen[0])
        assert since <= max(0, at - method.run_in)
        assert list(seen) == shot[since : at + 2 + method.look_ahead]


def test_even_times_decide_the_place_between_pictures_but_not_the_output_times():
    moments = {1: Fraction(5, 4), 2: Fraction(5, 2), 3: Fraction(15, 4)}
    frames = drawn(pictures(6, repeats={4}, moments=moments), Recorder(0, 0), factor=2)
    assert [time for time, _ in frames] == [Fraction(k, 2) for k in range(12)]
    places = [
        frame[0][frame[1]] + frame[2] if isinstance(frame, tuple) else frame for _, frame in frames
    ]
    assert places[:10] == pytest.approx([0.4 * k for k in range(10)])


def test_a_blank_frame_is_faded_to_and_the_method_never_sees_across_it():
    frames = dict(drawn(pictures(7, fades={3, 4}), Recorder(2, 1), factor=4))
    assert (frames[2.25], frames[2.75], frames[3.25], frames[3.75]) == (2, 3, 3, 4)
    assert frames[1.5][0] == (0, 1, 2) and frames[4.5][0] == (4, 5, 6)


def test_only_intervals_with_a_new_frame_are_analysed():
    method = Recorder(2, 1)
    drawn(pictures(100), method, slow=Fraction(1, 2))
    assert method.analysed == 0
    drawn(pictures(100, repeats={20, 21}), method, factor=1)
    assert method.analysed == 3


def test_slow_motion_of_a_short_clip_is_still_several_chunks():
    sizes = [len(list(tasks)) for _, tasks in chunks(pictures(30), Recorder(0, 0), slow=16)]
    assert sizes == [MAX_CHUNK_FRAMES, MAX_CHUNK_FRAMES, 30 * 16 - 2 * MAX_CHUNK_FRAMES]


@pytest.mark.parametrize("timing", [{}, {"slow": Fraction(1, 100), "shutter": Fraction(360)}])
def test_few_frames_are_held_however_long_the_film(timing):
    alive, most = weakref.WeakValueDictionary(), 0

    def watched():
        nonlocal most
        for marked in pictures(4 * CHUNK_PICTURES):
            alive[marked.number], most = marked.picture.planes[0], max(most, len(alive))
            yield marked

    method = Recorder(2, 1)
    renderer = Renderer(method, Format(1, 1, Pixels("grey", 16)), "film")
    gc.disable()
    try:
        for _, tasks in chunks(watched(), method, **timing):
            assert sum(1 for _ in renderer.analyse(tasks))
    finally:
        gc.enable()
    assert most <= 10
