"""Resampling by any factor over the last two axes, under a triangle filter."""

import math
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Shaped

from vfi_jax.ops.fusion import add_up, materialise

Steps: TypeAlias = tuple[Any, Any]
"""Source pixels for each new pixel, down and across. They are traced if the frame's size is."""


def resample(
    planes: Shaped[Array, "*stack height width"], shape: tuple[Any, ...], steps: Steps
) -> Float[Array, "*stack rows columns"]:
    """Centres new pixel i on `(i + 0.5) * step - 0.5`, and repeats the edge past the source's end.

    Enlarging is bilinear. In reducing, the filter widens with the step, against aliasing.
    """
    # Whole rows are cheap to fetch and columns are dear, so columns go where there are fewest.
    reduces = isinstance(steps[0], float | int) and steps[0] > 1
    first, second = (-2, -1) if reduces else (-1, -2)
    partly = _in_rows(_along(planes, first, shape[first], steps[first]))
    return _in_rows(_along(partly, second, shape[second], steps[second]))


def enlarge_each(
    planes: Float[Array, "count height width"], shape: tuple[Any, ...], zoom: Steps
) -> list[Float[Array, "rows columns"]]:
    """`resample` by 1 / `zoom`. Each plane's last pass fuses into its reader, and is not stored."""
    wide = _in_rows(_along(planes, -1, shape[-1], 1 / zoom[1]))
    return [_along(plane, -2, shape[-2], 1 / zoom[0]) for plane in jnp.unstack(wide)]


def _in_rows(planes: Array) -> Array:
    """Stores them row by row. After a gather of columns, XLA would keep columns together."""
    return materialise(planes.ravel()).reshape(planes.shape)


def _along(planes: Array, axis: int, size: Any, step: Any) -> Array:
    length = planes.shape[axis]
    if any(map(jax.export.is_symbolic_dim, (length, size))) or isinstance(step, jax.Array):
        sources = jnp.arange(length)[:, None]
        weights = _weights(jnp, sources, _centres(jnp, length, size, step), step)
        product = jnp.tensordot(planes.astype(jnp.float32), weights, (axis, 0), precision="highest")
        return jnp.moveaxis(product, -1, axis)
    if step == 1 and size <= length:
        return lax.slice_in_dim(planes, 0, size, axis=axis).astype(jnp.float32)
    centres, radius = _centres(np, length, size, step), max(step, 1)
    sources = np.floor(centres - radius) + 1 + np.arange(math.ceil(2 * radius))[:, None]
    weights = _weights(
        np, np.where((sources < 0) | (sources >= length), np.inf, sources), centres, step
    )
    return add_up(
        np.float32(weight).reshape(size, *[1] * (-1 - axis)) * _lines(planes, lines, axis)
        for weight, lines in zip(weights, np.uint32(sources.clip(0, length - 1)), strict=True)
        if weight.any()
    )


def _centres(xp: Any, length: Any, size: Any, step: Any) -> Any:
    return xp.clip((xp.arange(size) + 0.5) * step - 0.5, 0, xp.asarray(length - 1))


def _weights(xp: Any, sources: Any, centres: Any, step: Any) -> Any:
    weights = xp.maximum(1 - xp.abs(sources - centres) / xp.maximum(step, 1), 0)
    return weights / weights.sum(0)


def _lines(planes: Array, lines: np.ndarray, axis: int) -> Array:
    axis %= planes.ndim
    others = tuple(k for k in range(planes.ndim) if k != axis)
    numbers = lax.GatherDimensionNumbers(others, (axis,), (axis,))
    sizes = tuple(1 if k == axis else size for k, size in enumerate(planes.shape))
    taken = lax.gather(planes, lines[:, None], numbers, sizes, mode="promise_in_bounds")
    return taken.astype(jnp.float32)
