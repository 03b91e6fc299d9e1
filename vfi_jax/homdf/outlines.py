"""Moves motion boundaries back onto the outlines that smoothing spread them over."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from vfi_jax.homdf.variational import Problem
from vfi_jax.homdf.window import Motion, displacements
from vfi_jax.ops import lookup
from vfi_jax.ops.filters import median
from vfi_jax.ops.lookup import Costs
from vfi_jax.ops.warp import pad_edges, pick

BLOCK_RADIUS = 1
BLOCK_COST = (2 * BLOCK_RADIUS + 1) ** 2 * lookup.STEPS_PER_GREY_LEVEL
DISTANCES = (3, 10)
DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1))
# In grey levels a pixel.
WORST_DIFFERENCE, UNSEEN_COST, TOLL = 40.0, 4.0, 0.8
# A pixel beside an outline is hidden in one neighbouring frame, so its worse match counts less.
WORSE_SHARE = 0.35


def sharpen(problem: Problem, motion: Motion) -> Motion:
    """Lets each pixel take a neighbour's whole trajectory if that fits its 3×3 block better."""
    shape, reach = motion.shape[2:], max(DISTANCES)
    shifts = np.int32([(0, 0)] + [(d * y, d * x) for d in DISTANCES for x, y in DIRECTIONS])
    tables = [lookup.tabulate(plane, problem.bounds) for plane in problem.neighbours]
    expected = pad_edges(lookup.quantise(problem.expected), BLOCK_RADIUS, BLOCK_RADIUS)
    offsets = lookup.offsets(displacements(motion, problem.times))
    offsets = pad_edges(offsets, reach + BLOCK_RADIUS, reach + BLOCK_RADIUS)
    origins = lookup.origins(shape, BLOCK_RADIUS)

    def side_cost(side: int, corner: Array) -> Costs:
        offset = lax.dynamic_slice(
            offsets[side], corner, origins.shape, allow_negative_indices=False
        )
        warped = lookup.look_up(tables[side], origins + offset)
        difference = lookup.difference(warped, expected[side], WORST_DIFFERENCE, UNSEEN_COST)
        return lookup.block_sums(difference, BLOCK_RADIUS)

    def cost(candidate: tuple[Array, Array]) -> Costs:
        corner, toll = candidate
        first, second = side_cost(0, corner), side_cost(1, corner)
        ahead = jnp.where(problem.weights[0] > 0, first, second)
        behind = jnp.where(problem.weights[1] > 0, second, first)
        return (
            jnp.minimum(ahead, behind)
            + (jnp.abs(ahead - behind) * int(256 * WORSE_SHARE) >> 8)
            + toll
        )

    tolls = np.int32(TOLL * BLOCK_COST * shifts.any(1))
    best = lookup.cheapest(cost, (shifts + reach, tolls), shape)
    x, y = lookup.shifted_pixels(best, shifts[:, 1], shifts[:, 0])
    return median(pick(motion, y * shape[1] + x))
