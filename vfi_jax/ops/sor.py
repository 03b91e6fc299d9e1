"""Red-black successive over-relaxation for a few coupled fields on a pixel grid."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.ops.fusion import add_up, materialise
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import pad_edges

RELAXATION = 1.8

Fields = Float[Array, "fields height width"]


class System(NamedTuple):
    """For each field i and pixel, with n running over the four neighbours:

    `sum_j matrix[i, j] x[j] + sum_n link(n) (x[i] - x[i](n)) = target[i]`
    """

    matrix: Float[Array, "fields fields height width"]
    target: Fields
    link: Plane
    """Ties a pixel to the one on its right and the one below."""


def solve(system: System, start: Fields, sweeps: int) -> Fields:
    """Improves `start` by `sweeps` sweeps."""
    count, height, width = start.shape
    matrix, target, link = materialise(system)
    y, x = (lax.broadcasted_iota(jnp.int32, (height, width), axis) for axis in range(2))
    before = pad_edges(link, 1, 0)
    ties = [link, before[1:, :-1], link, before[:-1, 1:]]
    exists = [x < width - 1, x > 0, y < height - 1, y > 0]
    links = materialise(jnp.stack([jnp.where(e, t, 0) for e, t in zip(exists, ties, strict=True)]))

    def relax(turn: Array, padded: Fields) -> Fields:
        i, colour = turn % count, turn // count % 2

        def near(dx: int, dy: int) -> Plane:
            return lax.dynamic_slice(padded, (i, 1 + dy, 1 + dx), (1, height, width))[0]

        def entry(j: int | Array) -> Plane:
            return lax.dynamic_slice(matrix, (i, j, 0, 0), (1, 1, height, width))[0, 0]

        here = near(0, 0)
        around = (near(1, 0), near(-1, 0), near(0, 1), near(0, -1))
        pull = add_up(w * (n - here) for w, n in zip(links, around, strict=True))
        residual = target[i] + pull - add_up(entry(j) * padded[j, 1:-1, 1:-1] for j in range(count))
        step = RELAXATION * residual / (entry(i) + add_up(links) + 1e-6)
        relaxed = materialise(jnp.where((x + y) & 1 == colour, here + step, here))
        return lax.dynamic_update_slice(padded, relaxed[None], (i, 1, 1))

    return lax.fori_loop(0, 2 * count * sweeps, relax, pad_edges(start, 1, 1))[:, 1:-1, 1:-1]
