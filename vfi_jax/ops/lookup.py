"""Scores many candidate flows cheaply, by looking pixels up in a table of quarter-pixel shifts.

A flow becomes one integer for each pixel, its offset into the table, so that a warp is one addition
and one gather. Intensities are 16-bit integers, in sixteenths of a grey level.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, Int16, Int32

from vfi_jax.ops.bounds import Bounds, mask
from vfi_jax.ops.fusion import add_up, materialise, stored
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.ops.warp import pad_edges, take

PHASE_BITS = 2
PHASES = 2**PHASE_BITS
STEPS_PER_GREY_LEVEL = 16
OUTSIDE = 2**14
# A candidate's number rides in this many bits below its cost, so that one minimum finds both.
NUMBER_BITS = 7

Table: TypeAlias = Int16[Array, "height phases stride"]
Levels: TypeAlias = Int16[Array, "rows columns"]
Costs: TypeAlias = Int32[Array, "height width"]


@stored
def quantise(grey_levels: Plane | Scalar) -> Int16[Array, "*shape"]:
    return jnp.round(STEPS_PER_GREY_LEVEL * grey_levels).astype(jnp.int16)


def tabulate(plane: Plane, bounds: Bounds) -> Table:
    """The plane at every quarter-pixel shift, and `OUTSIDE` beyond `bounds`."""
    height, width = plane.shape
    gap = _reach(width)
    levels = pad_edges(quantise(plane), 0, 1)
    phase = jnp.arange(PHASES, dtype=jnp.int16)[:, None]

    def between(start: Array, end: Array, quarters: Array) -> Array:
        return start + ((end - start) * quarters + PHASES // 2 >> PHASE_BITS)

    levels = materialise(jnp.pad(levels, ((0, 0), (gap, 1))))[:, None]
    across = materialise(between(levels[..., :-1], levels[..., 1:], phase))
    floor = jnp.where(mask(plane.shape, bounds) > 0, -OUTSIDE, OUTSIDE).astype(jnp.int16)
    floor = materialise(jnp.pad(materialise(floor), ((0, 0), (gap, 1)), constant_values=OUTSIDE))
    shifted = between(across[:-1, None], across[1:, None], phase[:, None])
    table = materialise(jnp.maximum(shifted, floor[:, None, None]))
    return table.reshape(height, PHASES**2, _stride(width))


def offsets(fields: Float[Array, "*stack 2 height width"]) -> Int32[Array, "*stack height width"]:
    """Where flows point in the table of a plane of their own size, relative to their pixels."""
    height, width = fields.shape[-2:]
    x, y = (
        jnp.round(PHASES * jnp.clip(fields[..., k, :, :], -most, most)).astype(jnp.int32)
        for k, most in enumerate(jnp.asarray(n, jnp.float32) for n in (_reach(width), height))
    )
    phase = (y & PHASES - 1) * PHASES + (x & PHASES - 1)
    return materialise(((y >> PHASE_BITS) * PHASES**2 + phase) * _stride(width) + (x >> PHASE_BITS))


def origins(shape: tuple[Any, ...], margin: int) -> Int32[Array, "rows columns"]:
    """Each pixel's own place in the table, with the edge pixels repeated over a margin."""
    height, width = shape
    padded = (height + 2 * margin, width + 2 * margin)
    y, x = (
        jnp.clip(lax.broadcasted_iota(jnp.int32, padded, k) - margin, 0, size - 1)
        for k, size in enumerate(shape)
    )
    return materialise(y * (PHASES**2 * _stride(width)) + x + _reach(width))


def look_up(table: Table, places: Int32[Array, "rows columns"]) -> Levels:
    """A place above or below the table gives its last entry, which is `OUTSIDE`."""
    return take(table.ravel(), jnp.minimum(places.astype(jnp.uint32), jnp.uint32(table.size - 1)))


def difference(warped: Levels, expected: Levels, worst: Scalar, unseen: Scalar) -> Levels:
    """The absolute difference up to `worst` grey levels, and `unseen` for a sample outside."""
    worst, unseen = quantise(worst), quantise(unseen)
    return jnp.where(warped == OUTSIDE, unseen, jnp.minimum(jnp.abs(warped - expected), worst))


def block_sums(padded: Levels, radius: int) -> Costs:
    """Sums each square block. The input has a margin of `radius`, and the result none."""
    side = 2 * radius + 1
    padded = materialise(padded)
    height, width = (size - 2 * radius for size in padded.shape)
    columns = materialise(add_up(padded[k : k + height] for k in range(side)))
    return add_up(columns[:, k : k + width] for k in range(side)).astype(jnp.int32)


def cheapest(
    cost: Callable[[Any], Costs], candidates: Any, shape: tuple[Any, ...]
) -> Int[Array, "height width"]:
    """The number of each pixel's cheapest candidate; of equals, the first."""

    def attempt(best: tuple[Costs, Array], candidate: Any) -> tuple[tuple[Costs, Array], None]:
        keys, number = best
        return (jnp.minimum(keys, cost(candidate) << NUMBER_BITS | number), number + 1), None

    start = (jnp.full(shape, jnp.iinfo(jnp.int32).max), jnp.int32(0))
    return materialise(lax.scan(attempt, start, candidates)[0][0] & 2**NUMBER_BITS - 1)


def shifted_pixels(
    best: Int[Array, "height width"], across: np.ndarray, down: np.ndarray
) -> tuple[Int32[Array, "height width"], Int32[Array, "height width"]]:
    """The x and y that each pixel reaches by its candidate's shift, held inside the plane."""
    y, x = (
        jnp.clip(
            lax.broadcasted_iota(jnp.int32, best.shape, k) + materialise(take(shifts, best)),
            0,
            size - 1,
        )
        for k, (shifts, size) in enumerate(zip((down, across), best.shape, strict=True))
    )
    return x, y


def _reach(width: Any) -> Any:
    """The longest flow along x. So wide a gap parts the table's rows."""
    return width // 2 - 1


def _stride(width: Any) -> Any:
    return _reach(width) + width + 1
