"""Between full-size planes and the reduced luma that motion is estimated on."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.homdf.settings import WHITE
from vfi_jax.methods.planes import Layout, Planes, chroma, from_unit, luma, to_unit
from vfi_jax.ops import layers
from vfi_jax.ops.bounds import Bounds, fill_bars, mask, shrunk, within_bars
from vfi_jax.ops.fusion import materialise
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.ops.warp import Kernel

# A pixel counts as unchanged up to this difference, and less so up to twice as much.
STILL = 1.5 / 255


class Picture(NamedTuple):
    planes: Planes
    guide: Plane
    """Luma in 0..255, reduced for analysis."""
    chroma: Float[Array, "2 half_height half_width"]
    bounds: Bounds
    """At full size."""


@functools.partial(jax.jit, static_argnums=(0, 1))
def observe(layout: Layout, halvings: int, planes: Planes) -> Picture:
    unit = jax.lax.stop_gradient(to_unit(planes, layout))
    brightness = luma(unit, layout)
    guide = WHITE * halve(brightness, halvings)
    half = tuple((size + 1) // 2 for size in guide.shape)
    colour = jax.image.resize(chroma(unit, layout), (2, *half), "linear")
    return Picture(planes, guide, colour, within_bars(brightness))


def stillness(layout: Layout, frames: Sequence[Planes]) -> Plane:
    """1 where a pixel's brightness is the same in all the frames."""
    first, *others = (luma(to_unit(planes, layout), layout) for planes in frames)
    change = functools.reduce(jnp.maximum, (jnp.abs(other - first) for other in others))
    return jax.lax.stop_gradient(jnp.clip(2 - change / STILL, 0, 1))


class Backdrop(NamedTuple):
    """What drawing needs of one interval, at full size."""

    frames: tuple[Planes, Planes]
    bounds: Bounds
    still: Plane
    overlay: Plane
    """1 on still pixels that motion passes behind, such as captions."""


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def paint(
    layout: Layout, halvings: int, kernel: Kernel, backdrop: Backdrop, plan: layers.Plan, t: Scalar
) -> Planes:
    """Carries out a plan on every plane, in the frame's own subsampling and depth."""
    first, second = (to_unit(planes, layout) for planes in backdrop.frames)
    full, zoom = first[0].shape, (2**halvings,) * 2
    hold, light = layers.rescale(jnp.stack([plan.hold, plan.light]), zoom, full)
    held = materialise(backdrop.still * hold)
    result: dict[int, Plane] = {}
    for shape in dict.fromkeys(plane.shape for plane in first):
        members = [k for k, plane in enumerate(first) if plane.shape == shape]
        frames = materialise(
            jnp.stack([jnp.stack([unit[k] for k in members]) for unit in (first, second)])
        )
        down, across = (1, 1) if shape == full else _subsampling(full, shape)
        bounds = shrunk(backdrop.bounds, (across, down))
        overlay, stays = (
            p[::down, ::across] if shape != full else p for p in (backdrop.overlay, held)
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


def _subsampling(full: tuple[Any, ...], part: tuple[Any, ...]) -> tuple[int, int]:
    """The smallest powers of two that reduce `full` to `part`."""
    down, across = (
        next(k for k in (1, 2, 4, 8) if -(-a // k) <= b) for a, b in zip(full, part, strict=True)
    )
    return down, across
