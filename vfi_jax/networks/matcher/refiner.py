"""A stage that corrects the matcher's motion from the warps that it gives."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.blocks import UNet, channels_last, doubled, head, spread
from vfi_jax.networks.core import Features, as_maps
from vfi_jax.networks.matching import squash
from vfi_jax.ops.bounds import inside, whole
from vfi_jax.ops.filters import box_mean, gradient
from vfi_jax.ops.shuffle import pixel_shuffle
from vfi_jax.ops.warp import pad_edges, warp_each

Sources = Float[Array, "batch 2 4 height width"]
"""Each frame's Y, U and V, then 1 where it has picture."""

# Brings flows, in pixels, to about the range of the features.
USUAL_FLOW = 6.0
MOTION_MAPS = 5
# A cell's four neighbours, then itself.
CHOICES = 5
# An untrained stage mixes in a neighbour this many times less than the cell itself.
OWN_ODDS = 6.0


class FlowsAndMask(NamedTuple):
    flows: Float[Array, "batch 2 2 height width"]
    """From the new frame to the first, and to the second."""
    mask: Float[Array, "batch height width"]
    """The log odds of the second frame's sample, beyond what the time alone gives it."""

    @classmethod
    def of(cls, maps: Float[Array, "batch 5 height width"]) -> "FlowsAndMask":
        flows, mask = jnp.split(maps, [MOTION_MAPS - 1], 1)
        return cls(flows.reshape(len(maps), 2, 2, *maps.shape[-2:]), mask[:, 0])

    def maps(self) -> Float[Array, "batch 5 height width"]:
        return jnp.concatenate([*jnp.unstack(self.flows, axis=1), self.mask[:, None]], 1)


class Refiner(nn.Module):
    """Corrects a motion on cells of `cell` pixels from the warps it gives, and doubles its size."""

    widths: tuple[int, ...]
    cell: int
    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, sources: Sources, t: Float[Array, " batch"], motion: FlowsAndMask, context: Features
    ) -> tuple[FlowsAndMask, Features]:
        known: FlowsAndMask = lax.stop_gradient(motion)
        flows = known.flows.repeat(self.cell, -1).repeat(self.cell, -2)
        warps = channels_last(_compare(sources, flows).astype(self.dtype), self.cell)
        if context.shape[1] != warps.shape[1]:
            context = doubled(context, self.widths[0] // 2, self.dtype)
        time = jnp.broadcast_to(4 * t[:, None, None, None] - 2, known.mask[:, None].shape)
        relative = jnp.unstack(2 * squash(known.flows - box_mean(known.flows, 1), 1.0), axis=1)
        hints = jnp.concatenate([known.maps() / USUAL_FLOW, *relative, time], 1)
        x = jnp.concatenate([warps, context, channels_last(hints.astype(self.dtype))], -1)
        x = UNet(self.widths, self.dtype)(x)
        maps = as_maps(head(4 * (MOTION_MAPS + CHOICES), self.dtype)(x))
        quarters = maps.reshape(len(t), 4, -1, *maps.shape[-2:])
        change, choice = jnp.split(quarters, [MOTION_MAPS], 2)
        # Each flow vanishes at its own end of the interval.
        spans = jnp.stack([t, t, 1 - t, 1 - t, jnp.full_like(t, 0.5)], 1)[:, None, :, None, None]
        refined = _convex(motion.maps(), choice) + change * spans * self.cell
        return FlowsAndMask.of(pixel_shuffle(refined.swapaxes(1, 2))), x


def _compare(
    sources: Sources, flows: Float[Array, "batch 2 2 height width"]
) -> Float[Array, "batch 11 height width"]:
    """What the two warps share, how they differ, and which way a least-squares step points."""
    warps = warp_each(sources, flows[:, :, None])
    seen = warps[:, :, 3] * inside(flows, whole(flows.shape))
    mean, difference = (warps[:, 0, :3] + warps[:, 1, :3]) / 2, warps[:, 0, :3] - warps[:, 1, :3]
    dx, dy = gradient(mean[:, 0])
    step = jnp.stack([dx, dy], 1) * (difference[:, 0] / (dx * dx + dy * dy + 1e-4))[:, None]
    size = jnp.abs(difference[:, :1]) + jnp.abs(difference[:, 1:2]) + jnp.abs(difference[:, 2:])
    errors = [2 * squash(difference, 0.06), 2 * squash(size, 0.06), 2 * squash(step, 1.0)]
    return jnp.concatenate([spread(mean), *errors, 1 - seen], 1)


def _convex(
    state: Float[Array, "batch maps rows columns"], logits: Float[Array, "batch 4 5 rows columns"]
) -> Float[Array, "batch 4 maps rows columns"]:
    """Each quarter of a cell takes a learned mix of the cell and its four neighbours."""
    edged = pad_edges(state, 1, 1)[:, None]
    around = (
        edged[..., :-2, 1:-1],
        edged[..., 2:, 1:-1],
        edged[..., 1:-1, :-2],
        edged[..., 1:-1, 2:],
    )
    *odds, own_odds = jnp.split(jnp.exp(8 * jnp.tanh(logits / 4)), CHOICES, 2)
    total = OWN_ODDS * own_odds + sum(odds)
    own = state[:, None]
    return own + sum(o * (other - own) for o, other in zip(odds, around, strict=True)) / total
