"""Sums over square tiles of a picture, in NumPy."""

import numpy as np
from jaxtyping import Float, Shaped


def tile_sums(
    values: Shaped[np.ndarray, "height width"], side: int
) -> Float[np.ndarray, "rows columns"]:
    """Tiles at the right and bottom edges are filled up with zeros. `side` is at most 16."""
    if any(size % side for size in values.shape):
        values = np.pad(values, [(0, -size % side) for size in values.shape])
    wide = np.uint16 if values.dtype == np.uint8 else np.float32
    bands = values.reshape(-1, side, values.shape[1]).sum(axis=1, dtype=wide)
    return sum(bands[:, k::side] for k in range(side)).astype(np.float32)  # type: ignore[union-attr]
