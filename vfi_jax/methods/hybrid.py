"""The hybrid as a method: HOMDF's motion under a learned synthesis."""

import functools
import json
from typing import TYPE_CHECKING

import jax

from vfi_jax.errors import VfiError
from vfi_jax.methods import homdf
from vfi_jax.methods.motion.planned import Planned
from vfi_jax.methods.motion.posterior import evidence_at
from vfi_jax.methods.motion.tracked import Tracked
from vfi_jax.methods.weights import Params, Weights, check_params, is_shipped
from vfi_jax.networks.evidence import Evidence
from vfi_jax.ops.layers import Plan
from vfi_jax.ops.types import Scalar
from vfi_jax.programs import program

if TYPE_CHECKING:
    from vfi_jax.networks.hybrid import Hybrid


def build(preset: str, weights: Weights) -> Planned:
    if preset == "paper":
        raise VfiError(
            "the hybrid has no paper; the `paper` preset needs the method homdf or micnn"
        )
    # The networks would double the time of `fast`. Whoever brings weights wants them used.
    if preset == "fast" and is_shipped(weights):
        return homdf.build(preset, None)
    model = json.dumps(weights.model, sort_keys=True)
    check_params(weights, lambda key: _network(model).initial_params(key))
    with jax.ensure_compile_time_eval():  # The method may be built under a trace, and outlive it.
        params = jax.device_put(weights.params)
    planner = functools.partial(_planner, model, params)
    return Planned(planner, homdf.PRESETS[preset], fast=preset == "fast")


def _planner(model: str, params: Params, interval: Tracked, t: Scalar) -> Plan:
    return _plan(model, params, evidence_at(interval, t))


def _network(model: str) -> "Hybrid":
    # Flax is slow to import, and a run whose programs are all kept does without it.
    from vfi_jax.networks.hybrid import Hybrid, HybridConfig

    return Hybrid(HybridConfig.of(json.loads(model)))


@program(static=1)
def _plan(model: str, params: Params, evidence: Evidence) -> Plan:
    batch = jax.tree.map(lambda leaf: leaf[None], evidence)
    plan = _network(model).bind({"params": params})(batch)
    return jax.tree.map(lambda leaf: leaf[0], plan)
