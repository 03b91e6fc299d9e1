"""The selector: corrects all three motions from their warps, and chooses among them."""

import itertools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.blocks import UNet, channels_last, depth_to_space, head
from vfi_jax.networks.core import Features, as_maps, crop_or_pad
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid import draft
from vfi_jax.networks.hybrid.comparison import Comparison, compare
from vfi_jax.networks.hybrid.draft import Draft
from vfi_jax.networks.hybrid.samples import MOTIONS, Flows
from vfi_jax.networks.hybrid.subjects import Subjects
from vfi_jax.networks.matching import NOISE, squash
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import flows_at
from vfi_jax.ops.pyramid import enlarge
from vfi_jax.ops.types import Stack

CELL = 4
# An untrained selector leans this far to HOMDF, in log odds.
PRIOR_ODDS = -2.5
LOGIT_GAIN = 3.0
CONTROL_COUNTS = (2 * MOTIONS, 2 * MOTIONS, MOTIONS, 2 * MOTIONS, 2 * (MOTIONS + 1), 1, 1)
"""The maps in each field of `Controls`."""


class Controls(NamedTuple):
    """The selector's outputs, at half the size."""

    span: Stack
    bend: Stack
    """Each motion's free correction along x and y, of its span and of its acceleration."""
    step_gain: Stack
    """Of each motion's least-squares step."""
    bend_gains: Stack
    """How much more each motion takes of the camera's acceleration, and of the subject's."""
    log_odds: Stack
    selection: Stack
    residual: Stack

    @classmethod
    def of(cls, maps: Any) -> "Controls":
        """Splits the first axis. The parts of a NumPy array are views."""
        ends = itertools.accumulate(CONTROL_COUNTS, initial=0)
        return cls(*(maps[start:stop] for start, stop in itertools.pairwise(ends)))


class Selector(nn.Module):
    widths: tuple[int, ...]
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, evidence: Evidence, flows: Float[Array, "batch 2 2 2 height width"], found: Subjects
    ) -> tuple[Draft, Features]:
        """`flows` are HOMDF's. The features are on cells of 4×4 pixels."""
        flows = jnp.concatenate([flows, found.flows[:, None]], 1)
        seen, sizes = jax.vmap(compare)(evidence, *lax.stop_gradient((flows, found)))
        inputs = [channels_last(x.astype(self.dtype), CELL >> k) for k, x in enumerate(sizes)]
        inputs.append(channels_last(found.features))
        features = UNet(self.widths, self.dtype)(jnp.concatenate(inputs, -1))
        maps = depth_to_space(head(4 * sum(CONTROL_COUNTS), self.dtype)(features), 2)
        maps = as_maps(crop_or_pad(maps, *seen.activity.shape[1:]))
        return jax.vmap(_draft)(evidence, flows, found, seen, maps), features


def _draft(
    evidence: Evidence,
    flows: Flows,
    found: Subjects,
    seen: Comparison,
    maps: Float[Array, "maps rows columns"],
) -> Draft:
    shape, controls = evidence.still.shape, Controls.of(maps)
    # Unlike HOMDF's, the matcher's flow is never exactly zero, and a still must stay exact.
    change = add_up(jnp.max(jnp.abs(a - b)) for a, b in (evidence.frames, evidence.chroma))
    gate = evidence.gate * squash(change, NOISE / 4) * enlarge(seen.activity, 2, shape)
    flows += gate * enlarge(_corrections(evidence, seen, controls), 2, shape)

    logit = PRIOR_ODDS + LOGIT_GAIN * enlarge(controls.selection[0], 2, shape)
    weights = draft.shared(evidence, found.shares, gate * jax.nn.sigmoid(logit))
    weights = draft.reweighed(evidence, weights, controls.log_odds)
    residual = enlarge(controls.residual[0] * seen.doubt, 2, shape)
    return draft.of(evidence, flows, weights, gate * residual)


@stored
def _corrections(evidence: Evidence, seen: Comparison, controls: Controls) -> Flows:
    span, bend, gains = (
        x.reshape(MOTIONS, 2, *x.shape[1:])
        for x in (controls.span, controls.bend, controls.bend_gains)
    )
    span = seen.reach * span + controls.step_gain[:, None] * seen.steps
    borrowed = add_up(gains[:, k, None] * offset for k, offset in enumerate(seen.bends))
    return flows_at(span, 4 * seen.reach * bend, evidence.t) + borrowed[:, None]
