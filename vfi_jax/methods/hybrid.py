"""The hybrid as a method: HOMDF's motion under a learned synthesis."""

import functools

import jax

from vfi_jax.errors import VfiError
from vfi_jax.homdf.settings import QUALITY
from vfi_jax.methods.motion.planned import Planned
from vfi_jax.methods.motion.posterior import evidence_at
from vfi_jax.methods.motion.tracked import Tracked
from vfi_jax.methods.weights import Params, Weights, check_params
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid import Hybrid, HybridConfig
from vfi_jax.ops.layers import Plan
from vfi_jax.ops.types import Scalar


def build(preset: str, weights: Weights) -> Planned:
    if preset == "paper":
        raise VfiError(
            "the hybrid has no paper; the `paper` preset needs the method homdf or micnn"
        )
    try:
        network = Hybrid(HybridConfig.of(weights.model))
    except (KeyError, TypeError, ValueError) as error:
        raise VfiError(f"the weights are for a hybrid that this version lacks: {error}") from error
    check_params(weights, network.initial_params)
    with jax.ensure_compile_time_eval():  # The method may be built under a trace, and outlive it.
        params = jax.device_put(weights.params)

    def planner(interval: Tracked, t: Scalar) -> Plan:
        return _plan(network, params, evidence_at(interval, t))

    return Planned(planner, QUALITY, fast=preset == "fast")


@functools.partial(jax.jit, static_argnums=0)
def _plan(network: Hybrid, params: Params, evidence: Evidence) -> Plan:
    plan, _ = network.bind({"params": params})(jax.tree.map(lambda leaf: leaf[None], evidence))
    return jax.tree.map(lambda leaf: leaf[0], plan)
