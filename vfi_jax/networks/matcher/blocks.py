"""The layers that the parts of the matcher share. They keep channels last."""

from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.core import LEAK, Features
from vfi_jax.networks.initialisers import convolution_aware

Sources = Float[Array, "batch 2 4 height width"]
"""Each frame's Y, U and V, then 1 where it has picture."""


def conv(features: int, size: int, dtype: DTypeLike, flipped: bool = False) -> nn.Conv:
    """An even size leans half a pixel forwards, or backwards if `flipped`, so that two cancel."""
    before, after = (size - 1) // 2, size // 2
    padding = (after, before) if flipped else (before, after)
    return nn.Conv(
        features, (size, size), padding=(padding, padding), dtype=dtype, kernel_init=_initial
    )


def head(features: int, dtype: DTypeLike) -> nn.Conv:
    return nn.Conv(features, (1, 1), dtype=dtype, kernel_init=nn.initializers.zeros)


def residual(x: Features, depth: int, dtype: DTypeLike) -> Features:
    for _ in range(depth):
        x = x + activate(conv(x.shape[-1], 3, dtype)(x)) / 2
    return x


def activate(x: Features) -> Features:
    return nn.leaky_relu(x, LEAK)


def spread(colour: Float[Array, "*batch 3 height width"]) -> Float[Array, "*batch 3 height width"]:
    """Centres Y, U and V, and brings them to about the range of the features."""
    gains, centres = jnp.array([[3.0, 8.0, 8.0], [1.4, 0, 0]])[..., None, None]
    return colour * gains - centres


def channels_last(maps: Float[Array, "batch maps rows columns"]) -> Features:
    return jnp.moveaxis(maps, 1, -1)


def depth_to_space(x: Features, factor: int) -> Features:
    batch, rows, columns, _ = x.shape
    blocks = x.reshape(batch, rows, columns, factor, -1).swapaxes(2, 3)
    return blocks.reshape(batch, rows * factor, columns * factor, -1)


def _initial(key: Array, shape: Sequence[int], dtype: DTypeLike = jnp.float32) -> Array:
    """At half of He's variance, since the layers add up along the skips."""
    return convolution_aware(key, tuple(shape), dtype) * 0.5**0.5
