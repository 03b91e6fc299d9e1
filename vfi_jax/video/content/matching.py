"""How much of one thumbnail can be found in another, wherever it moved and however it is lit."""

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from vfi_jax.video.content.thumbnails import Luma

BLOCK = 16
REACH = (16, 24)
# Contrast below this many codes is noise or banding, not structure.
CONTRAST_FLOOR = 0.5
BAR_FLATNESS = 2.0


def likeness(first: Luma, second: Luma) -> float:
    """Near 1 within a shot, and about 0.3, which is chance, for unrelated photographs.

    It is the mean over blocks of the best correlation within reach, from the better direction,
    so that a pan's new edge and a zoom count for less.
    """
    a, b = _structures(first, second)
    return max(_found(a, b), _found(b, a))


def likeness_in_place(first: Luma, second: Luma) -> float:
    """The correlation without any search: far cheaper, and enough to clear most frames."""
    a, b = _structures(first, second)
    return float((a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum() + 1))


def _structures(first: Luma, second: Luma) -> tuple[Luma, Luma]:
    """Detail at even contrast, without the black bars that two shots may share."""
    both = np.stack([first, second])
    for axis in (1, 2):
        lines = np.flatnonzero(np.ptp(both, axis=(0, 3 - axis)) > BAR_FLATNESS)
        if len(lines) > BLOCK + 4 and len(lines) < both.shape[axis]:
            # The two lines next to a bar hold some of it.
            both = both.take(np.arange(lines[0] + 2, lines[-1] - 1), axis)
    detail = both - _blur(both, 2)
    a, b = detail / (np.sqrt(_blur(detail**2, 4)) + CONTRAST_FLOOR)
    return a, b


def _blur(pair: Float[np.ndarray, "2 height width"], radius: int) -> np.ndarray:
    for _ in range(2):
        size = pair.shape[1]
        padded = pair[:, np.arange(-radius, size + radius).clip(0, size - 1)]
        pair = np.sum([padded[:, k : k + size] for k in range(2 * radius + 1)], 0).swapaxes(1, 2)
    return pair / (2 * radius + 1) ** 2


def _found(source: Luma, target: Luma) -> float:
    padded = np.pad(target, [(reach, reach) for reach in REACH])
    span = (BLOCK + 2 * REACH[0], BLOCK + 2 * REACH[1])
    corners = np.ix_(*(np.linspace(0, n - BLOCK, -(-n // BLOCK), dtype=int) for n in source.shape))
    blocks = sliding_window_view(source, (BLOCK, BLOCK))[corners]
    areas = sliding_window_view(padded, span)[corners]
    spectrum = np.fft.rfft2(areas) * np.fft.rfft2(blocks, span).conj()
    products = np.fft.irfft2(spectrum, span)[..., : 1 - BLOCK, : 1 - BLOCK]

    totals = np.pad(np.square(padded, dtype=np.float64).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    strips = totals[BLOCK:] - totals[:-BLOCK]
    energies = sliding_window_view(strips[:, BLOCK:] - strips[:, :-BLOCK], products.shape[2:])
    own = np.square(blocks).sum(axis=(2, 3))
    # Unlike a plain correlation, this is low against a faint or mostly absent block.
    scores = 2 * products / (own[..., None, None] + energies[corners] + 1)
    return float((own * scores.max(axis=(2, 3))).sum() / (own.sum() + 1))
