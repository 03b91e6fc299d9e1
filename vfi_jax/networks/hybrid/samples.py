"""Both sources, warped along each motion."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.layers import unobstructed
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import warp_each

HOMDF_SETS = 2
"""HOMDF's motions come first, then the matcher's if there is one."""
MOTIONS = HOMDF_SETS + 1

Flows = Float[Array, "motions 2 2 height width"]
BySample = Float[Array, "motions_and_none 2 height width"]
"""By motion, with the unmoved sources last, and by frame."""


class Samples(NamedTuple):
    lumas: BySample
    clear: BySample
    """How free of overlays each sample is."""
    outer_residuals: Float[Array, "2 height width"]
    disagreement: Plane
    """Between the two frames, under HOMDF's motions and under none."""


def sample(evidence: Evidence, flows: Flows) -> Samples:
    reach = evidence.into_sources(flows)
    lumas = jnp.concatenate([warp_each(evidence.frames, reach, "spline"), evidence.unmoved()[None]])
    clear = unobstructed(warp_each(evidence.overlay, reach))
    clear = jnp.concatenate([clear, jnp.ones_like(clear[:1])])
    outer = warp_each(evidence.outer_residuals, jnp.stack([reach[0, 0], reach[1, 1]]), "cubic")
    first, second = jnp.unstack(without_matcher(lumas), axis=1)
    return Samples(lumas, clear, outer, box_mean(add_up(jnp.abs(first - second)), 2))


def without_matcher(by_motion: Stack) -> Float[Array, "3 ..."]:
    return jnp.concatenate([by_motion[:HOMDF_SETS], by_motion[-1:]])


def with_matcher(others: Stack, matcher: Float[Array, "_ 2 height width"]) -> BySample:
    return jnp.concatenate([others[:HOMDF_SETS], matcher, others[HOMDF_SETS:]])
