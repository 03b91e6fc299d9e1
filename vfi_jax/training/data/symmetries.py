"""Mirrors and transposes an analysed frame, with its motion and its camera."""

import functools
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

Row: TypeAlias = dict[str, Array]
"""The fields of an `Evidence` of a whole square shot, and its truths."""

VECTORS = ("span", "acceleration", "unprojected_span", "true_flows")
NOT_PLANES = ("camera", "bounds", "origin", "t", "surrounded", "flash")


def turned(row: Row, choices: Bool[Array, "3"]) -> Row:
    """One of the square's eight symmetries: mirrored across, mirrored down, then transposed."""

    def either(chosen: Array, changed: Row, same: Row) -> Row:
        return jax.tree.map(functools.partial(jnp.where, chosen), changed, same)

    for axis in range(2):
        row = either(choices[axis], _mirrored(axis, row), row)
    return either(choices[2], _transposed(row), row)


def _mirrored(axis: int, row: Row) -> Row:
    signs, size = jnp.ones(2).at[axis].set(-1), len(row["overlay"])
    result = {name: x if name in NOT_PLANES else jnp.flip(x, -1 - axis) for name, x in row.items()}
    result |= {name: signs[:, None, None] * result[name] for name in VECTORS}
    # A flow at x is shift + slopes · x, and a mirror takes x to the last pixel less x.
    shift, slopes = jnp.split(row["camera"], [1], -1)
    shift += slopes[..., axis, None] * (size // 2 - 1)
    return result | {
        "camera": signs[:, None] * jnp.concatenate([shift, slopes * signs], -1),
        "bounds": jnp.where(signs > 0, row["bounds"], size - 1 - row["bounds"][::-1]),
    }


def _transposed(row: Row) -> Row:
    result = {name: x if name in NOT_PLANES else x.swapaxes(-1, -2) for name, x in row.items()}
    result |= {name: result[name][:, ::-1] for name in (*VECTORS, "bounds")}
    return result | {"camera": row["camera"][:, ::-1, jnp.array([0, 2, 1])]}
