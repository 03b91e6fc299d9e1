"""What changes from one frame to a later one. Each measure is taken only if it is asked for."""

import dataclasses
from functools import cached_property

import numpy as np
from jaxtyping import Float

from vfi_jax.video.content import matching
from vfi_jax.video.content.thumbnails import Luma, Thumbnail

TILE = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Step:
    """Differences are in 8-bit codes."""

    before: Thumbnail
    after: Thumbnail

    @cached_property
    def change(self) -> float:
        """The mean absolute difference, summed over luma and colour."""
        return float(np.abs(self.after.colours - self.before.colours).mean(axis=1).sum())

    @cached_property
    def palette_change(self) -> float:
        """As `change`, but between the histograms, which motion hardly alters."""
        difference = np.sort(self.after.colours) - np.sort(self.before.colours)
        return float(np.abs(difference).mean(axis=1).sum())

    @cached_property
    def likeness(self) -> float:
        return matching.likeness(self.before.coarse, self.after.coarse)

    @cached_property
    def difference(self) -> Luma:
        return self.after.fine - self.before.fine

    @cached_property
    def tiles(self) -> Float[np.ndarray, "rows columns"]:
        """The RMS difference in each tile."""
        return np.sqrt(_tile_means(self.difference**2))

    @cached_property
    def peak(self) -> float:
        return float(self.tiles.max())

    def agreement(self, other: "Step") -> Float[np.ndarray, "rows columns"]:
        """Per tile: 1 where the steps change the picture alike, as slow, steady motion does.

        Noise gives a negative value for adjacent steps, because they share a frame.
        """
        larger = np.maximum(self.tiles, other.tiles)
        return _tile_means(self.difference * other.difference) / (larger**2 + 1e-6)


def _tile_means(values: Luma) -> Float[np.ndarray, "rows columns"]:
    """Tiles at the right and bottom edges are filled up with zeros."""
    padded = np.pad(values, [(0, -size % TILE) for size in values.shape])
    bands = padded.reshape(-1, TILE, padded.shape[1]).sum(axis=1)
    return bands.reshape(len(bands), -1, TILE).sum(axis=2, dtype=np.float64) / TILE**2
