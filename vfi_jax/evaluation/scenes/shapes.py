"""Anti-aliased outlines, each centred in an array with a transparent border."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vfi_jax.evaluation.scenes.layers import Coverage, FloatRgb, Points

BORDER = 3
EDGE_WIDTH = 1.5
LETTERS = list("eeeettaaooiinnsshhrrdlcumwfgypbvk")


def blob(rng: np.random.Generator, radius: float, roughness: float = 0.25) -> Coverage:
    """A disc with a wavy rim, within `radius` of the centre."""
    points = _centred(radius, radius)
    turn = np.linspace(-np.pi, np.pi, 361)
    waves = [rng.normal() / k * np.cos(k * turn + rng.uniform(0, 7)) for k in range(2, 7)]
    rim = np.exp(roughness * np.sum(waves, axis=0))
    return _inside(np.abs(points) - np.interp(np.angle(points), turn, radius * rim / rim.max()))


def box(half_height: float, half_width: float) -> Coverage:
    points = _centred(half_height, half_width)
    return _inside(np.maximum(np.abs(points.real) - half_width, np.abs(points.imag) - half_height))


def limb(length: float, thickness: float) -> Coverage:
    """A rounded bar from the centre to the right, so that it swings about one end."""
    points = _centred(thickness / 2, length + thickness / 2)
    return _inside(np.abs(points - np.clip(points.real, 0, length)) - thickness / 2)


def made_up_line(rng: np.random.Generator, characters: float) -> str:
    text = ""
    while len(text) < characters:
        text += "".join(rng.choice(LETTERS, rng.integers(2, 8))) + " "
    return text


def caption(text: str, size: int, outline: int) -> tuple[FloatRgb, Coverage]:
    """A white line of text, with a black outline that many pixels wide."""
    font = ImageFont.load_default(size)
    shape = (int(font.getlength(text)) + 2 * (BORDER + outline), 2 * size + 2 * BORDER)

    def ink(stroke: int) -> Coverage:
        canvas = Image.new("L", shape)
        centre = (shape[0] / 2, shape[1] / 2)
        line = text.strip().capitalize()
        ImageDraw.Draw(canvas).text(centre, line, 255, font, "mm", stroke_width=stroke)
        return np.asarray(canvas, np.float32) / 255

    coverage = ink(outline)
    brightness = ink(0) if outline else np.ones_like(coverage)
    return np.repeat(brightness[..., None], 3, axis=-1), coverage


def _centred(half_height: float, half_width: float) -> Points:
    rows, columns = int(half_height) + BORDER, int(half_width) + BORDER
    return np.arange(-columns, columns + 1) + 1j * np.arange(-rows, rows + 1)[:, None]


def _inside(distance: Coverage) -> Coverage:
    return np.clip(0.5 - distance / EDGE_WIDTH, 0, 1).astype(np.float32)
