"""Carries out a plan from the canvas on every plane of a frame, at its own size and depth."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, UInt8

from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.planes import LUMA_WEIGHTS, Layout, Planes, from_unit, subsampling, to_unit
from vfi_jax.ops import fixed_pattern, layers
from vfi_jax.ops.bounds import Bounds, fill_bars, mask, shrunk
from vfi_jax.ops.resample import enlarge_each
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.programs import program


class FramePair(NamedTuple):
    """What painting needs of one interval."""

    frames: tuple[Planes, Planes]
    bounds: Bounds
    """In the frames' pixels, but turned as the canvas is."""
    still: UInt8[Array, "rows columns"]
    near_overlay: Plane
    """On the canvas: 1 where motion passes behind the still pixels, as it does at a caption."""


@program(static=3)
def paint(
    layout: Layout,
    canvas: Canvas,
    sampling: layers.Sampling,
    pair: FramePair,
    plan: layers.Plan,
    t: Scalar,
) -> Planes:
    first, second = (to_unit(planes, layout) for planes in pair.frames)
    # Integers are warped as they are, which is quicker, unless alpha has to weigh them first.
    as_stored = layout.bits is not None and not layout.alpha
    sources, peak = (pair.frames, layout.peak) if as_stored else ((first, second), 1)
    full, plan = first[0].shape, canvas.turn_plan(plan)
    result: dict[int, Plane] = {}
    for shape in dict.fromkeys(plane.shape for plane in first):
        members = [k for k, plane in enumerate(first) if plane.shape == shape]
        down, across = subsampling(full, shape)
        zoom = (canvas.zoom(full)[0] / down, canvas.zoom(full)[1] / across)
        bounds = shrunk(canvas.turn_points(pair.bounds), (across, down))
        still = pair.still if shape == full else pair.still[::down, ::across]
        frames = [fill_bars(jnp.stack([planes[k] for k in members]), bounds) for planes in sources]
        # Subsampled colour is too smooth to repay more taps, if the frame is drawn for speed.
        kernel = "linear" if sampling.kernel == "cubic" and shape != full else sampling.kernel
        near = canvas.turn(pair.near_overlay)
        drawn = layers.draw(plan, frames, still, zoom, kernel, near, strip=sampling.strip)
        hold, light = enlarge_each(jnp.stack([plan.hold, plan.light]), shape, zoom)
        stays = jnp.maximum(hold * still / 255, 1 - mask(shape, bounds))
        drawn = [plane / peak for plane in drawn]
        if layout.colour == "rgb" and sampling.kernel == "spline":
            new, *ends = (jnp.stack(planes[:3]) for planes in (drawn, first, second))
            drawn[:3] = fixed_pattern.put_back(new, jnp.stack(ends), t, LUMA_WEIGHTS)
        for k, plane in zip(members, drawn, strict=True):
            if k == 0 or (layout.colour == "rgb" and k < 3):
                plane += light * drawn[-1] if layout.alpha else light
            faded = first[k] + t * (second[k] - first[k])
            result[k] = jnp.where((t <= 0) | (t >= 1), faded, layers.held(plane, faded, stays))
    return from_unit(tuple(result[k] for k in range(len(first))), layout)
