import time
import weakref
from fractions import Fraction

import numpy as np

from vfi_jax.evaluation.protocol import Subject, Take, rebuild
from vfi_jax.methods.blend import Blend
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout


def ramp(times, made=None):
    """A clip whose brightness is its time."""

    def frames():
        for tick in times:
            plane = np.full((12, 12), tick, np.uint8)
            if made is not None:
                made.append(weakref.ref(plane))
            yield Frame((plane,), Fraction(tick))

    return Subject("ramp", "clip", lambda: [Take("ramp", frames(), Layout("grey"), np.dstack)])


def test_a_dropped_frame_is_rebuilt_at_its_own_time():
    rebuilt = list(rebuild(Blend(), ramp([0, 10, 40, 70, 80, 90])))
    assert [(r.index, r.made[0][0, 0], r.truth[0][0, 0]) for r in rebuilt] == [
        (1, 10, 10),
        (3, 70, 70),
    ]


def test_frames_are_let_go_as_the_clip_streams():
    made = []
    held = [sum(ref() is not None for ref in made) for _ in rebuild(Blend(), ramp(range(99), made))]
    assert len(held) == 49
    assert max(held) < 12


def test_the_time_is_the_models_alone(monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def slow_to_read():
        for tick in range(7):
            now[0] += 100
            yield tick

    def model(first, second, t):
        now[0] += 3
        return first

    seconds = []
    for rebuilt in rebuild(model, ramp(slow_to_read())._replace(factor=3)):
        now[0] += 1000
        seconds.append(rebuilt.seconds)
    assert seconds == [None, None, 3, 3]
