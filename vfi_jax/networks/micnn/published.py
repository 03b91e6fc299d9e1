"""micnn as published (section 3.1 of its paper)."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from vfi_jax.networks.core import Maps
from vfi_jax.networks.flow import FlowNetwork, warp_planes
from vfi_jax.networks.interpolator import Interpolator, derive_flows, synthesise
from vfi_jax.networks.matching import Fields, Pair
from vfi_jax.networks.micnn.config import MicnnConfig
from vfi_jax.networks.tiles import in_tiles

View: TypeAlias = Callable[[Pair], Pair]
"""Maps a pair's own channels to those the network was trained on."""


class Midpoint(NamedTuple):
    frame: Maps
    draft: Maps
    """The first interpolator's frame. With a pyramid, at the size of its finest level."""
    flows: Fields
    """From the new frame to the first and to the second."""


class PublishedMicnn(nn.Module):
    """An interpolator, motion derivation, a flow network, warping and a second interpolator."""

    config: MicnnConfig
    view: View
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        self.interpolator1 = Interpolator(self.config, self.config.taps, self.dtype)
        self.flow_network = FlowNetwork(self.config, self.dtype)
        self.interpolator2 = Interpolator(self.config, self.config.taps, self.dtype)

    def __call__(self, pair: Pair) -> Midpoint:
        stride = self.config.stride
        draft, flows = in_tiles(PublishedMicnn._draft_and_flows, self, pair, stride=stride)
        if not self.config.second_branch:
            return Midpoint(draft, draft, flows)
        warped = warp_planes(pair, flows, self.config.warp)
        frame = in_tiles(PublishedMicnn._final_frame, self, warped, stride=stride)
        return Midpoint(frame, draft, flows)

    def _draft_and_flows(self, pair: Pair) -> tuple[Maps, Fields]:
        kernels = self.interpolator1(self.view(pair))
        draft, derived = synthesise(pair, kernels), derive_flows(kernels)
        return draft, self.flow_network(derived) if self.config.second_branch else derived

    def _final_frame(self, warped: Pair) -> Maps:
        return synthesise(warped, self.interpolator2(self.view(warped)))
