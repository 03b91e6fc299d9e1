"""The hybrid's flow network, which corrects HOMDF's trajectories at the output time.

It works on cells of 4×4 pixels. Proposals are matched at the output time, where both frames
can vouch for them, and the network decides how far each set of trajectories moves towards them.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks import matching
from vfi_jax.networks.core import Core, CoreShape, LightHead
from vfi_jax.networks.evidence import Evidence, Vectors
from vfi_jax.networks.matching import NOISE, squash
from vfi_jax.ops.bounds import inside, shrunk
from vfi_jax.ops.filters import box_mean, shifted
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import flows_at
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.types import Stack
from vfi_jax.ops.warp import warp_each

NEIGHBOURS = ((-3, 0), (3, 0), (0, -3), (0, 3))
PROPOSALS = 4 + len(NEIGHBOURS)
# For each set: adoption, step, acceleration gain, span (x, y), bend (x, y), then the logits.
CONTROLS = 7
COST_SHARPNESS = 6.0

Cells = Float[Array, "*stack cell_rows cell_columns"]


class Options(NamedTuple):
    """What the network chooses among."""

    proposals: Float[Array, "proposals 2 cell_rows cell_columns"]
    """Spans: both sets' own, both unprojected ones, and neighbours'."""
    advantage: Cells
    """The log of how much better than the worst each matches."""
    step: Cells
    """Each set's least-squares improvement of its span."""
    reach: Cells
    """The scale of free corrections, which is zero in a still picture."""


class Corrector(nn.Module):
    shape: CoreShape
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, evidence: Evidence) -> Float[Array, "batch 2 2 2 height width"]:
        """Returns each set's flows to the first frame and to the second."""
        options, pictures, hints = jax.vmap(_survey)(evidence)
        features = Core(self.shape, self.dtype)(pictures, hints)
        controls = LightHead(2 * (CONTROLS + PROPOSALS), self.dtype)(features)
        return jax.vmap(_correct)(evidence, options, controls)


@stored
def _survey(evidence: Evidence) -> tuple[Options, Stack, Cells]:
    spans = halve(jnp.concatenate([evidence.span, evidence.unprojected_span]), 2)
    half_acceleration = halve(evidence.acceleration)
    scalars = [evidence.coverage, evidence.uncertainty / 6 - 1, evidence.hold[None]]
    change = halve(jnp.abs(jnp.subtract(*evidence.unmoved())), 2)
    mean = (spans[0] + spans[1]) / 2
    around = shifted(mean, 3)
    proposals = jnp.concatenate([spans, jnp.stack([around[k] for k in NEIGHBOURS])])

    bend = add_up(half_acceleration) / 2
    textures, seen = _match(evidence, enlarge(proposals, 2, bend.shape), bend[None])
    cost = matching.mismatch(textures, seen)
    wide = jnp.log(box_mean(cost, 1) + NOISE)
    step = 4 * matching.lucas_kanade(textures[:, :2], seen[:, :2])[0]
    speed = jnp.abs(mean[0]) + jnp.abs(mean[1])
    reach = squash(speed + box_mean(change, 1) / NOISE, 2.0) * (0.2 + 0.1 * jnp.sqrt(speed))

    best = wide.min(0)
    pictures = [textures[0, :1] + textures[1, :1], textures[0, :2] - textures[1, :2]]
    directions = [spans[1] - spans[0], mean - box_mean(mean, 3), mean / 8, *step]
    directions += jnp.unstack(halve(half_acceleration))
    hints = [
        jnp.tanh(2 * (jnp.log(cost + NOISE) - best)),
        best[None] / 2 + 2,
        2 * squash(jnp.concatenate(directions), 1.0),
        halve(jnp.concatenate(scalars), 2),
        halve(1 - seen[0, :1] * seen[1, :1]),
        evidence.circumstances(change.shape),
    ]
    options = Options(proposals, wide.max(0) - wide, step, reach)
    return options, 2 * squash(jnp.concatenate(pictures), 0.05), jnp.concatenate(hints)


@stored
def _match(evidence: Evidence, spans: Stack, acceleration: Stack) -> tuple[Stack, Stack]:
    """Both frames at half size under each span, and where they were seen; frames come first."""
    flows = evidence.into_sources(flows_at(spans, acceleration, evidence.t)) / 2
    textures = matching.texture(halve(evidence.frames)[:, None, None])[:, 0]
    seen = inside(flows, shrunk(evidence.bounds, 2))
    return warp_each(textures, flows).swapaxes(0, 1), seen.swapaxes(0, 1)


def _correct(
    evidence: Evidence, options: Options, controls: Cells
) -> Float[Array, "2 2 2 height width"]:
    changes = []
    for k, own in enumerate(jnp.split(controls, 2)):
        adoption, step, gain, *free = jnp.unstack(own[:CONTROLS])
        choice = _softmax(own[CONTROLS:] + COST_SHARPNESS * options.advantage)
        for axis in range(2):
            offers = options.proposals[:, axis] - options.proposals[k, axis]
            adopted = jnp.tanh(adoption) * add_up(choice * offers)
            changes.append(adopted + step * options.step[k, axis] + options.reach * free[axis])
        changes += [4 * options.reach * free[2], 4 * options.reach * free[3], gain]
    shape = evidence.still.shape
    fine = enlarge(jnp.stack(changes), 4, shape).reshape(2, 5, *shape) * evidence.gate
    span, bend, gain = lax.split(fine, (2, 2, 1), axis=1)
    acceleration: Vectors = evidence.acceleration * (1 + gain) + bend
    return flows_at(evidence.span + span, acceleration, evidence.t)


@stored
def _softmax(logits: Cells) -> Cells:
    return jax.nn.softmax(logits, 0)
