"""Two rare cases, pointed out to the selector, which learns how far to trust each."""

from typing import NamedTuple

import jax.numpy as jnp

from vfi_jax.networks.hybrid.samples import HOMDF_SETS, Chromas, Samples
from vfi_jax.networks.hybrid.subjects import Subjects
from vfi_jax.networks.matching import NOISE
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.pyramid import enlarge
from vfi_jax.ops.types import Plane

# In pixels from frame to frame, against the camera.
LEAST_PASSING_SPEED = 4.0
# Of U and V together, between the ends of a trajectory. Less is noise or a change of light.
LEAST_HUE_CHANGE = 12 * NOISE


class Cues(NamedTuple):
    passes_in_front: Plane
    """1 where HOMDF has found a fast thing, and the matcher only what lies behind it. Both match
    equally well there, but a thing that both frames show cannot vanish between them."""
    only_colour_moves: Plane
    """1 where HOMDF, which sees only luma, is blind: all samples agree but for their colour."""


@stored
def find_cues(samples: Samples, chromas: Chromas, found: Subjects) -> Cues:
    return Cues(_passes_in_front(samples, found), _only_colour_moves(samples, chromas))


def _passes_in_front(samples: Samples, found: Subjects) -> Plane:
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


def _only_colour_moves(samples: Samples, chromas: Chromas) -> Plane:
    first, second = jnp.unstack(jnp.abs(chromas[:HOMDF_SETS, 0] - chromas[:HOMDF_SETS, 1]))
    hue_change = enlarge(jnp.minimum(add_up(first), add_up(second)), 2, samples.lumas.shape)
    apart = add_up(jnp.abs(samples.lumas[HOMDF_SETS] - samples.lumas[0])) + samples.disagreement
    blind = jnp.minimum(hue_change / LEAST_HUE_CHANGE - 1, 2 - apart / (3 * NOISE))
    return jnp.clip(blind, 0, 1)
