"""The library's front door: interpolation of plain arrays."""

import collections
import functools
import itertools
import numbers
import os
import reprlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from vfi_jax import arrays
from vfi_jax.arrays import Pixels, is_traced
from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame, Interval, Method, scan_intervals
from vfi_jax.methods.motion import kinematics
from vfi_jax.methods.motion.kinematics import Motion
from vfi_jax.methods.registry import load_method
from vfi_jax.video.timeline import MAX_FACTOR

WeightsPath = str | os.PathLike[str] | None


def interpolate(
    first: Any,
    second: Any,
    t: Any = 0.5,
    *,
    method: str | None = None,
    preset: str = "quality",
    weights: WeightsPath = None,
) -> Any:
    """Returns the frame at fraction `t` of the way from `first` to `second`.

    Frames are NumPy or JAX arrays, PIL images or torch tensors: uint8, uint16, or float in 0..1.
    The result is of their kind. A sequence of times gives a stack of frames, from one analysis.
    It works under `jax.jit` and `jax.vmap`, over `t` too, and with a learned method under
    `jax.grad`.
    """
    times = _times(t)
    (start, give_back), (end, _) = arrays.accept(first), arrays.accept(second)
    layout = arrays.layout_of(start.shape, start.dtype)
    (interval,) = _load(method, preset, weights).analyse(list(_shot([start, end])), layout)

    def draw(time: Any) -> Pixels:
        if not is_traced(time) and time in (0, 1):
            return end if time else start
        made = arrays.from_planes(interval.render(time), start)
        if is_traced(time):
            made = jnp.where(time <= 0, start, jnp.where(time >= 1, end, made))
        return arrays.nan_unless_in_range(made, start, end)

    if not times.ndim:
        made = draw(times if is_traced(times) else float(times))
    elif is_traced(times):
        made = lax.map(draw, times)
    else:
        made = arrays.stack([draw(float(time)) for time in times])
    in_jax = is_traced(made) or any(isinstance(value, jax.Array) for value in (second, t))
    return jnp.asarray(made) if in_jax else give_back(made)


def upconvert(
    frames: Iterable[Any],
    factor: int = 2,
    *,
    method: str | None = None,
    preset: str = "quality",
    weights: WeightsPath = None,
) -> Iterator[Any]:
    """Lazily yields `factor` frames for each of `frames`, which are one evenly timed shot.

    Each source frame comes out unchanged, followed by the new frames after it. The last one is
    repeated, so that the result lasts as long as the source. JAX arrays come out as NumPy's.
    """
    times = _times_of(factor)
    if not isinstance(frames, Iterable):
        raise VfiError(f"frames must be an iterable of frames, not {type(frames).__name__}")
    on_host = (np.asarray(frame) if isinstance(frame, jax.Array) else frame for frame in frames)
    return _stream(map(arrays.accept, on_host), times, _load(method, preset, weights))


def interpolate_clip(
    clip: Any,
    factor: int = 2,
    *,
    method: str | None = None,
    preset: str = "quality",
    weights: WeightsPath = None,
) -> Any:
    """Returns the frames of `upconvert` for a clip `[T, h, w, c]`, as one `[factor T, h, w, c]`.

    It is a pure function. Under `jax.jit` or `jax.vmap` it is one `lax.scan` over time, so its
    program does not grow with the clip.
    """
    times = _times_of(factor)
    pixels, give_back = arrays.accept_clip(clip)
    layout = arrays.layout_of(pixels.shape[1:], pixels.dtype)
    loaded = _load(method, preset, weights)
    if not is_traced(pixels):
        made = arrays.stack(list(_frames(iter(np.asarray(pixels)), times, loaded)))
        return made if is_traced(made) else give_back(made)
    if len(pixels) == 1 or not times:
        return jnp.repeat(pixels, factor, 0)

    def draw(interval: Interval) -> Array:
        return lax.map(
            lambda t: arrays.from_planes(interval.render(t), pixels[0]), np.float32(times)
        )

    new = scan_intervals(loaded, jax.vmap(arrays.to_planes)(pixels), layout, draw)
    intervals = jnp.concatenate([pixels[:-1, None], arrays.nan_unless_in_range(new, pixels)], 1)
    return jnp.concatenate([lax.collapse(intervals, 0, 2), jnp.repeat(pixels[-1:], factor, 0)])


def estimate_motion(clip: Any, *, preset: str = "quality") -> Motion:
    """Returns HOMDF's motion from each frame of a clip `[T, h, w, c]` to the next.

    The arrays are JAX's if the clip is, and else NumPy's. It works under `jax.jit` and `jax.vmap`.
    """
    pixels = arrays.accept_clip(clip).pixels
    layout = arrays.layout_of(pixels.shape[1:], pixels.dtype)
    if len(pixels) < 2:
        raise VfiError("motion needs a clip of at least two frames")
    homdf = _load("homdf", preset, None)
    if is_traced(pixels):
        motion = kinematics.scan(homdf, jax.vmap(arrays.to_planes)(pixels), layout)
        return jax.tree.map(lambda leaf: arrays.nan_unless_in_range(leaf, pixels), motion)
    each = kinematics.stream(homdf, list(_shot(np.asarray(pixels))), layout)
    motion = jax.tree.map(lambda *leaves: arrays.stack(list(leaves)), *each)
    return jax.tree.map(jnp.asarray, motion) if isinstance(clip, jax.Array) else motion


def _load(method: str | None, preset: str, weights: WeightsPath) -> Any:
    return _shipped(method, preset) if weights is None else load_method(method, preset, weights)


_shipped = functools.cache(load_method)


def _times(t: Any) -> Any:
    if any(map(is_traced, jax.tree.leaves(t))):
        if (traced := jnp.asarray(t, jnp.float32)).ndim <= 1:
            return traced
    else:
        try:
            times = np.asarray(t if not isinstance(t, str | bytes) else None, np.float64)
        except (TypeError, ValueError):
            times = np.array(np.nan)
        if times.ndim <= 1 and times.size and ((times >= 0) & (times <= 1)).all():
            return times
    raise VfiError(f"t must be a number from 0 to 1, or a sequence of them, not {reprlib.repr(t)}")


def _times_of(factor: int) -> list[float]:
    if not isinstance(factor, numbers.Integral) or not 1 <= factor <= MAX_FACTOR:
        raise VfiError(f"factor must be a whole number from 1 to {MAX_FACTOR}, not {factor}")
    return [step / int(factor) for step in range(1, factor)]


def _shot(frames: Iterable[Pixels]) -> Iterator[Frame]:
    first = None
    for index, frame in enumerate(frames):
        first = frame if first is None else first
        arrays.check_alike(frame, first, index)
        yield Frame(arrays.to_planes(frame, index), Fraction(index))


def _stream(given: Iterator[arrays.Given], times: list[float], method: Method) -> Iterator[Any]:
    if (first := next(given, None)) is not None:
        # The copy guards against readers that reuse one buffer.
        copies = (np.array(frame.pixels) for frame in itertools.chain([first], given))
        yield from map(first.give_back, _frames(copies, times, method))


def _frames(sources: Iterator[np.ndarray], times: list[float], method: Method) -> Iterator[Pixels]:
    first = next(sources)
    layout = arrays.layout_of(first.shape, first.dtype)
    waiting: collections.deque[np.ndarray] = collections.deque()

    def noted() -> Iterator[np.ndarray]:
        for source in itertools.chain([first], sources):
            waiting.append(source)
            yield source

    for interval in method.analyse(_shot(noted()), layout):
        yield waiting.popleft()
        yield from (arrays.from_planes(interval.render(t), first) for t in times)
    yield from itertools.repeat(waiting[0], len(times) + 1)
