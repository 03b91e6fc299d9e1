"""A textured layer and its motion.

Points are complex numbers `x + iy` in pixels, which makes turning and zooming one product.
"""

import cmath
import dataclasses
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from jaxtyping import Complex, Float, Int

FloatRgb: TypeAlias = Float[np.ndarray, "height width 3"]
Coverage: TypeAlias = Float[np.ndarray, "height width"]
Points: TypeAlias = Complex[np.ndarray, "height width"]


@dataclasses.dataclass(frozen=True)
class Curve:
    """`start + rate t + acceleration t² / 2 + sway sin(frequency t + phase)`."""

    start: complex = 0
    rate: complex = 0
    acceleration: complex = 0
    sway: complex = 0
    frequency: float = 0
    phase: float = 0

    def __call__(self, t: float) -> complex:
        swing = self.sway * cmath.sin(self.frequency * t + self.phase)
        return self.start + self.rate * t + self.acceleration * t * t / 2 + swing

    def derivative(self) -> "Curve":
        sway, phase = self.sway * self.frequency, self.phase + cmath.pi / 2
        return Curve(self.rate, self.acceleration, 0, sway, self.frequency, phase)


@dataclasses.dataclass(frozen=True, eq=False)
class Layer:
    """Puts the texture's centre at `position(t)`, scaled and turned by `exp(twist(t))`.

    So the real part of `twist` is the logarithm of the zoom, and the imaginary part the angle.
    Without `coverage`, the layer is opaque and mirrors its texture over the whole plane.
    """

    texture: FloatRgb
    coverage: Coverage | None = None
    position: Curve = dataclasses.field(default_factory=Curve)
    twist: Curve = dataclasses.field(default_factory=Curve)
    ripples: Callable[[float], Coverage] | None = None
    """Brightness that is added to the texture at each time."""

    def carry(self, points: Points, start: float, end: float) -> Points:
        """Where the points of the layer that are at `points` at `start` are at `end`."""
        change = cmath.exp(self.twist(end) - self.twist(start))
        return self.position(end) + change * (points - self.position(start))

    def velocity(self, points: Points, t: float) -> Points:
        arm = points - self.position(t)
        return self.position.derivative()(t) + self.twist.derivative()(t) * arm

    def acceleration(self, points: Points, t: float) -> Points:
        spin = self.twist.derivative()
        gain = spin.derivative()(t) + spin(t) ** 2
        return self.position.derivative().derivative()(t) + gain * (points - self.position(t))

    def window(self, t: float) -> tuple[slice, slice]:
        """The rows and columns of a frame outside which the layer is transparent."""
        if self.coverage is None:
            return slice(None), slice(None)
        height, width = self.coverage.shape
        corners = np.array([width + 1j * height, width - 1j * height]) / 2
        corners *= cmath.exp(self.twist(t))
        centre = complex(self.position(t))
        rows = _span(centre.imag, np.abs(corners.imag).max())
        return rows, _span(centre.real, np.abs(corners.real).max())

    def opacity(self, points: Points, t: float) -> Coverage:
        if self.coverage is None:
            return np.ones(points.shape, np.float32)
        height, width = self.coverage.shape
        x, y = self._texels(points, t)
        inside = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
        opacity = np.zeros(points.shape, np.float32)
        opacity[inside] = _sample(self.coverage[..., None], x[inside], y[inside])[:, 0]
        return np.clip(opacity, 0, 1)

    def paint(self, canvas: FloatRgb, grid: Points, t: float) -> None:
        """Draws over `canvas`, a rectangle of a frame whose pixels lie at `grid`."""
        x, y = self._texels(grid, t)
        texture = self.texture + self.ripples(t)[..., None] if self.ripples else self.texture
        turned = bool(complex(self.twist(t)).imag)
        if self.coverage is None and not turned:
            canvas[:] = _resample(_resample(texture, y[:, 0], axis=0), x[0], axis=1)
        elif self.coverage is None:
            canvas[:] = _sample(texture, x.ravel(), y.ravel()).reshape(canvas.shape)
        else:
            opacity = self.opacity(grid, t)
            seen = opacity > 0
            behind, colour = canvas[seen], _sample(texture, x[seen], y[seen])
            canvas[seen] = behind + opacity[seen][:, None] * (colour - behind)

    def _texels(self, points: Points, t: float) -> tuple[Coverage, Coverage]:
        height, width = self.texture.shape[:2]
        local = (points - self.position(t)) * cmath.exp(-self.twist(t))
        return local.real + (width - 1) / 2, local.imag + (height - 1) / 2


def _span(centre: float, reach: float) -> slice:
    return slice(max(int(centre - reach), 0), max(int(centre + reach) + 2, 0))


def _taps(
    at: Float[np.ndarray, " count"], size: int
) -> tuple[Int[np.ndarray, "4 count"], Float[np.ndarray, "4 count"]]:
    """The four mirrored indices and Catmull-Rom weights around each coordinate."""
    floor = np.floor(at).astype(np.intp)
    past = (at - floor).astype(np.float32)
    short = 1 - past
    edge = -0.5 * past * short
    weights = edge * short, short + edge * (3 * past - 2), past + edge * (1 - 3 * past), edge * past
    first = floor.min(initial=0)
    phase = np.arange(first - 1, floor.max(initial=0) + 3) % (2 * size)
    mirrored = np.minimum(phase, 2 * size - 1 - phase)
    return mirrored.take(floor + np.arange(-first, 4 - first)[:, None]), np.array(weights)


def _sample(
    texture: Float[np.ndarray, "height width channels"],
    x: Float[np.ndarray, " count"],
    y: Float[np.ndarray, " count"],
) -> Float[np.ndarray, "count channels"]:
    height, width, channels = texture.shape
    planes = np.ascontiguousarray(texture.reshape(-1, channels).T)
    columns, column_weights = _taps(x, width)
    total = np.zeros((channels, len(x)), np.float32)
    for row, row_weight in zip(*_taps(y, height), strict=True):
        near = planes.take(row * width + columns, axis=1)
        total += np.einsum("ctn,tn->cn", near, column_weights) * row_weight
    return total.T


def _resample(texture: FloatRgb, at: Float[np.ndarray, " count"], axis: int) -> FloatRgb:
    lines = np.ascontiguousarray(texture.swapaxes(0, axis))
    indices, weights = _taps(at, len(lines))
    return np.einsum("tnlc,tn->nlc", lines[indices], weights).swapaxes(0, axis)
