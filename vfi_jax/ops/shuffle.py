"""Between a plane, and four planes of half its size that hold each 2×2 pixels."""

from jaxtyping import Array, Float

from vfi_jax.ops.fusion import materialise
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import crop_or_extend


def pixel_shuffle(quarters: Float[Array, "*stack 4 rows columns"]) -> Stack:
    *stack, _, rows, columns = quarters.shape
    blocks = quarters.reshape(-1, 2, 2, rows, columns).transpose(0, 3, 1, 4, 2)
    return materialise(blocks.reshape(*stack, 2 * rows, 2 * columns))


def pixel_unshuffle(plane: Plane) -> Float[Array, "4 rows columns"]:
    """An odd side gains a repeated line."""
    rows, columns = ((side + 1) // 2 for side in plane.shape)
    blocks = crop_or_extend(plane, (2 * rows, 2 * columns)).reshape(rows, 2, columns, 2)
    return blocks.transpose(1, 3, 0, 2).reshape(4, rows, columns)
