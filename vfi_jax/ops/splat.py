"""Forward warping: each pixel is sent along its flow."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, UInt32

from vfi_jax.ops.fusion import materialise, stored
from vfi_jax.ops.types import Field, Flow, Image, Plane
from vfi_jax.ops.warp import grid

Planes = Float[Array, "channels height width"]
Weights = Float[Array, "*batch height width"]


def splat(image: Image, flow: Flow, weight: Weights | None = None) -> tuple[Image, Weights]:
    """Spreads each pixel bilinearly around `x + flow(x)`. The flow starts on the input's grid.

    Returns the weighted mean of what lands on each pixel, and the weight that landed. Both are
    zero in holes.
    """
    weight = jnp.ones(image.shape[:-1]) if weight is None else weight
    if image.ndim > 3:
        return jax.vmap(splat)(image, flow, weight)
    planes, landed = splat_planes(jnp.moveaxis(image, -1, 0), jnp.moveaxis(flow, -1, 0), weight)
    return jnp.moveaxis(planes, 0, -1), landed


def splat_planes(planes: Planes, field: Field, weight: Plane) -> tuple[Planes, Plane]:
    """`splat` with channels and the flow's components first."""
    height, width = weight.shape
    x, y = grid(weight.shape)
    x, y = materialise(jnp.stack([x + field[0], y + field[1]]))
    values = materialise(jnp.stack([*planes, jnp.ones_like(weight)]) * weight)
    values = materialise(jnp.moveaxis(values, 0, -1))

    def add_corner(corner: Array, total: Array) -> Array:
        column, row = jnp.floor(x) + corner % 2, jnp.floor(y) + corner // 2
        lands = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        share = jnp.where(lands, (1 - jnp.abs(x - column)) * (1 - jnp.abs(y - row)), 0)
        index = jnp.where(lands, row.astype(jnp.int32) * width + column.astype(jnp.int32), 0)
        return total.at[index].add(materialise(share)[..., None] * values, mode="promise_in_bounds")

    total = lax.fori_loop(0, 4, add_corner, jnp.zeros((height * width, values.shape[-1])))
    total = materialise(total.T.reshape(values.shape[-1], height, width))
    return materialise(total[:-1] / jnp.where(total[-1] > 1e-12, total[-1], 1)), total[-1]


@stored
def arrivals(
    field: Field, rank: Plane
) -> tuple[UInt32[Array, "height width"], Bool[Array, "height width"]]:
    """Finds the flat index of the pixel that `field` brings to each pixel, and whether any came.

    Where several collide, the lowest `rank` (0..1) wins. One-pixel cracks borrow a neighbour's.
    """
    height, width = rank.shape
    x, y = grid(rank.shape)
    column, row = (jnp.round(p).astype(jnp.int32) for p in (x + field[0], y + field[1]))
    target = jnp.clip(row + 1, 0, height + 1) * (width + 2) + jnp.clip(column + 1, 0, width + 1)
    source = jnp.arange(height * width, dtype=jnp.uint32).reshape(height, width)
    # The rank rides above the index, so that a single scatter settles collisions.
    index_bits, nobody = 26, jnp.uint32(2**32 - 1)
    key = (jnp.clip(rank, 0, 1) * 62).astype(jnp.uint32) << index_bits | source
    keys = jnp.full((height + 2) * (width + 2), nobody)
    keys = keys.at[target].min(key, mode="promise_in_bounds").reshape(height + 2, width + 2)
    here = keys[1:-1, 1:-1]
    beside = jnp.minimum(jnp.minimum(keys[1:-1, 2:], keys[2:, 1:-1]), keys[2:, 2:])
    best = jnp.where(here == nobody, beside, here)
    return jnp.where(best == nobody, source, best & (2**index_bits - 1)), best != nobody
