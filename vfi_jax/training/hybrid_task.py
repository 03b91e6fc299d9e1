"""The hybrid's loss: on the new frame's pixels, its colour, and how it looks."""

import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax import perceptual
from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Params
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid import Hybrid, HybridConfig
from vfi_jax.ops import layers
from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.layers import Plan
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Image, Plane
from vfi_jax.training.losses import log_absolute_error, log_error
from vfi_jax.training.matcher_loss import matcher_loss
from vfi_jax.training.task import Batch, Config, Metrics, Task


@dataclasses.dataclass(frozen=True)
class LossConfig:
    absolute_share: float = 0.5
    """Squared error rewards blur where motion is in doubt; absolute error does so less."""
    chroma_weight: float = 0.0
    matcher_weight: float = 0.0
    perceptual_weight: float = 0.0
    """Above 0, the perceptual network is downloaded, unless `perceptual_dir` holds it."""
    perceptual_dir: str = ""


@dataclasses.dataclass(frozen=True)
class HybridTask:
    network: Hybrid
    terms: LossConfig
    judge: perceptual.Network | None

    def init(self, key: Array) -> Params:
        return self.network.initial_params(key)

    def loss(self, params: Params, batch: Batch) -> tuple[Float[Array, ""], Metrics]:
        evidence, truth, terms = _evidence(batch), batch["truth"], self.terms
        plan, sown = self.network.apply(
            {"params": params}, evidence, batch["interpolates"], mutable=["intermediates"]
        )
        frame = jax.vmap(_luma)(evidence, plan)
        true_chroma = jax.vmap(lambda e, x: e.region_of(x, 2))(evidence, batch["half_truth"][:, 1:])
        chromas = (jnp.moveaxis(x, 1, -1) for x in (jax.vmap(_chroma)(evidence, plan), true_chroma))
        weighted = {
            "squared": (1 - terms.absolute_share, log_error(frame[..., None], truth)),
            "absolute": (terms.absolute_share, log_absolute_error(frame[..., None], truth)),
            "chroma": (terms.chroma_weight, log_error(*chromas)),
        }
        if self.judge is not None:
            levels = perceptual.feature_errors(self.judge, frame, truth[..., 0])
            distance = add_up(map(jnp.mean, levels)) / len(levels)
            weighted["perceptual"] = terms.perceptual_weight, distance
        metrics: Metrics = {}
        if (model := self.network.config).matcher_width:
            (match,) = sown["intermediates"]["match"]
            own_loss, metrics = matcher_loss(match, model.matcher_reach, evidence, batch)
            weighted["matcher"] = terms.matcher_weight, own_loss
        total = add_up(weight * term for weight, term in weighted.values())
        return total, {name: term for name, (_, term) in weighted.items()} | metrics

    def predict(self, params: Params, batch: Batch) -> Image:
        evidence = _evidence(batch)
        return jax.vmap(_luma)(evidence, self.network.bind({"params": params})(evidence))[..., None]


def build(config: Config) -> Task:
    try:
        model = HybridConfig.of(config["model"])
    except ValueError as error:
        raise VfiError(f"config.model: {error}") from error
    network = Hybrid(model, jnp.bfloat16 if config["bfloat16"] else jnp.float32)
    terms, judge = LossConfig(**config["loss"]), None
    if terms.perceptual_weight:
        judge = perceptual.load_network(
            Path(terms.perceptual_dir) if terms.perceptual_dir else None
        )
    return HybridTask(network, terms, judge)


def _evidence(batch: Batch) -> Evidence:
    return Evidence(*(batch[name] for name in Evidence._fields))


def _luma(evidence: Evidence, plan: Plan) -> Plane:
    frames = evidence.frames[:, None]
    (drawn,) = layers.draw(
        plan, frames, evidence.overlay, (1, 1), "spline", region=evidence.region()
    )
    faded = add_up(layers.nearness(evidence.t) * evidence.unmoved())
    return layers.held(drawn + plan.light, faded, plan.hold * evidence.still)


def _chroma(evidence: Evidence, plan: Plan) -> Float[Array, "2 half_height half_width"]:
    half = jax.tree.map(halve, plan._replace(flows=plan.flows / 2, hold=plan.hold * evidence.still))
    region, overlay = evidence.region(2), halve(evidence.overlay)
    drawn = layers.draw(half, evidence.chroma, overlay, (1, 1), "linear", region=region)
    faded = add_up(layers.nearness(evidence.t)[:, None] * region.cut(evidence.chroma))
    return layers.held(jnp.stack(drawn), faded, half.hold)
