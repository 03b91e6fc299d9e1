"""The rectangle of a frame that holds picture: all of it, or what black bars leave."""

from typing import Any, TypeAlias

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.ops.fusion import materialise
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import grid

Bounds: TypeAlias = Float[Array, "2 2"]
"""The (x, y) of the top-left pixel, then of the bottom-right one."""

# In units of white. Lossy coding leaves a bar slightly uneven, most of all beside the picture.
BLACK = 24 / 255
BAR_NOISE = 6 / 255
# In pixels.
EDGE_JITTER, ROUNDING = 2, 1e-3


def whole(shape: tuple[Any, ...]) -> Bounds:
    height, width = (jnp.asarray(size, jnp.float32) for size in shape[-2:])
    return jnp.stack([jnp.zeros(2), jnp.stack([width, height]) - 1])


def within_bars(luma: Plane) -> Bounds:
    """Leaves out each flat, dark border that ends in a straight edge across the frame."""
    level = luma[0, 0]
    lit = (jnp.abs(luma - level) > BAR_NOISE).astype(jnp.float32)

    def depth(share: Float[Array, " lines"]) -> Array:
        first = jnp.argmax(share > 0)
        edge = share[jnp.minimum(first + EDGE_JITTER, share.shape[0] - 1)]
        return jnp.where((level < BLACK) & (edge > 0.5), first, 0)

    shares = (jnp.mean(lit, 0), jnp.mean(lit, 1))
    bars = [[depth(share) for share in shares], [-depth(share[::-1]) for share in shares]]
    return whole(luma.shape) + jnp.array(bars)


def common(found: Float[Array, "frames 2 2"], frame: Bounds) -> Bounds:
    """The bars that stay put in all frames. A moving edge is an object against black."""
    widest = jnp.stack([found[:, 0].min(0), found[:, 1].max(0)])
    return jnp.where(found.max(0) - found.min(0) <= EDGE_JITTER, widest, frame)


def shrunk(bounds: Bounds, factor: Any) -> Bounds:
    """The same rectangle in a frame reduced by `factor`: one number, or one for x and one for y."""
    past_end = jnp.array([[0.0], [1.0]])
    return jnp.ceil((bounds + past_end) / jnp.asarray(factor) - ROUNDING) - past_end


def inside(fields: Float[Array, "*stack 2 height width"], bounds: Bounds) -> Stack:
    """1 where a flow points into the rectangle, fading to 0 one pixel outside it."""
    x, y = grid(fields.shape[-2:])
    return _covered(x + fields[..., 0, :, :], y + fields[..., 1, :, :], bounds)


def mask(shape: tuple[Any, ...], bounds: Bounds) -> Plane:
    """1 inside the rectangle and 0 outside."""
    return _covered(*grid(shape[-2:]), bounds)


def fill_bars(planes: Stack, bounds: Bounds) -> Stack:
    """Repeats the rectangle's edge pixels over the bars, so that no filter mixes the two."""
    corners = bounds.astype(jnp.int32)
    for axis, (first, last) in zip((planes.ndim - 1, planes.ndim - 2), corners.T, strict=True):
        place = lax.broadcasted_iota(jnp.int32, planes.shape, axis)
        before, after = materialise(
            [lax.dynamic_index_in_dim(planes, k, axis) for k in (first, last)]
        )
        planes = jnp.where(place < first, before, jnp.where(place > last, after, planes))
    return materialise(planes)


def _covered(x: Stack, y: Stack, bounds: Bounds) -> Stack:
    across = jnp.minimum(x - bounds[0, 0], bounds[1, 0] - x)
    down = jnp.minimum(y - bounds[0, 1], bounds[1, 1] - y)
    return jnp.clip(jnp.minimum(across, down) + 1, 0, 1)
