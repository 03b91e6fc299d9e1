import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from vfi_jax.ops import fusion
from vfi_jax.ops.warp import warp

KERNELS = ["linear", "cubic", "spline"]
SHAPE = (7, 9)


def along(values, position, kernel):
    """Interpolates one line by SciPy, from the six samples around `position`."""
    position = np.clip(position, 0, len(values) - 1)
    knots = np.arange(-2, 4) + int(position)
    near = values[np.clip(knots, 0, len(values) - 1)]
    if kernel == "linear":
        return np.interp(position, knots, near)
    if kernel == "cubic":
        return CubicHermiteSpline(knots, near, np.gradient(near))(position)
    return CubicSpline(knots, near, bc_type="natural")(position)


def slow_warp(plane, flow, kernel):
    def sample(y, x):
        column = np.array([along(row, x + flow[y, x, 0], kernel) for row in plane])
        return along(column, y + flow[y, x, 1], kernel)

    return np.array([sample(y, x) for y, x in np.ndindex(SHAPE)]).reshape(SHAPE)


@pytest.fixture
def scene():
    rng = np.random.default_rng(0)
    return rng.random((*SHAPE, 2), np.float32), rng.uniform(-4, 4, (*SHAPE, 2)).astype(np.float32)


@pytest.mark.parametrize("kernel", KERNELS)
def test_matches_a_slow_reference(scene, kernel):
    image, flow = scene
    warped = jax.jit(warp, static_argnames="kernel")(image, flow, kernel=kernel)
    np.testing.assert_allclose(warped[..., 1], slow_warp(image[..., 1], flow, kernel), atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_for_a_tpu_it_is_one_gather_of_patches(scene, kernel, monkeypatch):
    monkeypatch.setattr(fusion, "target", lambda: "tpu")
    image, flow = scene
    traced = jax.jit(lambda *given: warp(*given, kernel=kernel)).trace(image, flow)
    assert traced.lower(lowering_platforms=("tpu",)).as_text().count('"stablehlo.gather"') == 1
    warped = traced.lower().compile()(image, flow)
    np.testing.assert_allclose(warped[..., 1], slow_warp(image[..., 1], flow, kernel), atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_whole_pixel_flows_copy_pixels(scene, kernel):
    image, _ = scene
    flow = np.broadcast_to(np.float32([2, -1]), (*SHAPE, 2))
    warped = jax.jit(warp, static_argnames="kernel")(image, flow, kernel=kernel)
    np.testing.assert_allclose(warped[1:, :-2], image[:-1, 2:], atol=1e-6)


def test_batches_warp_separately(scene):
    image, flow = scene
    batch = jax.jit(warp)(np.stack([image, 1 - image]), np.stack([flow, -flow]))
    np.testing.assert_allclose(
        batch[1, ..., 0], slow_warp(1 - image[..., 0], -flow, "linear"), atol=1e-5
    )


@pytest.mark.parametrize("kernel", ["linear", "spline"])
def test_gradients_match_finite_differences(scene, kernel):
    image, flow = scene[0][..., :1], scene[1]
    rng = np.random.default_rng(1)
    probe, changes = rng.normal(size=SHAPE), [rng.normal(size=x.shape) for x in (image, flow)]

    def slow(step):
        moved = [x + step * change for x, change in zip((image, flow), changes, strict=True)]
        return np.sum(probe * slow_warp(moved[0][..., 0], moved[1], kernel))

    def fast(image, flow):
        return jnp.sum(probe * warp(image, flow, kernel=kernel)[..., 0])

    gradients = jax.jit(jax.grad(fast, (0, 1)))(image, flow)
    slope = sum(np.sum(g * change) for g, change in zip(gradients, changes, strict=True))
    assert slope == pytest.approx((slow(1e-6) - slow(-1e-6)) / 2e-6, rel=1e-3)
