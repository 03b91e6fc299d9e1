"""The hybrid's interpolator: what it is shown, and how its maps become a plan."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.samples import HOMDF_SETS, BySample, Flows, Samples, without_matcher
from vfi_jax.networks.matching import NOISE, squash
from vfi_jax.ops.filters import box_mean, gradient
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import Plan, nearness
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.separable import convolve_planes
from vfi_jax.ops.shuffle import pixel_shuffle, pixel_unshuffle
from vfi_jax.ops.types import Plane, Stack

# Each of HOMDF's samples keeps this share of the mix, so that the network can bring it back.
LEAST_SHARE = 3e-4
# The most that the network changes a sample's log odds by, at the midpoint.
MOST_LOG_ODDS = 6.0
TAP_GAIN = 0.1
OUTER_RESIDUAL_LIMIT = 12 * NOISE


class Prior(NamedTuple):
    """The mix that the interpolator starts from."""

    weights: BySample
    selection: Plane
    """The matcher's share."""

    @property
    def has_matcher(self) -> bool:
        return self.weights.shape[-4] > HOMDF_SETS + 1


class Maps(NamedTuple):
    """The interpolator's outputs at half the size, in the order of its head's channels."""

    log_odds: Stack
    """Of HOMDF's four samples, and of the unmoved sources."""
    hold: Stack
    outer_gains: Stack
    residual: Stack
    """One for each of 2×2 pixels."""
    taps: Stack
    matcher_log_odds: Stack


def map_count(taps: int, prior: Prior) -> int:
    return 6 + 1 + 2 + 4 + 4 * (taps - 1) + 2 * prior.has_matcher


def keep_homdf(evidence: Evidence) -> Prior:
    return Prior(_revivable(evidence, evidence.weights), jnp.zeros_like(evidence.still))


def select(evidence: Evidence, shares: Float[Array, "2 height width"], selection: Plane) -> Prior:
    """Hands `selection` of each pixel to the matcher's two samples."""
    homdf = _revivable(evidence, (1 - selection) * evidence.weights)
    return Prior(_with_matcher(homdf, (selection * shares)[None]), selection)


@stored
def describe(evidence: Evidence, samples: Samples, prior: Prior) -> tuple[Stack, Stack]:
    """The interpolator's pictures, which are blind to local brightness, and its hints."""
    shape = evidence.still.shape
    weights = prior.weights * samples.clear
    mixed = add_up(add_up(weights * samples.lumas)) / add_up(add_up(weights))
    detail = mixed - box_mean(mixed, 2)
    apart = (without_matcher(samples.lumas) - mixed).reshape(6, *shape)
    pictures = 2 * squash(jnp.concatenate([detail[None], apart, samples.outer_residuals]), 0.04)

    spans = samples.flows[:, 1] - samples.flows[:, 0]
    vectors = [(spans[0] + spans[1]) / 16, spans[1] - spans[0], add_up(evidence.acceleration) / 4]
    parts = [
        evidence.coverage,
        1 - evidence.seen(samples.flows[0]),
        add_up(evidence.uncertainty)[None] / 12 - 1,
        jnp.stack([evidence.hold, evidence.still, 2 * mixed - 1, add_up(evidence.weights[-1])]),
    ]
    motion, others = halve(jnp.concatenate(vectors)), halve(jnp.concatenate(parts))
    across, down = gradient(16 * motion[:2])
    strain = jnp.stack([across[0] + down[1], jnp.abs(across[1]) + jnp.abs(down[0])])
    hints = [2 * squash(jnp.concatenate([motion, strain]), 1.0), others]
    hints.append(evidence.circumstances(others.shape))
    if prior.has_matcher:
        hints += map(pixel_unshuffle, 2 * squash(samples.lumas[HOMDF_SETS] - mixed, 0.04))
        hints.append(2 * halve(prior.weights[HOMDF_SETS]))
    return pictures, jnp.concatenate(hints)


def plan(
    evidence: Evidence,
    flows: Flows,
    samples: Samples,
    prior: Prior,
    head: Float[Array, "maps rows columns"],
) -> Plan:
    shape, t = evidence.still.shape, evidence.t
    maps = Maps(*jnp.split(head, [6, 7, 9, 13, len(head) - 2 * prior.has_matcher]))
    # Corrections vanish at both ends of the interval, so that each frame's share follows the time.
    centrality, homdf_share = 4 * t * (1 - t), 1 - prior.selection

    weights = _reweigh(prior.weights, maps, MOST_LOG_ODDS * centrality**2 * evidence.gate)
    pair, share = _each_frame(weights * samples.clear, samples.lumas)
    filtered = convolve_planes(pair[:, None], *_kernels(maps.taps, shape))[:, 0]
    outer = 0.2 * OUTER_RESIDUAL_LIMIT * squash(samples.outer_residuals, OUTER_RESIDUAL_LIMIT)
    outer = homdf_share * add_up(enlarge(maps.outer_gains, 2, shape) * outer)
    residual = pixel_shuffle(maps.residual)[: shape[0], : shape[1]]
    change = (
        _mix(filtered - pair, share) + outer + residual * 0.1 * (samples.disagreement + 2 * NOISE)
    )
    # They also vanish where all samples agree exactly.
    freedom = centrality * squash(samples.disagreement, NOISE / 2) * evidence.gate
    light = homdf_share * evidence.light + freedom * change

    hold = evidence.hold + evidence.gate * jnp.tanh(enlarge(maps.hold, 2, shape)[0]) / 2
    hold = homdf_share * jnp.maximum(hold, 0)
    weights /= add_up(add_up(weights))
    return Plan(flows, weights[:-1], weights[-1], hold, light)


@stored
def _reweigh(weights: BySample, maps: Maps, most_log_odds: Plane) -> BySample:
    parts = (
        part.reshape(-1, 2, *part.shape[1:]) for part in (maps.log_odds, maps.matcher_log_odds)
    )
    log_odds = enlarge(_with_matcher(*parts), 2, weights.shape)
    return weights * jnp.exp(most_log_odds * jnp.tanh(log_odds / 3))


@stored
def _each_frame(weights: BySample, lumas: BySample) -> tuple[Float[Array, "2 height width"], Plane]:
    """The mix of each frame's own samples, and the second frame's share."""
    shares = add_up(weights) + 1e-12
    return add_up(weights * lumas) / shares, shares[1] / (shares[0] + shares[1])


def _revivable(evidence: Evidence, weights: Stack) -> Stack:
    return weights + LEAST_SHARE * nearness(evidence.t)


def _with_matcher(homdf: Stack, matcher: Stack) -> BySample:
    return jnp.concatenate([homdf[:HOMDF_SETS], matcher, homdf[HOMDF_SETS:]])


@stored
def _kernels(
    taps: Float[Array, "maps rows columns"], shape: tuple[Any, ...]
) -> Float[Array, "2 2 taps height width"]:
    """For each axis and frame, kernels near an impulse that sum to one, shared by 2×2 pixels."""
    sides = jnp.unstack(TAP_GAIN * taps.reshape(2, 2, -1, *taps.shape[1:]), axis=2)
    radius = len(sides) // 2
    kernels = jnp.stack([*sides[:radius], 1 - add_up(sides), *sides[radius:]], 2)
    return kernels.repeat(2, -1).repeat(2, -2)[..., : shape[0], : shape[1]]


def _mix(pair: Stack, share: Array) -> Plane:
    return pair[0] + share * (pair[1] - pair[0])
