"""Runs a convolutional stage over overlapping tiles, so that its memory has a bound."""

import itertools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PyTree

from vfi_jax.ops.pyramid import Resized
from vfi_jax.ops.types import Stack

Stage = Callable[[Any, PyTree[Stack]], PyTree[Stack]]

TILE_SIDE = 640
HALO_STRIDES = 8


def in_tiles(
    stage: Stage,
    module: nn.Module,
    inputs: PyTree[Stack],
    *,
    stride: int,
    largest: int = TILE_SIDE,
    halo: int | None = None,
) -> PyTree[Stack]:
    """Gives `stage(module, inputs)`, exactly if it sees no farther than `halo` pixels.

    All arrays share their last two axes. Tiles start at multiples of `stride`, as the stage's
    pooling needs, and give about `largest` pixels a side. Symbolic sizes are not tiled.
    """
    halo = halo or HALO_STRIDES * stride
    size = jax.tree.leaves(inputs)[0].shape[-2:]
    if not all(isinstance(side, int) for side in size) or module.is_initializing():
        return stage(module, inputs)
    (height, tops), (width, lefts) = (_spans(side, largest, halo, stride) for side in size)
    if len(tops) * len(lefts) == 1:
        return stage(module, inputs)

    def cut(whole: Stack, corner: Array) -> Resized:
        start = [0] * (whole.ndim - 2) + list(corner)
        return lax.dynamic_slice(whole, start, (*whole.shape[:-2], height, width))

    def draw(module: nn.Module, corner: Array) -> PyTree[Stack]:
        return stage(module, jax.tree.map(lambda whole: cut(whole, corner), inputs))

    corners = jnp.array(list(itertools.product(tops, lefts)))
    each = nn.scan(
        lambda module, _, corner: (None, draw(module, corner)),
        variable_broadcast="params",
        split_rngs={"params": False},
        check_constancy_invariants=False,
    )

    def join(tiles: Stack) -> Resized:
        rows = [_join(row, lefts, halo, -1) for row in jnp.split(tiles, len(tops))]
        return _join(rows, tops, halo, -2)

    return jax.tree.map(join, each(module, None, corners)[1])


def _spans(size: int, largest: int, halo: int, stride: int) -> tuple[int, list[int]]:
    """One length for all tiles along an axis, and their starts. The last ends with the axis."""
    count = -(-(size - 2 * halo) // largest)
    if count <= 1:
        return size, [0]
    step = (size - 2 * halo) // count // stride * stride
    return size - (count - 1) * step, [index * step for index in range(count)]


def _join(tiles: Any, starts: list[int], halo: int, axis: int) -> Stack:
    """Each tile gives way to the next where that one's halo ends."""
    ends = [after - start + halo for start, after in itertools.pairwise(starts)] + [None]
    parts = [
        lax.slice_in_dim(tile, halo if start else 0, end, axis=axis)
        for tile, start, end in zip(tiles, starts, ends, strict=True)
    ]
    return jnp.concatenate(parts, axis)
