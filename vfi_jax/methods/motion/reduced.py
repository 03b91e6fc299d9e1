"""From a frame's own planes to what is analysed on the canvas."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from vfi_jax.homdf.settings import WHITE
from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.planes import Layout, Planes, chroma, luma, subsampling, to_unit
from vfi_jax.ops.bounds import Bounds, common, whole, within_bars
from vfi_jax.ops.fusion import stored
from vfi_jax.ops.types import Plane
from vfi_jax.programs import program

# In units of white. A pixel counts as unchanged up to this difference, and less so up to twice it.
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


@program(static=2)
def reduce(layout: Layout, canvas: Canvas, planes: Planes) -> Reduced:
    unit = jax.lax.stop_gradient(to_unit(planes, layout))
    brightness, colour = luma(unit, layout), chroma(unit, layout)
    shape = brightness.shape
    return Reduced(
        luma=WHITE * canvas.reduce(brightness, shape),
        chroma=canvas.reduce(colour, shape, subsampling(shape, colour.shape[1:]), coarser=2),
        lit=canvas.turn_points(within_bars(brightness)),
        extent=canvas.turn_points(whole(shape)),
        zoom=canvas.turn_points(jnp.array(canvas.zoom(shape)[::-1], jnp.float32)),
    )


def shared_bounds(frames: Sequence[Reduced]) -> Bounds:
    """What the bars that stay put leave of these frames, in the frames' pixels."""
    return common(jnp.stack([frame.lit for frame in frames]), frames[0].extent)


@program(static=2)
def stillness(
    layout: Layout, canvas: Canvas, frames: Sequence[Planes]
) -> tuple[UInt8[Array, "rows columns"], Plane]:
    """Where brightness is the same in all the frames: in 0..255, and in 0..1 on the canvas."""
    still = _unchanged([luma(to_unit(planes, layout), layout) for planes in frames])
    return still, canvas.reduce(still, still.shape) / 255


@stored
def _unchanged(lumas: Sequence[Plane]) -> UInt8[Array, "height width"]:
    first, *others = lumas
    change = functools.reduce(jnp.maximum, (jnp.abs(other - first) for other in others))
    return (255 * jnp.clip(2 - change / STILL, 0, 1) + 0.5).astype(jnp.uint8)
