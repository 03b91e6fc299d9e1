"""The hybrid's interpolator: what it is shown, and how its maps become a plan."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.draft import Draft, normalised, reweighed
from vfi_jax.networks.hybrid.samples import (
    HOMDF_SETS,
    BySample,
    Samples,
    with_matcher,
    without_matcher,
)
from vfi_jax.networks.matching import NOISE, squash
from vfi_jax.ops.filters import box_mean, gradient
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import Plan
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.separable import convolve_planes
from vfi_jax.ops.shuffle import pixel_shuffle, pixel_unshuffle
from vfi_jax.ops.types import Plane, Stack

TAP_GAIN = 0.1
OUTER_RESIDUAL_LIMIT = 12 * NOISE
# What the matcher's subject passes over may well be the same in both frames.
SUBJECT_DOUBT = 8 * NOISE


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


def map_counts(taps: int, has_matcher: bool) -> tuple[int, ...]:
    """Of each field of `Maps`."""
    return 6, 1, 2, 4, 4 * (taps - 1), 2 * has_matcher


@stored
def describe(evidence: Evidence, samples: Samples, draft: Draft) -> tuple[Stack, Stack]:
    """The interpolator's pictures, which are blind to local brightness, and its hints."""
    shape = evidence.still.shape
    weights = draft.weights * samples.clear
    mixed = add_up(add_up(weights * samples.lumas)) / add_up(add_up(weights))
    detail = mixed - box_mean(mixed, 2)
    apart = (without_matcher(samples.lumas) - mixed).reshape(6, *shape)
    pictures = 2 * squash(jnp.concatenate([detail[None], apart, samples.outer_residuals]), 0.04)

    spans = draft.flows[:, 1] - draft.flows[:, 0]
    vectors = [(spans[0] + spans[1]) / 16, spans[1] - spans[0], add_up(evidence.acceleration) / 4]
    parts = [
        evidence.coverage,
        1 - evidence.seen(draft.flows[0]),
        add_up(evidence.uncertainty)[None] / 12 - 1,
        jnp.stack([evidence.hold, evidence.still, 2 * mixed - 1, add_up(evidence.weights[-1])]),
    ]
    motion, others = halve(jnp.concatenate(vectors)), halve(jnp.concatenate(parts))
    across, down = gradient(16 * motion[:2])
    strain = jnp.stack([across[0] + down[1], jnp.abs(across[1]) + jnp.abs(down[0])])
    hints = [2 * squash(jnp.concatenate([motion, strain]), 1.0), others]
    hints.append(evidence.circumstances(others.shape))
    if draft.has_matcher:
        hints += map(pixel_unshuffle, 2 * squash(samples.lumas[HOMDF_SETS] - mixed, 0.04))
        shares = jnp.stack([*draft.weights[HOMDF_SETS], add_up(draft.weights[:, 1]) - evidence.t])
        hints.append(2 * halve(jnp.concatenate([shares, squash(draft.light, 0.02)[None]])))
    return pictures, jnp.concatenate(hints)


def plan(evidence: Evidence, samples: Samples, draft: Draft, maps: Maps) -> Plan:
    """With maps of zero, this is the draft."""
    shape = evidence.still.shape
    by_motion = (x.reshape(-1, 2, *x.shape[1:]) for x in (maps.log_odds, maps.matcher_log_odds))
    weights = reweighed(evidence, draft.weights, jnp.concatenate(with_matcher(*by_motion)))

    pair, share = _each_frame(weights * samples.clear, samples.lumas)
    filtered = convolve_planes(pair[:, None], *_kernels(maps.taps, shape))[:, 0]
    outer = 0.2 * OUTER_RESIDUAL_LIMIT * squash(samples.outer_residuals, OUTER_RESIDUAL_LIMIT)
    outer = (1 - draft.selection) * add_up(enlarge(maps.outer_gains, 2, shape) * outer)
    doubt = samples.disagreement + SUBJECT_DOUBT * draft.selection
    residual = pixel_shuffle(maps.residual)[: shape[0], : shape[1]] * 0.1 * (doubt + 2 * NOISE)
    # Corrections vanish where all samples agree exactly.
    freedom = evidence.centrality * squash(doubt, NOISE / 2) * evidence.gate
    light = draft.light + freedom * (_mix(filtered - pair, share) + outer + residual)

    hold = evidence.hold + evidence.gate * jnp.tanh(enlarge(maps.hold, 2, shape)[0]) / 2
    hold, weights = (1 - draft.selection) * jnp.maximum(hold, 0), normalised(weights)
    return Plan(draft.flows, weights[:-1], weights[-1], hold, light)


@stored
def _each_frame(weights: BySample, lumas: BySample) -> tuple[Float[Array, "2 height width"], Plane]:
    """The mix of each frame's own samples, and the second frame's share."""
    shares = add_up(weights) + 1e-12
    return add_up(weights * lumas) / shares, shares[1] / (shares[0] + shares[1])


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
