"""Warps short strips of a row as wholes, which a processor loads as vectors, without gathers."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Shaped

from vfi_jax.ops.fusion import add_up, materialise
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import TAPS, Kernel, grid, pad_edges, tap_weights

Strips = Float[Array, "height strips"]


def warp_strips(
    planes: Shaped[Array, "channels height width"],
    flow: Sequence[Strips],
    kernel: Kernel,
    length: int,
) -> list[Plane]:
    """Like `warp_each`, with one (x, y) of the flow for each `length` pixels of a row."""
    taps, (channels, height, width) = TAPS[kernel], planes.shape
    padded = pad_edges(planes, length + taps // 2 - 1, length + taps // 2)
    across, down = flow
    strip, row = grid(across.shape)
    x = jnp.clip(length * strip + across, -length, width - 1).ravel()
    y = jnp.clip(row + down, 0, height - 1).ravel()
    left, top, stride = jnp.floor(x), jnp.floor(y), padded.shape[-1]
    corner = (top.astype(jnp.int32) + length) * stride + left.astype(jnp.int32) + length
    corner, *offsets = materialise((corner.astype(jnp.uint32), x - left, y - top))
    horizontal, vertical = materialise([tap_weights(offset, kernel) for offset in offsets])
    numbers = lax.GatherDimensionNumbers((1,), (), (0,))
    span = padded[0].size - (taps - 1) * (stride + 1)

    def tap(table: Array, start: int) -> Float[Array, "strips length"]:
        shifted = lax.slice(table, (start,), (start + span,))
        taken = lax.gather(shifted, corner[:, None], numbers, (length,), mode="promise_in_bounds")
        return taken.astype(jnp.float32)

    def warped(table: Array) -> Plane:
        rows = (
            add_up(w[:, None] * tap(table, k * stride + j) for j, w in enumerate(horizontal))
            for k in range(taps)
        )
        strips = add_up(w[:, None] * row for w, row in zip(vertical, rows, strict=True))
        return materialise(strips).reshape(height, -1)[:, :width]

    return [warped(table) for table in padded.reshape(channels, -1)]
