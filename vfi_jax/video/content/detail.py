"""Finds a small new thing, such as a digit or a pointer, in a frame that looks like a repeat.

Differences are means over a block, in 8-bit codes. The limits lie at the 99th percentile of what
x264 leaves in true repeats at CRF 23 to 29, and fall to `FLOOR` where a repeat is otherwise exact.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from vfi_jax.video.content.steps import MOVED_SHARE, Blocks, Step

FLOOR, LOSSY_MARGIN = 3.0, 4.0
# Coding noise reaches its peaks in many of REGIONS x REGIONS parts of a picture, a detail in few.
REGIONS, NOISY_REGIONS = 6, 10
ABOVE_NOISE = 3.0
# An encoder also mends its last picture, by a share of the motion within a few blocks.
MENDED_SHARE, MENDED_REACH = 0.3, 2
# No allowance exceeds this many times the mean difference where things move.
ABOVE_MEAN = 100.0
# A change in so few blocks, all others being exact, is too small to be a codec's.
# It counts from this difference in one pixel.
SPECK_BLOCKS, SPECK_FLOOR = 4, 12.0
# A detail is noise after all if it is this faint, and at most so many times that of sure repeats.
FAINT, LIKE_REPEATS = 16.0, 2.0


def has_new_detail(step: Step, motion: Sequence[Step]) -> bool:
    """Looks at every pixel of every plane. `motion` holds the steps around that move."""
    for plane, blocks in enumerate(step.blocks):
        if 0 < np.count_nonzero(blocks) <= SPECK_BLOCKS and step.pixel_peak(plane) > SPECK_FLOOR:
            return True
        if blocks.max() <= FLOOR:
            continue
        noise = ABOVE_NOISE * np.sort(_regional_peaks(blocks), axis=None)[-NOISY_REGIONS]
        if blocks.max() <= FLOOR + noise:
            continue
        if not motion:
            return True
        around = np.max([other.blocks[plane] for other in motion], axis=0)
        most = ABOVE_MEAN * blocks[around >= MOVED_SHARE * around.max()].mean()
        floor = FLOOR + min(LOSSY_MARGIN, most)
        for place in np.argwhere(blocks > floor + noise):
            nearby = tuple(slice(max(i - MENDED_REACH, 0), i + MENDED_REACH + 1) for i in place)
            if blocks[tuple(place)] > floor + min(MENDED_SHARE * around[nearby].max(), most):
                return True
    return False


def is_like_noise(peak: float, repeats_peaks: Iterable[float]) -> bool:
    """Judges a detail's `Step.block_peak` by those of sure repeats nearby."""
    return peak <= min(FAINT, LIKE_REPEATS * max(repeats_peaks, default=0))


def _regional_peaks(blocks: Blocks) -> Float[np.ndarray, "rows columns"]:
    for axis, size in enumerate(blocks.shape):
        blocks = np.maximum.reduceat(blocks, np.arange(REGIONS) * size // REGIONS, axis)
    return blocks
