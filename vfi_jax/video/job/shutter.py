"""Motion blur: the light that an open shutter gathers along the motion."""

import math

import jax.numpy as jnp

from vfi_jax.methods.interface import Interval
from vfi_jax.methods.planes import Planes
from vfi_jax.ops.types import Flow, Plane, Scalar
from vfi_jax.programs import program
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.linear_light import Colours, from_linear, to_linear

# Between samples the fastest thing moves one pixel, or this share of a large frame's shorter side.
SAMPLE_SHARE = 1 / 540
# For one source picture's part of an exposure. It bounds the cost of violent motion.
MAX_SAMPLES = 16
# Samples of a whole interval, for a method that does not tell its motion.
BLIND_SAMPLES = 16


class Light:
    """A weighted sum of frames, in linear light."""

    def __init__(self, format: Format) -> None:
        self._colours = Colours.of(format)
        self._sample_pixels = max(1, min(format.width, format.height) * SAMPLE_SHARE)
        self._sum: tuple[Plane, ...] | None = None
        self._seconds = 0.0

    def add(self, planes: Planes, seconds: float) -> None:
        self._sum = _add(self._colours, self._sum, planes, seconds)
        self._seconds += seconds

    def add_path(self, interval: Interval, start: float, stop: float, seconds: float) -> None:
        """Adds the frames from fraction `start` of the interval to `stop`, by the midpoint rule."""
        whole: float = BLIND_SAMPLES
        if interval.motion is not None:
            whole = float(_longest(interval.motion())) / self._sample_pixels
        count = min(max(math.ceil(whole * (stop - start)), 1), MAX_SAMPLES)
        for index in range(count):
            t = start + (stop - start) * (index + 0.5) / count
            self.add(interval.render(t), seconds / count)

    def average(self) -> Planes:
        assert self._sum is not None
        return _average(self._colours, self._sum, self._seconds)


@program()
def _longest(flow: Flow) -> Scalar:
    return jnp.nan_to_num(jnp.sqrt(jnp.max(flow[..., 0] ** 2 + flow[..., 1] ** 2)))


@program(static=1)
def _add(
    colours: Colours, total: tuple[Plane, ...] | None, planes: Planes, weight: Scalar
) -> tuple[Plane, ...]:
    weighted = tuple(weight * channel for channel in to_linear(planes, colours))
    return weighted if total is None else tuple(map(jnp.add, total, weighted))


@program(static=1)
def _average(colours: Colours, total: tuple[Plane, ...], weight: Scalar) -> Planes:
    return from_linear(tuple(channel / weight for channel in total), colours)
