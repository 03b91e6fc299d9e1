"""The caller's pictures as arrays and planes, and back again."""

import reprlib
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from vfi_jax.errors import VfiError
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.programs import program

Pixels = Shaped[Array | np.ndarray, "..."]
"""Channels last: grey, grey and alpha, RGB or RGBA. Grey may leave out the channel axis."""

MOST_CHANNELS = 4
# Resampled pictures overshoot 0..1 a little, and are clipped. This catches 0..255 and -1..1.
OVERSHOOT = 0.5
# Pillow's modes whose numbers are brightness. The others are indices, inks or single bits.
PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I;16", "F")


class Given(NamedTuple):
    pixels: Pixels
    give_back: Callable[[Pixels], Any]
    """Makes a result the same kind of thing. It may have more leading axes."""


def accept(picture: Any, leading_axes: int = 0) -> Given:
    """Takes a NumPy or JAX array, a PIL image or a torch tensor, and imports neither library."""
    if isinstance(picture, jax.Array):
        return Given(picture, jnp.asarray)
    if isinstance(picture, np.ndarray):
        return Given(np.asarray(picture), lambda made: np.array(made, picture.dtype))
    if (torch := sys.modules.get("torch")) and isinstance(picture, torch.Tensor):
        return _from_torch(torch, picture, leading_axes)
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(picture, pillow.Image):
        return _from_pillow(pillow, picture)
    raise VfiError(
        "a frame must be a NumPy or JAX array, a PIL image or a torch tensor, "
        f"not {type(picture).__name__}"
    )


def accept_clip(clip: Any) -> Given:
    """Also takes a list of frames."""
    if not hasattr(clip, "shape") and not (isinstance(clip, list | tuple) and clip):
        raise VfiError(f"a clip must be an array or a list of frames, not {reprlib.repr(clip)}")
    if hasattr(clip, "shape"):
        given = accept(clip, 1)
    else:
        frames = [accept(frame) for frame in clip]
        for index, frame in enumerate(frames):
            check_alike(frame.pixels, frames[0].pixels, index)
        given = Given(stack([frame.pixels for frame in frames]), frames[0].give_back)
    if given.pixels.ndim not in (3, 4) or not len(given.pixels):
        raise VfiError(
            "a clip must be [frames, height, width] or [frames, height, width, 1 to 4], "
            f"not {given.pixels.shape}; use jax.vmap for a batch"
        )
    return given


def layout_of(shape: tuple[int, ...], dtype: np.dtype) -> Layout:
    """Of one frame."""
    channels = shape[2] if len(shape) == 3 else 1
    if len(shape) not in (2, 3) or not 1 <= channels <= MOST_CHANNELS or 0 in shape:
        raise VfiError(
            f"a frame must be [height, width] or [height, width, 1 to 4], not {shape}; "
            "use jax.vmap for a batch"
        )
    floating = jnp.issubdtype(dtype, jnp.floating)
    if not floating and dtype not in (np.uint8, np.uint16):
        raise VfiError(f"a frame must be uint8, uint16 or float, not {dtype}")
    bits = None if floating else 8 * dtype.itemsize
    return Layout("rgb" if channels > 2 else "grey", bits, alpha=channels % 2 == 0)


def check_alike(frame: Pixels, first: Pixels, index: int) -> None:
    if (frame.shape, frame.dtype) != (first.shape, first.dtype):
        raise VfiError(
            f"frame {index} is {frame.dtype} {frame.shape}, "
            f"but the first is {first.dtype} {first.shape}"
        )


def to_planes(frame: Pixels, index: int = 0) -> Planes:
    """Refuses floats far outside 0..1, unless they are traced: then see `nan_unless_in_range`."""
    if jnp.issubdtype(frame.dtype, jnp.floating) and not is_traced(frame):
        frame = np.asarray(frame, np.float32) if isinstance(frame, np.ndarray) else frame
        _check_range(np.asarray(frame, np.float32), index)
    return _split(frame)


def from_planes(planes: Planes, like: Pixels) -> Array:
    """In the shape and dtype of the frame `like`, or float32 where JAX has no float64."""
    return _join(like.shape, jax.dtypes.canonicalize_dtype(like.dtype).name, planes)


def nan_unless_in_range(made: Array, *sources: Pixels) -> Array:
    """No error can be raised about traced values, so NaN stands for it."""
    for source in sources:
        if is_traced(source) and jnp.issubdtype(source.dtype, jnp.floating):
            made = jnp.where(jnp.all(jnp.abs(source - 0.5) <= 0.5 + OVERSHOOT), made, jnp.nan)
    return made


def stack(frames: list[Any]) -> Any:
    return jnp.stack(frames) if any(map(is_traced, frames)) else np.stack(frames)


def is_traced(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


@program()
def _split(frame: Pixels) -> Planes:
    if jnp.issubdtype(frame.dtype, jnp.floating):
        frame = frame.astype(jnp.float32)
    return jnp.unstack(frame.reshape(*frame.shape[:2], -1), axis=-1)


@program(static=2)
def _join(shape: tuple[int, ...], dtype: str, planes: Planes) -> Array:
    return jnp.stack(planes, -1).reshape(shape).astype(dtype)


def _check_range(frame: np.ndarray, index: int) -> None:
    if not np.isfinite(frame).all():
        raise VfiError(f"frame {index} has values that are not finite")
    if (low := frame.min()) < -OVERSHOOT or frame.max() > 1 + OVERSHOOT:
        raise VfiError(
            f"a float frame must be in 0..1, but frame {index} spans {low:g}..{frame.max():g}"
        )


def _from_pillow(pillow: Any, image: Any) -> Given:
    if image.mode in ("I", "I;16B", "I;16L", "I;16N"):
        pixels = np.asarray(image).clip(0, 2**16 - 1).astype(np.uint16)
    elif image.mode in PLAIN_MODES and "transparency" not in image.info:
        pixels = np.asarray(image)
    else:
        mode = "L" if image.mode in ("1", "L", "La") else "RGB"
        pixels = np.asarray(image.convert(mode + "A" * image.has_transparency_data))

    def give_back(made: Pixels) -> Any:
        if made.ndim > pixels.ndim:
            return [give_back(frame) for frame in np.asarray(made)]
        return pillow.fromarray(np.array(made, pixels.dtype))

    return Given(pixels, give_back)


def _from_torch(torch: Any, tensor: Any, leading_axes: int) -> Given:
    """Channels may come first, as is usual there, and then do in the result too."""
    on_host = tensor.detach().cpu()
    pixels = (on_host.float() if tensor.is_floating_point() else on_host).numpy()
    shape = pixels.shape[leading_axes:]
    channels_first = len(shape) == 3 and shape[0] <= MOST_CHANNELS < shape[2]

    def give_back(made: Pixels) -> Any:
        array = np.array(
            np.moveaxis(np.asarray(made), -1, -3) if channels_first else made, order="C"
        )
        return torch.from_numpy(array).to(tensor.device, tensor.dtype)

    return Given(np.moveaxis(pixels, -3, -1) if channels_first else pixels, give_back)
