"""Chooses, pixel by pixel, between HOMDF's motion and the matcher's."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.core import Core, CoreShape, LightHead
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.cues import Cues, find_cues
from vfi_jax.networks.hybrid.samples import (
    HOMDF_SETS,
    Chromas,
    Samples,
    chroma_samples,
    without_matcher,
)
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


class Selector(nn.Module):
    shape: CoreShape
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, evidence: Evidence, samples: Samples, found: Subjects
    ) -> Float[Array, "batch height width"]:
        """Returns the matcher's share of each pixel."""
        chromas = jax.vmap(chroma_samples)(evidence, samples.flows)
        cues = jax.vmap(find_cues)(samples, chromas, found)
        inputs = jax.vmap(_compare)(evidence, samples, chromas, found, cues)
        features = Core(self.shape, self.dtype)(*inputs)
        maps = LightHead(4 + len(Cues._fields), self.dtype)(features)
        return jax.vmap(_share)(evidence, cues, maps)


@stored
def _compare(
    evidence: Evidence, samples: Samples, chromas: Chromas, found: Subjects, cues: Cues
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
    hints.append(4 * halve(jnp.stack(cues), 2))
    return jnp.concatenate(pictures), jnp.concatenate(hints)


def _share(evidence: Evidence, cues: Cues, maps: Float[Array, "maps rows columns"]) -> Plane:
    """`maps` are the logits of 2×2 pixels at half the size, then the gain of each cue."""
    logits, gains = jnp.split(maps, [4])
    logit = enlarge(pixel_shuffle(logits), 2, evidence.still.shape)
    logit += add_up(enlarge(gains, 4, evidence.still.shape) * jnp.stack(cues))
    # Unlike HOMDF's, the matcher's flow is never exactly zero, and a still must stay exact.
    first, second = evidence.frames
    change = jnp.max(jnp.abs(first - second)) + jnp.max(jnp.abs(jnp.diff(evidence.chroma, axis=0)))
    return (
        jax.nn.sigmoid(PRIOR_ODDS + LOGIT_GAIN * logit) * evidence.gate * squash(change, NOISE / 4)
    )
