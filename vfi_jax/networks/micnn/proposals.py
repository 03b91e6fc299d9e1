"""The shipped micnn's flow network, which chooses among proposals."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike

from vfi_jax.networks import matching
from vfi_jax.networks.core import Core, CoreShape, LightHead
from vfi_jax.networks.matching import Fields, Grid, Masks, Pair
from vfi_jax.ops.filters import box_mean, shifted
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.warp import warp_each

# In cells of the half-size grid. A cell may adopt the motion of neighbours this far away.
NEIGHBOUR_DISTANCE = 3
SMOOTHING_RADIUS = 3
# Logits for each unit of log cost, before training.
COST_SHARPNESS = 8.0
# Pixels of flow for each unit that the head gives.
RESIDUAL_GAIN = 0.05


class ChoosingFlowNetwork(nn.Module):
    """Weighs the derived motion against other proposals, knowing how well each one matches.

    It works on half flows on the grid (see `matching`), and sees only their differences, so the
    same weights serve every level of a pyramid.
    """

    shape: CoreShape
    dtype: DTypeLike = jnp.float32
    detach: bool = False

    @nn.compact
    def __call__(
        self, pair: Pair, warped: Pair, visible: Masks, prior: Fields, derived: Fields
    ) -> Fields:
        """`warped` and `visible` are `pair` under `prior`, and `derived` is relative to `prior`."""
        step, evidence = matching.lucas_kanade(matching.texture(warped), visible)
        proposals = _propose(prior, derived, step, evidence)
        fixed = lax.stop_gradient(proposals) if self.detach else proposals
        cost = _costs(pair, fixed)
        wide = jnp.log(box_mean(cost, 1) + matching.NOISE)
        best = wide.min(1, keepdims=True)
        offsets = matching.squash(fixed[:, 1:] - prior[:, None], 0.5)
        hints = [
            jnp.tanh(2 * (jnp.log(cost + matching.NOISE) - best)),
            best / 2 + 2,
            2 * offsets.reshape(offsets.shape[0], 2 * offsets.shape[1], *offsets.shape[3:]),
            matching.log_level(jnp.sqrt(evidence)),
            halve(1 - visible[0] * visible[1])[:, None],
        ]
        features = Core(self.shape, self.dtype)(
            matching.normalise(warped), jnp.concatenate(hints, 1)
        )
        maps = LightHead(proposals.shape[1] + 3, self.dtype)(features)
        residual, sharpness, logits = maps[:, :2], maps[:, 2:3], maps[:, 3:]
        logits += 2 * COST_SHARPNESS * jax.nn.sigmoid(sharpness) * (best - wide)
        weights = jnp.unstack(jax.nn.softmax(logits, 1)[:, :, None], axis=1)
        chosen = sum(w * p for w, p in zip(weights, jnp.unstack(proposals, axis=1), strict=True))
        return chosen + RESIDUAL_GAIN * residual


def _propose(prior: Fields, derived: Fields, step: Fields, evidence: Fields) -> Fields:
    """Stacked after the batch axis, with `prior` first."""
    stepped = prior + step
    weight = jnp.sqrt(evidence)
    smoothed = box_mean(weight * stepped, SMOOTHING_RADIUS) / box_mean(weight, SMOOTHING_RADIUS)
    far = NEIGHBOUR_DISTANCE
    around = shifted(stepped, far)
    neighbours = [around[offset] for offset in ((-far, 0), (far, 0), (0, -far), (0, far))]
    still = jnp.zeros_like(prior)
    return jnp.stack([prior, prior + derived, stepped, smoothed, still, *neighbours], 1)


def _costs(pair: Pair, proposals: Fields) -> Grid:
    textures = matching.texture(pair)

    def cost(half_flow: Fields) -> Grid:
        flows = matching.both_ways(enlarge(half_flow, 2, pair.shape[-2:]))
        return matching.mismatch(warp_each(textures, flows), matching.inside(flows))

    return lax.map(cost, proposals.swapaxes(0, 1)).swapaxes(0, 1)
