"""Between a plane, and four planes of half its size that hold each 2×2 pixels."""

from jaxtyping import Array, Float

from vfi_jax.ops.fusion import materialise
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import crop_or_extend

Quarters = Float[Array, "4 rows columns"]


def pixel_shuffle(quarters: Quarters) -> Plane:
    _, rows, columns = quarters.shape
    blocks = quarters.reshape(2, 2, rows, columns).transpose(2, 0, 3, 1)
    return materialise(blocks.reshape(2 * rows, 2 * columns))


def pixel_unshuffle(plane: Plane) -> Quarters:
    """An odd side gains a repeated line."""
    rows, columns = ((side + 1) // 2 for side in plane.shape)
    blocks = crop_or_extend(plane, (2 * rows, 2 * columns)).reshape(rows, 2, columns, 2)
    return blocks.transpose(1, 3, 0, 2).reshape(4, rows, columns)
