"""Examples for the hybrid: crops of HOMDF's evidence, with the true frame and its flows."""

import dataclasses
import functools
from collections.abc import Sequence
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from vfi_jax.errors import VfiError
from vfi_jax.homdf.settings import QUALITY
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.motion.posterior import evidence_at
from vfi_jax.methods.motion.tracked import track_shot
from vfi_jax.methods.planes import Layout
from vfi_jax.ops.layers import Region
from vfi_jax.ops.pyramid import halve
from vfi_jax.training.data.colour import ZERO_CHROMA
from vfi_jax.training.data.hybrid_shots import Shot, ShotConfig, degraded, random_shot
from vfi_jax.training.data.pool import Pool
from vfi_jax.training.data.sampling import shuffled
from vfi_jax.training.data.symmetries import NOT_PLANES, turned
from vfi_jax.training.task import Batch, Config, Examples, Window

# So many intervals are analysed together: one shot of five frames, or several shorter ones.
GROUP = 4
REGION_PLANES = (
    *("span", "acceleration", "unprojected_span", "uncertainty", "coverage"),
    *("still", "weights", "hold", "light", "truth"),
)
# A shot's first and last intervals are rare in real use.
INNER_PREFERENCE = 3.0
# Of this many crops, the one where HOMDF most often found no match has the most to teach.
CROP_TRIES = 3

_halve = jax.jit(halve)


@dataclasses.dataclass(frozen=True)
class DataConfig(ShotConfig):
    crop: int = 96
    pool: int = 400
    """Shots at hand, on the device. Each takes 7 MB at the default size."""
    uses: int = 64
    """Examples drawn from a shot before it leaves the pool, on average."""
    lanes: int = 1
    """Separate pools. With one for each training process, no two prepare the same shot."""
    draft_share: float = 0.0
    """Examples that are drawn without the interpolator."""


def build(config: Config, windows: Sequence[Window], training: bool) -> Examples:
    data, seed = DataConfig(**config["data"]), config["seed"] if training else 0
    if not (0 < data.crop <= data.size and data.size % 4 == data.crop % 4 == 0):
        raise VfiError("config.data.crop and size must be multiples of 4, and the crop no larger")
    if min(data.pool, data.uses, data.lanes) < 1:
        raise VfiError("config.data.pool, uses and lanes must be at least 1")
    if not training:
        data = DataConfig(data.size, rendered_share=0, off_centre_share=0, crop=data.crop)
    # HOMDF's thousands of small kernels would only keep an accelerator from training.
    on_cpu = functools.partial(jax.default_device, jax.local_devices(backend="cpu")[0])

    def group(number: int) -> Batch:
        rng = np.random.default_rng([seed, number, 1])
        rows: list[Batch] = []
        window = shuffled(windows, seed, number)
        with on_cpu():
            while missing := GROUP - len(rows):
                shot = random_shot(window, windows, data, missing, rng)
                rows += _analysed(degraded(shot, rng) if training else shot)
                window = windows[int(rng.integers(len(windows)))]
        return jax.tree.map(lambda *leaves: np.stack(leaves), *rows)

    draw = functools.partial(_drawn, data)
    if training:
        return Pool(group, draw, data.pool, data.uses, data.lanes, seed)
    kept, compiled = functools.cache(group), jax.jit(draw)

    def held_out(index: int) -> Batch:
        with on_cpu():
            return jax.device_get(compiled(jax.random.key(index), kept(index // 2)))

    return held_out


def _analysed(shot: Shot) -> list[Batch]:
    stored = np.round(255 * (shot.pictures + ZERO_CHROMA).clip(0, 1)).astype(np.uint8)
    frames = (Frame(tuple(source), Fraction(time)) for time, source in enumerate(stored[::2]))
    rows: list[Batch] = []
    for k, interval in enumerate(track_shot(frames, Layout("yuv"), QUALITY)):
        truth = stored[2 * k + 1] / np.float32(255) - ZERO_CHROMA
        row = jax.device_get(evidence_at(interval, float(shot.times[k])))._asdict()
        row |= {"truth": truth[0], "half_truth": np.asarray(_halve(truth))}
        row |= {"true_flows": shot.flows[k], "confidence": shot.confidence[k]}
        rows.append({name: x if name in NOT_PLANES else np.float16(x) for name, x in row.items()})
    return rows


def _drawn(data: DataConfig, key: Array, group: Batch) -> Batch:
    """One interval of the group, in any symmetry, with its region cut out."""
    of_interval, of_symmetry, of_origin, of_draft = jax.random.split(key, 4)
    is_inner = group["surrounded"].min(1)
    interval = jax.random.categorical(of_interval, is_inner * np.log(INNER_PREFERENCE))
    row = {name: stack[interval].astype(jnp.float32) for name, stack in group.items()}
    row = turned(row, jax.random.bernoulli(of_symmetry, shape=(3,)))

    places, shape = (data.size - data.crop) // 4 + 1, (data.crop, data.crop)
    origins = 4 * jax.random.randint(of_origin, (CROP_TRIES, 2), 0, places)
    faded = jax.vmap(lambda xy: Region(xy, shape).cut(row["weights"][2, 0]).sum())(origins)
    region = Region(origins[faded.argmax()], shape)
    row |= {name: region.cut(row[name]) for name in REGION_PLANES}
    interpolates = jnp.float32(jax.random.uniform(of_draft) >= data.draft_share)
    return row | {
        "origin": region.origin,
        "truth": row["truth"][..., None],
        "interpolates": interpolates,
    }
