"""Finds a small new thing, such as a digit or a pointer, in a frame that looks like a repeat."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from vfi_jax.video.content.steps import Blocks, Step

# A block's mean difference, in 8-bit codes, that is never taken for a new detail.
FLOOR = 3.0
# Coding noise reaches its peaks all over a picture, and a detail in one place.
REGIONS = 6
NOISY_SHARE = 0.25
ABOVE_NOISE = 3.0
# Where things move, an encoder also mends its last picture, by a share of that motion.
MENDED_SHARE = 0.4
ABOVE_MENDING = 12.0


def has_new_detail(step: Step, motion: Sequence[Step]) -> bool:
    """Looks at every pixel of every plane. `motion` holds the steps around that move."""
    for plane, blocks in enumerate(step.blocks):
        if blocks.max() <= FLOOR:
            continue
        allowed = FLOOR + ABOVE_NOISE * np.quantile(_regional_peaks(blocks), 1 - NOISY_SHARE)
        if blocks.max() <= allowed:
            continue
        if not motion:
            return True
        around = np.max([other.blocks[plane] for other in motion], axis=0)
        mending = blocks[around >= 0.2 * around.max()].mean()
        for row, column in np.argwhere(blocks > allowed):
            nearby = around[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].max()
            if blocks[row, column] > allowed + min(MENDED_SHARE * nearby, ABOVE_MENDING * mending):
                return True
    return False


def _regional_peaks(blocks: Blocks) -> Float[np.ndarray, "rows columns"]:
    for axis, size in enumerate(blocks.shape):
        blocks = np.maximum.reduceat(blocks, np.arange(REGIONS) * size // REGIONS, axis)
    return blocks
