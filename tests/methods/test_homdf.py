import dataclasses
import re
from fractions import Fraction

import jax
import numpy as np
import pytest

from vfi_jax.evaluation.metrics import psnr
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.homdf.settings import QUALITY
from vfi_jax.methods.homdf import with_settings
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.registry import load_method
from vfi_jax.ops import fusion

SHAPE = (96, 128)
YUV = Layout("yuv")


def planes(scene, t):
    luma = np.round(255 * scene.picture(t)[..., 1]).astype(np.uint8)
    return luma, luma[::2, ::2], luma[1::2, 1::2]


def score(method, name, times=range(7), t=0.5):
    scene = named_scene(name, *SHAPE)
    shot = [Frame(planes(scene, float(time)), Fraction(time)) for time in times]
    scores = []
    for start, end, interval in zip(times, times[1:], method.analyse(shot, YUV), strict=False):
        truth = planes(scene, float(start + t * (end - start)))[0]
        scores.append(psnr(np.asarray(interval.render(t)[0]), truth))
    assert len(scores) == len(times) - 1
    return np.mean(scores)


def without(**parts):
    return with_settings(dataclasses.replace(QUALITY, **parts))


@pytest.mark.parametrize("t", [0.5, 0.25])
@pytest.mark.parametrize("times", [(0, 2, 4, 6, 8), (0, 1, 3, 4, 6, 7)], ids=["even", "uneven"])
def test_acceleration_is_worth_two_decibels_on_a_thrown_object(times, t):
    linear = score(without(acceleration=0.0), "accelerating", times, t)
    assert score(load_method("homdf"), "accelerating", times, t) > linear + 2


def test_pulsing_light_beats_a_blend_by_three_decibels():
    blend = score(load_method("blend"), "pulsing_light", range(13))
    assert score(load_method("homdf"), "pulsing_light", range(13)) > blend + 3
    assert score(without(intensity=0.0), "pulsing_light", range(13)) < blend + 1


@pytest.mark.parametrize(
    "preset", ["quality", *(pytest.param(p, marks=pytest.mark.slow) for p in ("fast", "paper"))]
)
@pytest.mark.parametrize("t", [0.5, 0.8])
def test_every_preset_follows_a_pan_under_a_fade(preset, t):
    assert score(load_method("homdf", preset), "fading_pan", t=t) > 40


def test_a_small_portrait_frame_is_turned_and_padded_and_comes_back():
    scene = named_scene("fading_pan", *SHAPE)
    first, truth, second = (planes(scene, t)[0][:70, :101].T for t in (1, 1.5, 2))
    shot = [Frame((luma,), Fraction(k)) for k, luma in enumerate((first, second))]
    (interval,) = load_method("homdf").analyse(shot, Layout("grey"))
    assert psnr(np.asarray(interval.render(0.5)[0]), truth) > 38
    flow = np.median(scene.flow(1, 2), (0, 1))[::-1]
    np.testing.assert_allclose(np.median(interval.motion(), (0, 1)), flow, atol=0.1)


def test_a_repeating_pattern_moves_the_shorter_way():
    ground = np.tile(np.random.default_rng(0).choice(np.uint8([60, 180]), (4, 4)), (3, 8))

    def frame(shift):
        return np.vstack(
            [
                np.full((48, 128), 150, np.uint8),
                np.roll(ground.repeat(4, 0).repeat(4, 1), -shift, 1),
            ]
        )

    shot = [Frame((frame(4 * k),), Fraction(k)) for k in range(4)]
    for k, interval in enumerate(load_method("homdf").analyse(shot, Layout("grey"))):
        miss = np.float32(interval.render(0.5)[0]) - frame(4 * k + 2)
        assert np.abs(miss[56:, 16:-16]).mean() < 2


def test_a_shot_without_an_interval_yields_nothing():
    frame = Frame(planes(named_scene("accmot", *SHAPE), 0), Fraction(0))
    assert list(load_method("homdf").analyse([], YUV)) == []
    assert list(load_method("homdf").analyse([frame], YUV)) == []


@pytest.mark.slow
def test_the_default_method_has_no_loop_or_branch_that_a_gpu_would_wait_for(monkeypatch):
    monkeypatch.setattr(fusion, "target", lambda: "gpu")
    jax.clear_caches()
    frame = planes(named_scene("accmot", *SHAPE), 0)

    def middle(first, second):
        shot = [Frame(first, Fraction(0)), Frame(second, Fraction(1))]
        return next(load_method().analyse(shot, YUV)).render(0.5)

    program = str(jax.make_jaxpr(middle)(frame, frame))
    jax.clear_caches()
    assert " scan[" in program
    assert not re.search(r" (while|cond|scatter-add|scatter_add)\[", program)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "preset"), [("homdf", "paper"), ("homdf", "quality"), ("hybrid", "quality")]
)
def test_every_jitted_function_lowers_for_accelerators(method, preset):
    def whole_method(first, second, t):
        shot = [Frame(first, Fraction(0)), Frame(second, Fraction(1))]
        (interval,) = load_method(method, preset).analyse(shot, YUV)
        return interval.render(t), interval.motion()

    frame = planes(named_scene("accmot", *SHAPE), 0)
    exported = jax.export.export(jax.jit(whole_method), platforms=("cuda", "tpu"))(
        frame, frame, 0.5
    )
    assert [value.shape for value in exported.out_avals] == [*map(np.shape, frame), (*SHAPE, 2)]
