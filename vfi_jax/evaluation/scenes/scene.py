"""A stack of layers under a light."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

from vfi_jax.evaluation.scenes.layers import FloatRgb, Layer, Points

Field: TypeAlias = Float[np.ndarray, "height width 2"]
Light: TypeAlias = Callable[[FloatRgb, float], FloatRgb]


@dataclasses.dataclass(frozen=True, eq=False)
class Scene:
    """Layers from back to front; the first is opaque. Time counts source frames.

    Fields are `(x, y)` in pixels, and belong to the foremost layer that covers half of a pixel.
    """

    height: int
    width: int
    layers: tuple[Layer, ...]
    light: Light | None = None
    length: int = 2
    """How many source frames, from t = 0, the scene was composed for."""

    def picture(self, t: float) -> FloatRgb:
        """RGB in 0..1."""
        canvas = np.empty((self.height, self.width, 3), np.float32)
        for _, layer, window in self._in_view(t):
            layer.paint(canvas[window], self._grid[window], t)
        np.clip(canvas, 0, 1, out=canvas)
        return canvas if self.light is None else np.clip(self.light(canvas, t), 0, 1)

    def pictures(self, factor: int = 1) -> Iterator[FloatRgb]:
        """The source frames, with `factor - 1` true frames inside each interval."""
        return (self.picture(step / factor) for step in range(factor * (self.length - 1) + 1))

    def velocity(self, t: float) -> Field:
        return self._field(t, lambda layer, points: layer.velocity(points, t))

    def acceleration(self, t: float) -> Field:
        return self._field(t, lambda layer, points: layer.acceleration(points, t))

    def flow(self, start: float, end: float) -> Field:
        """From each pixel at `start` to where its surface is at `end`, seen or not."""
        return self._field(start, lambda layer, points: layer.carry(points, start, end) - points)

    def occluded(self, start: float, end: float) -> Bool[np.ndarray, "height width"]:
        """The pixels at `start` whose surface is covered or out of the frame at `end`."""
        flow = self.flow(start, end)
        x, y = self._grid.real + flow[..., 0], self._grid.imag + flow[..., 1]
        hidden = (x < -0.5) | (x > self.width - 0.5) | (y < -0.5) | (y > self.height - 0.5)
        owners = self.owners(start)
        for depth, layer, _ in self._in_view(end):
            hidden |= (owners < depth) & (layer.opacity(x + 1j * y, end) > 0.5)
        return hidden

    def owners(self, t: float) -> Int[np.ndarray, "height width"]:
        """The index of the layer that each pixel shows."""
        owners = np.zeros(self._grid.shape, np.intp)
        for depth, layer, window in self._in_view(t):
            owners[window][layer.opacity(self._grid[window], t) > 0.5] = depth
        return owners

    @functools.cached_property
    def _grid(self) -> Points:
        return np.arange(self.width) + 1j * np.arange(self.height)[:, None]

    def _in_view(self, t: float) -> Iterator[tuple[int, Layer, tuple[slice, slice]]]:
        for depth, layer in enumerate(self.layers):
            window = layer.window(t)
            if self._grid[window].size:
                yield depth, layer, window

    def _field(self, t: float, measure: Callable[[Layer, Points], Points]) -> Field:
        owners = self.owners(t)
        field = np.zeros_like(self._grid)
        for depth, layer in enumerate(self.layers):
            shown = owners == depth
            field[shown] = measure(layer, self._grid[shown])
        return np.stack([field.real, field.imag], axis=-1).astype(np.float32)
