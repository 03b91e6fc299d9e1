"""micnn's loss: equation 1."""

import dataclasses

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Params
from vfi_jax.networks.micnn import Micnn, MicnnConfig, Prediction, conditioning
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Image
from vfi_jax.training.losses import DISTANCES
from vfi_jax.training.task import Batch, Config, Metrics

CONDITIONING = ("start_as_blend", "balance_taps")


@dataclasses.dataclass(frozen=True)
class LossConfig:
    distance: str = "l1"
    first_weight: float = 1.0
    """Of the first interpolator's term. The final frame's has weight 1."""


@dataclasses.dataclass(frozen=True)
class MicnnTask:
    network: Micnn
    terms: LossConfig
    start_as_blend: bool = False
    balance_taps: bool = False

    def init(self, key: Array) -> Params:
        params = self.network.initial_params(key)
        return conditioning.started_as_blend(params) if self.start_as_blend else params

    def precondition(self, step: Params) -> Params:
        return conditioning.balance_taps(step) if self.balance_taps else step

    def loss(self, params: Params, batch: Batch) -> tuple[Float[Array, ""], Metrics]:
        """Equation 1: `‖draft - truth‖ + ‖frame - truth‖`, with a weight on the first term."""
        drawn, truth = self._run(params, batch), batch["truth"]
        distance = DISTANCES[self.terms.distance]
        second = distance(drawn.frame, truth)
        if not self.network.config.second_branch:
            return second, {}
        first = distance(drawn.draft, _halved(truth) if self.network.config.pyramid else truth)
        terms = {"first_term": first, "second_term": second}
        return self.terms.first_weight * first + second, terms

    def predict(self, params: Params, batch: Batch) -> Image:
        return self._run(params, batch).frame

    def _run(self, params: Params, batch: Batch) -> Prediction:
        inputs = batch["first"], batch["second"], batch.get("coarse_trust")
        return self.network.apply({"params": params}, *inputs)  # type: ignore[return-value]


def _halved(image: Image) -> Image:
    return jnp.moveaxis(halve(jnp.moveaxis(image, -1, 1)), 1, -1)


def build(config: Config) -> MicnnTask:
    try:
        model = MicnnConfig.of(config["model"])
    except (TypeError, ValueError) as error:
        raise VfiError(f"config.model: {error}") from error
    terms = LossConfig(**config["loss"])
    if terms.distance not in DISTANCES:
        raise VfiError(f"config.loss.distance must be {' or '.join(DISTANCES)}")
    dtype = jnp.bfloat16 if config["bfloat16"] else jnp.float32
    # Normalised kernels need neither.
    aids = (config.get(name, False) and not model.normalised for name in CONDITIONING)
    return MicnnTask(Micnn(model, dtype, detach=model.match), terms, *aids)
