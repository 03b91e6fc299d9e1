"""Small copies of a frame, on which cuts and repeats are decided."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, Shaped
from PIL import Image

from vfi_jax.methods.planes import LUMA_WEIGHTS, Layout, Planes

Luma: TypeAlias = Float[np.ndarray, "height width"]

FINE_SIDE = 320
COARSE_SHAPE = (48, 80)
BRIGHTEST = 16  # In units of white.


class Thumbnail(NamedTuple):
    """Values are on the scale of 8-bit codes, whatever the frame's depth."""

    fine: Luma
    """At most `FINE_SIDE` long, so that noise is averaged away but a small object still shows."""
    coarse: Luma
    """Of `COARSE_SHAPE`. An upright frame is laid on its side."""
    colours: Float[np.ndarray, "3 samples"]
    """Luma and two colour differences at scattered pixels."""
    planes: list[Shaped[np.ndarray, "_height _width"]]
    """The frame itself, for what is too small to show in a copy."""
    code: float
    """One 8-bit code, on the scale of `planes`."""


def thumbnail(planes: Planes, layout: Layout) -> Thumbnail:
    arrays = [np.asarray(plane) for plane in planes]
    if layout.hdr:  # Linear light would hide the shadows, and may be infinite.
        arrays = [np.sqrt(np.fmin(np.abs(plane), BRIGHTEST)) for plane in arrays]
    height, width = arrays[0].shape
    step = max(math.ceil(max(height, width) / FINE_SIDE), 2)
    shape = max(height // step, 1), max(width // step, 1)
    scale = np.float32(255 / layout.peak)

    count = 3 if layout.colour == "rgb" else 1
    fine = _luma([_shrink(plane, shape) for plane in arrays[:count]]) * scale
    colours = _colours([_scatter(plane) * scale for plane in arrays], layout)
    if layout.alpha:
        # As for motion: hidden colour does not count, and a black shape does.
        fine = (0.75 * fine + 64) * _shrink(arrays[-1], shape) / np.float32(layout.peak)
        colours *= _scatter(arrays[-1]) / layout.peak
    coarse = _resize(fine.T if height > width else fine, COARSE_SHAPE)
    return Thumbnail(fine, coarse, colours, arrays, layout.peak / 255)


def _luma(channels: list[Luma]) -> Luma:
    if len(channels) == 1:
        return channels[0]
    red, green, blue = (w * channel for w, channel in zip(LUMA_WEIGHTS, channels, strict=True))
    return red + green + blue


def _colours(samples: list[Luma], layout: Layout) -> Float[np.ndarray, "3 samples"]:
    if layout.colour == "rgb":
        luma = _luma(samples[:3])
        return np.stack([luma, 128 + 0.56 * (samples[2] - luma), 128 + 0.71 * (samples[0] - luma)])
    grey = np.full_like(samples[0], 128)
    return np.stack(samples[:3] if layout.colour == "yuv" else [samples[0], grey, grey])


def _scatter(plane: Shaped[np.ndarray, "height width"]) -> Float[np.ndarray, " samples"]:
    rows, columns = (
        (2 * np.arange(count) + 1) * size // (2 * count)
        for count, size in zip(COARSE_SHAPE, plane.shape, strict=True)
    )
    return plane[rows][:, columns].astype(np.float32).ravel()


def _shrink(plane: Shaped[np.ndarray, "height width"], shape: tuple[int, int]) -> Luma:
    """Averages rows first, which is the cheap direction and spares a float copy of the frame."""
    step = len(plane) // shape[0]
    bands = plane[: step * shape[0]].reshape(shape[0], step, -1)
    return _resize(bands.sum(axis=1, dtype=np.float32), shape, Image.Resampling.BOX) / step


def _resize(
    luma: Luma, shape: tuple[int, int], kernel: Image.Resampling = Image.Resampling.BILINEAR
) -> Luma:
    return np.asarray(Image.fromarray(luma).resize(shape[::-1], kernel))
