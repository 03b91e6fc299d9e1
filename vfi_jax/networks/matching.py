"""Parameter-free evidence about motion, from two pictures warped to the middle time.

A half flow `v` says that the middle frame's pixel x shows x - v of the first frame and x + v of
the second. Evidence is gathered on a grid of half the pictures' size.
"""

from typing import TypeAlias

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.core import Maps
from vfi_jax.ops import bounds
from vfi_jax.ops.filters import box_mean, gradient
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Stack
from vfi_jax.ops.warp import pad_edges

Pair: TypeAlias = Float[Array, "2 batch channels height width"]
Fields: TypeAlias = Float[Array, "*stack 2 _height _width"]
"""Flows with their components first."""
Masks: TypeAlias = Float[Array, "2 *stack height width"]
Grid: TypeAlias = Float[Array, "... _grid_height _grid_width"]

# Differences below this are noise.
NOISE = 1 / 255
# Taking most of the local mean away lets a match survive a change of light.
MEAN_REMOVED = 0.7
# The cost of a match that cannot be checked, because it lies outside a frame.
OUTSIDE_COST = 2 / 255


def texture(pair: Pair) -> Float[Array, "2 batch height width"]:
    """What is matched."""
    grey = pair.mean(2)
    return grey - MEAN_REMOVED * box_mean(grey, 3)


def both_ways(half_flow: Fields) -> Fields:
    """The flows to the first frame and to the second."""
    return jnp.stack([-half_flow, half_flow])


def inside(flows: Fields) -> Stack:
    """1 where a flow points into the frame, falling to 0 one pixel outside."""
    return bounds.inside(flows, bounds.whole(flows.shape))


def local_mean(planes: Stack) -> Grid:
    """The mean over about 8×8 pixels, on the grid."""
    return box_mean(halve(planes), 1)


def cost_volume(
    textures: Masks, visible: Masks, taps: int
) -> Float[Array, "batch down across grid_height grid_width"]:
    """The log of the mismatch for each further half flow that a kernel's taps reach."""
    height, width = textures.shape[-2:]
    first, second = pad_edges(textures, taps // 2, taps // 2)

    def shifts(plane: Stack, order: range) -> Array:
        columns = jnp.stack([plane[..., i : i + width] for i in order], 1)
        return jnp.stack([columns[..., j : j + height, :] for j in order], 1)

    mismatch = jnp.abs(shifts(first, range(taps)[::-1]) - shifts(second, range(taps)))
    return jnp.log(local_mean(mismatch * (visible[0] * visible[1])[:, None, None]) + NOISE)


def mismatch(textures: Masks, visible: Masks) -> Grid:
    """The mean absolute difference over about 4×4 pixels, on the grid."""
    weight = visible[0] * visible[1]
    return halve(weight * jnp.abs(textures[0] - textures[1]) + (1 - weight) * OUTSIDE_COST)


def lucas_kanade(textures: Masks, visible: Masks) -> tuple[Fields, Maps]:
    """One least-squares step of the half flow, and the evidence for it along x and y."""
    dx, dy = gradient(textures[0] + textures[1])
    change = textures[0] - textures[1]
    products = jnp.stack([dx * dx, dx * dy, dy * dy, dx * change, dy * change, change**2])
    xx, xy, yy, xt, yt, tt = local_mean(products * visible[0] * visible[1])
    # Damps the step in flat places, and where the pictures differ too much for a linear model.
    damping = NOISE**2 + 0.1 * tt
    xx, yy = xx + damping, yy + damping
    # Dividing through by the trace keeps the determinant from underflowing.
    xx_, xy_, yy_ = (term / (xx + yy) for term in (xx, xy, yy))
    step = jnp.stack([yy_ * xt - xy_ * yt, xx_ * yt - xy_ * xt], 1)
    return step / (xx_ * yy - xy_ * xy)[:, None], jnp.stack([xx, yy], 1)


def squash(x: Array, scale: float) -> Array:
    """Into -1..1, linear below `scale`."""
    return x / (jnp.abs(x) + scale)


def log_level(x: Array) -> Array:
    """Spreads magnitudes from noise to full scale over about -1..2."""
    return jnp.log(x / NOISE + 1) / 2 - 1


def normalise(pair: Pair) -> Maps:
    """The pair's shared detail and its difference, both blind to the local brightness."""
    first, second = pair
    mean = (first + second) / 2
    detail = mean - box_mean(mean, 2)
    return 2 * squash(jnp.concatenate([detail, first - second], 1), 0.06)
