"""The matcher's loss: on its cost volume, on the flow of each stage, and on its frame."""

import dataclasses

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Params
from vfi_jax.networks.hybrid.network import MATCHER, Hybrid
from vfi_jax.networks.matcher.cost_volume import Volume
from vfi_jax.networks.matcher.network import CELL, Match, Matcher, draw
from vfi_jax.ops.types import Image
from vfi_jax.training.losses import l1
from vfi_jax.training.task import Batch, Config, Metrics

STAGE = "matcher"
"""The `config.stage` that trains the hybrid's matcher by itself."""

# Pixels that move this far against the camera count twice as much as still ones; none over thrice.
FAST_PIXELS = 4.0
# Errors of the flow, in pixels, count by their root above this: a lost limb must not drown a foot.
FINE_ERROR = 0.25


@dataclasses.dataclass(frozen=True)
class LossConfig:
    volume_weight: float = 0.25
    frame_weight: float = 90.0


@dataclasses.dataclass(frozen=True)
class MatcherTask:
    hybrid: Hybrid
    terms: LossConfig

    def init(self, key: Array) -> Params:
        return self.hybrid.initial_params(key)

    def loss(self, params: Params, batch: Batch) -> tuple[Float[Array, ""], Metrics]:
        match, flows = self._match(params, batch), batch["flows"]
        span = flows[:, 1] - flows[:, 0]
        speed = jnp.sqrt(span[:, 0] ** 2 + span[:, 1] ** 2)
        weight = batch["confidence"] * jnp.minimum(1 + speed / FAST_PIXELS, 3)
        labels = _soft_labels(span / CELL, weight, self.hybrid.config.matcher_reach)
        raw, settled = (_cross_entropy(volume, labels) for volume in match.volumes)
        coarse, middle, fine = (_flow_error(stage.flows, flows, weight) for stage in match.stages)
        frame = l1(_frame(match, batch), batch["truth"])
        total = self.terms.volume_weight * (raw / 2 + settled) + coarse / 4 + middle / 2 + fine
        metrics = {"raw": raw, "settled": settled, "coarse": coarse, "fine": fine, "frame": frame}
        return total + self.terms.frame_weight * frame, metrics

    def predict(self, params: Params, batch: Batch) -> Image:
        return _frame(self._match(params, batch), batch)

    def _match(self, params: Params, batch: Batch) -> Match:
        config = self.hybrid.config
        matcher = Matcher(config.matcher_width, config.matcher_reach, self.hybrid.dtype)
        return matcher.bind({"params": params[MATCHER]})(batch["sources"], batch["t"])


def build(config: Config, hybrid: Hybrid) -> MatcherTask:
    if not hybrid.config.matcher_width:
        raise VfiError("this hybrid has no matcher to train: its model.matcher_width is 0")
    return MatcherTask(hybrid, LossConfig(**config["loss"]))


def _frame(match: Match, batch: Batch) -> Image:
    """Y, U and V, all in 0..1."""
    frame = draw(batch["sources"][:, :, :3], match.stages[-1], batch["t"])
    return jnp.moveaxis(frame, 1, -1) + jnp.array([0, 0.5, 0.5])


def _soft_labels(
    span: Float[Array, "batch 2 height width"],
    weight: Float[Array, "batch height width"],
    reach: int,
) -> Volume:
    """Four pixels of each cell vote for the displacements around their own."""
    steps = jnp.arange(-reach, reach + 1)
    votes = []
    for row, column in ((0, 1), (1, 3), (2, 0), (3, 2)):
        own = span[..., row::CELL, column::CELL, None]
        across, down = jnp.unstack(jnp.maximum(1 - jnp.abs(own - steps), 0), axis=1)
        across *= weight[:, row::CELL, column::CELL, None] / 4
        votes.append(across[..., None] * down[..., None, :])
    return sum(votes[1:], votes[0]).reshape(*votes[0].shape[:3], -1)


def _cross_entropy(logits: Volume, labels: Volume) -> Float[Array, ""]:
    return -jnp.mean(jnp.sum(labels * jax.nn.log_softmax(logits), -1))


def _flow_error(found: Array, truth: Array, weight: Array) -> Float[Array, ""]:
    step = truth.shape[-1] // found.shape[-1]
    truth, weight = (x[..., step // 2 :: step, step // 2 :: step] for x in (truth, weight))
    miss = found - truth
    squared = miss[:, :, 0] ** 2 + miss[:, :, 1] ** 2
    return jnp.mean(
        weight[:, None] * (jnp.sqrt(jnp.sqrt(squared + FINE_ERROR**2)) - FINE_ERROR**0.5)
    )
