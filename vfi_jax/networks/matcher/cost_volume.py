"""A bilateral cost volume: how well two frames match along each path through the new frame."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vfi_jax.ops.types import Scalar

Volume = Float[Array, "*batch rows columns displacements"]


def displacements(reach: int) -> Float[np.ndarray, "displacements 2"]:
    """The (x, y) of each entry of a volume, in cells from the first frame to the second."""
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps, indexing="ij"), -1).reshape(-1, 2)


def correlate(pair: Float[Array, "2 rows columns features"], t: Scalar, reach: int) -> Volume:
    """`first[x - round(t d)] · second[x - round(t d) + d]` for each d, and 0 outside a frame.

    Whole rows meet in a matrix product, which is far quicker than a product for each d.
    """
    _, rows, columns, _ = pair.shape
    steps = jnp.arange(-reach, reach + 1)
    back = jnp.floor(t * steps + 0.5).astype(jnp.int32)
    offsets = jnp.stack([-back, steps - back])
    y, x = (jnp.arange(size)[:, None] + offsets[:, None] for size in (rows, columns))
    padded = jnp.pad(pair, ((0, 0), (reach, reach), (0, 0), (0, 0)))
    first, second = (padded[k].at[y[k] + reach].get(mode="promise_in_bounds") for k in range(2))
    products = jnp.einsum("ydaf,ydbf->abyd", first, second)
    held = jnp.clip(x, 0, columns - 1)
    picked = products.at[held[0], held[1]].get(mode="promise_in_bounds")
    picked *= (held == x).all(0)[..., None, None]
    return picked.transpose(2, 0, 1, 3).reshape(rows, columns, len(steps) ** 2)


def soft_argmax(logits: Volume, reach: int) -> Float[Array, "*batch rows columns 2"]:
    """The expected displacement, at half the temperature, so that it lands on one mode."""
    return jax.nn.softmax(2 * logits) @ displacements(reach)
