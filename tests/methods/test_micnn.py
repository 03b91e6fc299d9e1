"""The shipped micnn. Each new frame size compiles the network, so there are few."""

from fractions import Fraction

import jax
import numpy as np
import pytest

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.registry import load_method

GREY = Layout("grey", bits=None)
DEEP = Layout("yuv", bits=10, alpha=True)
SHIFT = 12


def between(first, second, layout, preset="quality"):
    shot = Frame(first, Fraction(0)), Frame(second, Fraction(1))
    (interval,) = load_method("micnn", preset).analyse(shot, layout)
    return interval


def texture(shift):
    """64×96, moved right by any fraction of a pixel."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:64, :96]
    across, down = rng.normal(size=(2, 40, 1, 1)) * np.geomspace(0.05, 0.6, 40)[:, None, None]
    waves = np.sin(across * (x - shift) + down * y + rng.uniform(0, 7, (40, 1, 1)))
    return np.float32(0.5 + waves.mean(0))


def psnr(made, truth):
    return -10 * np.log10(np.mean((made - truth) ** 2))


@pytest.fixture(scope="module")
def pan():
    return between((texture(0),), (texture(SHIFT),), GREY)


@pytest.mark.parametrize("t", [0.125, 1 / 3, 0.5, 0.8])
def test_a_pan_is_followed_at_any_time_out_to_the_edges(pan, t):
    assert psnr(pan.render(t)[0], texture(t * SHIFT)) > 36


def test_the_motion_shown_is_the_pan(pan):
    np.testing.assert_allclose(np.median(pan.motion(), (0, 1)), [SHIFT, 0], atol=0.5)


def test_a_traced_half_is_the_midpoint(pan):
    np.testing.assert_allclose(jax.jit(pan.render)(0.5), pan.render(0.5), atol=1e-6)


def test_the_fast_preset_follows_a_pan_too():
    (made,) = between((texture(0),), (texture(SHIFT),), GREY, "fast").render(0.5)
    assert psnr(made, texture(SHIFT / 2)) > 30


def deep_frame(seed):
    """17×9 in 4:2:0, nowhere transparent."""
    rng = np.random.default_rng(seed)
    return tuple(rng.integers(64, 1024, s, np.uint16) for s in [(9, 17), (5, 9), (5, 9), (9, 17)])


def assert_same(made, expected):
    for plane, wanted in zip(made, expected, strict=True):
        np.testing.assert_array_equal(plane, wanted, strict=True)


@pytest.mark.parametrize("t", [0.3, 0.5])
def test_a_still_comes_back_unchanged(t):
    assert_same(between(deep_frame(0), deep_frame(0), DEEP).render(t), deep_frame(0))


def test_the_ends_are_the_sources():
    interval = between(deep_frame(0), deep_frame(1), DEEP)
    assert_same(interval.render(0.0), deep_frame(0))
    assert_same(interval.render(1.0), deep_frame(1))


def test_flat_planes_stay_flat_beside_a_plane_that_changes():
    flat = [np.full_like(plane, 1023) for plane in deep_frame(0)[1:]]
    first, second = ((deep_frame(seed)[0], *flat) for seed in range(2))
    assert_same(between(first, second, DEEP).render(0.5)[1:], flat)


def test_the_gradient_matches_finite_differences():
    first, second = texture(0)[:16, :16], texture(1)[:16, :16]
    nudge = texture(30)[:16, :16] - 0.5

    @jax.jit
    @jax.value_and_grad
    def response(amount):
        (made,) = between((first + amount * nudge,), (second,), GREY).render(0.5)
        return ((made - second) * nudge).sum()

    slope = (response(2e-3)[0] - response(-2e-3)[0]) / 4e-3
    assert float(response(0.0)[1]) == pytest.approx(float(slope), rel=0.01)


def test_the_paper_preset_refuses_a_network_that_is_not_the_papers():
    with pytest.raises(VfiError, match="not of the published network"):
        load_method("micnn", "paper")
