"""The maximum-likelihood measurement (equation 20): coarse to fine, then alternating with light."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf import intensity, search
from vfi_jax.homdf.settings import Settings
from vfi_jax.homdf.state import State
from vfi_jax.homdf.variational import Problem, observe, pose, refine
from vfi_jax.homdf.window import Motion, Sides, Window, displacements, from_displacements, mirrored
from vfi_jax.ops.bounds import inside, shrunk
from vfi_jax.ops.filters import median
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.types import Field, Plane, Stack
from vfi_jax.ops.warp import crop_or_extend, warp_plane

# In each level's pixels. Wider searches find more false matches than true ones.
FINEST_RADIUS, NEXT_RADIUS, COARSER_RADIUS = 2, 5, 3
# In grey levels. A sudden change of the whole frame's brightness is a flash from about this size.
LEAST_FLASH = 8.0


class Measurement(NamedTuple):
    motion: Motion
    variation: Plane
    """What the auto-regressive model makes of `sample`."""
    sample: Plane
    """The raw change of intensity from this frame to the next, along the motion."""


class _Level(NamedTuple):
    """One level of the pyramid. The prediction stays in the pixels of the finest."""

    expected: Sides
    neighbours: Sides
    velocity: Field
    acceleration: Field
    predicted: Float[Array, "1 height width"]

    @classmethod
    def of(cls, stack: Float[Array, "9 height width"]) -> "_Level":
        return cls(*jnp.split(stack, [2, 4, 6, 8]))


def measure(
    window: Window, prior: State, predicted: Plane, history: intensity.Pair, settings: Settings
) -> Measurement:
    """`predicted` is 1 where `prior` has a predecessor, whose last two samples are `history`."""
    expected = window.expected(prior.variation, prior.variation)
    finest = _Level(
        expected, window.neighbours, prior.velocity, prior.acceleration, predicted[None]
    )
    coarse = _solve_coarse(window, finest, settings.coarse())
    problem, motion = _enter(window, finest, 1.0, coarse, search.Reach(FINEST_RADIUS), settings)

    def alternate(_: Any, last: Measurement) -> Measurement:
        ahead = displacements(last.motion, window.times)[0]
        seen = inside(ahead, window.bounds) * window.present[0]
        change = warp_plane(window.neighbours[0], ahead) - window.current
        sample = seen * change + (1 - seen) * history[0]
        variation = intensity.variation(sample, history, settings)
        variation += settings.adaptive * _flash(sample - variation, seen)
        variation *= settings.intensity
        lit = window.expected(variation, jnp.where(predicted > 0, prior.variation, variation))
        motion = median(refine(problem._replace(expected=lit), last.motion, settings))
        return Measurement(motion, variation, sample)

    start = Measurement(motion, prior.variation, history[0])
    return lax.fori_loop(0, settings.alternations, alternate, start)


def _solve_coarse(window: Window, finest: _Level, settings: Settings) -> Motion:
    """Solves all levels from the coarsest to the half-size one.

    Each sits in the corner of a half-size array, so that one compiled loop serves them all.
    """
    half, count = halve(jnp.concatenate(finest)), settings.coarse_levels
    shape = half.shape[1:]
    _, stacks = lax.scan(lambda p, _: (crop_or_extend(halve(p), shape), p), half, length=count)

    def solve(coarser: Motion, numbered: tuple[Array, Array]) -> tuple[Motion, None]:
        stack, scale = numbered
        allowed = jnp.where(scale > 2, COARSER_RADIUS, NEXT_RADIUS)
        reach = search.Reach(NEXT_RADIUS, allowed, shortens=True)
        problem, motion = _enter(window, _Level.of(stack), scale, coarser, reach, settings)
        return lax.fori_loop(
            0, settings.warps, lambda _, m: median(refine(problem, m, settings)), motion
        ), None

    scales = jnp.array([2.0 ** (k + 1) for k in range(count)])
    return lax.scan(solve, jnp.zeros((2, 2, *shape)), (stacks, scales), reverse=True)[0]


def _enter(
    window: Window,
    level: _Level,
    scale: float | Array,
    coarser: Motion,
    reach: search.Reach,
    settings: Settings,
) -> tuple[Problem, Motion]:
    """The energy at a level `scale` times smaller than the finest, and the motion to start from."""
    prediction = jnp.stack([level.velocity, level.acceleration]) / scale
    problem = pose(window, level.expected, settings)._replace(
        neighbours=level.neighbours,
        bounds=shrunk(window.bounds, scale),
        predicted_velocity=prediction[0],
        predicted=level.predicted[0],
    )
    motion = 2 * enlarge(coarser, 2, level.expected.shape)
    warped, seen = observe(problem, displacements(motion, problem.times), "linear")
    flash = settings.adaptive * _flash(warped - problem.expected, seen)
    problem = problem._replace(expected=problem.expected + flash)
    return problem, _match(problem, motion, prediction, reach) if settings.search else motion


def _match(problem: Problem, motion: Motion, prediction: Motion, reach: search.Reach) -> Motion:
    times, bounds = problem.times, problem.bounds
    fields = displacements(motion, times)
    steady = mirrored(fields, times)
    guesses = jnp.stack([displacements(prediction, times), steady, jnp.zeros_like(fields)], 1)
    sides = (problem.expected, problem.neighbours, fields, guesses)
    improve = functools.partial(search.improve, bounds=bounds, reach=reach)
    found = lax.map(lambda side: improve(*side), sides)
    # A pixel that steady motion takes out of the frame has only false matches within it.
    found = jnp.where(inside(steady, bounds)[:, None] == 0, steady, found)
    counted = problem.weights[:, None, None, None] > 0
    return from_displacements(jnp.where(counted, found, mirrored(found, times)), times)


def _flash(residual: Stack, seen: Stack) -> Float[Array, "*stack 1 1"]:
    """A jump in overall brightness, which no past sample could predict."""
    total, count = (jnp.sum(x, (-2, -1), keepdims=True) for x in (residual * seen, seen))
    jump = total / (count + 1)
    return jump * jnp.clip(2 * jnp.abs(jump) / LEAST_FLASH - 1, 0, 1)
