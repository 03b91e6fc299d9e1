"""One module for every micnn, whichever stages its config chooses."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.matching import Pair
from vfi_jax.networks.micnn.config import MicnnConfig
from vfi_jax.networks.micnn.published import Midpoint, PublishedMicnn, View
from vfi_jax.networks.micnn.shipped import ShippedMicnn
from vfi_jax.ops.types import Flow, Image


class Prediction(NamedTuple):
    """`Midpoint`, with channels last."""

    frame: Image
    draft: Image
    to_first: Flow
    to_second: Flow


class Micnn(nn.Module):
    """Draws the frame midway between two frames of any size."""

    config: MicnnConfig = MicnnConfig()
    dtype: DTypeLike = jnp.float32
    detach: bool = False
    """See `ShippedMicnn`."""

    def __call__(
        self, first: Image, second: Image, coarse_trust: Float[Array, " batch"] | None = None
    ) -> Prediction:
        """Takes `[batch, height, width, config.channels]`."""
        pair = jnp.moveaxis(jnp.stack([first, second]), -1, 2)
        frame, draft, flows = self.midpoint(pair, coarse_trust=coarse_trust)
        return Prediction(*(jnp.moveaxis(maps, 1, -1) for maps in (frame, draft, *flows)))

    @nn.compact
    def midpoint(
        self,
        pair: Pair,
        view: View = lambda pair: pair,
        *,
        fast: bool = False,
        coarse_trust: Float[Array, " batch"] | None = None,
    ) -> Midpoint:
        """Channels first, and any number of them. The last two arguments are `ShippedMicnn`'s."""
        if not self.config.normalised:
            return self._inline(PublishedMicnn(self.config, view, self.dtype))(pair)
        shipped = self._inline(ShippedMicnn(self.config, view, self.dtype, self.detach))
        return shipped(pair, fast, coarse_trust)

    @nn.nowrap
    def initial_params(self, key: Array) -> dict[str, Any]:
        blank = jnp.zeros((1, 16, 16, self.config.channels))
        return self.init(key, blank, blank)["params"]  # type: ignore[return-value]

    def _inline(self, stages: nn.Module) -> nn.Module:
        """Its parameters get no prefix."""
        nn.share_scope(self, stages)
        return stages
