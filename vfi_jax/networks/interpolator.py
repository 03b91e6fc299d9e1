"""micnn's interpolator as published: the core, and four heads that give each pixel its kernels."""

from typing import Any, NamedTuple, TypeAlias

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.core import Core, CoreShape, Features, Head, Maps
from vfi_jax.networks.matching import Fields, Pair
from vfi_jax.ops.separable import Kernels, centre_of_mass, convolve_planes

KernelMaps: TypeAlias = Float[Array, "2 2 batch taps _height _width"]
"""By direction (horizontal, vertical), then by frame."""


class KernelPairs(NamedTuple):
    """Each has a leading axis for the two frames."""

    horizontal: Kernels
    vertical: Kernels


class Interpolator(nn.Module):
    """Predicts the kernels that draw the frame between a pair."""

    shape: CoreShape
    taps: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, pair: Pair) -> KernelPairs:
        features = Core(self.shape, self.dtype)(jnp.concatenate(pair, 1))
        maps = kernel_heads(features, self.shape, self.taps, pair.shape[-2:], self.dtype)
        return KernelPairs(*maps)


def kernel_heads(
    features: Features, shape: CoreShape, taps: int, size: tuple[Any, ...], dtype: DTypeLike
) -> KernelMaps:
    """SepConv's four sub-nets. Call it inside a compact method."""
    hidden = shape.widths[0], shape.widths[0], taps
    maps = jnp.stack([Head(hidden, taps, dtype)(features, size) for _ in range(4)])
    return maps.reshape(2, 2, *maps.shape[1:])


def synthesise(pair: Pair, kernels: KernelPairs) -> Maps:
    """Equation 2: `I = K₁ᵛ * K₁ʰ * P₁ + K₂ᵛ * K₂ʰ * P₂`, for the patches P around each pixel."""
    first, second = convolve_planes(pair, kernels.horizontal, kernels.vertical)
    return first + second


def derive_flows(kernels: KernelPairs) -> Fields:
    """Equations 3 to 6, for each frame: `u = Σ Kʰᵢ offsetᵢ / Σ Kʰᵢ`, and v likewise from Kᵛ."""
    return jnp.stack([centre_of_mass(kernels.horizontal), centre_of_mass(kernels.vertical)], 2)
