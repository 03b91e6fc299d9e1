"""A frame as a weighted mean of warps of its neighbours, planned small and drawn at any size."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, Shaped

from vfi_jax.ops import fusion
from vfi_jax.ops.filters import shifted
from vfi_jax.ops.fusion import add_up, materialise, only_if, stored
from vfi_jax.ops.packed import pack, warp_packed
from vfi_jax.ops.resample import Steps, enlarge_each
from vfi_jax.ops.strips import warp_strips
from vfi_jax.ops.types import Field, Plane, Scalar, Stack
from vfi_jax.ops.warp import Kernel, warp_each, warp_plane

# Most frames have no overlay stronger than this, and are drawn a third sooner without it.
FAINT_OVERLAY = 0.25
# In pixels. Merging averages the motions that are this close to the heaviest one.
SAME_MOTION = 1.0
# In pixels, between the flows of two neighbours.
TEAR = 6.0

Channels = Shaped[Array, "channels rows columns"]
Warp = Callable[[Field], list[Plane]]


class Sampling(NamedTuple):
    kernel: Kernel
    strip: int = 1
    """So many pixels of a row share one flow."""


class Region(NamedTuple):
    origin: Int[Array, "2"]
    """The (x, y) of its first pixel."""
    shape: tuple[Any, ...]

    def cut(self, planes: Stack) -> Float[Array, "*stack rows columns"]:
        stack, (x, y) = planes.shape[:-2], self.origin
        return lax.dynamic_slice(planes, (*[0] * len(stack), y, x), (*stack, *self.shape))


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

    Where that motion tears, the unmoved frames stand in. What all this changes in the two frames'
    brightness goes into `light`, so only detail finer than the plan's own grid is affected.
    """
    heaviest, most = plan.flows[0], plan.weights[0, :, None]
    for flows, weights in zip(plan.flows[1:], plan.weights[1:, :, None], strict=True):
        heaviest, most = jnp.where(weights > most, flows, heaviest), jnp.maximum(weights, most)
    apart = (plan.flows - materialise(heaviest)) / SAME_MOTION
    lean = materialise((plan.weights + 1e-9) / (1 + apart[:, :, 0] ** 2 + apart[:, :, 1] ** 2) ** 2)
    flows = materialise(add_up(lean[:, :, None] * plan.flows) / add_up(lean)[:, None])[None]
    samples = warp_each(lumas, jnp.concatenate([plan.flows, flows]))
    moved = add_up(plan.weights)
    given_up = moved * _torn(flows[0])
    lost = add_up(plan.weights * (samples[:-1] - samples[-1])) + given_up * (samples[-1] - lumas)
    weights, unmoved = (moved - given_up)[None], plan.unmoved + given_up
    return Plan(flows, weights, unmoved, plan.hold, plan.light + add_up(lost))


@stored
def _torn(flows: Float[Array, "2 2 height width"]) -> Float[Array, "2 height width"]:
    """1 on both sides of a jump in a flow, which when enlarged would sweep over all between."""
    near = shifted(flows, 1)
    steps = (jnp.abs(near[offset] - flows) for offset in ((1, 0), (-1, 0), (0, 1), (0, -1)))
    jump = functools.reduce(jnp.maximum, (step[:, 0] + step[:, 1] for step in steps))
    return 1 - 1 / (1 + (jump / TEAR) ** 4)


def draw(
    plan: Plan,
    frames: Sequence[Channels] | Shaped[Array, "2 channels rows columns"],
    overlay: Shaped[Array, "rows columns"],
    zoom: Steps,
    kernel: Kernel,
    overlay_scale: Plane | None = None,
    *,
    strip: int = 1,
    region: Region | None = None,
) -> list[Plane]:
    """Mixes the warps of two frames that are `zoom` (down, across) times the plan's size.

    Frames are floats or unsigned integers, and each channel comes back as floats in their units.
    Samples give way where they come from `overlay` times `overlay_scale`, which is on the plan's
    grid. The plan covers the frames, or in training a `region` of frames of floats.
    """
    sampling = Sampling(kernel, strip)
    shape = region.shape if region else frames[0].shape[1:]
    flows = plan.flows * jnp.array(zoom[::-1])[:, None, None]
    flows += region.origin[:, None, None] if region else 0
    warps = [_warp_of(frame, sampling, shape, zoom) for frame in frames]
    covered = _overlay_under(flows, overlay, overlay_scale, shape, zoom, sampling, frames[0].dtype)
    unmoved = [region.cut(frame) for frame in frames] if region else frames

    def add(sums: tuple[list[Plane], Plane], motion: tuple[Array, ...]) -> tuple[Any, None]:
        (totals, weight), (its_flows, weights, its_overlay) = sums, motion
        for warp, flow, planned, under in zip(
            warps, its_flows, enlarge_each(weights, shape, zoom), its_overlay, strict=True
        ):
            share = planned * unobstructed(under / _peak(under.dtype))
            totals = [t + share * s for t, s in zip(totals, warp(flow), strict=True)]
            weight += share
        return (totals, weight), None

    first, second = enlarge_each(plan.unmoved + 1e-9, shape, zoom)
    start = ([first * a + second * b for a, b in zip(*unmoved, strict=True)], first + second)
    (totals, weight), _ = lax.scan(add, start, (flows, plan.weights, covered))
    return [total / weight for total in totals]


def held(drawn: Stack, faded: Stack, share: Plane) -> Stack:
    """Leaves `share` of each pixel to the cross-fade, in which a still pixel stays as it is."""
    return drawn + share * (faded - drawn)


def unobstructed(overlay: Stack) -> Stack:
    """How much a sample counts when this much of it comes from a still overlay."""
    return (1 - overlay) ** 8 + 1e-4


def _overlay_under(
    flows: Float[Array, "motions 2 2 height width"],
    overlay: Shaped[Array, "rows columns"],
    scale: Plane | None,
    shape: tuple[Any, ...],
    zoom: Steps,
    sampling: Sampling,
    like: Any,
) -> Shaped[Array, "motions 2 new_rows new_columns"]:
    """How much of each sample comes from the overlay: in bytes, if frames are integers."""
    dtype = jnp.uint8 if jnp.issubdtype(like, jnp.integer) else jnp.float32

    def convert(plane: Plane) -> Array:
        return (plane * 255 + 0.5).astype(dtype) if dtype == jnp.uint8 else plane

    def warped() -> Array:
        strength = overlay / _peak(overlay.dtype)
        if scale is not None:
            strength *= enlarge_each(scale[None], shape, zoom)[0]
        warp = _warp_of(convert(strength)[None], sampling._replace(kernel="linear"), shape, zoom)
        return lax.map(
            lambda flow: convert(warp(flow)[0] / _peak(dtype)),
            lax.stop_gradient(flows).reshape(-1, *flows.shape[2:]),
        ).reshape(len(flows), 2, *shape)

    strongest = jnp.max(overlay) / _peak(overlay.dtype) if scale is None else jnp.max(scale)
    return only_if(strongest > FAINT_OVERLAY, warped, jnp.zeros((len(flows), 2, *shape), dtype))


def _warp_of(planes: Channels, sampling: Sampling, shape: tuple[Any, ...], zoom: Steps) -> Warp:
    """Warps the planes by a flow that lies on the plan's grid, but is in their own pixels."""
    (height, width), (kernel, strip) = shape, sampling

    def enlarged(flow: Field) -> list[Plane]:
        return enlarge_each(flow, (height, -(-width // strip)), (zoom[0], zoom[1] / strip))

    if strip > 1:
        return lambda flow: warp_strips(planes, enlarged(flow), kernel, strip)
    if jnp.issubdtype(planes.dtype, jnp.integer) and fusion.target() != "tpu":
        packed = pack(planes, kernel)
        return lambda flow: warp_packed(packed, *enlarged(flow))
    floats = planes.astype(jnp.float32)
    return lambda flow: [warp_plane(plane, jnp.stack(enlarged(flow)), kernel) for plane in floats]


def _peak(dtype: Any) -> int:
    return jnp.iinfo(dtype).max if jnp.issubdtype(dtype, jnp.integer) else 1
