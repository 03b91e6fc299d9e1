"""Finds still captions and logos that the picture moves behind."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.homdf.trajectories import Planes
from vfi_jax.ops.bounds import Bounds, inside, mask
from vfi_jax.ops.filters import box_mean, gradient
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.types import Field, Plane
from vfi_jax.ops.warp import warp_plane

# In quarter-size pixels, and in pixels.
SURROUNDINGS_RADIUS, EVIDENCE_RADIUS = 5, 7
# From no hold to a full one: in grey levels a pixel, and as a share of the surroundings.
EVIDENCE_RAMP, STILL_SHARE_RAMP = (0.9, 1.8), (0.6, 0.4)
# In grey levels a pixel: the slopes of noise and of scenery, and the mean excess around an overlay.
NOISE_SLOPE, SCENERY_SLOPE, OUTLINE_RAMP = 3.0, 24.0, (0.2, 0.7)
# From a moving camera to one at rest, in the share of the frame that is still.
AT_REST_RAMP = (0.15, 0.35)


def hold(frames: Planes, still: Plane, flow: Field, credit: Plane, bounds: Bounds) -> Plane:
    """1 where unchanged pixels are an overlay: the motion around them would have changed them.

    Most of the surroundings must be changing, or a ball crossing a still wall would be erased.
    And the pixels must have outlines of their own, which a gap between two limbs has not. Before a
    camera at rest the scenery is still too, so there they must be as hard as those of lettering.
    `credit` says how far `flow` is believed at each pixel.
    """
    weight = credit * (1 - still) + 1e-6
    sums = halve(jnp.concatenate([weight * flow, weight[None], still[None]]), 2)
    sums = box_mean(sums, SURROUNDINGS_RADIUS)
    around = enlarge(jnp.concatenate([sums[:2] / sums[2], sums[3:]]), 4, still.shape)
    motion, still_share = around[:2], around[2]
    contradiction = (
        still * jnp.abs(warp_plane(frames[1], motion) - frames[0]) * inside(motion, bounds)
    )
    picture = mask(still.shape, bounds)
    at_rest = _ramp(jnp.sum(picture * still) / (jnp.sum(picture) + 1), *AT_REST_RAMP)
    least_slope = NOISE_SLOPE + at_rest * (SCENERY_SLOPE - NOISE_SLOPE)
    hardness = still * jnp.maximum(_shared_slope(frames) - least_slope, 0)
    evidence, outlines = box_mean(jnp.stack([contradiction, hardness]), EVIDENCE_RADIUS)
    return (
        _ramp(evidence, *EVIDENCE_RAMP)
        * _ramp(outlines, *OUTLINE_RAMP)
        * _ramp(still_share, *STILL_SHARE_RAMP)
    )


def _shared_slope(frames: Planes) -> Plane:
    """The strength of the edges that are in the same place in both frames."""
    dx, dy = gradient(frames)
    return jnp.sqrt(jnp.maximum(dx[0] * dx[1] + dy[0] * dy[1], 0))


def _ramp(value: Float[Array, "*shape"], zero_at: float, one_at: float) -> Float[Array, "*shape"]:
    return jnp.clip((value - zero_at) / (one_at - zero_at), 0, 1)
