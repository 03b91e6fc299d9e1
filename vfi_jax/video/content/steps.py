"""What changes from one frame to a later one. Each measure is taken only if it is asked for."""

import dataclasses
from functools import cached_property
from typing import TypeAlias

import numpy as np
from jaxtyping import Float, Shaped

from vfi_jax.video.content import matching
from vfi_jax.video.content.thumbnails import Luma, Thumbnail
from vfi_jax.video.tiles import tile_sums

Blocks: TypeAlias = Float[np.ndarray, "_rows _columns"]

# In pixels of the fine thumbnail, and of the frame.
TILE, BLOCK = 8, 4
# A tile or a block has moved if it changes by this share of the largest change.
MOVED_SHARE = 0.2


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

    @cached_property
    def size(self) -> float:
        """The mean absolute difference of luma, which grows with slow motion in proportion."""
        return float(np.abs(self.difference).mean())

    @cached_property
    def blocks(self) -> list[Blocks]:
        """For each plane of the frames themselves, the mean absolute difference in each block."""
        scale = np.float32(1 / (BLOCK**2 * self.before.code))
        return [tile_sums(self._distance(k), BLOCK) * scale for k in range(len(self.before.planes))]

    @property
    def block_peak(self) -> float:
        return float(max(blocks.max() for blocks in self.blocks))

    def pixel_peak(self, plane: int) -> float:
        return float(self._distance(plane).max()) / self.before.code

    def _distance(self, plane: int) -> Shaped[np.ndarray, "height width"]:
        before, after = self.before.planes[plane], self.after.planes[plane]
        return np.maximum(before, after) - np.minimum(before, after)

    @cached_property
    def shifted_share(self) -> float:
        """How much of the difference a small shift of each tile explains, as in Lucas-Kanade."""
        mean = np.pad(self.before.fine + self.after.fine, 1, "edge") / 4
        dx, dy = mean[1:-1, 2:] - mean[1:-1, :-2], mean[2:, 1:-1] - mean[:-2, 1:-1]
        xx, yy = (_tile_means(d * d) + 0.1 for d in (dx, dy))
        xy, xt, yt = map(_tile_means, (dx * dy, dx * self.difference, dy * self.difference))
        explained = (yy * xt**2 - 2 * xy * xt * yt + xx * yt**2) / (xx * yy - xy**2)
        return float(explained.sum() / ((self.tiles**2).sum() + 1e-6))

    def agreement(self, other: "Step") -> Float[np.ndarray, "rows columns"]:
        """Per tile: 1 where the steps change the picture alike, as slow, steady motion does.

        Noise gives a negative value for adjacent steps, because they share a frame.
        """
        larger = np.maximum(self.tiles, other.tiles)
        return _tile_means(self.difference * other.difference) / (larger**2 + 1e-6)


def _tile_means(values: Luma) -> Float[np.ndarray, "rows columns"]:
    return tile_sums(values, TILE) / TILE**2
