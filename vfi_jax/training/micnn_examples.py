"""Triplets for micnn, cut from the dataset's windows or rendered."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.scenes.endless import random_scene
from vfi_jax.methods.planes import LUMA_WEIGHTS
from vfi_jax.training.data.sampling import Frames, random_crop, random_flips, shuffled
from vfi_jax.training.task import Config, Examples, Window

# A rendered triplet serves this many examples, under different flips and noise.
USES_OF_A_SCENE = 4
SCENES_AT_HAND = 256
# In pixels a frame. A triplet spans two frames.
SCENE_SPEED = 8
PAN_SPEED = 6
MOST_SCENE_NOISE = 1.5 / 255


@dataclasses.dataclass(frozen=True)
class DataConfig:
    """The defaults are the paper's: whole triplets, in either order. Shares are of all examples."""

    height: int = 256
    width: int = 448
    flips: bool = False
    reduction: int = 1
    """Real frames shrink by a whole factor up to this, so that their motion fits a small crop."""
    rendered_share: float = 0.0
    panned_share: float = 0.0
    """The crop moves steadily, which adds a pan."""
    strided_share: float = 0.0
    """Takes every second frame, which doubles the motion."""
    distrusted_share: float = 0.0
    """A pyramid's finest level starts from only part of the motion that the coarser ones found."""


def build(config: Config, windows: Sequence[Window], training: bool) -> Examples:
    data, seed = DataConfig(**config["data"]), config["seed"]
    if min(data.height, data.width, data.reduction) < 1:
        raise VfiError("config.data.height, width and reduction must be at least 1")
    if not training:
        data, seed = DataConfig(data.height, data.width, reduction=data.reduction), 0

    @functools.lru_cache(maxsize=2 * SCENES_AT_HAND)
    def scene(number: int) -> Frames:
        return _render(windows, data, np.random.default_rng([seed, number, 1]))

    def example(index: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([seed, index, 0])
        if rng.random() < data.rendered_share:
            batch = int(index * data.rendered_share) // (USES_OF_A_SCENE * SCENES_AT_HAND)
            frames = scene(batch * SCENES_AT_HAND + int(rng.integers(SCENES_AT_HAND)))
            noise = rng.standard_normal((*frames.shape[:3], 1), np.float32)
            frames = frames + MOST_SCENE_NOISE * rng.random() ** 2 * noise
        else:
            frames = _cut(shuffled(windows, seed, index), data, rng)
        frames = random_flips(frames, rng) if data.flips else frames
        if config["model"]["channels"] == 1:
            frames = frames @ np.array(LUMA_WEIGHTS, np.float32)[:, None]
        first, truth, second = frames[:: rng.choice([-1, 1])]  # The temporal swap
        trust = rng.random() if rng.random() < data.distrusted_share else 1
        return {
            "first": first,
            "truth": truth,
            "second": second,
            "coarse_trust": np.array(trust, np.float32),
        }

    return example


def _cut(window: Window, data: DataConfig, rng: np.random.Generator) -> Frames:
    stride = 2 if len(window) >= 5 and rng.random() < data.strided_share else 1
    start = int(rng.integers(len(window) - 2 * stride))
    frames = np.stack([window[start + k * stride] for k in range(3)])
    pan = PAN_SPEED if rng.random() < data.panned_share else 0
    factor = int(rng.integers(data.reduction)) + 1
    crops = random_crop(frames, factor * data.height, factor * data.width, rng, pan)
    blocks = crops.reshape(3, data.height, factor, data.width, factor, -1)
    return blocks.mean((2, 4), np.float32) / 255


def _render(windows: Sequence[Window], data: DataConfig, rng: np.random.Generator) -> Frames:
    pictures = [windows[int(index)][0] for index in rng.integers(len(windows), size=2)]
    scene = random_scene(rng, data.height, data.width, pictures=pictures, speed=SCENE_SPEED)
    return np.stack([scene.picture(t) for t in (-1, 0, 1)])
