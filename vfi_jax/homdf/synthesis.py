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
from vfi_jax.ops.fusion import add_up, stored
from vfi_jax.ops.layers import Plan, nearness
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.ops.warp import warp_each

# In grey levels, between the two ends of a trajectory.
USUAL_ERROR = 11.0
MOST_FADE = 0.7
# Between the strokes of a caption, every sample may land on a stroke.
LEAST_FADE_IN_OVERLAY = 0.05
# Of the difference between the unmoved frames, this share is no sign of a lost trajectory.
FORGIVEN_SHARE = 0.3
# In pixels.
ERROR_RADIUS = 2
# A sample that nothing covers, or that lies outside, still counts if no other does.
LEAST_COVERAGE, LEAST_SEEN = 0.01, 1e-3
# A set's share of its own acceleration, and the gain on one that has to do for both ends.
OWN_SHARE, LONE_GAIN = 0.75, 0.85
# How quickly doubt discredits a flow as evidence of an overlay.
DISCREDIT = 3.0

BySample = Float[Array, "2 2 height width"]
"""By set, and by the frame that the sample is taken from."""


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
    credit = jnp.exp(-DISCREDIT * doubt[0])
    hold = settings.adaptive * overlay.hold(frames, still, paths.span[0], credit, bounds)
    surrounded = jnp.stack([first.surrounded, second.surrounded])
    return Span(frames, bounds, paths, precedence, hold, surrounded)


@stored
def at_time(span: Span, t: Scalar, settings: Settings = QUALITY) -> tuple[Trajectories, Planes]:
    """The trajectories that pass through each pixel at time t, and each set's coverage."""
    paths, coverage = trajectories.project(span.paths, span.precedence, span.frames, t, settings)
    both = span.surrounded[0] * span.surrounded[1] > 0
    # Each end knows its own acceleration; at the end of a shot, one must do for both.
    own, other = paths.acceleration, paths.acceleration[::-1]
    acceleration = jnp.where(
        both, OWN_SHARE * own + (1 - OWN_SHARE) * other, LONE_GAIN * (own + other)
    )
    # Light that curves the same way at both ends is a smooth change, not noise or a flash.
    a, b = paths.curvature
    agreed = (a * jnp.abs(b) + b * jnp.abs(a)) / (jnp.abs(a) + jnp.abs(b) + 1e-3)
    curvature = jnp.stack([jnp.where(both, agreed, (a + b) / 2)] * 2)
    return paths._replace(acceleration=acceleration, curvature=curvature), coverage


@jax.jit
def plan(span: Span, t: Scalar, settings: Settings = QUALITY) -> Plan:
    """How to draw the frame at fraction t of the interval."""
    return fuse(span, *at_time(span, t, settings), t, settings)


def fuse(span: Span, paths: Trajectories, coverage: Planes, t: Scalar, settings: Settings) -> Plan:
    """Weighs the four samples of each pixel, and fades to a blend where neither set matches."""
    flows = paths.flows(t)
    seen = inside(flows, span.bounds)
    error, unmoved_error = match_errors(span.frames, flows, seen, paths.change)
    fade = settings.adaptive * MOST_FADE * lostness(error, unmoved_error)
    fade = jnp.maximum(fade, LEAST_FADE_IN_OVERLAY * span.hold)
    weights = share_out(sample_weights(coverage, error, seen, t, settings), 1 - fade)
    return Plan(flows, weights, fade * nearness(t), span.hold, light(paths, weights, t) / WHITE)


def light(paths: Trajectories, weights: BySample, t: Scalar) -> Plane:
    """Equation 12: I(t) = I + t I′, for each sample from its own frame, less I″ t (1 − t) / 2."""
    gained = t * weights[:, 0] - (1 - t) * weights[:, 1]
    return add_up(gained * paths.change) - paths.curvature[0] * t * (1 - t) / 2


@stored
def sample_weights(
    coverage: Planes, error: Planes, seen: BySample, t: Scalar, settings: Settings
) -> BySample:
    """Equation 13: I = (Iᶠ + Iᵇ) / 2 where both exist, and else the one that does.

    Here a set exists by degrees, with weight √(coverage / (error + usual error)), and the half
    becomes each frame's nearness to t. The paper has no error, and only each set's own frame.
    """
    exists = jnp.sqrt((coverage + LEAST_COVERAGE) / (settings.adaptive * error + USUAL_ERROR))
    own_frame = jnp.where(jnp.eye(2) > 0, 1, settings.far_weight)[:, :, None, None]
    return exists[:, None] * own_frame * nearness(t) * (seen + LEAST_SEEN)


@stored
def share_out(weights: BySample, total: Plane) -> BySample:
    return weights * (total / add_up(add_up(weights)))


def match_errors(
    frames: Planes, flows: Float[Array, "2 2 2 height width"], seen: BySample, change: Planes
) -> tuple[Planes, Plane]:
    """How far the two frames differ around each pixel: along each set, and as they are."""
    samples = warp_each(frames, flows)
    moved = jnp.abs(samples[:, 1] - samples[:, 0] - change) * seen[:, 0] * seen[:, 1]
    errors = box_mean(jnp.concatenate([moved, jnp.abs(frames[:1] - frames[1:])]), ERROR_RADIUS)
    return errors[:-1], errors[-1]


@stored
def lostness(error: Planes, unmoved_error: Plane) -> Plane:
    """From 0 where a set matches, to 1 where the better one is far worse than is usual."""
    best = jnp.minimum(error[0], error[1])
    return best**2 / (best**2 + (USUAL_ERROR + FORGIVEN_SHARE * unmoved_error) ** 2)
