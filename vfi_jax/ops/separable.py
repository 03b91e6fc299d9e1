"""Adaptive separable convolution, and the motion that its kernels imply.

Each pixel has its own horizontal and vertical kernel of an odd number of taps. Tap `i` weighs the
sample `i - taps // 2` pixels to the right, or down. Edge pixels are repeated outside.
"""

from collections.abc import Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.ops.types import Flow, Image, Stack
from vfi_jax.ops.warp import pad_edges

Kernels: TypeAlias = Float[Array, "*batch taps height width"]
"""One 1-D kernel for each pixel. Taps come before space, so that rows vectorise."""

Channels: TypeAlias = Float[Array, "*batch channels height width"]

MOST_UNROLLED_TAPS = 9
# A kernel with less weight than this says little about motion, and its gradient would dominate.
SMALLEST_SUM = 0.1


def separable_convolution(image: Image, horizontal: Kernels, vertical: Kernels) -> Image:
    """`out(x, y) = sum over i, j of vertical[j] horizontal[i] image(x + i - r, y + j - r)`."""
    return jnp.moveaxis(convolve_planes(jnp.moveaxis(image, -1, -3), horizontal, vertical), -3, -1)


def convolve_planes(planes: Channels, horizontal: Kernels, vertical: Kernels) -> Channels:
    """`separable_convolution` with channels first. Both passes need memory linear in the taps."""
    convolve = _unrolled if horizontal.shape[-3] <= MOST_UNROLLED_TAPS else _looped
    # Plane by plane, because the gradient of a broadcast over channels is slow on CPU.
    return jnp.stack([convolve(p, horizontal, vertical) for p in jnp.unstack(planes, axis=-3)], -3)


def derive_motion(horizontal: Kernels, vertical: Kernels) -> Flow:
    """The flow from the output pixel to the kernels' centre of mass (equations 3 to 6)."""
    return jnp.stack([centre_of_mass(horizontal), centre_of_mass(vertical)], axis=-1)


def centre_of_mass(kernels: Kernels) -> Float[Array, "*batch height width"]:
    """The mean offset of the taps, held inside the kernel. Zero for kernels that sum to zero."""
    radius = kernels.shape[-3] // 2
    offsets = jnp.arange(-radius, radius + 1, dtype=jnp.float32)[:, None, None]
    moment, total = jnp.sum(kernels * offsets, -3), jnp.sum(kernels, -3, jnp.float32)
    # Equals moment / total for either sign, but fades to zero where that would blow up.
    centre = moment * total / jnp.maximum(total**2, SMALLEST_SUM**2)
    return jnp.clip(centre, -radius, radius)


def _unrolled(plane: Stack, horizontal: Kernels, vertical: Kernels) -> Stack:
    """One expression, which XLA fuses into a single pass."""
    padded, height = pad_edges(plane, *[horizontal.shape[-3] // 2] * 2), plane.shape[-2]
    across, down = jnp.unstack(horizontal, axis=-3), jnp.unstack(vertical, axis=-3)
    rows = (w * _filter_rows(padded[..., j : j + height, :], across) for j, w in enumerate(down))
    return jnp.asarray(sum(rows))


def _looped(plane: Stack, horizontal: Kernels, vertical: Kernels) -> Stack:
    """A loop over the rows of the patch."""
    padded, height = pad_edges(plane, *[horizontal.shape[-3] // 2] * 2), plane.shape[-2]
    across, down = jnp.unstack(horizontal, axis=-3), jnp.moveaxis(vertical, -3, 0)

    # Recomputed in the backward pass: keeping every row's terms would take taps² planes.
    @jax.checkpoint
    def add_row(total: Stack, row: tuple[Array, Stack]) -> tuple[Stack, None]:
        top, weight = row
        band = lax.dynamic_slice_in_dim(padded, top, height, axis=-2)
        return total + weight * _filter_rows(band, across), None

    return lax.scan(add_row, jnp.zeros_like(plane), (jnp.arange(len(down)), down))[0]


def _filter_rows(
    padded: Float[Array, "*stack height _padded_width"], across: Sequence[Stack]
) -> Stack:
    width = across[0].shape[-1]
    return jnp.asarray(sum(weight * padded[..., i : i + width] for i, weight in enumerate(across)))
