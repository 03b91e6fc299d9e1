"""Backward warping: `out(x) = image(x + flow(x))`, with edge pixels repeated outside."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Float, Integer, Shaped

from vfi_jax.ops import fusion
from vfi_jax.ops.fusion import add_up, materialise
from vfi_jax.ops.types import Field, Flow, Image, Plane, Stack

Kernel = Literal["linear", "cubic", "spline"]
Source = Float[Array, "source_height source_width"]
"""What is sampled need not have the size of the flow."""
Index = Integer[Array, "rows columns"]
TAPS = {"linear": 2, "cubic": 4, "spline": 6}


def warp(image: Image, flow: Flow, *, kernel: Kernel = "linear") -> Image:
    """Samples `image` where `flow` points. The flow starts on the output's grid.

    The kernels take 2, 4 and 6 taps a side, and all return a pixel exactly at its centre.
    """
    if image.ndim > 3:
        return jax.vmap(lambda one, its_flow: warp(one, its_flow, kernel=kernel))(image, flow)
    field = jnp.moveaxis(flow, -1, 0)
    return jax.vmap(lambda plane: warp_plane(plane, field, kernel), -1, -1)(image)


def warp_plane(plane: Source, field: Field, kernel: Kernel = "linear") -> Plane:
    """`warp` for one plane, with the flow's components first."""
    return _warp(plane, materialise(field), kernel)


def warp_each(
    planes: Stack, fields: Float[Array, "*stack 2 rows columns"], kernel: Kernel = "linear"
) -> Float[Array, "*stack rows columns"]:
    """Warps each plane by its own flow. Leading axes broadcast."""
    one = functools.partial(warp_plane, kernel=kernel)
    return jnp.vectorize(one, signature="(a,b),(2,h,w)->(h,w)")(planes, fields)


def grid(shape: tuple[Any, ...]) -> tuple[Plane, Plane]:
    """The x and y of every pixel."""
    return lax.broadcasted_iota(jnp.float32, shape, 1), lax.broadcasted_iota(jnp.float32, shape, 0)


def pad_edges(
    planes: Shaped[Array, "*stack height width"], before: int, after: int
) -> Shaped[Array, "*stack padded_height padded_width"]:
    """Repeats the edge pixels of the last two axes."""
    planes = materialise(planes)
    # Not `jnp.pad`, whose empty margins the ONNX converter gets wrong.
    for axis in (-2, -1):
        first, last = (lax.index_in_dim(planes, k, axis) for k in (0, -1))
        parts = (first, before), (planes, 1), (last, after)
        planes = jnp.concatenate([part.repeat(count, axis) for part, count in parts if count], axis)
    return materialise(planes)


def crop_or_extend(
    planes: Shaped[Array, "*stack height width"], shape: tuple[Any, ...], margin: int = 0
) -> Shaped[Array, "*stack new_height new_width"]:
    """Places the planes `margin` pixels into a canvas of `shape`, and repeats their edges."""
    height, width = planes.shape[-2:]
    if not any(map(jax.export.is_symbolic_dim, (height, width, *shape))):
        lacking = max(shape[0] - height - margin, shape[1] - width - margin, 0)
        return pad_edges(planes, margin, lacking)[..., : shape[0], : shape[1]]
    y, x = (lax.broadcasted_iota(jnp.int32, shape, axis) - margin for axis in range(2))
    return pick(planes, jnp.clip(y, 0, height - 1) * width + jnp.clip(x, 0, width - 1))


def pick(
    planes: Shaped[Array, "*stack height width"], index: Index
) -> Shaped[Array, "*stack rows columns"]:
    """Reads every plane at the same flat pixel indices, which must lie inside it."""
    *stack, height, width = planes.shape
    count = math.prod(stack)
    starts = jnp.arange(count, dtype=jnp.uint32)[:, None, None] * jnp.uint32(height * width)
    picked = take(materialise(planes).ravel(), starts + materialise(index.astype(jnp.uint32)))
    return materialise(picked).reshape(*stack, *index.shape)


def _sample(plane: Source, field: Field, kernel: Kernel, slope_axis: int | None = None) -> Plane:
    """The warped plane, or its derivative with respect to one component of the flow."""
    height, width = plane.shape
    x, y = grid(field.shape[1:])
    wanted = (x + field[0], y + field[1])
    held = [
        jnp.clip(p, 0, jnp.float32(n - 1)) for p, n in zip(wanted, (width, height), strict=True)
    ]
    left, top = map(jnp.floor, held)
    offsets = (held[0] - left, held[1] - top)
    weights = [tap_weights(offset, kernel) for offset in offsets]
    if (k := slope_axis) is not None:
        moves = (wanted[k] == held[k]).astype(jnp.float32)
        weights[k] = jax.jvp(lambda d: tap_weights(d, kernel), (offsets[k],), (moves,))[1]
    across, down = weights
    taps = len(across)
    taps_at = _patch_taps if fusion.target() == "tpu" else _single_taps
    tap = taps_at(pad_edges(plane, taps // 2 - 1, taps // 2), jnp.int32(top), jnp.int32(left), taps)
    rows = (add_up(w * tap(row, column) for column, w in enumerate(across)) for row in range(taps))
    return materialise(add_up(w * row for w, row in zip(down, rows, strict=True)))


def _single_taps(padded: Source, top: Index, left: Index, taps: int) -> Callable[[int, int], Plane]:
    """A gather for each tap, which fuses into the sum."""
    stride, table = padded.shape[1], padded.ravel()
    corner = materialise((top * stride + left).astype(jnp.uint32))
    span = table.size - (taps - 1) * (stride + 1)

    def tap(row: int, column: int) -> Plane:
        # Shifting the table and not the index lets all taps share one bounds check.
        start = row * stride + column
        return take(lax.slice(table, (start,), (start + span,)), corner)

    return tap


def _patch_taps(padded: Source, top: Index, left: Index, taps: int) -> Callable[[int, int], Plane]:
    """One gather for all taps, since a TPU pays for each index."""
    numbers = lax.GatherDimensionNumbers((0, 1), (), (0, 1))
    corners = jnp.stack([top, left], -1)
    patches = lax.gather(padded, corners, numbers, (taps, taps), mode="promise_in_bounds")
    return lambda row, column: patches[row, column]


def _warp_tangent(kernel: Kernel, primals: Any, tangents: Any) -> tuple[Plane, Plane]:
    """Two more samplings, where differentiating `_sample` would store every tap."""
    (plane, field), (plane_change, field_change) = primals, tangents
    warped = _warp(plane, field, kernel)
    change = jnp.zeros_like(warped)
    if not isinstance(plane_change, SymbolicZero):
        change += _sample(plane_change, field, kernel)
    if not isinstance(field_change, SymbolicZero):
        change += add_up(_sample(plane, field, kernel, k) * field_change[k] for k in range(2))
    return warped, change


_warp = jax.custom_jvp(lambda plane, field, kernel: _sample(plane, field, kernel), (2,))
_warp.defjvp(_warp_tangent, symbolic_zeros=True)


def take(
    table: Shaped[Array | np.ndarray, " size"], index: Integer[Array, "*shape"]
) -> Shaped[Array, "*shape"]:
    """`table[index]` without NumPy's wrapping of negative indices, which doubles its cost."""
    numbers = lax.GatherDimensionNumbers((), (0,), (0,))
    return lax.gather(table, index[..., None], numbers, (1,), mode="promise_in_bounds")


def tap_weights(offset: Float[Array, "*shape"], kernel: Kernel) -> list[Float[Array, "*shape"]]:
    def outwards(d: Array) -> list[Array]:
        if kernel == "linear":
            return [1 - d]
        if kernel == "cubic":  # Catmull-Rom
            return [(1.5 * d - 2.5) * d * d + 1, -0.5 * d * (1 - d) ** 2]
        lobe = d * (1 - d) * (26 - 19 * d) / 209  # A natural cubic spline through six points
        return [(1 - d) * (1 + d * (206 - 247 * d) / 209), -6 * lobe, lobe]

    return outwards(offset)[::-1] + outwards(1 - offset)
