"""Makes random layers for one frame size."""

import cmath
import dataclasses
from collections.abc import Sequence

import numpy as np

from vfi_jax.evaluation.scenes import shapes, textures
from vfi_jax.evaluation.scenes.layers import Coverage, Curve, FloatRgb, Layer

BACKGROUND_MARGIN = 64


@dataclasses.dataclass(frozen=True)
class Composer:
    """Textures are cut from `pictures` if there are any, and are procedural otherwise."""

    rng: np.random.Generator
    height: int
    width: int
    pictures: Sequence[np.ndarray] = ()

    @property
    def centre(self) -> complex:
        return complex(self.width - 1, self.height - 1) / 2

    def anywhere(self, spread: float = 1.0) -> complex:
        """A point of the frame, shrunk or grown about its centre by `spread`."""
        x, y = spread * self.rng.uniform(-0.5, 0.5, 2)
        return self.centre + complex(x * self.width, y * self.height)

    def heading(self, low: float, high: float) -> complex:
        """A vector in any direction, with a length between the bounds."""
        return cmath.rect(self.rng.uniform(low, high), self.rng.uniform(0, 2 * cmath.pi))

    def background(self, motion: Curve | None = None, twist: Curve | None = None) -> Layer:
        """`motion` is relative to the centre of the frame."""
        motion = motion or Curve()
        position = dataclasses.replace(motion, start=motion.start + self.centre)
        texture = self._texture(self.height + BACKGROUND_MARGIN, self.width + BACKGROUND_MARGIN)
        return Layer(texture, None, position, twist or Curve())

    def sprite(self, coverage: Coverage, position: Curve, twist: Curve | None = None) -> Layer:
        return Layer(self._texture(*coverage.shape), coverage, position, twist or Curve())

    def ball(self, radius: float, position: Curve) -> Layer:
        """A small object in one strong colour."""
        layer = self.sprite(shapes.blob(self.rng, radius, roughness=0.1), position)
        colour = self.rng.choice([0.05, 0.95], 3).astype(np.float32)
        return dataclasses.replace(layer, texture=0.3 * layer.texture + 0.7 * colour)

    def caption(self, size: int, centre: complex, outline: int, text: str = "") -> Layer:
        """Still text, on whole pixels so that it is as sharp as a real overlay.

        Without `text`, the words are made up.
        """
        width = self.width * self.rng.uniform(0.5, 0.8)
        text = text or shapes.made_up_line(self.rng, 2 * width / size)
        texture, coverage = shapes.caption(text, size, outline)
        half = complex(coverage.shape[1] - 1, coverage.shape[0] - 1) / 2
        corner = complex(np.round(centre - half))
        return Layer(texture, coverage, Curve(corner + half))

    def _texture(self, height: int, width: int) -> FloatRgb:
        if len(self.pictures):
            return textures.cut_from(self.pictures, self.rng, height, width)
        return textures.natural(self.rng, height, width)
