"""The matcher: finds the motion of subjects by itself, in colour, at the new frame's time.

Both frames come with the camera's motion taken out. Cells of 4×4 pixels are matched in a cost
volume, a U-Net settles it, and two stages refine both flows and an occlusion mask.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.blocks import UNet, activate, channels_last, conv, head, residual, spread
from vfi_jax.networks.core import Features, space_to_depth
from vfi_jax.networks.matcher.cost_volume import Volume, correlate, soft_argmax
from vfi_jax.networks.matcher.refiner import FlowsAndMask, Refiner, Sources
from vfi_jax.networks.matching import squash
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.warp import warp_each

CELL = 4
STRIDE = 2 * CELL
"""The sides of the frames must be multiples of this."""


class Match(NamedTuple):
    volumes: tuple[Volume, Volume]
    """Logits before the U-Net, and after it."""
    stages: tuple[FlowsAndMask, ...]
    """Coarse to fine, at 1/4, 1/2 and the whole of the frames' size. Flows are in their pixels."""
    features: Features
    """Of the last stage, at half the size."""


class Matcher(nn.Module):
    width: int
    """Features on cells. The other levels have a fixed share of it."""
    reach: int
    """The largest displacement between the frames, in cells along each axis."""
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, sources: Sources, t: Float[Array, " batch"]) -> Match:
        width, reach = self.width, self.reach
        pictures = channels_last(_pictures(sources).reshape(-1, 8, *sources.shape[-2:]))
        encoded = Encoder(width * 3 // 4, self.dtype)(pictures)
        # Not normalised, so that a salient pair outbids a background that also matches.
        keys = conv(width // 2, 1, self.dtype)(encoded).astype(jnp.float32) / (width / 2) ** 0.25
        keys, encoded = (x.reshape(len(t), 2, *x.shape[1:]) for x in (keys, encoded))
        raw = jax.vmap(lambda pair, time: correlate(pair, time, reach))(keys, t)

        time = jnp.broadcast_to(4 * t[:, None, None, None] - 2, (*raw.shape[:3], 1))
        belief = lax.stop_gradient(jax.nn.softmax(raw))
        hints = [encoded[:, 0], encoded[:, 1], 4 * jnp.sqrt(belief), time]
        features = UNet((width, width * 3 // 2, width * 2), self.dtype)(
            jnp.concatenate(hints, -1, dtype=self.dtype)
        )
        settled = raw + head(raw.shape[-1], self.dtype)(features)

        span = CELL * jnp.moveaxis(soft_argmax(settled, reach), -1, 1)
        flows = jnp.stack([-t, 1 - t], 1)[..., None, None, None] * span[:, None]
        stages = [FlowsAndMask(flows, jnp.zeros_like(span[:, 0]))]
        for cell, widths in ((CELL, (width, width * 3 // 2)), (CELL // 2, (width // 2,))):
            motion, features = Refiner(widths, cell, self.dtype)(sources, t, stages[-1], features)
            stages.append(motion)
        return Match((raw, settled), tuple(stages), features)


class Encoder(nn.Module):
    width: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, x: Features) -> Features:
        x = activate(conv(self.width // 2, 2, self.dtype)(space_to_depth(x, 2)))
        x = activate(conv(self.width, 2, self.dtype, flipped=True)(space_to_depth(x, 2)))
        return residual(x, 2, self.dtype)


def draw(
    frames: Float[Array, "batch 2 channels height width"],
    motion: FlowsAndMask,
    t: Float[Array, " batch"],
) -> Float[Array, "batch channels height width"]:
    """The matcher's own frame, from a motion at the frames' size."""
    first, second = jnp.unstack(warp_each(frames, motion.flows[:, :, None]), axis=1)
    return first + second_share(motion.mask, t[:, None, None])[:, None] * (second - first)


def second_share(mask: Array, t: Array) -> Array:
    """The second frame's share of a pixel, which is t where the mask is zero."""
    odds = t * jnp.exp(jnp.clip(mask, -8, 8))
    return odds / (odds + 1 - t)


def _pictures(sources: Sources) -> Float[Array, "batch 2 8 height width"]:
    """Each frame, its fine detail, and its difference from the other, which shows what moves."""
    colour, seen = sources[:, :, :3], sources[:, :, 3:]
    detail = colour[:, :, :1] - box_mean(colour[:, :, :1], 2)
    difference = (colour - colour[:, ::-1]) * seen * seen[:, ::-1]
    parts = [spread(colour), 2 * squash(detail, 0.05), 2 * squash(difference, 0.08), 1 - seen]
    return jnp.concatenate(parts, 2)
