"""The mix of warps that the interpolator starts from, which is already a whole frame."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.samples import HOMDF_SETS, BySample, Flows, with_matcher
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import nearness
from vfi_jax.ops.pyramid import enlarge
from vfi_jax.ops.types import Plane, Stack

# Each of HOMDF's samples keeps this share of the mix, so that a network can bring it back.
LEAST_SHARE = 3e-4
# The most that a network changes a sample's log odds by, at the midpoint.
MOST_LOG_ODDS = 6.0


class Draft(NamedTuple):
    flows: Flows
    weights: BySample
    selection: Plane
    """The matcher's share."""
    light: Plane

    @property
    def has_matcher(self) -> bool:
        return self.weights.shape[-4] > HOMDF_SETS + 1


def of_homdf(evidence: Evidence, flows: Flows) -> Draft:
    weights = _revivable(evidence, evidence.weights)
    return Draft(flows, weights, jnp.zeros_like(evidence.still), evidence.light)


def of(evidence: Evidence, flows: Flows, weights: BySample, residual: Plane) -> Draft:
    weights = normalised(weights)
    selection = add_up(weights[HOMDF_SETS])
    light = (1 - selection) * evidence.light + evidence.centrality * residual
    return Draft(flows, weights, selection, light)


def shared(evidence: Evidence, shares: Float[Array, "2 height width"], selection: Plane) -> Stack:
    """Hands `selection` of each pixel to the matcher's two samples."""
    homdf = _revivable(evidence, (1 - selection) * evidence.weights)
    return with_matcher(homdf, (selection * shares)[None])


@stored
def reweighed(
    evidence: Evidence, weights: BySample, log_odds: Float[Array, "samples rows columns"]
) -> BySample:
    """`log_odds` has a plane of half the size for each sample."""
    changes = jnp.tanh(enlarge(log_odds, 2, weights.shape).reshape(weights.shape) / 3)
    return weights * jnp.exp(MOST_LOG_ODDS * evidence.centrality**2 * evidence.gate * changes)


def normalised(weights: BySample) -> BySample:
    return weights / add_up(add_up(weights))


def _revivable(evidence: Evidence, weights: Stack) -> Stack:
    return weights + LEAST_SHARE * nearness(evidence.t)
