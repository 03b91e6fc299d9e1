"""Chooses, pixel by pixel, between HOMDF's motion and the matcher's."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.core import Core, CoreShape, LightHead
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.samples import HOMDF_SETS, Samples, chroma_samples, without_matcher
from vfi_jax.networks.hybrid.subjects import Subjects
from vfi_jax.networks.matching import NOISE, log_level, squash
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.shuffle import pixel_shuffle
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import warp_each

# An untrained selector leans this far to HOMDF, in log odds.
PRIOR_ODDS = -2.5
LOGIT_GAIN = 3.0
# In pixels from frame to frame, against the camera.
LEAST_PASSING_SPEED = 4.0
# Of U and V together, between the ends of a trajectory. Less is noise or a change of light.
LEAST_HUE_CHANGE = 12 * NOISE

Chromas = Float[Array, "motions_and_none 2 2 half_height half_width"]


class Selector(nn.Module):
    shape: CoreShape
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, evidence: Evidence, samples: Samples, found: Subjects
    ) -> Float[Array, "batch height width"]:
        """Returns the matcher's share of each pixel."""
        chromas = jax.vmap(chroma_samples)(evidence, samples.flows)
        inputs = jax.vmap(_compare)(evidence, samples, chromas, found)
        features = Core(self.shape, self.dtype)(*inputs)
        share = jax.vmap(_share)(evidence, LightHead(4, self.dtype)(features))
        share = jnp.maximum(share, jax.vmap(_only_colour_moves)(evidence, samples, chromas))
        return share * (1 - jax.vmap(_passes_in_front)(samples, found))


@stored
def _compare(
    evidence: Evidence, samples: Samples, chromas: Chromas, found: Subjects
) -> tuple[Stack, Stack]:
    """At half the size, both frames and how well each is borne out; at a quarter, the features."""
    lumas = samples.lumas
    frames = [add_up(add_up(evidence.weights * without_matcher(lumas))) + evidence.light]
    frames.append(add_up(found.shares * lumas[HOMDF_SETS]))
    homdf, matcher = halve(jnp.stack(frames))
    steady = warp_each(
        halve(evidence.frames), found.background + evidence.origin[:, None, None] / 2
    )
    differences = [
        homdf - box_mean(homdf, 2),
        matcher - box_mean(matcher, 2),
        matcher - homdf,
        *(add_up(chromas[HOMDF_SETS]) - chromas[0, 0] - chromas[1, 1]),
        *(homdf - steady),
        *(matcher - steady),
    ]
    hues = jnp.abs(chromas[:-1, 0] - chromas[:-1, 1]).swapaxes(0, 1)
    errors = [halve(jnp.abs(lumas[:-1, 0] - lumas[:-1, 1])), add_up(hues)]
    errors.append(halve(jnp.abs(frames[0] - frames[1]))[None])

    first, second, own = halve(samples.flows[:, 1] - samples.flows[:, 0])
    camera = 2 * (found.background[1] - found.background[0])
    gaps = [own - first, own - second, first - second, own - camera, first - camera]
    gaps.append(own - box_mean(own, 1))
    maps = [found.shares[1] - evidence.t, add_up(evidence.weights[-1]), *evidence.coverage]
    pictures = [
        2 * squash(jnp.stack(differences), 0.05),
        log_level(jnp.concatenate(errors)) + 0.5,
        jnp.log1p(jnp.stack([jnp.abs(x) + jnp.abs(y) for x, y in gaps])) - 0.5,
        2 * squash(own - camera, 6.0),
        halve(jnp.stack(maps)),
    ]
    hints = [found.features, evidence.circumstances(found.features.shape)]
    return jnp.concatenate(pictures), jnp.concatenate(hints)


def _share(evidence: Evidence, logits: Float[Array, "4 rows columns"]) -> Plane:
    logit = enlarge(pixel_shuffle(logits), 2, evidence.still.shape)
    # Unlike HOMDF's, the matcher's flow is never exactly zero, and a still must stay exact.
    first, second = evidence.frames
    change = jnp.max(jnp.abs(first - second)) + jnp.max(jnp.abs(jnp.diff(evidence.chroma, axis=0)))
    return (
        jax.nn.sigmoid(PRIOR_ODDS + LOGIT_GAIN * logit) * evidence.gate * squash(change, NOISE / 4)
    )


@stored
def _passes_in_front(samples: Samples, found: Subjects) -> Plane:
    """1 where HOMDF has surely found a fast thing, and the matcher only what lies behind it.

    Both match equally well there. But a thing that both frames show cannot vanish between them.
    """
    spans = samples.flows[:, 1] - samples.flows[:, 0]
    camera = enlarge(2 * (found.background[1] - found.background[0]), 2, spans.shape)
    speeds = add_up(jnp.abs(spans - camera).swapaxes(0, 1))
    faster = (speeds[:HOMDF_SETS] - 1.5 * speeds[HOMDF_SETS]) / LEAST_PASSING_SPEED - 1
    first, second = jnp.unstack(samples.lumas[:HOMDF_SETS], axis=1)
    contrast = jnp.abs((first + second) / 2 - add_up(found.shares * samples.lumas[HOMDF_SETS]))
    distinct = 3 * contrast / (contrast + 4 * jnp.abs(first - second) + 8 * NOISE) - 1.3
    sure = jnp.clip(jnp.minimum(faster, distinct), 0, 1)
    # Fills the thing out to its edges, and drops lone pixels.
    return jnp.clip(4 * box_mean(jnp.maximum(sure[0], sure[1]), 2) - 0.6, 0, 1)


def _only_colour_moves(evidence: Evidence, samples: Samples, chromas: Chromas) -> Plane:
    """1 where HOMDF, which sees only luma, is blind: all samples agree but for their colour."""
    first, second = jnp.unstack(jnp.abs(chromas[:HOMDF_SETS, 0] - chromas[:HOMDF_SETS, 1]))
    hue_change = enlarge(jnp.minimum(add_up(first), add_up(second)), 2, evidence.still.shape)
    apart = add_up(jnp.abs(samples.lumas[HOMDF_SETS] - samples.lumas[0])) + samples.disagreement
    blind = jnp.minimum(hue_change / LEAST_HUE_CHANGE - 1, 2 - apart / (3 * NOISE))
    return jnp.clip(blind, 0, 1) * evidence.gate
