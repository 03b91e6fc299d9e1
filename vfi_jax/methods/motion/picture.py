"""Between full-size planes and the reduced luma that motion is estimated on."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.homdf.settings import WHITE
from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.planes import Layout, Planes, chroma, from_unit, luma, subsampling, to_unit
from vfi_jax.ops import layers
from vfi_jax.ops.bounds import Bounds, common, fill_bars, mask, shrunk, whole, within_bars
from vfi_jax.ops.fusion import materialise
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.ops.warp import Kernel

# A pixel counts as unchanged up to this difference, and less so up to twice as much.
STILL = 1.5 / 255


class Reduced(NamedTuple):
    """A source frame on its canvas. No shape here depends on the frame's own."""

    luma: Plane
    """In 0..255."""
    chroma: Float[Array, "2 half_height half_width"]
    lit: Bounds
    """What black bars leave. Like `extent`, in the frame's pixels, but turned as the canvas is."""
    extent: Bounds
    zoom: Float[Array, "2"]
    """The frame's pixels for each of the canvas's, along x and y."""


@functools.partial(jax.jit, static_argnums=(0, 1))
def reduce(layout: Layout, canvas: Canvas, planes: Planes) -> Reduced:
    unit = jax.lax.stop_gradient(to_unit(planes, layout))
    brightness, colour = luma(unit, layout), chroma(unit, layout)
    shape, order = brightness.shape, -1 if canvas.transposed else 1
    return Reduced(
        luma=WHITE * canvas.reduce(brightness, shape),
        chroma=canvas.reduce(colour, shape, subsampling(shape, colour.shape[1:]), coarser=2),
        lit=within_bars(brightness)[:, ::order],
        extent=whole(shape)[:, ::order],
        zoom=jnp.array(canvas.zoom(shape)[::-1])[::order],
    )


def shared_bounds(frames: Sequence[Reduced]) -> Bounds:
    """What the bars that stay put leave of these frames, in the frames' pixels."""
    return common(jnp.stack([frame.lit for frame in frames]), frames[0].extent)


@functools.partial(jax.jit, static_argnums=(0, 1))
def stillness(layout: Layout, canvas: Canvas, frames: Sequence[Planes]) -> tuple[Plane, Plane]:
    """1 where a pixel's brightness is the same in all the frames: at their size, and reduced."""
    first, *others = (luma(to_unit(planes, layout), layout) for planes in frames)
    change = functools.reduce(jnp.maximum, (jnp.abs(other - first) for other in others))
    still = materialise(jax.lax.stop_gradient(jnp.clip(2 - change / STILL, 0, 1)))
    return still, canvas.reduce(still, still.shape)


class Backdrop(NamedTuple):
    """What drawing needs of one interval, at full size."""

    frames: tuple[Planes, Planes]
    bounds: Bounds
    still: Plane
    hold: Plane
    """On the canvas: 1 around still pixels that motion passes behind, such as captions."""


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def paint(
    layout: Layout, canvas: Canvas, kernel: Kernel, backdrop: Backdrop, plan: layers.Plan, t: Scalar
) -> Planes:
    """Carries out a plan on every plane, in the frame's own subsampling and depth."""
    first, second = (to_unit(planes, layout) for planes in backdrop.frames)
    full, plan = first[0].shape, canvas.turn_plan(plan)
    zoom, whole_bounds = canvas.zoom(full), backdrop.bounds[:, :: -1 if canvas.transposed else 1]
    whole_overlay = backdrop.still * layers.rescale(canvas.turn(backdrop.hold), zoom, full)
    hold, light = layers.rescale(jnp.stack([plan.hold, plan.light]), zoom, full)
    held = materialise(backdrop.still * hold)
    result: dict[int, Plane] = {}
    for shape in dict.fromkeys(plane.shape for plane in first):
        members = [k for k, plane in enumerate(first) if plane.shape == shape]
        frames = materialise(
            jnp.stack([jnp.stack([unit[k] for k in members]) for unit in (first, second)])
        )
        down, across = subsampling(full, shape)
        bounds = shrunk(whole_bounds, (across, down))
        overlay, stays = (
            p[::down, ::across] if shape != full else p for p in (whole_overlay, held)
        )
        its_zoom = (zoom[0] / down, zoom[1] / across)
        drawn = layers.draw(plan, fill_bars(frames, bounds), overlay, its_zoom, kernel)
        stays = jnp.maximum(stays, 1 - mask(shape, bounds))
        for k, plane in zip(members, drawn, strict=True):
            if k == 0 or (layout.colour == "rgb" and k < 3):
                plane += light * drawn[-1] if layout.alpha else light
            faded = first[k] + t * (second[k] - first[k])
            result[k] = jnp.where((t <= 0) | (t >= 1), faded, plane + stays * (faded - plane))
    return from_unit(tuple(result[k] for k in range(len(first))), layout)
