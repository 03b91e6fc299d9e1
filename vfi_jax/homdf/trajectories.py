"""Trajectories across one interval, and their projection to a time within it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf.holes import HOLE, fill_holes
from vfi_jax.homdf.settings import Settings
from vfi_jax.homdf.tracking import Estimate
from vfi_jax.ops.bounds import Bounds, inside
from vfi_jax.ops.filters import blur, box_mean
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import flows_at
from vfi_jax.ops.splat import arrivals, splat_planes
from vfi_jax.ops.types import Plane, Scalar, Stack
from vfi_jax.ops.warp import pick, warp_each

# Acceleration counts half at this posterior variance.
HALF_TRUST_VARIANCE, TRUST_POWER = 1e5, 0.4
# For each grey level, pixel, and pixel a frame.
MISMATCH_DOUBT, DETOUR_DOUBT, SPEED_CREDIT = 0.15, 0.3, 0.2
MOST_CREDITED_SPEED, MOST_DOUBT = 20.0, 8.0

Planes = Float[Array, "2 height width"]
"""One plane for each of the interval's two frames."""
Fields = Float[Array, "2 2 height width"]


class Trajectories(NamedTuple):
    """Two sets: those that start from the first frame's pixels, and from the second's."""

    span: Fields
    """The whole displacement, from the first frame to the second."""
    acceleration: Fields
    change: Planes
    """Of intensity, from the first frame to the second."""
    curvature: Planes
    """The second derivative of intensity."""
    uncertainty: Planes
    """The log of the acceleration's posterior variance."""

    def flows(self, t: Scalar) -> Float[Array, "2 2 2 height width"]:
        """From time t to the first frame and to the second, for each set."""
        return flows_at(self.span, self.acceleration, t)


@stored
def across(first: Estimate, second: Estimate, settings: Settings) -> Trajectories:
    """Each frame's trajectories on its own grid, in the time of the interval between them."""
    ends = jax.tree.map(lambda *pair: jnp.stack(pair), first, second)
    length = jnp.stack([1.0, second.elapsed])[:, None, None]
    known = ends.surrounded[:, None, None] * length**2
    trust = known / (1 + jnp.exp(TRUST_POWER * jnp.log(ends.variance / HALF_TRUST_VARIANCE)))
    gap = (1 + ends.elapsed[:, None, None]) / 2
    half_bend = jnp.array([0.5, -0.5])[:, None, None] * length**2
    return Trajectories(
        span=ends.velocity * length[:, None] + ends.acceleration * half_bend[:, None],
        acceleration=settings.acceleration * trust[:, None] * ends.acceleration,
        change=length * jnp.stack([first.variation, second.earlier_variation]),
        curvature=known * (ends.variation - ends.earlier_variation) / gap,
        uncertainty=jnp.log(ends.variance),
    )


@stored
def doubt(frames: Planes, paths: Trajectories, bounds: Bounds) -> Planes:
    """Grows where a pixel matches badly, or the trajectory at its far end does not lead back."""
    direction = jnp.array([1.0, -1.0])[:, None, None]
    fields = direction[:, None] * paths.span
    far = warp_each(jnp.concatenate([frames[:, None], paths.span], 1)[::-1], fields[:, None])
    seen = inside(fields, bounds)
    mismatch = seen * jnp.abs(far[:, 0] - frames - direction * paths.change)
    detour = seen * _length(far[:, 1:] - paths.span)
    return MISMATCH_DOUBT * box_mean(mismatch, 1) + DETOUR_DOUBT * detour


@stored
def precedence(paths: Trajectories, doubt: Planes, settings: Settings) -> Planes:
    """Who is in front in a collision, from 0 for the hindmost to 1.

    A pixel about to be covered is in doubt, and so goes behind. What moves against the general
    motion is usually in front.
    """
    speed = _length(paths.span - jnp.mean(paths.span, (2, 3), keepdims=True))
    score = SPEED_CREDIT * jnp.minimum(speed, MOST_CREDITED_SPEED) - doubt
    best = SPEED_CREDIT * MOST_CREDITED_SPEED
    return settings.adaptive * jnp.maximum(score + MOST_DOUBT, 0) / (best + MOST_DOUBT)


def _length(fields: Fields) -> Planes:
    return jnp.sqrt(fields[:, 0] ** 2 + fields[:, 1] ** 2)


def project(
    paths: Trajectories, precedence: Planes, frames: Planes, t: Scalar, settings: Settings
) -> tuple[Trajectories, Planes]:
    """Moves both sets onto the grid of time t, and says how well each covers it (0..1).

    A set's holes take the other set's trajectories.
    """
    flows = paths.flows(t)
    moves = -jnp.stack([flows[0, 0], flows[1, 1]])
    if settings.splat:
        return _splat(paths, moves, frames[0] + t * (frames[1] - frames[0]))
    return _carry(paths, moves, precedence)


def _carry(paths: Trajectories, moves: Fields, precedence: Planes) -> tuple[Trajectories, Planes]:
    """Each pixel takes the foremost trajectory that arrives, or keeps the one in its place."""
    sources, reached = lax.map(lambda side: arrivals(*side), (moves, 1 - precedence))
    # Flat indices into both sets, one below the other.
    sources += jnp.arange(2, dtype=sources.dtype)[:, None, None] * sources[0].size
    sources = jnp.where(~reached & reached[::-1], sources[::-1], sources)

    def carried(planes: Stack) -> Stack:
        both = jnp.concatenate([planes[0], planes[1]], -2)
        return jnp.stack([pick(both, source) for source in sources])

    return jax.tree.map(carried, paths), blur(reached.astype(jnp.float32))


@stored
def _splat(paths: Trajectories, moves: Fields, guide: Plane) -> tuple[Trajectories, Planes]:
    """Each pixel takes the mean of what arrives, and common holes are filled trilaterally."""
    scalars = jnp.stack([paths.change, paths.curvature, paths.uncertainty], 1)
    carried = jnp.concatenate([paths.span, paths.acceleration, scalars], 1)
    landed, weight = lax.map(
        lambda side: splat_planes(side[0], side[1], jnp.ones_like(guide)), (carried, moves)
    )
    coverage = jnp.minimum(weight, 1)
    total = coverage[0] + coverage[1]
    merged = add_up(coverage[:, None] * landed) / jnp.maximum(total, 1e-6)
    filled = fill_holes(merged, jnp.minimum(total, 1), guide, carried[0])
    result = jnp.where(coverage[:, None] > HOLE, landed, filled)
    span, acceleration, scalars = jnp.split(result, [2, 4], 1)
    return Trajectories(span, acceleration, *jnp.unstack(scalars, axis=1)), coverage
