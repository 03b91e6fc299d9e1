"""Matrices so small that they are spelt out entry by entry.

Under `vmap` over pixels that is plain elementwise arithmetic, where a batched 3×3 product or
solve would be many times slower.
"""

import dataclasses
from collections.abc import Sequence
from typing import TypeAlias

import jax.numpy as jnp
from jaxtyping import Array

from vfi_jax.ops.fusion import materialise

Entry: TypeAlias = Array | float


@dataclasses.dataclass(frozen=True)
class Matrix:
    """Square, of size 2 or 3."""

    rows: Sequence[Sequence[Entry]]

    @classmethod
    def symmetric(cls, triangle: Sequence[Entry]) -> "Matrix":
        """From its upper triangle, row by row."""
        places = [[0, 1], [1, 2]] if len(triangle) == 3 else [[0, 1, 2], [1, 3, 4], [2, 4, 5]]
        return cls([[triangle[k] for k in row] for row in places])

    def triangle(self) -> tuple[Array, ...]:
        upper = (entry for i, row in enumerate(self.rows) for entry in row[i:])
        return materialise(tuple(map(jnp.asarray, upper)))

    @property
    def T(self) -> "Matrix":
        return Matrix(list(zip(*self.rows, strict=True)))

    def __matmul__(self, other: "Matrix") -> "Matrix":
        return Matrix([other.T.times(row) for row in self.rows])

    def times(self, vector: Sequence[Entry]) -> list[Array]:
        return [
            jnp.asarray(sum(m * v for m, v in zip(row, vector, strict=True))) for row in self.rows
        ]

    def plus_identity(self, scale: Entry) -> "Matrix":
        return Matrix(
            [
                [entry + scale if i == j else entry for j, entry in enumerate(row)]
                for i, row in enumerate(self.rows)
            ]
        )

    def symmetric_inverse(self) -> "Matrix":
        """By cofactors."""
        if len(self.rows) == 2:
            (a, b), (_, d) = self.rows
            cofactors = [d, -b, a]
        else:
            (a, b, c), (_, d, e), (_, _, f) = self.rows
            cofactors = [d * f - e * e, c * e - b * f, b * e - c * d]
            cofactors += [a * f - c * c, b * c - a * e, a * d - b * b]
        determinant = sum(m * k for m, k in zip(self.rows[0], cofactors, strict=False))
        scale = materialise(1 / determinant)
        return Matrix.symmetric([cofactor * scale for cofactor in cofactors])
