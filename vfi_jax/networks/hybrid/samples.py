"""Both sources, warped along each motion."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.layers import unobstructed
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import warp_each

HOMDF_SETS = 2
"""HOMDF's motions come first, then the matcher's if there is one."""

Flows = Float[Array, "motions 2 2 height width"]
BySample = Float[Array, "motions_and_none 2 height width"]
"""By motion, with the unmoved sources last, and by frame."""
Chromas = Float[Array, "motions_and_none 2 2 half_height half_width"]


class Samples(NamedTuple):
    flows: Flows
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
    return Samples(flows, lumas, clear, outer, box_mean(add_up(jnp.abs(first - second)), 2))


def chroma_samples(evidence: Evidence, flows: Flows) -> Chromas:
    """U and V of each sample."""
    reach = halve(evidence.into_sources(flows)) / 2
    moved = warp_each(evidence.chroma, reach[:, :, None])
    return jnp.concatenate([moved, evidence.region_of(evidence.chroma, 2)[None]])


def without_matcher(planes: BySample) -> Float[Array, "3 2 height width"]:
    return jnp.concatenate([planes[:HOMDF_SETS], planes[-1:]])
