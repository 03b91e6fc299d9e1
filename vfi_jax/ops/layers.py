"""A frame as a weighted mean of warps of its neighbours, planned small and drawn at any size."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.ops.fusion import add_up, materialise
from vfi_jax.ops.resample import resample
from vfi_jax.ops.types import Field, Plane, Scalar, Stack
from vfi_jax.ops.warp import Kernel, warp_each, warp_plane

# Most frames have no overlay stronger than this, and are drawn a fifth sooner without it.
FAINT_OVERLAY = 0.25

Channels = Float[Array, "channels height width"]


class Plan(NamedTuple):
    """How to draw one frame. Flows are in the pixels of the plan's own grid."""

    flows: Float[Array, "motions 2 2 height width"]
    """For each candidate motion, from the new frame to the first and to the second."""
    weights: Float[Array, "motions 2 height width"]
    unmoved: Float[Array, "2 height width"]
    """The weights of the two frames as they are. All weights together sum to one."""
    hold: Plane
    """1 where a pixel that is the same in both frames stays as it is, whatever moves around it."""
    light: Plane
    """Added to the brightness, in 0..1."""


def flows_at(
    span: Float[Array, "motions 2 height width"], acceleration: Stack, t: Scalar
) -> Float[Array, "motions 2 2 height width"]:
    """The flows from time t to both ends of parabolas that cover `span` in unit time."""
    offsets = jnp.stack([-t, 1 - t])[:, None, None, None]
    return materialise(offsets * span[:, None] + (acceleration * (t * (1 - t) / 2))[:, None])


@jax.jit
def merge(plan: Plan) -> Plan:
    """Reduces a plan to one motion, leaning to the heaviest of each frame's samples."""
    lean = materialise(plan.weights**2 + 1e-12)[:, :, None]
    flows = add_up(lean * plan.flows) / add_up(lean)
    return plan._replace(flows=flows[None], weights=add_up(plan.weights)[None])


@jax.jit
def retime(middle: Plan, t: Scalar) -> Plan:
    """Moves a one-motion plan from the midpoint to time t, along the parabolas of its flows."""
    first, second = middle.flows[0]
    span, acceleration = second - first, 4 * (first + second)
    parts = [span, acceleration, middle.weights[0], middle.unmoved, middle.light[None]]
    back = (0.5 - t) * span - acceleration * (0.5 - t) ** 2 / 2
    maps = warp_each(materialise(jnp.concatenate(parts)), back)
    weights = maps[4:8] * jnp.stack([1 - t, t] * 2)[:, None, None] + 1e-12
    weights /= add_up(weights)
    flows = flows_at(maps[None, :2], maps[None, 2:4], t)
    return Plan(flows, weights[None, :2], weights[2:], middle.hold, 4 * t * (1 - t) * maps[8])


def draw(
    plan: Plan,
    frames: Float[Array, "2 channels rows columns"],
    overlay: Float[Array, "rows columns"],
    zoom: tuple[float, float],
    kernel: Kernel,
) -> Float[Array, "channels rows columns"]:
    """Mixes the warps of frames that are `zoom` (down, across) times the plan's size."""
    shape = frames.shape[2:]
    scale = jnp.array(zoom[::-1])[:, None, None]
    count = 2 * len(plan.flows)
    flows = (plan.flows * scale).reshape(count, *plan.flows.shape[2:])
    weights = plan.weights.reshape(count, *plan.weights.shape[2:])
    has_overlay = jnp.max(overlay) > FAINT_OVERLAY

    def add(sums: tuple[Channels, Plane], layer: tuple[Field, Plane, Array]) -> tuple[Any, None]:
        field, planned = (rescale(maps, zoom, shape) for maps in layer[:2])
        weight = lax.cond(
            has_overlay, lambda: planned * unobstructed(warp_plane(overlay, field)), lambda: planned
        )
        warped = jnp.stack([warp_plane(plane, field, kernel) for plane in frames[layer[2]]])
        return (sums[0] + weight * warped, sums[1] + weight), None

    unmoved = rescale(plan.unmoved, zoom, shape) + 1e-9
    start = (unmoved[0] * frames[0] + unmoved[1] * frames[1], unmoved[0] + unmoved[1])
    (total, weight), _ = lax.scan(add, start, (flows, weights, jnp.arange(count) % 2))
    return total / weight


def unobstructed(overlay: Stack) -> Stack:
    """How much a sample counts when this much of it comes from a still overlay."""
    return (1 - overlay) ** 8 + 1e-4


def rescale(planes: Stack, zoom: tuple[float, float], shape: tuple[Any, ...]) -> Stack:
    """Enlarges by `zoom` (down, across), which may be less than one."""
    return materialise(resample(planes, shape, (1 / zoom[0], 1 / zoom[1])))
