"""Hands HOMDF's posterior to the hybrid's networks."""

import jax.numpy as jnp

from vfi_jax.homdf import synthesis
from vfi_jax.homdf.measurement import LEAST_FLASH
from vfi_jax.homdf.settings import QUALITY, WHITE
from vfi_jax.methods.motion.tracked import Tracked
from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.matcher.camera import fit_camera
from vfi_jax.ops.bounds import shrunk
from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Scalar
from vfi_jax.programs import program


@program()
def evidence_at(interval: Tracked, t: Scalar) -> Evidence:
    """The evidence for the whole frame at fraction t of the interval."""
    span = interval.span
    paths, coverage = synthesis.at_time(span, t)
    plan = synthesis.fuse(span, paths, coverage, t, QUALITY)
    jumps = jnp.mean(jnp.concatenate([paths.change, interval.residuals]), (1, 2))
    return Evidence(
        frames=span.frames / WHITE,
        chroma=interval.chroma,
        camera=fit_camera(halve(add_up(plan.flows)) / 4, shrunk(span.bounds, 2)),
        outer_residuals=interval.residuals / WHITE,
        overlay=interval.still * span.hold,
        bounds=span.bounds,
        origin=jnp.zeros(2, jnp.int32),
        t=jnp.asarray(t, jnp.float32),
        surrounded=span.surrounded,
        flash=jnp.clip(jnp.max(jnp.abs(jumps)) / LEAST_FLASH - 1, 0, 1),
        span=paths.span,
        acceleration=paths.acceleration,
        unprojected_span=span.paths.span,
        uncertainty=paths.uncertainty,
        coverage=coverage,
        still=interval.still,
        weights=jnp.concatenate([plan.weights, plan.unmoved[None]]),
        hold=plan.hold,
        light=plan.light,
    )
