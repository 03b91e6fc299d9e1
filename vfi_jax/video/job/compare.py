"""Puts the source on the left of the result, as a player shows them."""

import dataclasses

import numpy as np

from vfi_jax.methods.planes import Planes
from vfi_jax.video.ffmpeg.formats import Format


def side_by_side_format(format: Format) -> Format:
    axis, _ = _rightwards(format)
    if axis == 0:
        return dataclasses.replace(format, height=2 * format.height + _seam(format, axis))
    return dataclasses.replace(format, width=2 * format.width + _seam(format, axis))


def side_by_side(left: Planes, right: Planes, format: Format) -> Planes:
    axis, is_forwards = _rightwards(format)
    first, second = (left, right) if is_forwards else (right, left)
    joined = []
    for index, (a, b) in enumerate(zip(first, second, strict=True)):
        seam = 0 if index in (1, 2) else _seam(format, axis)
        joined.append(np.concatenate([a, *[np.take(a, [-1], axis)] * seam, b], axis))
    return tuple(joined)


def _rightwards(format: Format) -> tuple[int, bool]:
    """The stored axis that runs across the screen, and whether it runs from left to right."""
    along_rows, _, _, along_columns, *_ = format.display_matrix or (1, 0, 0, 0)
    if abs(along_columns) > abs(along_rows):
        return 0, along_columns > 0
    return 1, along_rows > 0


def _seam(format: Format, axis: int) -> int:
    """The full-size lines to add, so that the second half starts on a whole chroma sample."""
    return -(format.height, format.width)[axis] % format.pixels.chroma[1 - axis]
