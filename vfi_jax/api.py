"""The library's front door: interpolation of plain arrays."""

import collections
import itertools
import numbers
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame, Method
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.methods.registry import load_method
from vfi_jax.ops.types import Scalar

Picture = Shaped[Array | np.ndarray, "height width *channels"]
"""Grey, grey and alpha, RGB or RGBA. Grey may leave out the channel axis."""

WeightsPath = str | os.PathLike[str] | None

MOST_FACTOR = 1024
OVERSHOOT = 0.5


def interpolate(
    first: Picture,
    second: Picture,
    t: Scalar = 0.5,
    *,
    method: str | None = None,
    preset: str = "quality",
    weights: WeightsPath = None,
) -> Picture:
    """Returns the frame at fraction `t` of the way from `first` to `second`.

    Frames are uint8, uint16, or float in 0..1, and the result has their dtype; it is a NumPy
    array if they are. It works under `jax.jit` and `jax.vmap`, over `t` too, and with a learned
    method under `jax.grad`.
    """
    if jnp.ndim(t) != 0 or not (_is_traced(t) or 0 <= t <= 1):
        raise VfiError(f"t must be one number from 0 to 1, not {t}")
    t = jnp.asarray(t, jnp.float32) if _is_traced(t) else float(t)
    layout = _layout(first)
    shot = [_frame(picture, index, first) for index, picture in enumerate((first, second))]
    (interval,) = load_method(method, preset, weights).analyse(shot, layout)
    made = _join(interval.render(t), first)
    if any(isinstance(value, jax.Array) for value in (first, second, t)) or _is_traced(made):
        return jnp.where(t <= 0, first, jnp.where(t >= 1, second, made))
    return np.array(first if t == 0 else second if t == 1 else made, first.dtype)


def upconvert(
    frames: Iterable[Picture],
    factor: int = 2,
    *,
    method: str | None = None,
    preset: str = "quality",
    weights: WeightsPath = None,
) -> Iterator[Shaped[np.ndarray, "height width *channels"]]:
    """Lazily yields `factor` NumPy frames for each of `frames`, which are one evenly timed shot.

    Each source frame comes out unchanged, followed by the new frames after it. The last one is
    repeated, so that the result lasts as long as the source.
    """
    if not isinstance(factor, numbers.Integral) or not 1 <= factor <= MOST_FACTOR:
        raise VfiError(f"factor must be a whole number from 1 to {MOST_FACTOR}, not {factor}")
    # The copy guards against readers that reuse one buffer.
    return _stream(map(np.array, frames), int(factor), load_method(method, preset, weights))


def _stream(pictures: Iterator[np.ndarray], factor: int, method: Method) -> Iterator[np.ndarray]:
    if (first := next(pictures, None)) is None:
        return
    waiting: collections.deque[np.ndarray] = collections.deque()

    def shot() -> Iterator[Frame]:
        for index, picture in enumerate(itertools.chain([first], pictures)):
            frame = _frame(picture, index, first)
            waiting.append(picture)
            yield frame

    for interval in method.analyse(shot(), _layout(first)):
        yield waiting.popleft()
        for step in range(1, factor):
            yield np.array(_join(interval.render(step / factor), first), first.dtype)
    yield from (waiting[0].copy() for _ in range(factor))


def _layout(picture: Picture) -> Layout:
    channels = picture.shape[2] if picture.ndim == 3 else 1
    if picture.ndim not in (2, 3) or not 1 <= channels <= 4 or 0 in picture.shape:
        raise VfiError(
            f"a frame must be [height, width] or [height, width, 1 to 4], not {picture.shape}; "
            "use jax.vmap for a batch"
        )
    floating = jnp.issubdtype(picture.dtype, jnp.floating)
    if not floating and picture.dtype not in (np.uint8, np.uint16):
        raise VfiError(f"a frame must be uint8, uint16 or float, not {picture.dtype}")
    bits = None if floating else 8 * picture.dtype.itemsize
    return Layout("rgb" if channels > 2 else "grey", bits, alpha=channels % 2 == 0)


def _frame(picture: Picture, index: int, like: Picture) -> Frame:
    if (picture.shape, picture.dtype) != (like.shape, like.dtype):
        raise VfiError(
            f"frame {index} is {picture.dtype} {picture.shape}, "
            f"but the first is {like.dtype} {like.shape}"
        )
    if jnp.issubdtype(picture.dtype, jnp.floating):
        picture = picture.astype(np.float32)
        if not _is_traced(picture):
            _check_range(np.asarray(picture), index)
    channels = jnp.asarray(picture).reshape(*picture.shape[:2], -1)
    return Frame(jnp.unstack(channels, axis=-1), Fraction(index))


def _check_range(picture: np.ndarray, index: int) -> None:
    if not np.isfinite(picture).all():
        raise VfiError(f"frame {index} has values that are not finite")
    # Resampled pictures overshoot a little, and are clipped. This catches 0..255 and -1..1.
    if picture.min() < -OVERSHOOT or picture.max() > 1 + OVERSHOOT:
        low, high = picture.min(), picture.max()
        raise VfiError(f"a float frame must be in 0..1, but frame {index} spans {low:g}..{high:g}")


def _join(planes: Planes, like: Picture) -> Any:
    """The planes in the shape and dtype of `like`, or float32 where JAX has no float64."""
    dtype = jax.dtypes.canonicalize_dtype(like.dtype)
    return jnp.stack(planes, -1).reshape(like.shape).astype(dtype)


def _is_traced(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)
