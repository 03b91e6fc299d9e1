"""YUV without PyAV. Rendered clips are 8-bit 4:2:0 in limited-range BT.601."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import ArrayLike, Float, UInt8

from vfi_jax.evaluation.scenes.layers import FloatRgb
from vfi_jax.methods.planes import LUMA_WEIGHTS

Rgb: TypeAlias = UInt8[np.ndarray, "height width 3"]
Yuv: TypeAlias = tuple[UInt8[np.ndarray, "_height _width"], ...]


class YuvCoding(NamedTuple):
    """The weights of red and of blue in luma, and the range."""

    red: float
    blue: float
    full_range: bool = False

    def affine(self, bits: int) -> tuple[Float[np.ndarray, "3 3"], Float[np.ndarray, "3"]]:
        """`matrix @ rgb + offsets` is Y, U and V in code values, for RGB in 0..1."""
        luma = np.array([self.red, 1 - self.red - self.blue, self.blue])
        blue, red = ((np.eye(3)[index] - luma) / (2 - 2 * luma[index]) for index in (2, 0))
        step = 2 ** (bits - 8)
        spans = [2**bits - 1] * 3 if self.full_range else [219 * step, 224 * step, 224 * step]
        offsets = step * np.array([0 if self.full_range else 16, 128, 128], np.float32)
        return (np.diag(spans) @ np.stack([luma, blue, red])).astype(np.float32), offsets


BT601 = YuvCoding(*LUMA_WEIGHTS[::2])
TO_YUV, OFFSETS = BT601.affine(8)


def quantise(picture: FloatRgb) -> Rgb:
    return np.round(255 * np.clip(picture, 0, 1)).astype(np.uint8)


def to_yuv420(picture: FloatRgb) -> Yuv:
    """The picture's sides must be even."""
    y, *chroma = np.moveaxis(picture @ TO_YUV.T + OFFSETS, -1, 0)
    halved = ((c[::2, ::2] + c[::2, 1::2] + c[1::2, ::2] + c[1::2, 1::2]) / 4 for c in chroma)
    return tuple(np.round(plane).astype(np.uint8, order="C") for plane in (y, *halved))


def from_yuv420(planes: Sequence[ArrayLike]) -> Rgb:
    y, *chroma = map(np.asarray, planes)
    yuv = np.stack([y, *(c.repeat(2, axis=0).repeat(2, axis=1) for c in chroma)], axis=-1)
    return quantise((yuv - OFFSETS) @ np.linalg.inv(TO_YUV).T)
