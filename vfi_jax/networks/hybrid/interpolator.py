"""The network of the hybrid's interpolator."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from vfi_jax.networks.blocks import UNet, channels_last, doubled, head
from vfi_jax.networks.core import Features, Maps, as_maps, crop_or_pad


class Interpolator(nn.Module):
    """Gives the maps of `synthesis` at half the size, with the selector's features to go on."""

    widths: tuple[int, ...]
    maps: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, pictures: Maps, hints: Maps, context: Features) -> Maps:
        context = crop_or_pad(doubled(context, self.widths[0] // 2, self.dtype), *hints.shape[-2:])
        inputs = (
            channels_last(pictures.astype(self.dtype), 2),
            channels_last(hints.astype(self.dtype)),
        )
        features = UNet(self.widths, self.dtype)(jnp.concatenate([*inputs, context], -1))
        return as_maps(head(self.maps, self.dtype)(features))
