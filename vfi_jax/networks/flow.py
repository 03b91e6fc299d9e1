"""micnn's flow network as published, and warping by its flows."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from vfi_jax.networks.core import Core, CoreShape, Head
from vfi_jax.networks.matching import Fields
from vfi_jax.ops.types import Stack
from vfi_jax.ops.warp import Kernel, warp_each


class FlowNetwork(nn.Module):
    """Maps both derived flows to both refined flows."""

    shape: CoreShape
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, flows: Fields) -> Fields:
        features = Core(self.shape, self.dtype)(jnp.concatenate(flows, 1))
        refined = Head((), 4, self.dtype)(features, flows.shape[-2:])
        return jnp.stack(jnp.split(refined, 2, 1))


def warp_planes(planes: Stack, flows: Fields, kernel: Kernel = "linear") -> Stack:
    """Warps `[..., channels, height, width]` by `[..., 2, height, width]`."""
    return warp_each(planes, flows[..., None, :, :, :], kernel)
