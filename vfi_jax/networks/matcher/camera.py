"""The camera's motion: the affine map that most of a frame's flow follows."""

from typing import Any, TypeAlias

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.ops.bounds import Bounds, mask
from vfi_jax.ops.warp import grid

Flows: TypeAlias = Float[Array, "2 2 height width"]
"""From the new frame to the first source, and to the second."""

Camera: TypeAlias = Float[Array, "2 2 3"]
"""For each source and component, the flow is `shift + per_x * x + per_y * y`, in that order."""

SAMPLE_STEP = 4
REFITS = 8
# Flows this many pixels from the fit count half, once the tolerance has shrunk.
TOLERANCE = 0.5
# Against the slopes, in squared pixels, so that a tiny frame gets a plain shift.
RIDGE = 16.0


def fit_camera(flows: Flows, bounds: Bounds) -> Camera:
    """Iteratively reweighted least squares, with a Cauchy weight that narrows at each refit."""
    x, y = (axis[::SAMPLE_STEP, ::SAMPLE_STEP].ravel() for axis in grid(flows.shape[-2:]))
    samples = flows[..., ::SAMPLE_STEP, ::SAMPLE_STEP].reshape(4, -1)
    counted = mask(flows.shape, bounds)[::SAMPLE_STEP, ::SAMPLE_STEP].ravel() + 1e-6

    def fit(weight: Float[Array, " samples"]) -> Float[Array, "4 3"]:
        def mean(values: Array) -> Array:
            return jnp.sum(weight * values, -1) / jnp.sum(weight)

        dx, dy = x - mean(x), y - mean(y)
        xx, xy, yy = mean(dx * dx) + RIDGE, mean(dx * dy), mean(dy * dy) + RIDGE
        along_x, along_y, determinant = mean(samples * dx), mean(samples * dy), xx * yy - xy**2
        per_x = (yy * along_x - xy * along_y) / determinant
        per_y = (xx * along_y - xy * along_x) / determinant
        return jnp.stack([mean(samples) - per_x * mean(x) - per_y * mean(y), per_x, per_y], -1)

    def refit(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        camera = fit(carry[1])
        misses = samples - camera[:, :1] - camera[:, 1:2] * x - camera[:, 2:] * y
        tolerance = TOLERANCE * (1 + 0.5 ** (step - 3.0))
        return camera, counted / (1 + jnp.sum(misses**2, 0) / tolerance**2)

    return lax.fori_loop(0, REFITS, refit, (jnp.zeros((4, 3)), counted))[0].reshape(2, 2, 3)


def camera_flows(camera: Camera, shape: tuple[Any, ...]) -> Flows:
    return with_camera(camera, jnp.zeros((2, 2, *shape[-2:])))


def with_camera(camera: Camera, flows: Flows) -> Flows:
    """Turns flows into stabilised sources into flows into the sources as they were shot."""
    x, y = grid(flows.shape[-2:])
    shift, per_x, per_y = jnp.unstack(camera[..., None, None], axis=2)
    return flows + shift + per_x * (x + flows[:, :1]) + per_y * (y + flows[:, 1:])


def without_camera(camera: Camera, flows: Flows) -> Flows:
    """The inverse of `with_camera`."""
    x, y = jnp.unstack(flows - camera_flows(camera, flows.shape), axis=1)
    (a, b), (c, d) = jnp.moveaxis(camera[..., 1:] + jnp.eye(2), 0, -1)[..., None, None]
    return jnp.stack([d * x - b * y, a * y - c * x], 1) / jnp.maximum(a * d - b * c, 0.1)[:, None]
