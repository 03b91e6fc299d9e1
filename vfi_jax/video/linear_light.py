"""Converts frames to linear light and back. Colours outside the gamut survive the round trip."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from av.video.reformatter import ColorRange

from vfi_jax.methods.planes import Layout, Planes, chroma_averaged, chroma_repeated
from vfi_jax.ops.types import Plane
from vfi_jax.video.ffmpeg.formats import (
    TRANSFER_HLG,
    TRANSFER_LINEAR,
    TRANSFER_PQ,
    UNSPECIFIED,
    Format,
)

# Displays have 2.2 to 2.4. This power takes only square roots, which are many times quicker.
DISPLAY_GAMMA = 2.25
PQ_M1, PQ_M2 = 2610 / 16384, 2523 / 32
PQ_C1, PQ_C2, PQ_C3 = 3424 / 4096, 2413 / 128, 2392 / 128
PQ_MAX_SIGNAL = 1.5  # The curve has a pole near 2, which an illegal colour could reach.
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073


class Colours(NamedTuple):
    """What a frame's samples mean. Hashable, so it can be a static argument of `jax.jit`."""

    layout: Layout
    subsampling: tuple[int, int]
    """Of U and V, down and across."""
    luma_shares: tuple[float, float]
    is_limited: bool
    transfer: int

    @classmethod
    def of(cls, format: Format) -> "Colours":
        layout, transfer = format.layout, format.transfer
        usual = ColorRange.MPEG if layout.colour == "yuv" else ColorRange.JPEG
        is_limited = layout.bits is not None and (format.range or usual) == ColorRange.MPEG
        if layout.bits is None and transfer == UNSPECIFIED:
            transfer = TRANSFER_LINEAR
        return cls(layout, format.pixels.chroma[::-1], format.luma_shares, is_limited, transfer)

    def levels(self) -> list[tuple[float, float]]:
        """Each plane's code for zero, and how many codes make one."""
        peak, step = self.layout.peak, 2 ** ((self.layout.bits or 8) - 8)
        grey = 0.5 if self.layout.bits is None else 128 * step
        bright = (16 * step, 219 * step) if self.is_limited else (0, peak)
        colour = (grey, 224 * step if self.is_limited else peak)
        planes = {"yuv": [bright, colour, colour], "rgb": [bright] * 3, "grey": [bright]}
        return [*planes[self.layout.colour], *[(0, peak)] * self.layout.alpha]


def to_linear(planes: Planes, colours: Colours) -> tuple[Plane, ...]:
    """Full-size red, green and blue, or grey; premultiplied, and followed by alpha if there is."""
    pairs = zip(planes, colours.levels(), strict=True)
    signal = [(jnp.asarray(plane, jnp.float32) - zero) / one for plane, (zero, one) in pairs]
    alpha = [signal.pop()] if colours.layout.alpha else []
    if colours.layout.colour == "yuv":
        y, (red_share, blue_share) = signal[0], colours.luma_shares
        u, v = (chroma_repeated(plane, colours.subsampling, y.shape) for plane in signal[1:])
        red, blue = y + 2 * (1 - red_share) * v, y + 2 * (1 - blue_share) * u
        green = (y - red_share * red - blue_share * blue) / (1 - red_share - blue_share)
        signal = [red, green, blue]
    light = [_odd(_curves(colours.transfer)[0], channel) for channel in signal]
    return (*(channel * alpha[0] if alpha else channel for channel in light), *alpha)


def from_linear(light: tuple[Plane, ...], colours: Colours) -> Planes:
    """The inverse of `to_linear`."""
    layout, channels, alpha = colours.layout, list(light), []
    if layout.alpha:
        alpha = [channels.pop()]
        channels = [channel / jnp.where(alpha[0] > 0, alpha[0], 1) for channel in channels]
    signal = [_odd(_curves(colours.transfer)[1], channel) for channel in channels]
    if layout.colour == "yuv":
        (red, green, blue), (red_share, blue_share) = signal, colours.luma_shares
        y = red_share * red + (1 - red_share - blue_share) * green + blue_share * blue
        u, v = (blue - y) / (2 * (1 - blue_share)), (red - y) / (2 * (1 - red_share))
        signal = [y, *(chroma_averaged(plane, colours.subsampling) for plane in (u, v))]
    pairs = zip([*signal, *alpha], colours.levels(), strict=True)
    codes = tuple(zero + plane * one for plane, (zero, one) in pairs)
    if layout.bits is None:
        return codes
    dtype = jnp.uint8 if layout.bits == 8 else jnp.uint16
    return tuple(jnp.clip(jnp.round(plane), 0, layout.peak).astype(dtype) for plane in codes)


Curve = Callable[[Plane], Plane]


def _curves(transfer: int) -> tuple[Curve, Curve]:
    """From signal to light, and back."""
    return {
        TRANSFER_LINEAR: (lambda signal: signal, lambda light: light),
        TRANSFER_PQ: (_pq_light, _pq_signal),
        TRANSFER_HLG: (_hlg_light, _hlg_signal),
    }.get(transfer, (_display_light, lambda x: _power(x, 1 / DISPLAY_GAMMA)))


def _odd(curve: Curve, values: Plane) -> Plane:
    return jnp.sign(values) * curve(jnp.abs(values))


def _power(base: Plane, exponent: float) -> Plane:
    """XLA has vector code for these two on a CPU, and none for a power."""
    return jnp.exp(exponent * jnp.log(base))


def _display_light(signal: Plane) -> Plane:
    """`signal ** DISPLAY_GAMMA`."""
    return signal**2 * jnp.sqrt(jnp.sqrt(signal))


def _pq_light(signal: Plane) -> Plane:
    root = _power(jnp.minimum(signal, PQ_MAX_SIGNAL), 1 / PQ_M2)
    return _power(jnp.maximum(root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root), 1 / PQ_M1)


def _pq_signal(light: Plane) -> Plane:
    power = _power(light, PQ_M1)
    return _power((PQ_C1 + PQ_C2 * power) / (1 + PQ_C3 * power), PQ_M2)


def _hlg_light(signal: Plane) -> Plane:
    return jnp.where(signal <= 0.5, signal**2 / 3, (jnp.exp((signal - HLG_C) / HLG_A) + HLG_B) / 12)


def _hlg_signal(light: Plane) -> Plane:
    return jnp.where(
        light <= 1 / 12, jnp.sqrt(3 * light), HLG_A * jnp.log(12 * light - HLG_B) + HLG_C
    )
