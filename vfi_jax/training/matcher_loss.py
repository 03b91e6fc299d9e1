"""The matcher's loss: on its cost volume, on the flow of each stage, and on its frame."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.subjects import stabilise
from vfi_jax.networks.matcher.camera import without_camera
from vfi_jax.networks.matcher.cost_volume import Volume
from vfi_jax.networks.matcher.network import CELL, Match, draw
from vfi_jax.ops.warp import crop_or_extend
from vfi_jax.training.task import Batch, Metrics

# Pixels that move this far against the camera count twice as much as still ones; none over thrice.
FAST_PIXELS = 4.0
# Errors of the flow, in pixels, count by their root above this: a lost limb must not drown a foot.
FINE_ERROR = 0.25
VOLUME_WEIGHT, FRAME_WEIGHT = 0.25, 90.0


def matcher_loss(
    match: Match, reach: int, evidence: Evidence, batch: Batch
) -> tuple[Float[Array, ""], Metrics]:
    """On the new frame's pixels alone, the matcher would not find what it has once lost."""
    flows = jax.vmap(without_camera)(evidence.camera, batch["true_flows"])
    flows, confidence, truth = (
        crop_or_extend(planes, match.stages[-1].mask.shape[1:])
        for planes in (flows, batch["confidence"], batch["half_truth"])
    )
    span = flows[:, 1] - flows[:, 0]
    speed = jnp.sqrt(span[:, 0] ** 2 + span[:, 1] ** 2)
    weight = confidence * jnp.minimum(1 + speed / FAST_PIXELS, 3)
    labels = _soft_labels(span / CELL, weight, reach)
    raw, settled = (_cross_entropy(volume, labels) for volume in match.volumes)
    coarse, middle, fine = (_flow_error(stage.flows, flows, weight) for stage in match.stages)
    drawn = draw(jax.vmap(stabilise)(evidence)[:, :, :3], match.stages[-1], evidence.t)
    frame = jnp.mean(jnp.abs(drawn - truth))
    total = VOLUME_WEIGHT * (raw / 2 + settled) + coarse / 4 + middle / 2 + fine
    metrics = {"matcher_volume": settled, "matcher_flow": fine, "matcher_frame": frame}
    return total + FRAME_WEIGHT * frame, metrics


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
