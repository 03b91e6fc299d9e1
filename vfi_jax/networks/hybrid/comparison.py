"""What the selector is shown: how each motion's warps differ, and how the motions do."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.blocks import spread
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.samples import HOMDF_SETS, Flows, without_matcher
from vfi_jax.networks.hybrid.subjects import Subjects
from vfi_jax.networks.matching import NOISE, log_level, lucas_kanade, squash
from vfi_jax.ops.bounds import inside, shrunk
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import warp_each

# In pixels from frame to frame. The matcher finds up to this much motion in a still.
LEAST_SPEED = 0.25


class Comparison(NamedTuple):
    """At half the size, but in whole pixels: the scales of what the selector may change."""

    steps: Float[Array, "motions 2 rows columns"]
    """Each motion's least-squares improvement of its span."""
    bends: Float[Array, "2 2 rows columns"]
    """How far acceleration takes the camera off a straight line, and the subject beyond that."""
    reach: Plane
    """Of a free correction. It grows with speed, and where the motions disagree."""
    doubt: Plane
    """Of a change of brightness."""
    activity: Plane
    """0 where nothing moves by any account, and else 1."""


@stored
def compare(
    evidence: Evidence, flows: Flows, found: Subjects
) -> tuple[Comparison, tuple[Stack, Stack, Stack]]:
    """Also returns the network's inputs at the whole size, at a half and at a quarter."""
    t, origin = evidence.t, evidence.origin[:, None, None]
    lumas = warp_each(evidence.frames, evidence.into_sources(flows))
    lumas = jnp.concatenate([lumas, evidence.unmoved()[None]])
    homdf = add_up(add_up(evidence.weights * without_matcher(lumas))) + evidence.light
    apart = (lumas[:-1] - homdf).reshape(-1, *homdf.shape)
    whole = 2 * squash(jnp.concatenate([(homdf - box_mean(homdf, 2))[None], apart]), 0.04)
    misses = halve(jnp.abs(lumas[:, 0] - lumas[:, 1]))

    flows, lumas, shares, homdf = map(halve, (flows, lumas, found.shares, homdf))
    into_half = (flows + origin) / 2
    visible = inside(into_half, shrunk(evidence.bounds, 2))
    chromas = warp_each(evidence.chroma, into_half[:, :, None])
    steady = warp_each(halve(evidence.frames), found.background + origin / 2)
    luma = add_up(shares * lumas[HOMDF_SETS])
    chroma = add_up(shares[:, None] * chromas[HOMDF_SETS])
    hue_misses = add_up(jnp.abs(chromas[:, 0] - chromas[:, 1]).swapaxes(0, 1))
    differences = [chroma - (chromas[0, 0] + chromas[1, 1]) / 2, homdf - steady, luma - steady]

    spans, camera = flows[:, 1] - flows[:, 0], 2 * (found.background[1] - found.background[0])
    first, second, own = spans
    gaps = jnp.stack([own - first, first - second, own - camera, first - camera])
    gap_sizes = jnp.abs(gaps[:, 0]) + jnp.abs(gaps[:, 1])
    half = [
        spread(jnp.concatenate([luma[None], chroma])),
        2 * squash(jnp.concatenate(differences), 0.05),
        log_level(jnp.concatenate([misses, hue_misses, jnp.abs(luma - homdf)[None]])) + 0.5,
        2 * squash(jnp.concatenate(gaps[:2]), 2.0),
        jnp.log1p(gap_sizes[2:]) - 0.5,
        2 * (shares[1:] - t),
        halve(jnp.stack([add_up(evidence.weights[-1]), *evidence.coverage])),
    ]

    steps = 4 * lucas_kanade(lumas[:-1].swapaxes(0, 1), visible.swapaxes(0, 1))[0]
    of_camera = 2 * _off_line(found.background, t)
    bends = jnp.stack([of_camera, _off_line(add_up(flows[:HOMDF_SETS]) / 2, t) - of_camera])
    vectors = [gaps[2] / 6, camera / 8, *(4 * bends), _off_line(flows[HOMDF_SETS], t) - of_camera]
    states = jnp.stack([add_up(evidence.uncertainty) / 12 - 1, evidence.hold, evidence.still])
    unseen = 1 - jnp.concatenate([visible[0], visible[HOMDF_SETS]])
    hints = halve(
        jnp.concatenate([2 * squash(jnp.concatenate(vectors), 1.0), halve(states), unseen])
    )
    quarter = [hints, 2 * squash(jnp.concatenate(steps), 1.0), evidence.circumstances(hints.shape)]

    speed = jnp.abs(own[0]) + jnp.abs(own[1])
    unrest = box_mean(add_up(without_matcher(misses)) + hue_misses[0], 1)
    comparison = Comparison(
        steps=enlarge(steps, 2, homdf.shape),
        bends=bends,
        reach=0.25 + 0.25 * jnp.sqrt(gap_sizes[0] + speed / 4),
        doubt=0.1 * (unrest + jnp.abs(luma - homdf) + 2 * NOISE),
        activity=jnp.clip(jnp.maximum(speed / LEAST_SPEED - 1, unrest / NOISE), 0, 1),
    )
    return comparison, (whole, jnp.concatenate(half), jnp.concatenate(quarter))


def _off_line(flows: Float[Array, "2 2 rows columns"], t: Array) -> Float[Array, "2 rows columns"]:
    """From a pixel to where it would be at time t, on a straight line between its two ends."""
    return (1 - t) * flows[0] + t * flows[1]
