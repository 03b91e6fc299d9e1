"""micnn as published (section 3.1 of its paper)."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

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

OUTPUT_GAIN = 0.01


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


def started_as_blend(params: dict[str, Any]) -> dict[str, Any]:
    """Quietens each head's last layer, and biases it so that the network begins as a cross-fade.

    At He's variance the kernels and flows begin as noise, and training must first undo that.
    """

    def quietened(network: dict[str, Any], gives_kernels: bool) -> dict[str, Any]:
        heads = {name: dict(head) for name, head in network.items() if name.startswith("Head")}
        for head in heads.values():
            last = head[max(head)]
            # Equation 2 multiplies two kernels, so each frame's weight is the square of this.
            impulse = last["bias"].at[len(last["bias"]) // 2].set(0.5**0.5)
            bias = impulse if gives_kernels else last["bias"]
            head[max(head)] = {"kernel": OUTPUT_GAIN * last["kernel"], "bias": bias}
        return network | heads

    return {name: quietened(network, name != "flow_network") for name, network in params.items()}
