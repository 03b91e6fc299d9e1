"""Discrete matching, which recovers what a pyramid loses: thin or fast objects, and sharp edges."""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int16

from vfi_jax.ops import lookup
from vfi_jax.ops.bounds import Bounds, mask
from vfi_jax.ops.filters import box_mean, median
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.lookup import Costs, Levels
from vfi_jax.ops.types import Field, Plane, Scalar
from vfi_jax.ops.warp import grid, pad_edges, pick

BLOCK_RADIUS = 2
BLOCK_COST = (2 * BLOCK_RADIUS + 1) ** 2 * lookup.STEPS_PER_GREY_LEVEL
"""Of a difference of one grey level in every pixel of a block."""
NEIGHBOURS = tuple(
    (distance * x, distance * y)
    for distance in (2, 5, 12)
    for y in (-1, 0, 1)
    for x in (-1, 0, 1)
    if x or y
)
LOCAL_MEAN_SHARE = 0.6
MEDIAN_STEPS = 6
# In pixels: how far from rest a pattern is sought, and over how much of it costs are pooled.
REST_RADIUS, PATTERN_RADIUS = 3, 3
# Halfway between two periods, the cost is at least this many times theirs.
LEAST_RIDGE = 3.0
# Costs are in grey levels a pixel.
WORST_DIFFERENCE = 30.0
ADOPTION_TOLL, SAME_COST = 0.05, 0.2
STEP_TOLL, PIXEL_TOLL, STEP_HANDICAP = 0.6, 0.1, 0.1
# Leaving the frame costs this many typical matches, or every poor match would flee there.
UNSEEN_COST = 2.5
FORBIDDEN = 2 * WORST_DIFFERENCE * BLOCK_COST

Guesses = Float[Array, "guesses 2 height width"]


class Reach(NamedTuple):
    """How far, in pixels, the local search goes."""

    radius: int
    allowed: Array | None = None
    """A smaller radius, which may be traced. The loop keeps its length, so no GPU waits for it."""
    shortens: bool = False
    """Whether to search around rest too, for a nearer period of a repeating pattern."""


def improve(
    image: Plane, other: Plane, field: Field, guesses: Guesses, bounds: Bounds, reach: Reach
) -> Field:
    """Lets each pixel swap its flow for a guess, another pixel's, or one within `reach`."""
    pair = jnp.stack([image, other])
    image, other = pair - LOCAL_MEAN_SHARE * box_mean(pair, BLOCK_RADIUS)
    table, levels = lookup.tabulate(other, bounds), lookup.quantise(image)
    warped = _fetch(table, field)
    counted = mask(image.shape, bounds) * (warped != lookup.OUTSIDE)
    error = lookup.difference(warped, levels, WORST_DIFFERENCE, 0.0) / lookup.STEPS_PER_GREY_LEVEL
    unseen = UNSEEN_COST * jnp.sum(error * counted) / (jnp.sum(counted) + 1)
    guesses = jnp.concatenate([guesses, _prevailing(field, counted / (1 + error))[None]])
    levels = pad_edges(levels, BLOCK_RADIUS, BLOCK_RADIUS)
    field = median(_adopt(levels, table, field, guesses, unseen))
    field = median(_step(levels, _fetch(table, field), field, reach, unseen))
    return _shorten(levels, table, field, unseen) if reach.shortens else field


def _prevailing(field: Field, credit: Plane) -> Field:
    """The weighted geometric median of the flow, everywhere.

    A repeating pattern gives false matches over regions too wide for neighbours to mend.
    """

    def improved(_: Array, centre: Field) -> Field:
        weight = credit * lax.rsqrt(add_up((field - centre) ** 2) + 1e-4)
        return jnp.sum(weight * field, (1, 2), keepdims=True) / (jnp.sum(weight) + 1e-9)

    start = jnp.mean(field, (1, 2), keepdims=True)
    return jnp.broadcast_to(lax.fori_loop(0, MEDIAN_STEPS, improved, start), field.shape)


def _adopt(
    image: Levels, table: lookup.Table, field: Field, guesses: Guesses, unseen: Scalar
) -> Field:
    shape, far = field.shape[1:], max(map(max, NEIGHBOURS))
    sources = jnp.concatenate([field[None], guesses])
    choices = [(k, 0, 0) for k in range(len(sources))] + [(0, y, x) for x, y in NEIGHBOURS]
    offsets = pad_edges(lookup.offsets(sources), far + BLOCK_RADIUS, far + BLOCK_RADIUS)
    origins = lookup.origins(shape, BLOCK_RADIUS)

    def cost(candidate: tuple[Array, Array]) -> Costs:
        corner, toll = candidate
        offset = lax.dynamic_slice(offsets, corner, (1, *image.shape), allow_negative_indices=False)
        return _block_costs(lookup.look_up(table, origins + offset[0]), image, unseen) + toll

    tolls = np.int32([ADOPTION_TOLL * BLOCK_COST * any(choice) for choice in choices])
    corners = np.int32(choices) + np.int32([0, far, far])
    source, down, across = np.int32(choices).T
    best = lookup.cheapest(cost, (corners, tolls), shape)
    x, y = lookup.shifted_pixels(best, across, down)
    stacked = sources.swapaxes(0, 1).reshape(2, len(sources) * shape[0], shape[1])
    return pick(stacked, (lookup.take(source, best) * shape[0] + y) * shape[1] + x)


def _step(
    image: Levels, warped: Int16[Array, "height width"], field: Field, reach: Reach, unseen: Scalar
) -> Field:
    """Searches whole-pixel shifts of the warped frame, which need no further gathers."""
    shape, radius = warped.shape, reach.radius
    warped = pad_edges(warped, radius + BLOCK_RADIUS, radius + BLOCK_RADIUS)
    shifts = np.int32(list(itertools.product(range(-radius, radius + 1), repeat=2)))
    moves = shifts.any(1)
    tolls = np.float32(BLOCK_COST * (STEP_TOLL * moves + PIXEL_TOLL * np.hypot(*shifts.T)))
    if reach.allowed is not None:
        tolls = jnp.where(np.abs(shifts).max(1) > reach.allowed, FORBIDDEN, tolls)
    # In 256ths.
    handicaps = np.int32(256 * (1 + STEP_HANDICAP * moves))

    def cost(candidate: tuple[Array, Array, Array]) -> Costs:
        corner, handicap, toll = candidate
        moved = lax.dynamic_slice(warped, corner, image.shape, allow_negative_indices=False)
        return (_block_costs(moved, image, unseen) * handicap >> 8) + toll

    best = lookup.cheapest(cost, (shifts + radius, handicaps, tolls.astype(jnp.int32)), shape)
    x, y = lookup.shifted_pixels(best, shifts[:, 1], shifts[:, 0])
    return pick(field, y * shape[1] + x) + jnp.stack([x, y]) - jnp.stack(grid(shape))


def _shorten(image: Levels, table: lookup.Table, field: Field, unseen: Scalar) -> Field:
    """Of two periods of a pattern that match equally well, takes the one nearer to rest.

    The sign of a pattern is a poor match halfway between the two, which neither a flat area nor
    a straight edge has.
    """
    rest = jnp.zeros_like(field)
    near = median(_step(image, _fetch(table, rest), rest, Reach(REST_RADIUS), unseen))

    def cost(flow: Field) -> Plane:
        costs = _block_costs(
            pad_edges(_fetch(table, flow), BLOCK_RADIUS, BLOCK_RADIUS), image, unseen
        )
        return box_mean(costs / BLOCK_COST, PATTERN_RADIUS)

    own, nearer, halfway = lax.map(cost, jnp.stack([field, near, (field + near) / 2]))
    as_good = (nearer <= own + SAME_COST) & (halfway > LEAST_RIDGE * (nearer + SAME_COST))
    return jnp.where(as_good & (add_up(near**2) < add_up(field**2)), near, field)


@stored
def _fetch(table: lookup.Table, field: Field) -> Levels:
    places = lookup.origins(field.shape[1:], 0) + lookup.offsets(field)
    return lookup.look_up(table, places)


def _block_costs(warped: Levels, image: Levels, unseen: Scalar) -> Costs:
    difference = lookup.difference(warped, image, WORST_DIFFERENCE, unseen)
    return lookup.block_sums(difference, BLOCK_RADIUS)
