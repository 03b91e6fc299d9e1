"""Lets any model be scored: a `Method`, or a function of two RGB frames and a time."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import ArrayLike, Float
from PIL import Image

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.colour import YuvCoding
from vfi_jax.evaluation.scenes.layers import FloatRgb
from vfi_jax.methods.interface import Frame, Interval, Method
from vfi_jax.methods.planes import LUMA_WEIGHTS, Layout, Planes

RgbFunction: TypeAlias = Callable[[FloatRgb, FloatRgb, float], ArrayLike]
"""`function(first, second, t)`, on float32 in 0..1."""
Model: TypeAlias = Method | RgbFunction

# A network overshoots 0..1 a little. A frame whose mean is further out is on another scale.
MEAN_RANGE = (-0.1, 1.5)


def as_method(model: Model, coding: YuvCoding) -> Method:
    return model if hasattr(model, "analyse") else _FunctionMethod(model, coding)  # type: ignore[return-value]


class _Shown(NamedTuple):
    """A source frame as a function sees it."""

    rgb: FloatRgb
    rest: list[Float[np.ndarray, "_height _width"]]
    """What RGB in 0..1 misses of each plane, in code values: alpha, and colours out of range."""


@dataclasses.dataclass(frozen=True)
class _FunctionMethod:
    """What a function cannot be shown is cross-faded, so the conversion costs it no score."""

    function: RgbFunction
    coding: YuvCoding
    run_in = 0
    look_ahead = 0

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        shown = (self._show(frame.planes, layout) for frame in shot)
        for first, second in itertools.pairwise(shown):
            yield Interval(functools.partial(self._render, layout, first, second))

    def _show(self, planes: Planes, layout: Layout) -> _Shown:
        codes = [np.asarray(plane, np.float32) for plane in planes]
        matrix, offsets = self._affine(layout)
        colours = np.stack([_resized(c, codes[0].shape) for c in codes[: len(matrix)]], -1)
        to_rgb = np.full((3, 1), 1 / layout.peak) if len(matrix) == 1 else np.linalg.inv(matrix)
        rgb = np.clip((colours - offsets) @ to_rgb.T, 0, 1).astype(np.float32)
        held = self._codes(rgb, layout, codes)
        return _Shown(rgb, [whole - part for whole, part in zip(codes, held, strict=True)])

    def _render(self, layout: Layout, first: _Shown, second: _Shown, t: float) -> Planes:
        # Copies, because a function may draw into its arguments.
        rgb = _checked(self.function(first.rgb.copy(), second.rgb.copy(), t), first.rgb.shape)
        parts = zip(self._codes(rgb, layout, first.rest), first.rest, second.rest, strict=True)
        codes = [np.clip(drawn + a + t * (b - a), 0, layout.peak) for drawn, a, b in parts]
        if layout.bits is None:
            return tuple(codes)
        return tuple(np.round(c).astype(np.uint8 if layout.bits == 8 else np.uint16) for c in codes)

    def _codes(self, rgb: FloatRgb, layout: Layout, like: list[np.ndarray]) -> list[np.ndarray]:
        """Planes of the sizes of `like`. Alpha is left at zero."""
        matrix, offsets = self._affine(layout)
        colours = np.moveaxis(rgb @ matrix.T + offsets, -1, 0)
        codes = [_resized(c, plane.shape) for c, plane in zip(colours, like, strict=False)]
        return codes + [np.zeros_like(plane) for plane in like[len(codes) :]]

    def _affine(self, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
        if layout.colour == "yuv":
            matrix, offsets = self.coding.affine(layout.bits or 8)
            return (matrix, offsets) if layout.bits else (matrix / 255, offsets / 255)
        weights = np.eye(3) if layout.colour == "rgb" else [LUMA_WEIGHTS]
        return layout.peak * np.array(weights, np.float32), np.zeros(1, np.float32)


def _checked(result: ArrayLike, shape: tuple[int, ...]) -> FloatRgb:
    rgb = np.asarray(result)
    if rgb.shape != shape:
        raise VfiError(f"the function must return a frame of shape {shape}, not {rgb.shape}")
    peak = np.iinfo(rgb.dtype).max if rgb.dtype in (np.uint8, np.uint16) else 1
    rgb = rgb.astype(np.float32) / peak
    if not np.isfinite(rgb).all():
        raise VfiError("the function returned values that are not finite")
    if not MEAN_RANGE[0] <= rgb.mean() <= MEAN_RANGE[1]:
        raise VfiError(f"the function must return 0..1, not {rgb.min():g}..{rgb.max():g}")
    return np.clip(rgb, 0, 1)


def _resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if plane.shape == shape:
        return plane
    image = Image.fromarray(np.ascontiguousarray(plane, np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
