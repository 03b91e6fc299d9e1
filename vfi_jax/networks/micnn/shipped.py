"""The shipped micnn: the published stages, started from explicit matching, from coarse to fine."""

from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks import matching
from vfi_jax.networks.core import Maps
from vfi_jax.networks.flow import FlowNetwork, warp_planes
from vfi_jax.networks.interpolator import derive_flows
from vfi_jax.networks.matching import Fields, Masks, Pair
from vfi_jax.networks.micnn.config import MicnnConfig
from vfi_jax.networks.micnn.normalised import NormalisedInterpolator, synthesise_shared
from vfi_jax.networks.micnn.proposals import ChoosingFlowNetwork
from vfi_jax.networks.micnn.published import Midpoint, View
from vfi_jax.networks.tiles import in_tiles
from vfi_jax.ops.filters import gradient
from vfi_jax.ops.pyramid import Resized, enlarge, halve
from vfi_jax.ops.types import Stack
from vfi_jax.ops.warp import crop_or_extend

# Level k is the picture halved k times. The pyramid leaves out levels with a side too short to
# match on, and levels so large that a finer one would cost much and add little.
COARSEST_LEVEL = 6
SHORTEST_SIDE = 16
MOST_LEVEL_PIXELS = 2**20
MOST_LEVEL_PIXELS_WHEN_FAST = 2**17


class ShippedMicnn(nn.Module):
    """Without `config.match` and `config.pyramid`, only its interpolators are not the paper's."""

    config: MicnnConfig
    view: View
    dtype: DTypeLike = jnp.float32
    detach: bool = False
    """Passes no gradient through matching or between levels, which trains faster and steadier."""

    def setup(self) -> None:
        config = self.config
        self.interpolator1 = NormalisedInterpolator(config, config.taps, config.match, self.dtype)
        self.flow_network: Callable[..., Fields] = (
            ChoosingFlowNetwork(config, self.dtype, self.detach)
            if config.match
            else FlowNetwork(config, self.dtype)
        )
        self.interpolator2 = NormalisedInterpolator(config, config.taps, False, self.dtype)

    def __call__(
        self, pair: Pair, fast: bool, coarse_trust: Float[Array, " batch"] | None
    ) -> Midpoint:
        """`fast` stops a large pyramid early, and mixes its warps without the second interpolator.

        `coarse_trust` scales the motion that a pyramid's finest level starts from. Only that
        level is trained, and this shows it the large errors that the coarsest one meets.
        """
        config = self.config
        if config.pyramid:
            most_pixels = MOST_LEVEL_PIXELS_WHEN_FAST if fast else MOST_LEVEL_PIXELS
            draft, flows = self._coarse_to_fine(self.view(pair), most_pixels, coarse_trust)
        else:
            draft, flows = in_tiles(ShippedMicnn._single_scale, self, pair, stride=config.stride)
        if not config.second_branch:
            return Midpoint(draft, draft, flows)
        warped, visible = warp_planes(pair, flows, config.warp), matching.inside(flows)
        if fast and config.pyramid:
            share = (0.5 + (visible[0] - visible[1]) / 2)[:, None]
            return Midpoint(warped[1] + share * (warped[0] - warped[1]), draft, flows)
        inputs = warped, visible, flows[1]
        frame = in_tiles(ShippedMicnn._final_frame, self, inputs, stride=config.stride)
        return Midpoint(frame, draft, flows)

    def _coarse_to_fine(
        self, pair: Pair, most_pixels: int, coarse_trust: Float[Array, " batch"] | None
    ) -> tuple[Maps, Fields]:
        levels = _pyramid(pair)
        used = levels_used([level.shape[-2:] for level in levels], most_pixels)
        half_flow = jnp.zeros((pair.shape[1], 2, *levels[max(used) + 1].shape[-2:]))
        for index in range(max(used), -1, -1):
            if index in used:
                prior = self._detached(half_flow)
                if coarse_trust is not None and index == min(used):
                    prior *= coarse_trust[:, None, None, None]
                draft, refined = self._refine(levels[index], prior)
                half_flow = jnp.where(used[index], _sized(refined, prior.shape[-2:]), prior)
            half_flow = enlarge(half_flow, 2, levels[index].shape[-2:]) * (2 if index else 1)
        return draft, matching.both_ways(half_flow)

    @nn.jit  # An artefact's shapes resolve in time quadratic in the length of each function.
    def _refine(self, pair: Pair, prior: Fields) -> tuple[Maps, Fields]:
        prior = _sized(prior, [(side + 1) // 2 for side in pair.shape[-2:]])
        flows = matching.both_ways(enlarge(prior, 2, pair.shape[-2:]))
        warped, visible = warp_planes(pair, flows, "cubic"), matching.inside(flows)
        kernels, shares = self.interpolator1(warped, visible)
        derived = self._half_flow(derive_flows(kernels))
        draft = synthesise_shared(warped, kernels, shares)
        return draft, self.flow_network(pair, warped, visible, prior, derived)

    def _single_scale(self, pair: Pair) -> tuple[Maps, Fields]:
        shown, visible = self.view(pair), jnp.ones_like(pair[:, :, 0])
        kernels, shares = self.interpolator1(shown, visible)
        config, size, flows = self.config, pair.shape[-2:], derive_flows(kernels)
        if config.second_branch and config.match:
            derived = self._half_flow(flows)
            half_flow = self.flow_network(shown, shown, visible, 0 * derived, derived)
            flows = matching.both_ways(enlarge(half_flow, 2, size))
        else:
            flows = enlarge(flows, 2, size) if config.light else flows
            flows = self.flow_network(flows) if config.second_branch else flows
        return synthesise_shared(pair, kernels, shares), flows

    def _final_frame(self, inputs: tuple[Pair, Masks, Fields]) -> Maps:
        warped, visible, to_second = inputs
        shown, visible, to_second = self._detached((self.view(warped), visible, to_second))
        hints = _occlusion_hints(shown, visible, to_second) if self.config.match else None
        return synthesise_shared(warped, *self.interpolator2(shown, visible, hints))

    def _half_flow(self, flows: Fields) -> Fields:
        """The one nearest to both derived flows, at half their frame's size."""
        half_flow = (flows[1] - flows[0]) / 2
        return half_flow if self.config.light else halve(half_flow)

    def _detached(self, arrays: Any) -> Any:
        return lax.stop_gradient(arrays) if self.detach else arrays


def _pyramid(pair: Pair) -> list[Pair]:
    levels = [pair]
    for index in range(1, COARSEST_LEVEL + 2):
        levels.append(_sized(halve(levels[-1]), [(n - 1) // 2**index + 1 for n in pair.shape[-2:]]))
    return levels


def _sized(planes: Stack, size: Sequence[Any]) -> Resized:
    """Names the same size in other terms. Export slows with each nested symbolic division."""
    return planes if planes.shape[-2:] == tuple(size) else crop_or_extend(planes, tuple(size))


def levels_used(sizes: list[tuple[Any, ...]], most_pixels: int) -> dict[int, Any]:
    """Maps levels to True. For symbolic sizes, maps all to a condition settled at run time."""
    if not all(isinstance(side, int) for side in sizes[0]):
        sizes = [(jnp.asarray(height), jnp.asarray(width)) for height, width in sizes]
    used = {}
    for index in range(1, COARSEST_LEVEL + 1):
        height, width = sizes[index]
        long_enough = (height >= SHORTEST_SIDE) & (width >= SHORTEST_SIDE) | (index == 1)
        used[index] = long_enough & (height * width <= most_pixels)
    return {index: condition for index, condition in used.items() if condition is not False}


def _occlusion_hints(warped: Pair, visible: Masks, to_second: Fields) -> Maps:
    """The error left in the motion, and where it converges or parts: that tells what is hidden."""
    textures = matching.texture(warped)
    step, _ = matching.lucas_kanade(textures, visible)
    motion = halve(to_second)
    return jnp.concatenate(
        [
            2 * matching.squash(step, 0.3),
            matching.log_level(matching.mismatch(textures, visible))[:, None],
            matching.squash(motion, 2),
            *(2 * matching.squash(change, 0.3) for change in gradient(motion)),
            halve(visible[0] - visible[1])[:, None],
        ],
        1,
    )
