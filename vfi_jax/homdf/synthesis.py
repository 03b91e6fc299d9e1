"""Forward and backward synthesis and their fusion, at any time (equations 12 and 13)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.homdf import overlay, trajectories
from vfi_jax.homdf.settings import QUALITY, WHITE, Settings
from vfi_jax.homdf.tracking import Estimate
from vfi_jax.homdf.trajectories import Planes, Trajectories
from vfi_jax.ops.bounds import Bounds, inside
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.fusion import add_up, materialise
from vfi_jax.ops.layers import Plan
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.ops.warp import warp_each

# In grey levels, between the two ends of a trajectory.
USUAL_ERROR = 11.0
MOST_FADE = 0.7
# Between the strokes of a caption, every sample may land on a stroke.
LEAST_FADE_IN_OVERLAY = 0.05


class Span(NamedTuple):
    """What all output times of one interval share."""

    frames: Planes
    bounds: Bounds
    paths: Trajectories
    precedence: Planes
    hold: Plane
    surrounded: Float[Array, "2"]


@jax.jit
def span(
    frames: Planes,
    still: Plane,
    bounds: Bounds,
    first: Estimate,
    second: Estimate,
    settings: Settings = QUALITY,
) -> Span:
    """Analyses one interval. `still` is 1 where the picture does not change around it."""
    paths = trajectories.across(first, second, settings)
    doubt = trajectories.doubt(frames, paths, bounds)
    precedence = trajectories.precedence(paths, doubt, settings)
    credit = jnp.exp(-3 * doubt[0])
    hold = settings.adaptive * overlay.hold(frames, still, paths.span[0], credit, bounds)
    surrounded = jnp.stack([first.surrounded, second.surrounded])
    return Span(frames, bounds, paths, precedence, hold, surrounded)


def at_time(span: Span, t: Scalar, settings: Settings = QUALITY) -> tuple[Trajectories, Planes]:
    """The trajectories that pass through each pixel at time t, and each set's coverage."""
    paths, coverage = trajectories.project(span.paths, span.precedence, span.frames, t, settings)
    both = span.surrounded[0] * span.surrounded[1] > 0
    # Each end knows its own acceleration; at the end of a shot, one must do for both.
    own, other = paths.acceleration, paths.acceleration[::-1]
    acceleration = jnp.where(both, 0.75 * own + 0.25 * other, 0.85 * (own + other))
    # Light that curves the same way at both ends is a smooth change, not noise or a flash.
    a, b = paths.curvature
    agreed = (a * jnp.abs(b) + b * jnp.abs(a)) / (jnp.abs(a) + jnp.abs(b) + 1e-3)
    curvature = jnp.stack([jnp.where(both, agreed, (a + b) / 2)] * 2)
    return materialise(paths._replace(acceleration=acceleration, curvature=curvature)), coverage


@jax.jit
def plan(span: Span, t: Scalar, settings: Settings = QUALITY) -> Plan:
    """How to draw the frame at fraction t of the interval."""
    return fuse(span, *at_time(span, t, settings), t, settings)


def fuse(span: Span, paths: Trajectories, coverage: Planes, t: Scalar, settings: Settings) -> Plan:
    """Weighs the four samples of each pixel, and fades to a blend where neither set matches."""
    flows = paths.flows(t)
    seen = materialise(inside(flows, span.bounds))
    samples = warp_each(span.frames, flows)
    difference = jnp.abs(samples[:, 1] - samples[:, 0] - paths.change) * seen[:, 0] * seen[:, 1]
    error = box_mean(jnp.concatenate([difference, jnp.abs(span.frames[:1] - span.frames[1:])]), 2)
    nearness = jnp.stack([1 - t, t])[:, None, None]
    role = jnp.where(jnp.eye(2) > 0, 1, settings.far_weight)[:, :, None, None]
    merit = jnp.sqrt((coverage + 0.01) / (settings.adaptive * error[:2] + USUAL_ERROR))
    weights = materialise(merit)[:, None] * role * nearness * (seen + 1e-3)
    best = jnp.minimum(error[0], error[1])
    lost = best**2 / (best**2 + (USUAL_ERROR + 0.3 * error[2]) ** 2)
    fade = settings.adaptive * MOST_FADE * lost
    fade = materialise(jnp.maximum(fade, LEAST_FADE_IN_OVERLAY * span.hold))
    weights = materialise(weights * materialise((1 - fade) / add_up(add_up(weights))))
    # Equation 12: each sample gains the change of intensity between its frame and t.
    gained = t * weights[:, 0] - (1 - t) * weights[:, 1]
    light = add_up(gained * paths.change) - paths.curvature[0] * t * (1 - t) / 2
    return Plan(flows, weights, fade * nearness, span.hold, light / WHITE)
