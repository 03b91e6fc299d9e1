import jax
import numpy as np
import pytest

from vfi_jax.ops import layers

SHAPE = (6, 8)
jitted_draw = jax.jit(layers.draw, static_argnums=(3, 4), static_argnames="strip")


def uniform(values):
    return np.float32(values)[..., None, None] * np.ones(SHAPE, np.float32)


def plan(flows, weights):
    return layers.Plan(uniform(flows), uniform(weights), uniform([0, 0]), uniform(0), uniform(0))


def draw(plan, frames, overlay):
    return jitted_draw(plan, frames, overlay, (2, 4), "cubic")[0]


@pytest.fixture
def frames():
    return np.random.default_rng(0).random((2, 1, 12, 32), np.float32)


def test_flows_scale_with_each_axis_of_the_plane(frames):
    drawn = draw(plan([[[-1, -1], [1, 1]]], [[0.25, 0.75]]), frames, np.zeros((12, 32)))
    expected = 0.25 * frames[0, 0, :-4, :-8] + 0.75 * frames[1, 0, 4:, 8:]
    np.testing.assert_allclose(drawn[2:-2, 4:-4], expected, atol=1e-5)


def test_a_sample_from_an_overlay_gives_way(frames):
    overlay = np.zeros((12, 32))
    overlay[:, 12] = 1
    drawn = draw(plan([[[-1, 0], [1, 0]]], [[0.5, 0.5]]), frames, overlay)
    np.testing.assert_allclose(drawn[:, 16], frames[1, 0, :, 20], atol=0.01)


@pytest.mark.parametrize("kernel", ["linear", "cubic", "spline"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_integer_frames_are_drawn_as_floats_are(dtype, kernel):
    rng, peak = np.random.default_rng(0), np.iinfo(dtype).max
    frames = rng.integers(peak + 1, size=(2, 1, *SHAPE)).astype(dtype)
    # In whole steps of the fixed point, and often beyond the edges.
    flows = np.float32(rng.integers(-1500, 1500, (1, 2, 2, *SHAPE)) / 256)
    moving = plan([[[0, 0]] * 2], [[0.3, 0.7]])._replace(flows=flows)
    made, expected = (
        jitted_draw(moving, given, uniform(0), (1, 1), kernel)[0]
        for given in (frames, np.float32(frames))
    )
    np.testing.assert_allclose(made, expected, atol=1e-5 * peak)


def test_merging_keeps_the_heaviest_motion_and_the_brightness_of_all():
    lumas = np.random.default_rng(0).random((2, *SHAPE), np.float32)
    both = plan([[[-1, 0], [1, 0]], [[4, 3], [-4, -3]]], [[0.35, 0.35], [0.15, 0.15]])
    merged = jax.jit(layers.merge)(both, lumas)
    np.testing.assert_allclose(merged.flows, both.flows[:1], atol=0.01)
    one, every = (
        jitted_draw(p, lumas[:, None], uniform(0), (1, 1), "linear") for p in (merged, both)
    )
    np.testing.assert_allclose(one[0] + merged.light, every[0], atol=1e-5)


def test_strips_draw_a_steady_motion_as_single_pixels_do(frames):
    steady, clear = plan([[[-0.7, 0.3], [0.7, -0.3]]], [[0.4, 0.6]]), np.zeros((12, 32))
    made = jitted_draw(steady, frames, clear, (2, 4), "cubic", strip=8)[0]
    np.testing.assert_allclose(made[:, 3:-3], draw(steady, frames, clear)[:, 3:-3], atol=1e-5)


def test_a_seam_between_two_motions_does_not_show_what_lies_between_their_sources():
    frames = np.zeros((2, 1, 24, 160), np.float32)
    frames[..., 100:112] = 1  # Neither motion brings this bar to the seam at column 80.
    lumas = frames[:, 0].reshape(2, 6, 4, 40, 4).mean((2, 4))
    left = np.broadcast_to(np.arange(40) < 20, (6, 40))
    flows = np.zeros((2, 2, 2, 6, 40), np.float32)
    flows[1, :, 0] = 18
    weights = np.float32([[left] * 2, [~left] * 2]) / 2
    merged = layers.merge(
        layers.Plan(flows, weights, 0 * weights[0], 0 * lumas[0], 0 * lumas[0]), lumas
    )
    drawn = jitted_draw(merged, frames, 0 * frames[0, 0], (4, 4), "linear")[0]
    assert np.abs(drawn[:, 72:88]).max() < 0.05
