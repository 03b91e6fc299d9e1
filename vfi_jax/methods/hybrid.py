"""The hybrid as a method: HOMDF's motion under a learned synthesis."""

import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
from jax import lax
from jaxtyping import Array

from vfi_jax.errors import VfiError
from vfi_jax.methods import homdf
from vfi_jax.methods.motion.planned import Planned
from vfi_jax.methods.motion.posterior import evidence_at
from vfi_jax.methods.motion.tracked import Tracked
from vfi_jax.methods.weights import Params, Weights, check_params, is_shipped
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.hybrid.draft import Draft, as_plan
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

    def planner(interval: Tracked, t: Scalar, is_large: bool | Array) -> Plan:
        evidence = evidence_at(interval, t)
        draft, context, plan = _draft(model, params, evidence)
        interpolated = functools.partial(_interpolate, model, params, evidence, draft, context)
        # The interpolator's work on the canvas hardly shows in a large frame.
        if isinstance(is_large, jax.Array) and context is not None:
            return lax.cond(is_large, lambda: plan, interpolated)
        return plan if context is not None and is_large else interpolated()

    return Planned(planner, homdf.PRESETS[preset], fast=preset == "fast")


def _network(model: str) -> "Hybrid":
    # Flax is slow to import, and a run whose programs are all kept does without it.
    from vfi_jax.networks.hybrid import Hybrid, HybridConfig

    return Hybrid(HybridConfig.of(json.loads(model)))


@program(static=1)
def _draft(model: str, params: Params, evidence: Evidence) -> tuple[Draft, Array | None, Plan]:
    draft, context = _alone(_network(model).bind({"params": params}).draft, evidence)
    return draft, context, as_plan(draft, evidence.hold)


@program(static=1)
def _interpolate(
    model: str, params: Params, evidence: Evidence, draft: Draft, context: Array | None
) -> Plan:
    return _alone(_network(model).bind({"params": params}).interpolate, evidence, draft, context)


def _alone(of_batches: Callable[..., Any], *example: Any) -> Any:
    results = of_batches(*jax.tree.map(lambda leaf: leaf[None], example))
    return jax.tree.map(lambda leaf: leaf[0], results)
