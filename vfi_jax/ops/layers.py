"""A frame as a weighted mean of warps of its neighbours, planned small and drawn at any size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Shaped

from vfi_jax.ops.fusion import add_up, materialise, only_if, stored
from vfi_jax.ops.packed import pack, warp_packed
from vfi_jax.ops.resample import Steps, enlarge_each
from vfi_jax.ops.types import Plane, Scalar, Stack
from vfi_jax.ops.warp import Kernel, warp_each, warp_plane

# Most frames have no overlay stronger than this, and are drawn a third sooner without it.
FAINT_OVERLAY = 0.25
# In pixels. Merging averages the motions that are this close to the heaviest one.
SAME_MOTION = 1.0

Channels = Shaped[Array, "channels rows columns"]
Warp = Callable[[Plane, Plane], list[Plane]]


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


@stored
def flows_at(
    span: Float[Array, "motions 2 height width"], acceleration: Stack, t: Scalar
) -> Float[Array, "motions 2 2 height width"]:
    """The flows from time t to both ends of parabolas that cover `span` in unit time."""
    offsets = jnp.stack([-t, 1 - t])[:, None, None, None]
    return offsets * span[:, None] + (acceleration * (t * (1 - t) / 2))[:, None]


def nearness(t: Scalar) -> Float[Array, "2 1 1"]:
    """Each frame's share of a cross-fade."""
    return jnp.stack([1 - t, t])[:, None, None]


def merge(plan: Plan, lumas: Float[Array, "2 height width"]) -> Plan:
    """Reduces a plan to each pixel's heaviest motion, which is quicker to draw.

    What that changes in the two frames' brightness goes into `light`, so only detail finer than
    the plan's own grid is left to the one motion.
    """
    heaviest, most = plan.flows[0], plan.weights[0, :, None]
    for flows, weights in zip(plan.flows[1:], plan.weights[1:, :, None], strict=True):
        heaviest, most = jnp.where(weights > most, flows, heaviest), jnp.maximum(weights, most)
    apart = (plan.flows - materialise(heaviest)) / SAME_MOTION
    lean = materialise((plan.weights + 1e-9) / (1 + apart[:, :, 0] ** 2 + apart[:, :, 1] ** 2) ** 2)
    flows = materialise(add_up(lean[:, :, None] * plan.flows) / add_up(lean)[:, None])[None]
    samples = warp_each(lumas, jnp.concatenate([plan.flows, flows]))
    lost = add_up(add_up(plan.weights * (samples[:-1] - samples[-1])))
    return plan._replace(flows=flows, weights=add_up(plan.weights)[None], light=plan.light + lost)


def draw(
    plan: Plan,
    frames: Sequence[Channels] | Shaped[Array, "2 channels rows columns"],
    overlay: Shaped[Array, "rows columns"],
    zoom: Steps,
    kernel: Kernel,
    overlay_scale: Plane | None = None,
) -> list[Plane]:
    """Mixes the warps of two frames that are `zoom` (down, across) times the plan's size.

    Frames are floats or unsigned integers, and each channel comes back as floats in their units.
    Samples give way where they come from `overlay` times `overlay_scale`, which is on the plan's
    grid.
    """
    shape = frames[0].shape[1:]
    flows = plan.flows * jnp.array(zoom[::-1])[:, None, None]
    warps = [_warp_of(frame, kernel) for frame in frames]
    covered = _overlay_under(flows, overlay, overlay_scale, zoom, frames[0].dtype)

    def add(sums: tuple[list[Plane], Plane], motion: tuple[Array, ...]) -> tuple[Any, None]:
        (totals, weight), (its_flows, weights, its_overlay) = sums, motion
        small = jnp.concatenate([its_flows, weights[:, None]], 1)
        maps = enlarge_each(small.reshape(6, *small.shape[2:]), shape, zoom)
        for warp, (across, down, planned), under in zip(
            warps, (maps[:3], maps[3:]), its_overlay, strict=True
        ):
            share = planned * unobstructed(under / _peak(under.dtype))
            totals = [t + share * s for t, s in zip(totals, warp(across, down), strict=True)]
            weight += share
        return (totals, weight), None

    first, second = enlarge_each(plan.unmoved + 1e-9, shape, zoom)
    start = ([first * a + second * b for a, b in zip(*frames, strict=True)], first + second)
    (totals, weight), _ = lax.scan(add, start, (flows, plan.weights, covered))
    return [total / weight for total in totals]


def unobstructed(overlay: Stack) -> Stack:
    """How much a sample counts when this much of it comes from a still overlay."""
    return (1 - overlay) ** 8 + 1e-4


def _overlay_under(
    flows: Float[Array, "motions 2 2 height width"],
    overlay: Shaped[Array, "rows columns"],
    scale: Plane | None,
    zoom: Steps,
    like: Any,
) -> Shaped[Array, "motions 2 rows columns"]:
    """How much of each sample comes from the overlay: in bytes, if frames are integers."""
    shape, dtype = overlay.shape, jnp.uint8 if jnp.issubdtype(like, jnp.integer) else jnp.float32

    def convert(plane: Plane) -> Array:
        return (plane * 255 + 0.5).astype(dtype) if dtype == jnp.uint8 else plane

    def warped() -> Array:
        strength = overlay / _peak(overlay.dtype)
        if scale is not None:
            strength *= enlarge_each(scale[None], shape, zoom)[0]
        warp = _warp_of(convert(strength)[None], "linear")
        return lax.map(
            lambda flow: convert(warp(*enlarge_each(flow, shape, zoom))[0] / _peak(dtype)),
            flows.reshape(-1, *flows.shape[2:]),
        ).reshape(len(flows), 2, *shape)

    strongest = jnp.max(overlay) / _peak(overlay.dtype) if scale is None else jnp.max(scale)
    return only_if(strongest > FAINT_OVERLAY, warped, jnp.zeros((len(flows), 2, *shape), dtype))


def _warp_of(planes: Channels, kernel: Kernel) -> Warp:
    if jnp.issubdtype(planes.dtype, jnp.integer):
        packed = pack(planes, kernel)
        return lambda across, down: warp_packed(packed, across, down)
    return lambda *flow: [warp_plane(plane, jnp.stack(flow), kernel) for plane in planes]


def _peak(dtype: Any) -> int:
    return jnp.iinfo(dtype).max if jnp.issubdtype(dtype, jnp.integer) else 1
