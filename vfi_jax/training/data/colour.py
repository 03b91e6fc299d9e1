"""Training pictures in colour: Y in 0..1, and U and V around zero."""

from typing import TypeAlias

import numpy as np
from jaxtyping import Float

from vfi_jax.evaluation.colour import BT601

Pictures: TypeAlias = Float[np.ndarray, "frames 3 height width"]

ZERO_CHROMA = np.array([0, 128 / 255, 128 / 255], np.float32)[:, None, None]
"""What is added to a picture to store it in 0..1."""
GREY_SHARE = 0.08
# Pictures whose shapes differ in colour alone.
EVEN_LUMA_SHARE = 0.05


def to_yuv(rgb: Float[np.ndarray, "frames height width 3"]) -> Pictures:
    matrix, _ = BT601._replace(full_range=True).affine(8)
    return np.moveaxis(rgb @ (matrix.T / 255), -1, 1)


def turn_hues(pictures: Pictures, rng: np.random.Generator) -> Pictures:
    """Any hue and saturation; sometimes no colour, and sometimes nothing else."""
    if rng.random() < EVEN_LUMA_SHARE:
        even = np.full_like(pictures[:, 0], rng.uniform(0.2, 0.8))
        pictures = np.stack([even, 0.7 * (pictures[:, 0] - 0.5), pictures[:, 2]], 1)
    saturation = rng.uniform(0.5, 1.4) * (rng.random() > GREY_SHARE)
    turn = np.complex64(saturation * np.exp(2j * np.pi * rng.random()))
    chroma = (pictures[:, 1] + 1j * pictures[:, 2]) * turn
    return np.stack([pictures[:, 0], chroma.real, chroma.imag], 1)
