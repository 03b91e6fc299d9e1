import itertools
from fractions import Fraction

import numpy as np
import pytest

from tests.video.content.pictures import YUV, frames_of, pan, view, world
from vfi_jax.evaluation.colour import quantise, to_yuv420
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content.marks import mark
from vfi_jax.video.read.opening import open_source, read_frames

NOTHING = ([], [])


def found(frames, layout=YUV):
    """The indices of the cuts and of the repeats."""
    marks = [(marked.cut, marked.repeat) for marked in mark(frames, layout)]
    return tuple(np.flatnonzero(column).tolist() for column in zip(*marks, strict=True))


def marks(pictures):
    return found(frames_of(pictures))


def grainy(pictures, codes):
    rng = np.random.default_rng(0)
    return [picture + rng.normal(0, codes / 255, (108, 192, 1)) for picture in pictures]


@pytest.mark.parametrize("lengths", [(6, 6), (1, 6), (6, 1), (5, 1, 5), (4, 2, 3, 4)])
def test_cuts_are_found_however_short_the_shots(lengths):
    pictures = [picture for shot, count in enumerate(lengths) for picture in pan(shot, count)]
    assert marks(pictures) == (list(itertools.accumulate(lengths[:-1])), [])


def test_a_cut_is_found_behind_shared_bars_and_a_logo():
    pictures = pan(0, 5) + pan(1, 5)
    for picture in pictures:
        picture[:14] = picture[-14:] = picture[:, :24] = picture[:, -24:] = 0
        picture[20:34, 30:60] = world(5)[:14, :30]
    assert marks(pictures) == ([5], [])


def test_a_cut_is_found_in_the_dark():
    assert marks([picture / 5 for picture in pan(0, 5) + pan(1, 5)]) == ([5], [])


def test_cuts_to_and_from_black_are_found():
    assert marks(pan(0, 5) + [0 * view(0, 0)] * 5 + pan(1, 5)) == ([5, 10], [])


@pytest.mark.parametrize("lights", [[0.35], [1], [1, 1], [1, 0.5, 0.2]])
def test_a_flash_is_no_cut(lights):
    pictures = pan(0, 12)
    for picture, light in zip(pictures[5:], lights, strict=False):
        picture += light
    assert marks(pictures)[0] == []


@pytest.mark.parametrize("length", [3, 8])
def test_fades_and_dissolves_are_no_cuts(length):
    shares = np.clip((np.arange(length + 8) - 4) / length, 0, 1)
    first, second = pan(0, len(shares)), pan(1, len(shares))
    fade = [(1 - s) * a for s, a in zip(shares, first, strict=True)]
    fade += [s * b for s, b in zip(shares, second, strict=True)]
    dissolve = [(1 - s) * a + s * b for s, a, b in zip(shares, first, second, strict=True)]
    assert marks(fade) == marks(dissolve) == NOTHING


def test_a_sudden_fast_pan_is_no_cut():
    assert marks([view(0, x) for x in (0, 1, 2, 3, 48, 93, 138, 139, 140, 141)]) == NOTHING


def test_noise_is_no_cut():
    assert marks(np.random.default_rng(0).random((30, 108, 192, 3))) == NOTHING


def test_two_frames_alone_are_always_joined():
    assert marks([view(0, 0), view(1, 0)]) == NOTHING


@pytest.mark.parametrize("grain", [0, 2])
@pytest.mark.parametrize(
    "showings", [[2] * 6, [3] * 4, [3, 2] * 3, [1, 1, 1, 2] * 2, [1, 4, 1, 2, 1]]
)
def test_pictures_shown_two_or_three_times_count_once(showings, grain):
    pictures = [view(0, 5 * n) for n, count in enumerate(showings) for _ in range(count)]
    is_repeat = [k > 0 and count <= 3 for count in showings for k in range(count)]
    assert marks(grainy(pictures, grain)) == ([], np.flatnonzero(is_repeat).tolist())


def test_twos_go_on_across_a_cut():
    pictures = [view(n // 6, 6 * (n // 2)) * (1 - n // 6 * 0.6) for n in range(12)]
    assert marks(pictures) == ([6], [1, 3, 5, 7, 9, 11])


def with_square(picture, x, y=50, size=6, level=1):
    picture[y : y + size, x : x + size] = level
    return picture


def test_a_small_object_on_twos_is_noticed():
    pictures = [with_square(view(0, 0), 20 + 8 * (n // 2)) for n in range(8)]
    assert marks(pictures) == ([], [1, 3, 5, 7])


def test_a_small_object_on_ones_keeps_a_pan_on_twos():
    pictures = [with_square(view(0, 2 * (n // 2)), 20 + 8 * n) for n in range(8)]
    assert marks(pictures) == NOTHING


@pytest.mark.parametrize("seed", range(12))
def test_a_frame_with_anything_new_is_kept(seed):
    rng = np.random.default_rng(seed)
    frames = list(frames_of(view(0, 8 * (n // 2)) for n in range(8)))
    plane, size = frames[3].planes[seed % 3], (1, 2, 3, 8)[seed % 4]
    y, x = (rng.integers(side - size) for side in plane.shape)
    patch = plane[y : y + size, x : x + size]
    patch[...] = patch + (80 if size < 3 else 24) * (-1.0 if patch.mean() > 128 else 1.0)
    assert found(frames) == ([], [1, 5, 7])


def test_a_small_step_between_large_ones_is_kept():
    wide = world(0).repeat(4, axis=1)
    shifts = np.cumsum([0, 40, 1, 40, 1, 40, 1, 40])
    assert marks([wide[:, x : x + 768].reshape(108, 192, 4, 3).mean(2) for x in shifts]) == NOTHING


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_montage_has_all_its_cuts_and_no_repeats(length):
    pictures = [picture for shot in range(6) for picture in pan(shot, length, speed=1)]
    assert marks(pictures) == (list(range(length, 6 * length, length)), [])


@pytest.mark.parametrize("light", [0, 1])
@pytest.mark.parametrize(("on", "off"), [(1, 1), (2, 2), (3, 1), (1, 2)])
def test_no_motion_is_followed_into_a_strobe(light, on, off):
    is_blank = [n % (on + off) >= on for n in range(12)]
    pictures = [0 * p + light if b else p for p, b in zip(pan(0, 12, 1), is_blank, strict=True)]
    marked = list(mark(frames_of(pictures), YUV))
    assert [m.cut or m.fade for m in marked[1:]] == [
        a != b for a, b in itertools.pairwise(is_blank)
    ]
    assert not any(m.repeat for m in marked)


def test_a_slow_drift_keeps_a_figure_on_twos():
    drift = [(1 - n / 8) * view(0, 0) + n / 8 * view(0, 2) for n in range(8)]
    assert (
        marks([with_square(p, 20 + 8 * (n // 2), size=16) for n, p in enumerate(drift)]) == NOTHING
    )


def test_the_top_of_a_throw_is_no_repeat():
    assert marks([view(0, n * (7 - n)) for n in range(8)]) == NOTHING


def test_typing_and_blinking_are_no_repeats():
    page = np.zeros((108, 192, 3), np.float32)
    typing = [with_square(page, 10 + 8 * (n // 2)).copy() for n in range(12)]
    blinking = [with_square(page.copy(), 150) if n // 2 % 2 else page for n in range(12)]
    assert marks(typing) == marks(blinking) == NOTHING


@pytest.mark.parametrize("grain", [0, 1, 8])
def test_a_still_has_no_marks(grain):
    assert marks(grainy(pan(0, 10, speed=0), grain)) == NOTHING


@pytest.mark.parametrize("name", ["accmot", "varillu", "pulsing_light", "small_objects"])
def test_rendered_scenes_have_no_marks(name):
    assert marks(named_scene(name, 72, 88).pictures()) == NOTHING


def channels(picture):
    return tuple(np.moveaxis(picture, -1, 0))


@pytest.mark.parametrize(
    ("layout", "to_planes"),
    [
        (Layout("rgb"), lambda p: channels(quantise(p))),
        (Layout("rgb", None), channels),
        (Layout("rgb", None, hdr=True), lambda p: channels(with_square(4 * p**2, 0, level=np.inf))),
        (Layout("grey", 16), lambda p: ((p[..., 1] * 65535).astype(np.uint16),)),
        (Layout("yuv", 10), lambda p: tuple(4 * c.astype(np.uint16) for c in to_yuv420(p))),
        (YUV, lambda p: tuple(plane.T for plane in to_yuv420(p))),
        (
            Layout("rgb", alpha=True),
            lambda p: channels(quantise(p[..., [0, 0, 0, 1]] * (0, 0, 0, 1))),
        ),
    ],
    ids=["rgb", "float", "light", "grey16", "yuv10", "upright", "alpha_only"],
)
def test_every_layout_gets_the_same_marks(layout, to_planes):
    pictures = pan(0, 4) + [view(1, x) for x in (0, 4, 8, 8, 12, 16)]
    assert found(frames_of(pictures, to_planes), layout) == ([4], [7])


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (9, 17), (700, 2)])
def test_any_size_is_taken(shape):
    frames = [Frame((np.full(shape, 200 * (n > 4), np.uint8),), Fraction(n)) for n in range(10)]
    assert found(frames, Layout("grey")) == ([5], [])


def test_a_film_without_repeats_is_read_at_most_twelve_frames_ahead():
    pictures = iter(pan(0, 30))
    for index, marked in enumerate(mark(frames_of(pictures), YUV)):
        assert marked.frame.time == index
        assert 30 - pictures.__length_hint__() <= index + 1 + 12


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 2])
def test_ordinary_footage_has_no_marks(test_data, step):
    clips = sorted((test_data / "eval" / "cif").iterdir())
    assert clips
    for source in map(open_source, clips):
        frames = itertools.islice(read_frames(source), 0, None, step)
        assert found(frames, source.format.layout) == NOTHING, source.name
