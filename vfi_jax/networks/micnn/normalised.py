"""The shipped micnn's interpolator, whose kernels total one and start from a blend or a match."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks import matching
from vfi_jax.networks.core import Core, CoreShape, Features, LightHead, Maps
from vfi_jax.networks.interpolator import KernelMaps, KernelPairs, kernel_heads
from vfi_jax.networks.matching import Masks, Pair
from vfi_jax.ops.pyramid import enlarge
from vfi_jax.ops.separable import Kernels, convolve_planes

# A match's log cost, and each pixel of its distance, lower its first logit by this much.
COST_SHARPNESS = 12.0
DISTANCE_PENALTY = 0.5
# Keeps the first steps of training from throwing a kernel far from an impulse.
TAP_GAIN = 0.1
# Logits off the share of a frame that a warp has left.
OUTSIDE_PENALTY = 12.0


class NormalisedInterpolator(nn.Module):
    """Sees local contrast, not brightness. `match` starts the kernels from a cost volume."""

    shape: CoreShape
    taps: int
    match: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, pair: Pair, visible: Masks, hints: Maps | None = None
    ) -> tuple[KernelPairs, Masks]:
        """The kernels, and each frame's share. `visible` is 0 where a warp left the frame."""
        size = pair.shape[-2:]
        if self.match:
            prior, hints = self._matches(pair, visible)
        raw = self._heads(Core(self.shape, self.dtype)(matching.normalise(pair), hints), size)
        if self.match:
            logits = raw + (prior if self.shape.light else enlarge(prior, 2, size))
            kernels = jax.nn.softmax(logits, axis=3)
        else:
            impulse = (jnp.arange(self.taps) == self.taps // 2)[:, None, None]
            kernels = impulse + TAP_GAIN * (raw - raw.mean(3, keepdims=True))
        # Normalising leaves each kernel's mean unused, so it sets the frames' shares.
        lead = (raw[:, 0] - raw[:, 1]).mean((0, 2))
        lead = enlarge(lead, 2, size) if self.shape.light else lead
        share = jax.nn.sigmoid(lead + OUTSIDE_PENALTY * (visible[0] - visible[1]))
        return KernelPairs(*kernels), jnp.stack([share, 1 - share])

    def _heads(self, features: Features, size: tuple[int, ...]) -> KernelMaps:
        if not self.shape.light:
            return kernel_heads(features, self.shape, self.taps, size, self.dtype)
        maps = LightHead(4 * self.taps, self.dtype)(features)
        raw = maps.reshape(maps.shape[0], 4, self.taps, *maps.shape[2:]).swapaxes(0, 1)
        return raw.reshape(2, 2, *raw.shape[1:])

    def _matches(self, pair: Pair, visible: Masks) -> tuple[KernelMaps, Maps]:
        """The log probability of each tap under the cost volume, and hints for the core."""
        cost = matching.cost_volume(matching.texture(pair), visible, self.taps)
        best = cost.min((1, 2))
        distance = jnp.abs(jnp.arange(self.taps) - self.taps // 2)[:, None, None]
        penalty = DISTANCE_PENALTY * (distance[:, None] + distance)
        odds = jnp.exp(jnp.maximum(COST_SHARPNESS * (best[:, None, None] - cost) - penalty, -30))
        marginals = jnp.stack([odds.sum(1), odds.sum(2)])
        marginals /= marginals.sum(2, keepdims=True)
        to_second = jnp.log(marginals + 1e-4)
        centre = cost[:, self.taps // 2, self.taps // 2]
        summary = jnp.stack([best / 2 + 2, centre - best, cost.mean((1, 2)) - best], 1)
        hints = jnp.concatenate([*(2 * marginals), summary], 1)
        return jnp.stack([to_second[:, :, ::-1], to_second], 1), hints


def synthesise_shared(pair: Pair, kernels: KernelPairs, shares: Masks) -> Maps:
    """Equation 2, with a weight on each term. Kernels at half size serve 2×2 pixels each."""
    full_size = (_spread(kernel, pair.shape[-2:]) for kernel in kernels)
    first, second = shares[:, :, None] * convolve_planes(pair, *full_size)
    return first + second


def _spread(kernels: Kernels, size: tuple[int, ...]) -> Float[Array, "... _rows _columns"]:
    if kernels.shape[-2:] == size:
        return kernels
    return kernels.repeat(2, -2).repeat(2, -1)[..., : size[0], : size[1]]
