"""3×3 convolution with a quarter of the products: F(4×4, 3×3) of Lavin and Gray (2016).

For a patch d of 6×6 pixels and a filter g, the 4×4 outputs are `A [(G g Gᵀ) ∘ (B d Bᵀ)] Aᵀ`.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vfi_jax.ops.fusion import add_up, materialise, stored

TILE, PATCH = 4, 6
# The matrices evaluate polynomials at these points and at infinity, and interpolate them again.
POINTS = np.array([0.0, 1, -1, 2, -2])


def _evaluation(coefficients: int) -> Float[np.ndarray, "6 coefficients"]:
    return np.vstack([np.vander(POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]])


A, G, B = (
    matrix.astype(np.float32)
    for matrix in (_evaluation(TILE).T, _evaluation(3), np.linalg.inv(_evaluation(PATCH)).T)
)


def convolve(
    x: Float[Array, "height width inputs"], kernel: Float[Array, "3 3 inputs outputs"]
) -> Float[Array, "height width outputs"]:
    """Correlates, as a network's layer does, with zeros outside."""
    height, width, inputs = x.shape
    rows, columns = -(-height // TILE), -(-width // TILE)
    below, beside = TILE * (rows + 1) - height - 1, TILE * (columns + 1) - width - 1
    padded = materialise(jnp.pad(x, ((1, below), (1, beside), (0, 0))))
    tiles = padded.reshape(rows + 1, TILE, columns + 1, TILE, inputs)
    places = [divmod(k, TILE) for k in range(PATCH)]  # A patch reaches into the next tile.
    patches = _times(B, [tiles[k : k + rows, line] for k, line in places], axis=0)
    patches = _times(B, [patches[:, :, k : k + columns, line] for k, line in places], axis=0)
    filters = jnp.tensordot(np.einsum("bx,ay->bayx", G, G).reshape(PATCH**2, 3, 3), kernel)
    products = materialise(patches.reshape(PATCH**2, rows * columns, inputs) @ filters)
    result = _times(A, jnp.unstack(products.reshape(PATCH, PATCH, rows, columns, -1)), axis=3)
    result = _times(A, jnp.unstack(result), axis=1)
    return result.reshape(rows * TILE, columns * TILE, -1)[:height, :width]


@stored
def _times(matrix: np.ndarray, vector: Sequence[Array], axis: int) -> Array:
    """The matrix times a vector of arrays. Its rows become a new axis."""
    columns = matrix.T.reshape(len(vector), -1, *[1] * (vector[0].ndim - axis))
    return add_up(c * jnp.expand_dims(v, axis) for c, v in zip(columns, vector, strict=True))
