"""The layers of the hybrid's networks. They keep channels last."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.core import LEAK, Features, crop_or_pad, space_to_depth
from vfi_jax.networks.initialisers import convolution_aware
from vfi_jax.ops import fusion, winograd

# A smaller layer gains too little on a CPU to repay its longer compiling.
LEAST_WINOGRAD_PIXELS = 1500


class UNet(nn.Module):
    """Residual throughout. Its coarse levels are twice as deep, since they cost little."""

    widths: tuple[int, ...]
    """From the input's size down, halving each time."""
    dtype: DTypeLike

    @nn.compact
    def __call__(self, x: Features) -> Features:
        return self._level(x, self.widths, depth=1)

    def _level(self, x: Features, widths: tuple[int, ...], depth: int) -> Features:
        (width, *coarser), (rows, columns) = widths, x.shape[1:3]
        x = residual(activate(conv(width, 1, self.dtype)(x)), depth, self.dtype)
        if coarser:
            even = crop_or_pad(x, rows + rows % 2, columns + columns % 2)
            below = self._level(space_to_depth(even, 2), tuple(coarser), depth=2)
            x += crop_or_pad(doubled(below, width, self.dtype), rows, columns) / 2
        return residual(x, depth, self.dtype)


def conv(features: int, size: int, dtype: DTypeLike, flipped: bool = False) -> nn.Conv:
    """An even size leans half a pixel forwards, or backwards if `flipped`, so that two cancel."""
    before, after = (size - 1) // 2, size // 2
    padding = (after, before) if flipped else (before, after)
    options: dict[str, Any] = {"kernel_init": _initial, "conv_general_dilated": _convolve}
    return nn.Conv(features, (size, size), padding=(padding, padding), dtype=dtype, **options)


def head(features: int, dtype: DTypeLike) -> nn.Conv:
    """Starts at zero."""
    return nn.Conv(features, (1, 1), dtype=dtype, kernel_init=nn.initializers.zeros, name="head")


def residual(x: Features, depth: int, dtype: DTypeLike) -> Features:
    for _ in range(depth):
        x = x + activate(conv(x.shape[-1], 3, dtype)(x)) / 2
    return x


def doubled(x: Features, features: int, dtype: DTypeLike) -> Features:
    """A learned enlargement by two."""
    return depth_to_space(conv(4 * features, 1, dtype)(x), 2)


def activate(x: Features) -> Features:
    return nn.leaky_relu(x, LEAK)


def spread(colour: Float[Array, "*batch 3 height width"]) -> Float[Array, "*batch 3 height width"]:
    """Centres Y, U and V, and brings them to about the range of the features."""
    gains, centres = jnp.array([[3.0, 8.0, 8.0], [1.4, 0, 0]])[..., None, None]
    return colour * gains - centres


def channels_last(maps: Float[Array, "batch maps rows columns"], cell: int = 1) -> Features:
    """Each `cell`×`cell` pixels become channels too. A last cell that is not whole gets zeros."""
    rows, columns = (-(-side // cell) * cell for side in maps.shape[-2:])
    return space_to_depth(crop_or_pad(jnp.moveaxis(maps, 1, -1), rows, columns), cell)


def depth_to_space(x: Features, factor: int) -> Features:
    batch, rows, columns, _ = x.shape
    blocks = x.reshape(batch, rows, columns, factor, -1).swapaxes(2, 3)
    return blocks.reshape(batch, rows * factor, columns * factor, -1)


def _convolve(x: Features, kernel: Array, *arguments: Any, **options: Any) -> Features:
    """Takes a quicker form where a CPU draws a frame. Other devices' libraries choose their own."""
    batch, rows, columns, _ = x.shape
    suits = batch == 1 and len(kernel) == 3 and rows * columns >= LEAST_WINOGRAD_PIXELS
    if suits and x.dtype == jnp.float32 and fusion.target() == "cpu":
        return winograd.convolve(x[0], kernel)[None]
    return lax.conv_general_dilated(x, kernel, *arguments, **options)


def _initial(key: Array, shape: Sequence[int], dtype: DTypeLike = jnp.float32) -> Array:
    """At half of He's variance, since the layers add up along the skips."""
    return convolution_aware(key, tuple(shape), dtype) * 0.5**0.5
