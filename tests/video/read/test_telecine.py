import functools
import itertools
from fractions import Fraction

import av
import numpy as np
import pytest

from vfi_jax.evaluation.colour import quantise
from vfi_jax.evaluation.scenes import textures
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.filters import run_filters
from vfi_jax.video.read.deinterlace import progressive
from vfi_jax.video.read.telecine import even_soft_pulldown, match_fields

FIELD = Fraction(1001, 60000)


@functools.cache
def world(shot):
    return quantise(textures.natural(np.random.default_rng(shot), 200, 700))[..., 1]


def view(x, y=0, shot=0):
    return world(shot)[y : y + 96, x : x + 128]


def woven(fields, first, flagged=True):
    """Frames of two pictures' fields each. `first` is 0 if the top one comes first."""
    for n, (early, late) in enumerate(zip(fields[::2], fields[1::2], strict=False)):
        rows = late.copy()
        rows[first::2] = early[first::2]
        frame = av.VideoFrame.from_ndarray(rows, "gray")
        if flagged:
            frame = run_filters(frame, [("setfield", ("tff", "bff")[first])])
        yield Timed(frame, 2 * n * FIELD, 2 * (n + 1) * FIELD)


def pulled_down(pictures, counts=(2, 3)):
    return [p for p, count in zip(pictures, itertools.cycle(counts)) for _ in range(count)]


def results(frames):
    return [timed.frame.to_ndarray() for timed, _ in progressive(frames)]


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("skipped", range(5))
def test_hard_telecine_gives_whole_pictures(skipped, first, flagged):
    fields = pulled_down([view(3 * n, n) for n in range(14)])[skipped:]
    made = results(woven(fields, first, flagged))
    expected = fields[::2][: len(fields) // 2]
    if fields[0] is not fields[1]:  # Half of the first picture is missing.
        expected[0] = fields[1]
    np.testing.assert_array_equal(made, expected)


@pytest.mark.parametrize("counts", [(2,), (2, 3, 3, 2)], ids=["shifted_2:2", "advanced"])
def test_other_pulldowns_are_matched_too(counts):
    fields = pulled_down([view(3 * n) for n in range(16)], counts)[1:-1]
    np.testing.assert_array_equal(results(woven(fields, 0))[1:], fields[2::2])


@pytest.mark.parametrize("seed", range(5))
def test_an_edit_leaves_no_combed_frame(seed):
    rng = np.random.default_rng(seed)
    shots = [[view(3 * n, shot=shot) for n in range(14)] for shot in range(2)]
    before, after = map(pulled_down, shots)
    fields = before[: 2 * rng.integers(11, 16)] + after[2 * rng.integers(5) :]
    made = results(woven(fields, 0))
    assert len(made) == len(fields) // 2
    assert all(any(np.array_equal(m, p) for p in shots[0] + shots[1]) for m in made)


@pytest.mark.parametrize("seed", range(10))
def test_true_interlaced_video_is_never_matched(seed):
    rng = np.random.default_rng(seed)
    speed = (1, 2, 4, 8, 12)[seed % 5]
    xs = np.cumsum(rng.integers(1, speed + 1, 40))
    ys = 50 + np.cumsum(rng.integers(-1, 2, 40))
    fields = [view(x, y, shot=n // 25) for n, (x, y) in enumerate(zip(xs, ys, strict=True))]
    frames = list(woven(fields, seed % 2))
    assert all(a.frame is b.frame for a, b in zip(frames, match_fields(frames), strict=True))


def test_video_after_film_gets_its_fields_back():
    fields = pulled_down([view(3 * n) for n in range(12)]) + [
        view(3 * n, shot=1) for n in range(20)
    ]
    spans = [timed.end - timed.time for timed, _ in progressive(woven(fields, 0))]
    assert spans[:15] == [2 * FIELD] * 15 and spans[-18:] == [FIELD] * 18


def test_a_ticker_over_film_is_not_woven():
    fields = [field.copy() for field in pulled_down([view(2 * n) for n in range(12)])]
    for n, field in enumerate(fields):
        field[72:88] = 255 * ((np.arange(128) + 2 * n) % 24 < 8)
    frames = list(woven(fields, 0))
    assert all(a.frame is b.frame for a, b in zip(frames, match_fields(frames), strict=True))


def lasting(counts):
    times = [0, *itertools.accumulate(counts)]
    frames = [Timed(None, a * FIELD, b * FIELD) for a, b in itertools.pairwise(times)]
    evened = list(even_soft_pulldown(frames))
    assert all(a.end == b.time for a, b in itertools.pairwise(evened))
    return [(timed.end - timed.time) / FIELD for timed in evened]


def test_soft_telecine_gets_even_times():
    assert lasting([3, 2] * 4) == lasting([2, 3] * 4) == [2.5] * 8
    assert lasting([2, 2, 2, 3, 2, 3, 3, 2, 3, 2]) == [2, 2] + [2.5] * 8


def test_other_uneven_times_are_kept():
    for counts in ([2, 2, 2, 3, 2, 2, 2], [2, 4] * 4, [3] * 6):
        assert lasting(counts) == counts
