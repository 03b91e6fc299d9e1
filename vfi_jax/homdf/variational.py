"""The energy of velocity and acceleration, and its minimisation (equations 8-10, 18, 21, 22, 28).

The printed equation 28 has a stray absolute value. The equations here are derived from the energy.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf.settings import Settings
from vfi_jax.homdf.window import Displacements, Motion, Sides, Times, Window, displacements
from vfi_jax.ops import sor
from vfi_jax.ops.bounds import Bounds, inside, mask
from vfi_jax.ops.filters import forward_gradient, gradient
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.types import Field, Plane, Scalar, Stack
from vfi_jax.ops.warp import Kernel, warp_each

# Penalties on acceleration: a trace of one with three frames, and a ban with two.
FREE, STEADY = 0.01, 1e4


class Problem(NamedTuple):
    """The terms of the energy at one pyramid level."""

    expected: Sides
    """The current frame plus its intensity variation."""
    neighbours: Sides
    times: Times
    weights: Float[Array, "2"]
    """Of each side's data term."""
    bounds: Bounds
    predicted_velocity: Field
    predicted: Plane
    """1 where the pixel has a predecessor, and so a consistency term."""
    steadiness: Scalar
    """Weight of a quadratic penalty on acceleration, which two frames alone cannot reveal."""


def pose(window: Window, expected: Sides, settings: Settings) -> Problem:
    """The energy on a window's own pixels, as yet without a prediction."""
    ahead, behind = window.present
    # A shot's last frame has only the past to go by, whichever equation is in use.
    weights = jnp.stack([ahead, behind * jnp.maximum(settings.backward, 1 - ahead)])
    return Problem(
        expected=expected,
        neighbours=window.neighbours,
        times=window.times,
        weights=weights,
        bounds=window.bounds,
        predicted_velocity=jnp.zeros_like(expected),
        predicted=jnp.zeros_like(expected[0]),
        steadiness=jnp.where(ahead * behind > 0, FREE, STEADY),
    )


def energy(problem: Problem, motion: Motion, settings: Settings) -> Float[Array, ""]:
    """Equation 21: E = E_data + α E_smooth + β E_consistent, which `refine` lowers."""
    return (
        data_energy(problem, motion, settings)
        + settings.smoothness * jnp.sum(jnp.sqrt(roughness(motion, settings)))
        + settings.consistency
        * jnp.sum(problem.predicted * jnp.sqrt(drift(problem, motion, settings)))
        + problem.steadiness * jnp.sum(motion[1] ** 2) / 2
    )


def data_energy(problem: Problem, motion: Motion, settings: Settings) -> Float[Array, ""]:
    """Equations 9 and 18: Σ Ψ(r²) + γ Ψ(|∇r|²); r = I(p + d(t), t) − I − I′ t, Ψ = √(· + ε)."""
    warped, seen = observe(problem, displacements(motion, problem.times))
    residual = warped - problem.expected
    across, down = gradient(residual)
    brightness = jnp.sqrt(residual**2 + settings.data_epsilon)
    texture = jnp.sqrt(across**2 + down**2 + settings.data_epsilon)
    return jnp.sum(seen * (brightness + settings.gradient_constancy * texture))


def roughness(motion: Motion, settings: Settings) -> Plane:
    """Under the root of equation 10: |∇u|² + |∇v|² + |∇w|² + |∇z|² + ε."""
    across, down = forward_gradient(motion.reshape(4, *motion.shape[2:]))
    return add_up(across**2 + down**2) + settings.smoothness_epsilon


def drift(problem: Problem, motion: Motion, settings: Settings) -> Plane:
    """Under the root of equation 22: |p′ − (m′ + m″)|² + ε, where m is the pixel's predecessor."""
    return add_up((motion[0] - problem.predicted_velocity) ** 2) + settings.smoothness_epsilon


def refine(problem: Problem, motion: Motion, settings: Settings) -> Motion:
    """Linearises the energy at `motion`, and solves the result by SOR."""
    start = motion.reshape(4, *motion.shape[2:])
    return sor.solve(linearise(problem, motion, settings), start, settings.sweeps).reshape(
        motion.shape
    )


def linearise(problem: Problem, motion: Motion, settings: Settings) -> sor.System:
    """The Euler-Lagrange equations in (u, v, w, z), with the robust weights held fixed."""
    fields = displacements(motion, problem.times)
    tensor = _motion_tensor(problem, fields, settings)
    anchor = _robust(settings.consistency * problem.predicted, drift(problem, motion, settings))
    matrix, target = _pointwise_terms(problem, fields, tensor, anchor)
    link = _robust(settings.smoothness, roughness(motion, settings))
    return sor.System(matrix.reshape(4, 4, *link.shape), target.reshape(4, *link.shape), link)


@stored
def _pointwise_terms(
    problem: Problem,
    fields: Displacements,
    tensor: Float[Array, "2 3 2 height width"],
    anchor: Plane,
) -> tuple[Float[Array, "2 2 2 2 height width"], Motion]:
    """The data and consistency terms of equation 28, which tie no pixel to another."""
    is_velocity = jnp.arange(2)[:, None, None, None] == 0
    # Axes: (velocity or acceleration, x or y) of the equation, the same of the unknown, pixels.
    diagonal = jnp.where(is_velocity, anchor, problem.steadiness)[:, :, None, None]
    matrix = jnp.eye(4).reshape(2, 2, 2, 2, 1, 1) * diagonal
    target = jnp.where(is_velocity, anchor * problem.predicted_velocity, 0)
    for side, t in enumerate(problem.times):
        reach, data = jnp.stack([t, t * t / 2]), tensor[:, :, side]
        matrix += jnp.outer(reach, reach)[:, None, :, None, None, None] * data[None, :, None, :2]
        pull = data[:, 0] * fields[side, 0] + data[:, 1] * fields[side, 1] - data[:, 2]
        target += reach[:, None, None, None] * pull
    return matrix, target


def observe(
    problem: Problem, fields: Displacements, kernel: Kernel = "cubic"
) -> tuple[Sides, Sides]:
    """The neighbours along the motion, and the weight of each sample."""
    seen = inside(fields, problem.bounds) * mask(fields.shape, problem.bounds)
    return warp_each(problem.neighbours, fields, kernel), problem.weights[:, None, None] * seen


@stored
def _motion_tensor(
    problem: Problem, fields: Displacements, settings: Settings
) -> Float[Array, "2 3 2 height width"]:
    """Weighted products of the (x, y) derivatives with the (x, y, t) ones, for each side."""
    warped, seen = observe(problem, fields)
    first = _derivatives(warped, problem.expected)
    across, down = gradient(first)
    brightness = _robust(seen, first[-1] ** 2 + settings.data_epsilon)
    slope_error = across[-1] ** 2 + down[-1] ** 2 + settings.data_epsilon
    texture = _robust(settings.gradient_constancy * seen, slope_error)
    second = across[:2, None] * across + down[:2, None] * down
    return brightness * first[:2, None] * first + texture * second


@stored
def _derivatives(warped: Sides, expected: Sides) -> Float[Array, "3 2 height width"]:
    """Along x, y and t."""
    return jnp.stack([*gradient((warped + expected) / 2), warped - expected])


@stored
def _robust(weight: Array | float, squared: Stack) -> Stack:
    """2 Ψ′(s²) = 1 / √(s² + ε), times a term's weight."""
    return weight * lax.rsqrt(squared)
