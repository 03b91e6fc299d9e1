"""Examples for the hybrid: crops of HOMDF's evidence, with the true frame.

Running HOMDF costs more than a training step, so each shot serves many examples. They are drawn
from a pool that slides along an endless list of shots, and so remain a function of their index.
"""

import dataclasses
import functools
from collections.abc import Sequence
from fractions import Fraction

import jax
import numpy as np

from vfi_jax.errors import VfiError
from vfi_jax.homdf.settings import QUALITY
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.motion.posterior import evidence_at
from vfi_jax.methods.motion.tracked import track_shot
from vfi_jax.methods.planes import Layout
from vfi_jax.ops.pyramid import halve
from vfi_jax.training import matcher_examples, matcher_task
from vfi_jax.training.data.colour import ZERO_CHROMA
from vfi_jax.training.data.hybrid_shots import Shot, ShotConfig, degraded, random_shot
from vfi_jax.training.data.sampling import in_lane, shuffled
from vfi_jax.training.task import Config, Examples, Window

Row = dict[str, np.ndarray]

SOURCE_PLANES = ("frames", "chroma", "outer_residuals", "overlay")
VECTORS = ("span", "acceleration", "unprojected_span")
REGION_PLANES = (*VECTORS, "uncertainty", "coverage", "still", "weights", "hold", "light", "truth")
PLANES = (*SOURCE_PLANES, *REGION_PLANES, "true_chroma")
# A shot's first and last intervals are rare in real use.
INNER_PREFERENCE = 2.0
# Of this many crops, the one where HOMDF most often found no match has the most to teach.
CROP_TRIES = 3

_halve = jax.jit(halve)


@dataclasses.dataclass(frozen=True)
class DataConfig(ShotConfig):
    crop: int = 96
    pool: int = 400
    """Shots at hand. Each takes about 5 MB at the default size."""
    uses: int = 64
    """Examples drawn from a shot before it leaves the pool, on average."""
    lanes: int = 1
    """Separate pools. With one for each of `data_workers`, no two workers prepare the same."""


def build(config: Config, windows: Sequence[Window], training: bool) -> Examples:
    if config.get("stage") == matcher_task.STAGE:
        return matcher_examples.build(config, windows, training)
    data, seed = DataConfig(**config["data"]), config["seed"]
    if not (0 < data.crop <= data.size and data.size % 4 == data.crop % 4 == 0):
        raise VfiError("config.data.crop and size must be multiples of 4, and the crop no larger")
    if min(data.pool, data.uses, data.lanes) < 1:
        raise VfiError("config.data.pool, uses and lanes must be at least 1")
    if not training:
        data, seed = (
            dataclasses.replace(data, rendered_share=0, bodies_share=0, off_centre_share=0),
            0,
        )

    @functools.lru_cache(maxsize=2 * data.pool)
    def analysed(number: int) -> list[Row]:
        rng = np.random.default_rng([seed, number, 1])
        shot = random_shot(shuffled(windows, seed, number), windows, data, rng)
        return _analyse(degraded(shot, rng) if training else shot)

    def from_pool(index: int, rng: np.random.Generator) -> int:
        lane, place = in_lane(index, config["batch_size"], data.lanes)
        newest = place // data.uses + data.pool // 4
        return int(rng.integers(max(newest - data.pool, 0), newest + 1)) * data.lanes + lane

    def example(index: int) -> Row:
        rng = np.random.default_rng([seed, index, 0])
        rows = analysed(from_pool(index, rng) if training else index // 2)
        odds = np.array([INNER_PREFERENCE if row["surrounded"].all() else 1 for row in rows])
        return _crop(flip(rows[rng.choice(len(rows), p=odds / odds.sum())], rng), data.crop, rng)

    return example


def _analyse(shot: Shot) -> list[Row]:
    sources, truths = (
        np.round(255 * (pictures + ZERO_CHROMA).clip(0, 1)).astype(np.uint8)
        for pictures in shot[:2]
    )
    frames = (Frame(tuple(source), Fraction(time)) for time, source in enumerate(sources))
    intervals = track_shot(frames, Layout("yuv"), QUALITY)
    rows = []
    for interval, truth, t in zip(intervals, truths / 255 - ZERO_CHROMA, shot.times, strict=True):
        evidence, chroma = jax.device_get((evidence_at(interval, float(t)), _halve(truth[1:])))
        row = {**evidence._asdict(), "truth": truth[0], "true_chroma": chroma}
        rows.append(row | {name: row[name].astype(np.float16) for name in PLANES})
    return rows


def flip(row: Row, rng: np.random.Generator) -> Row:
    """One of the square's eight symmetries. Vectors are left for `_crop` to point again."""
    across, down = signs = rng.choice([-1, 1], 2)
    axes = slice(None, None, rng.choice([-1, 1]))
    size = row["overlay"].shape[0]
    result = row | {name: row[name][..., ::down, ::across] for name in PLANES}
    if axes.step < 0:
        result |= {name: result[name].swapaxes(-1, -2) for name in PLANES}
        result |= {name: result[name][:, axes] for name in VECTORS}
    bounds = np.where(signs > 0, row["bounds"], size - 1 - row["bounds"][::-1])
    # A flow at x is shift + slopes · x, and a mirror takes x to the last pixel less x.
    shift, slopes = row["camera"][..., 0], row["camera"][..., 1:]
    shift = signs * (shift + slopes @ ((size // 2 - 1) * (signs < 0)))
    slopes = signs[:, None] * slopes * signs
    camera = np.concatenate([shift[..., None], slopes[..., axes]], -1)[:, axes]
    return result | {"bounds": bounds[:, axes], "camera": camera, "signs": signs[axes]}


def _crop(row: Row, crop: int, rng: np.random.Generator) -> Row:
    origins = 4 * rng.integers((row["overlay"].shape[0] - crop) // 4 + 1, size=(CROP_TRIES, 2))
    faded = row["weights"][2, 0].astype(np.float32)
    x, y = origin = max(origins, key=lambda xy: faded[xy[1] :, xy[0] :][:crop, :crop].sum())
    result = row | {name: row[name][..., y : y + crop, x : x + crop] for name in REGION_PLANES}
    chroma = row["true_chroma"][:, y // 2 : (y + crop) // 2, x // 2 : (x + crop) // 2]
    result["true_chroma"] = np.moveaxis(chroma, 0, -1)
    result = {name: value.astype(np.float32) for name, value in result.items()}
    signs = result.pop("signs")[:, None, None]
    result |= {name: signs * result[name] for name in VECTORS}
    return result | {"origin": origin.astype(np.int32), "truth": result["truth"][..., None]}
