"""Examples for the matcher: real crops with a teacher's flow, and rendered bodies over them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from vfi_jax.errors import VfiError
from vfi_jax.networks.matcher.network import STRIDE
from vfi_jax.ops.bounds import inside, whole
from vfi_jax.ops.warp import grid, warp_each
from vfi_jax.training.data import teacher
from vfi_jax.training.data.bodies import random_bodies, render
from vfi_jax.training.data.colour import ZERO_CHROMA, Pictures, turn_hues
from vfi_jax.training.data.sampling import in_lane
from vfi_jax.training.data.teacher import ACTION_CELL, HEIGHT, WIDTH, Frames, Label
from vfi_jax.training.task import Config, Examples, Window

# Of rendered bodies, in pixels from one source to the other.
BODY_SPEED = 28.0
# Bodies that are cut from the very picture behind them.
CAMOUFLAGED_SHARE = 0.5
MOST_NOISE = 3 / 255


@dataclasses.dataclass(frozen=True)
class DataConfig:
    crop: int = 80
    rendered_share: float = 0.33
    """Bodies over a still picture, tiles or a flat colour, where all flow is exact."""
    mixed_share: float = 0.12
    """Bodies over real motion."""
    pool: int = 1000
    """Windows at hand with their labels. Each takes about 3 MB."""
    uses: int = 100
    """The pool moves on by one window after this many examples."""
    lanes: int = 1
    """Separate pools. With one for each of `data_workers`, no two workers prepare the same."""


class _Background(NamedTuple):
    frames: UInt8[np.ndarray, "3 3 height width"]
    """The new frame, then both sources."""
    label: Label
    t: float
    drift: Float[np.ndarray, "2 3"]
    """An affine motion from one source to the other, which is left in on purpose."""


def build(config: Config, windows: Sequence[Window], training: bool) -> Examples:
    data, seed = DataConfig(**config["data"]), config["seed"] if training else 0
    counts, lanes = (data.pool, data.uses, data.lanes), data.lanes if training else 1
    if data.crop % STRIDE or not 0 < data.crop <= HEIGHT or min(counts) < 1:
        raise VfiError(
            f"config.data.crop must be a multiple of {STRIDE} up to {HEIGHT}, "
            "and pool, uses and lanes at least 1"
        )
    order = np.random.default_rng(seed).permutation(len(windows))

    @functools.lru_cache(maxsize=2 * data.pool)
    def labelled(number: int) -> tuple[Frames, list[Label]]:
        frames = teacher.reduced(windows[number])
        return frames, teacher.labels(frames)

    def example(index: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([seed, index])
        lane, turn = in_lane(index, config["batch_size"], lanes)
        own = order[lane % len(order) :: lanes]

        def any_label() -> tuple[Frames, Label]:
            place = turn // data.uses + rng.integers(data.pool)
            frames, labels = labelled(int(own[place % len(own)]))
            return frames, labels[rng.integers(len(labels))]

        frames, label = max(any_label(), any_label(), key=lambda found: found[1].action.max())
        kind = rng.random() if training else 1.0
        cartoon = kind < data.rendered_share / 5
        if kind < data.rendered_share:
            background = _still(frames[0], label, cartoon, rng)
        else:
            background = _filmed(frames, label, rng)
        pictures, seen, flows, confidence = _cut(background, data.crop, rng)
        if kind < data.rendered_share + data.mixed_share:
            skin = frames if rng.random() < CAMOUFLAGED_SHARE else any_label()[0]
            texture = skin[0] / np.float32(255) - ZERO_CHROMA
            times = (0, -background.t, 1 - background.t)
            bodies = random_bodies(rng, texture, times, data.crop, BODY_SPEED, cartoon=cartoon)
            pictures, body_flows, shown = jax.device_get(render(bodies, texture, pictures))
            flows, confidence = (
                np.where(shown, body_flows[1:], flows),
                np.maximum(confidence, shown),
            )
        truth, *sources = _recoloured(pictures, rng) if training else pictures
        order_in_time = slice(None, None, rng.choice([-1, 1]))
        return {
            "sources": np.concatenate([sources, seen[:, None]], 1)[order_in_time],
            "t": np.float32(background.t if order_in_time.step > 0 else 1 - background.t),
            "flows": flows[order_in_time],
            "confidence": confidence,
            "truth": np.moveaxis(truth + ZERO_CHROMA, 0, -1).clip(0, 1),
        }  # type: ignore[return-value]

    return example


def _filmed(frames: Frames, label: Label, rng: np.random.Generator) -> _Background:
    first, middle, second = label.indices
    drift = _drift(rng, 3.0 if rng.random() < 0.2 else 0.4)
    return _Background(
        frames[[middle, first, second]], label, (middle - first) / (second - first), drift
    )


def _still(
    picture: UInt8[np.ndarray, "3 height width"],
    like: Label,
    cartoon: bool,
    rng: np.random.Generator,
) -> _Background:
    drift, chance = _drift(rng, 6 * rng.random() ** 3), rng.random()
    if chance < 0.15:  # Of all the matches in repeating tiles, the nearest is meant.
        period = rng.integers(4, 21, 2)
        tile = rng.integers(256, size=(3, *rng.integers(2, 9, 2))) // [[[1]], [[2]], [[2]]]
        rows, columns = (
            np.arange(side) % p * n // p
            for side, p, n in zip((HEIGHT, WIDTH), period, tile.shape[1:], strict=True)
        )
        picture = (tile[:, rows][..., columns] + [[[0]], [[64]], [[64]]]).astype(np.uint8)
        drift = np.zeros((2, 3))
        drift[rng.integers(2), 2] = 0.3 * period.min() * rng.uniform(-1, 1)
    elif cartoon and chance < 0.6:
        picture, drift = np.broadcast_to(picture[:, :1, :1], picture.shape), np.zeros((2, 3))
    at_rest = like._replace(
        flows=np.zeros_like(like.flows),
        confidence=np.ones_like(like.confidence),
        camera=np.zeros_like(like.camera),
        action=np.ones_like(like.action),
    )
    t = 0.5 if rng.random() < 0.6 else rng.uniform(0.05, 0.95)
    return _Background(np.stack([picture] * 3), at_rest, t, drift)


def _drift(rng: np.random.Generator, pixels: float) -> Float[np.ndarray, "2 3"]:
    return rng.normal(0, pixels, (2, 3)) * (0.008, 0.008, 1)


def _cut(background: _Background, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A square around the action, at any scale and symmetry, with the camera taken out."""
    label, centred = background.label, np.eye(3)
    centred[:2, 2] = -(size - 1) / 2
    scale = min(rng.uniform(0.7, 1.35), (HEIGHT - 1) / size)
    odds = label.action.ravel().astype(np.float64) ** 2 + 1e-9
    row, column = divmod(rng.choice(len(odds), p=odds / odds.sum()), label.action.shape[1])
    centre = (np.array([column, row]) + 0.5) * ACTION_CELL + rng.normal(0, size / 8, 2)
    view = np.eye(3)
    view[:2, :2] = scale * np.diag(rng.choice([-1, 1], 2))[:: rng.choice([-1, 1])]
    view[:2, 2] = np.clip(
        centre, scale * size / 2, np.array([WIDTH, HEIGHT]) - 1 - scale * size / 2
    )
    maps = [view @ centred]
    for camera, time in zip(label.camera, (-background.t, 1 - background.t), strict=True):
        shot, drifted = np.eye(3), np.eye(3)
        shot[:2] += np.roll(camera, -1, 1)
        drifted[:2] += time * background.drift
        maps.append(shot @ view @ drifted @ centred)
    forward, inverse = np.array(maps, np.float32), np.linalg.inv(maps[1:]).astype(np.float32)
    labels = np.concatenate([label.flows.reshape(4, HEIGHT, WIDTH), label.confidence[None]])
    return jax.device_get(_resample(size, background.frames, labels, forward, inverse))


@functools.partial(jax.jit, static_argnums=0)
def _resample(
    size: int, frames: Array, labels: Array, forward: Array, inverse: Array
) -> tuple[Array, ...]:
    """`forward` maps the square into each frame, and `inverse` each source back into it."""

    def mapped(maps: Array, points: Array) -> Array:
        columns = jnp.unstack(maps[:, :2, :, None, None], axis=2)
        return columns[0] * points[:, :1] + columns[1] * points[:, 1:] + columns[2]

    here = jnp.stack(grid((size, size)))[None]
    there = mapped(forward, here)
    pictures = warp_each(frames / 255 - ZERO_CHROMA, (there - here)[:, None])
    taught = warp_each(labels.astype(jnp.float32), there[0] - here[0])
    flows = mapped(inverse, there[:1] + taught[:4].reshape(2, 2, size, size)) - here
    return pictures, inside(there[1:] - here, whole((HEIGHT, WIDTH))), flows, taught[4]


def _recoloured(pictures: Pictures, rng: np.random.Generator) -> Pictures:
    """Varies tone, hue, light over time and grain."""
    pictures = turn_hues(pictures, rng)
    contrast = rng.uniform(0.4, 1.2) * rng.choice([-1, 1], p=[0.15, 0.85])
    fading = rng.normal(0, 0.02) * (rng.random() < 0.15) * np.array([0, -1, 1])[:, None, None]
    lumas = 0.5 + contrast * (pictures[:, 0] - 0.5) + rng.normal(0, 0.05) + fading
    if rng.random() < 0.3:
        lumas[1:] += MOST_NOISE * rng.random() * rng.standard_normal(lumas[1:].shape)
    pictures[:, 0] = lumas.clip(0, 1)
    return pictures
