"""Flow labels for real footage: HOMDF, run through the very frames that are to be drawn."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from PIL import Image

from vfi_jax.homdf import tracking
from vfi_jax.homdf.settings import QUALITY, WHITE
from vfi_jax.homdf.window import Window as Neighbourhood
from vfi_jax.networks.matcher.camera import Flows, camera_flows, fit_camera
from vfi_jax.ops.bounds import inside, whole
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.warp import warp_each
from vfi_jax.training.task import Window

# About what the matcher sees of a whole frame.
WIDTH, HEIGHT = 224, 128
# Frames back to the first source and on to the second, for each middle frame in turn.
REACHES = ((1, 1), (2, 2), (1, 1), (1, 3), (1, 1), (2, 2), (2, 1))
# A label whose warps miss the true frame by this much, in units of white, counts 1/e.
USUAL_MISS = 0.035
ACTION_CELL = 8

Frames = UInt8[np.ndarray, "frames 3 height width"]
"""Y, U and V, in full range."""


class Label(NamedTuple):
    """What is known of one middle frame."""

    indices: tuple[int, int, int]
    """Of the first source, the middle frame and the second source."""
    flows: Float[np.ndarray, "2 2 height width"]
    confidence: Float[np.ndarray, "height width"]
    camera: Float[np.ndarray, "2 2 3"]
    action: Float[np.ndarray, "rows columns"]
    """What a cross-fade misses once the camera is taken out, on cells of ACTION_CELL pixels."""


def reduced(window: Window) -> Frames:
    """The window lying on its side if it was upright, and stretched to the teacher's size."""
    pictures = (frame.swapaxes(0, 1) if len(frame) > frame.shape[1] else frame for frame in window)
    small = (
        Image.fromarray(p).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR) for p in pictures
    )
    return np.stack([np.asarray(picture.convert("YCbCr")) for picture in small]).transpose(
        0, 3, 1, 2
    )


def labels(frames: Frames) -> list[Label]:
    """One for each frame but the first and the last."""
    memory, steps = tracking.blank_memory((HEIGHT, WIDTH)), {}
    for index in range(1, len(frames) - 1):
        memory, steps[index] = _track(memory, frames[index - 1 : index + 2, 0])
    result = []
    for middle in steps:
        back, on = REACHES[(middle - 1) % len(REACHES)]
        first, second = max(middle - back, 0), min(middle + on, len(frames) - 1)
        flows = list(steps[middle])
        for side, path in enumerate((range(middle - 1, first, -1), range(middle + 1, second))):
            for index in path:
                flows[side] = _follow(flows[side], steps[index][side])
        indices = first, middle, second
        parts = jax.device_get(_judge(frames[list(indices)], jnp.stack(flows)))
        flows, confidence, camera, action = parts
        halved = flows.astype(np.float16), confidence.astype(np.float16)
        result.append(Label(indices, *halved, camera, action))
    return result


@jax.jit
def _track(
    memory: tracking.Memory, lumas: UInt8[Array, "3 height width"]
) -> tuple[tracking.Memory, Flows]:
    """The flows from the middle of three frames to the one before and the one after."""
    before, own, after = lumas.astype(jnp.float32)
    times, neighbours = jnp.array([1.0, -1.0]), jnp.stack([after, before])
    window = Neighbourhood(own, neighbours, times, jnp.ones(2), whole(own.shape))
    memory, found = tracking.step(memory, window, QUALITY)
    return memory, jnp.stack([found.displacement(-1.0), found.displacement(1.0)])


@jax.jit
def _follow(flow: Array, onward: Array) -> Array:
    return flow + warp_each(onward, flow)


@jax.jit
def _judge(frames: UInt8[Array, "3 3 height width"], flows: Flows) -> tuple[Array, ...]:
    sources, truth = frames[::2] / WHITE, frames[1] / WHITE
    misses = box_mean(jnp.abs(warp_each(sources, flows[:, None]) - truth).sum(1), 1)
    # A pixel may well be hidden in one source, so the better of the two counts most.
    miss = 0.75 * misses.min(0) + 0.25 * misses.max(0)
    seen = inside(flows, whole(truth.shape))
    camera = fit_camera(flows, whole(truth.shape))
    steady = camera_flows(camera, truth.shape)
    faded = warp_each(sources, steady[:, None]).mean(0)
    action = jnp.sum((faded - truth) ** 2, 0) * inside(steady, whole(truth.shape)).min(0)
    cells = action.reshape(HEIGHT // ACTION_CELL, ACTION_CELL, -1, ACTION_CELL).mean((1, 3))
    return flows, jnp.exp(-((miss / USUAL_MISS) ** 2)) * seen.max(0), camera, jnp.sqrt(cells)
