"""Frames in their own planes and bit depth, and the conversion to and from float."""

import dataclasses
from typing import Any, Literal, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.pyramid import Resized
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import crop_or_extend

Planes: TypeAlias = tuple[Shaped[Array | np.ndarray, "_height _width"], ...]

LUMA_WEIGHTS = (0.299, 0.587, 0.114)
# Linear light is compressed by asinh(light / HDR_KNEE), scaled so that 1 stays 1.
HDR_KNEE, HDR_MOST = 0.05, 1e30
HDR_SCALE = float(np.arcsinh(1 / HDR_KNEE))


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a frame's planes mean. Hashable, so it can be a static argument of `jax.jit`.

    Planes come in the order of `colour`'s letters, then straight (not premultiplied) alpha.
    U and V may be smaller than Y. `bits` is 8 for uint8 planes, 9 to 16 for uint16 planes, and
    None for float32 planes in 0..1. With `hdr`, floats are linear light without limits, and
    alpha is already premultiplied.
    """

    colour: Literal["yuv", "rgb", "grey"]
    bits: int | None = 8
    alpha: bool = False
    hdr: bool = False

    @property
    def peak(self) -> int:
        return 1 if self.bits is None else 2**self.bits - 1


def to_unit(planes: Planes, layout: Layout) -> tuple[Plane, ...]:
    """Returns float32 planes in 0..1, premultiplied so that hidden colour cannot bleed."""
    unit = tuple(jnp.asarray(plane, jnp.float32) / layout.peak for plane in planes)
    if layout.hdr:
        count = len(unit) - layout.alpha
        finite = (jnp.clip(jnp.nan_to_num(plane), -HDR_MOST, HDR_MOST) for plane in unit[:count])
        return (*(jnp.arcsinh(plane / HDR_KNEE) / HDR_SCALE for plane in finite), *unit[count:])
    if not layout.alpha:
        return unit
    *colours, alpha = unit
    pairs = zip(colours, _neutral(layout), strict=True)
    return (*(zero + (c - zero) * _coverage(alpha, c) for c, zero in pairs), alpha)


def from_unit(unit: tuple[Plane, ...], layout: Layout) -> Planes:
    """The inverse of `to_unit`: clips and rounds to the layout's depth."""
    if layout.hdr:
        count = len(unit) - layout.alpha
        light = (jnp.sinh(plane * HDR_SCALE) * HDR_KNEE for plane in unit[:count])
        return (*light, *(jnp.clip(alpha, 0.0, 1.0) for alpha in unit[count:]))
    if layout.alpha:
        *colours, alpha = unit
        pairs = zip(colours, _neutral(layout), strict=True)
        # Below half a step of alpha, colour is only rounding noise.
        least = 0.5 / 2 ** (layout.bits or 16)
        unit = (*(z + (c - z) / jnp.maximum(_coverage(alpha, c), least) for c, z in pairs), alpha)
    clipped = tuple(jnp.clip(plane, 0.0, 1.0) for plane in unit)
    if layout.bits is None:
        return clipped
    dtype = jnp.uint8 if layout.bits == 8 else jnp.uint16
    return tuple(jnp.round(plane * layout.peak).astype(dtype) for plane in clipped)


def luma(unit: tuple[Array, ...], layout: Layout) -> Stack:
    """The plane that motion is estimated on. Alpha counts, so that a black shape is seen."""
    if layout.colour == "rgb":
        red, green, blue = (w * plane for w, plane in zip(LUMA_WEIGHTS, unit, strict=False))
        brightness = red + green + blue
    else:
        brightness = unit[0]
    return 0.75 * brightness + 0.25 * unit[-1] if layout.alpha else brightness


def chroma(unit: tuple[Plane, ...], layout: Layout) -> Float[Array, "2 rows columns"]:
    """U and V in -0.5..0.5, at the size they are stored in. Both are zero for grey."""
    if layout.colour == "yuv":
        return jnp.stack(unit[1:3]) - _neutral(layout)[1]
    if layout.colour == "grey":
        return jnp.zeros((2, *unit[0].shape))
    brightness = luma(unit[:3], dataclasses.replace(layout, alpha=False))
    return jnp.stack([(unit[k] - brightness) / (2 - 2 * LUMA_WEIGHTS[k]) for k in (2, 0)])


def subsampling(whole: tuple[Any, ...], part: tuple[Any, ...]) -> tuple[int, int]:
    """The smallest powers of two, down and across, that reduce the shape `whole` to `part`."""
    down, across = (
        1 if a == b else next(k for k in (2, 4, 8) if -(-a // k) <= b)
        for a, b in zip(whole, part, strict=True)
    )
    return down, across


def chroma_repeated(plane: Plane, steps: tuple[int, int], shape: tuple[Any, ...]) -> Resized:
    """Repeats samples, `steps` down and across, so that `chroma_averaged` undoes it exactly."""
    return plane.repeat(steps[0], 0).repeat(steps[1], 1)[: shape[0], : shape[1]]


def chroma_averaged(plane: Plane, steps: tuple[int, int]) -> Resized:
    (down, across), (height, width) = steps, plane.shape
    padded = crop_or_extend(plane, (height + -height % down, width + -width % across))
    return add_up(padded[y::down, x::across] for y in range(down) for x in range(across)) / (
        down * across
    )


def _neutral(layout: Layout) -> tuple[float, ...]:
    """Each colour plane's value in black."""
    if layout.colour != "yuv":
        return (0.0,) * (3 if layout.colour == "rgb" else 1)
    grey = 0.5 if layout.bits is None else 2 ** (layout.bits - 1) / layout.peak
    return 0.0, grey, grey


def _coverage(alpha: Plane, colour: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
    return jax.image.resize(alpha, colour.shape, "linear")
