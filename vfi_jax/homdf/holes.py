"""Trilateral filling of the pixels that neither frame reaches (equation 13)."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.ops.fusion import stored
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import pad_edges

RINGS = (2, 8)
SPATIAL_SIGMA = 4.0
RANGE_SIGMA = 25.0
HOLE = 1e-3

Channels = Float[Array, "channels height width"]


def fill_holes(values: Channels, reliability: Plane, guide: Plane, fallback: Channels) -> Channels:
    """Fills where `reliability` is zero with a mean of the pixels around.

    The three weights are nearness, likeness in `guide`, and reliability. A hole too wide for any
    of them to reach takes `fallback`.
    """
    reach = max(RINGS)
    offsets = [(r * x, r * y) for r in RINGS for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
    padded = pad_edges(jnp.concatenate([values, reliability[None], guide[None]]), reach, reach)

    def gather(sums: tuple[Channels, Plane], offset: Array) -> tuple[tuple[Channels, Plane], None]:
        def near(start: int, count: int) -> Channels:
            corner = (start, reach + offset[1], reach + offset[0])
            return lax.dynamic_slice(padded, corner, (count, *guide.shape))

        distance = jnp.sum(offset**2) / SPATIAL_SIGMA**2
        weight = _weight(distance, near(len(values) + 1, 1)[0] - guide, near(len(values), 1)[0])
        return (sums[0] + weight * near(0, len(values)), sums[1] + weight), None

    faint = 1e-8
    start = (faint * fallback, jnp.full_like(guide, faint))
    (total, weight), _ = lax.scan(gather, start, jnp.array(offsets))
    return jnp.where(reliability > HOLE, values, total / weight)


@stored
def _weight(distance: Float[Array, ""], difference: Plane, reliability: Plane) -> Plane:
    unlikeness = jnp.minimum(difference**2 / RANGE_SIGMA**2, 9)
    return reliability * jnp.exp(-(distance + unlikeness) / 2)
