"""Small spatial filters over the last two axes. Edge pixels are repeated outside."""

import jax.numpy as jnp
from jax import lax

from vfi_jax.ops.fusion import materialise
from vfi_jax.ops.types import Stack
from vfi_jax.ops.warp import grid, pad_edges


def shifted(planes: Stack, radius: int) -> dict[tuple[int, int], Stack]:
    """Every neighbour within `radius`, keyed by its (x, y) offset."""
    height, width = planes.shape[-2:]
    padded = pad_edges(planes, radius, radius)
    span = range(2 * radius + 1)
    return {
        (x - radius, y - radius): padded[..., y : y + height, x : x + width]
        for y in span
        for x in span
    }


def box_sum(planes: Stack, radius: int) -> Stack:
    """Sums the part of each square window that lies inside the frame."""
    ones, size = (1,) * planes.ndim, 2 * radius + 1
    columns = lax.reduce_window(
        materialise(planes), 0.0, lax.add, (*ones[2:], size, 1), ones, "SAME"
    )
    return lax.reduce_window(columns, 0.0, lax.add, (*ones[2:], 1, size), ones, "SAME")


def box_mean(planes: Stack, radius: int) -> Stack:
    """Averages the part of each square window that lies inside the frame."""
    height, width = planes.shape[-2:]
    x, y = grid((height, width))
    across = jnp.minimum(x, radius) + jnp.minimum(width - 1 - x, radius) + 1
    down = jnp.minimum(y, radius) + jnp.minimum(height - 1 - y, radius) + 1
    return materialise(box_sum(planes, radius) / (across * down))


def blur(planes: Stack) -> Stack:
    """Low-passes with (1, 2, 1) / 4 along both axes."""
    padded = pad_edges(planes, 1, 1)
    rows = materialise(padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :])
    return materialise((rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16)


def gradient(planes: Stack) -> tuple[Stack, Stack]:
    """Central differences along x and y."""
    near = shifted(planes, 1)
    return (near[1, 0] - near[-1, 0]) / 2, (near[0, 1] - near[0, -1]) / 2


def forward_gradient(planes: Stack) -> tuple[Stack, Stack]:
    """The step to the next pixel along x and y, which is zero at the last one."""
    padded = pad_edges(planes, 0, 1)
    return padded[..., :-1, 1:] - planes, padded[..., 1:, :-1] - planes


def median(planes: Stack) -> Stack:
    """The median along x of the medians along y, over 3×3: removes specks and keeps edges."""
    padded = pad_edges(planes, 1, 1)
    rows = _middle(padded[..., :-2, :], padded[..., 1:-1, :], padded[..., 2:, :])
    return materialise(_middle(rows[..., :-2], rows[..., 1:-1], rows[..., 2:]))


def _middle(a: Stack, b: Stack, c: Stack) -> Stack:
    return jnp.maximum(jnp.minimum(a, b), jnp.minimum(jnp.maximum(a, b), c))
