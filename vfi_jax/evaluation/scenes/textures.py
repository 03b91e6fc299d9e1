"""Procedural textures with detail and edges at every scale, as photographs have."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from vfi_jax.evaluation.scenes.layers import Coverage, FloatRgb

SUPERSAMPLING = 2
PIXELS_PER_LEAF = 120


def natural(rng: np.random.Generator, height: int, width: int) -> FloatRgb:
    """Overlapping patches of colour, shaded by clouds, and sometimes striped."""
    base = rng.uniform(0.3, 0.7) + rng.normal(0, 0.07, 3)
    texture = base + rng.uniform(0.3, 1.0) * (_leaves(rng, height, width) - 0.5)
    tint = 1 + rng.normal(0, 0.25, 3)
    texture += rng.uniform(0.03, 0.12) * _clouds(rng, height, width)[..., None] * tint
    if rng.random() < 0.15:
        texture += rng.uniform(0.05, 0.2) * _stripes(rng, height, width)[..., None]
    return np.clip(texture, 0, 1).astype(np.float32)


def cut_from(
    pictures: Sequence[np.ndarray], rng: np.random.Generator, height: int, width: int
) -> FloatRgb:
    """A random crop of one of the RGB pictures (uint8, or float in 0..1), mirrored if short."""
    picture = pictures[int(rng.integers(len(pictures)))]
    top = rng.integers(max(picture.shape[0] - height, 0) + 1)
    left = rng.integers(max(picture.shape[1] - width, 0) + 1)
    crop = picture[top : top + height, left : left + width]
    missing = ((0, height - crop.shape[0]), (0, width - crop.shape[1]), (0, 0))
    peak = 255 if picture.dtype == np.uint8 else 1
    return np.pad(crop, missing, mode="symmetric").astype(np.float32) / peak


def ripples(rng: np.random.Generator, height: int, width: int) -> Callable[[float], Coverage]:
    """Detail that changes smoothly but follows no motion, like water or leaves in wind."""
    stretch = np.exp(rng.normal(0, 0.5))
    frequency = np.hypot(
        np.fft.fftfreq(height)[:, None] / stretch, np.fft.rfftfreq(width) * stretch
    )
    gain = (frequency + 0.03) ** -rng.uniform(0, 1.2) * np.exp(-rng.uniform(0, 10) * frequency**2)
    waves = np.fft.rfft2(rng.standard_normal((height, width))) * gain
    waves *= np.exp(rng.uniform(0, 2.5)) / 255 / np.fft.irfft2(waves, (height, width)).std()
    # In radians a frame. Short waves are the quickest, as on deep water.
    rates = rng.uniform(0.8, 3.5) * np.sqrt(frequency) * rng.standard_normal(waves.shape)
    return lambda t: np.fft.irfft2(waves * np.exp(1j * rates * t), (height, width))


def _leaves(rng: np.random.Generator, height: int, width: int) -> FloatRgb:
    """The dead-leaves model: shapes with power-law sizes, the small ones on top."""
    size = np.array([width, height]) * SUPERSAMPLING
    canvas = Image.new("RGB", (int(size[0]), int(size[1])), (128, 128, 128))
    draw = ImageDraw.Draw(canvas)
    count = int(rng.uniform(0.3, 1.5) * height * width / PIXELS_PER_LEAF) + 4
    radii = np.sort(2.2 * SUPERSAMPLING * rng.uniform(0.002, 1, count) ** -0.6)[::-1]
    centres = rng.random((count, 1, 2)) * size
    corners = centres + radii[:, None, None] * rng.normal(0, 1, (count, 3, 2))
    reach = radii[:, None, None] * rng.uniform(0.5, 1.2, (count, 1, 2))
    boxes = np.concatenate([centres - reach, centres + reach], axis=1)
    colours = np.clip(rng.normal(128, 55, (count, 1)) + rng.normal(0, 22, (count, 3)), 0, 255)
    kinds = rng.choice(3, count, p=rng.dirichlet([3, 3, 1]))
    for kind, box, triangle, colour in zip(
        kinds,
        boxes.reshape(count, 4).tolist(),
        corners.reshape(count, 6).tolist(),
        map(tuple, colours.astype(int).tolist()),
        strict=True,
    ):
        if kind == 0:
            draw.polygon(triangle, colour)
        else:
            (draw.ellipse if kind == 1 else draw.rectangle)(box, colour)
    return np.asarray(canvas.resize((width, height), Image.Resampling.BILINEAR), np.float32) / 255


def _clouds(rng: np.random.Generator, height: int, width: int) -> Coverage:
    """Noise of unit variance with a power-law spectrum, softened as by a lens."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    gain = (frequency + 0.01) ** -rng.uniform(1.0, 1.6) * np.exp(-6 * frequency**2)
    noise = rng.standard_normal((height, width), np.float32)
    clouds = np.fft.irfft2(np.fft.rfft2(noise) * gain, (height, width))
    return (clouds - clouds.mean()) / clouds.std()


def _stripes(rng: np.random.Generator, height: int, width: int) -> Coverage:
    wave = np.exp(1j * rng.uniform(0, np.pi)) * 2 * np.pi / rng.uniform(6, 24)
    return np.tanh(
        2 * np.sin(wave.real * np.arange(width) + wave.imag * np.arange(height)[:, None])
    )
