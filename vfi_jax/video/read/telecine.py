"""Undoes telecine, which spreads the pictures of a film over the fields of video.

Each field lies between two fields of the other parity. In true interlaced video it is as like the
one as the other, at any speed. In film it is the same picture as one of them.
"""

import collections
import enum
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import av
import numpy as np
from jaxtyping import Float

from vfi_jax.video.clock import Timed
from vfi_jax.video.cursor import Cursor
from vfi_jax.video.ffmpeg.convert import rows_of
from vfi_jax.video.tiles import tile_sums

TimedFrame: TypeAlias = Timed[av.VideoFrame]
Field: TypeAlias = Float[np.ndarray, "rows columns"]

FIELD_SECONDS = (Fraction(1001, 60000), Fraction(1, 60))
ROUNDING_SECONDS = Fraction(1, 600)
# Frames without the interlaced flag are looked at only if they could have been broadcast.
BROADCAST_RATES, BROADCAST_HEIGHT = (24.5, 30.5), 1200

COLUMNS, TILE = 240, 8
# Mean squares in a tile: in 8-bit codes, and as shares of the fields around and of the worst tile.
STILL, STILL_SHARE, MOVING_SHARE = 4.0, 0.25, 0.1
# On a scale from -1, which is the field before, to 1, which is the field after.
LEAST_LEAN = 0.45
# In 3:2 pulldown, one field in so many is the middle one of three that show the same picture.
CYCLE = 5
# Frames that are looked at on either side.
HISTORY, LOOK_AHEAD = 30, 7
# Proof of film: this many fields lean with none alone among them, some across a frame's border.
LEAST_LEANING, LEAST_ACROSS = 7, 3
# Proof of video: this many fields in a row are alone.
LEAST_ALONE = 3


def even_soft_pulldown(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """Frames that are shown for three fields and for two by turns get two and a half each."""
    cursor = Cursor(frames, history=2)
    middle = None
    for timed in cursor:
        if middle is not None:
            yield timed._replace(time=middle)
            middle = None
        elif _fields_shown(timed) and _is_pulldown(timed, cursor):
            middle = (timed.time + cursor.later(1)[0].end) / 2
            yield timed._replace(end=middle)
        else:
            yield timed


def _fields_shown(timed: TimedFrame) -> int | None:
    shown = timed.end - timed.time
    lengths = itertools.product((2, 3), FIELD_SECONDS)
    return next((n for n, field in lengths if abs(shown - n * field) < ROUNDING_SECONDS), None)


def _is_pulldown(timed: TimedFrame, cursor: Cursor[TimedFrame]) -> bool:
    """The frame and the next are a pair, and so are the two before or after them."""

    def is_pair(frames: Iterable[TimedFrame]) -> bool:
        return set(map(_fields_shown, frames)) == {2, 3}

    return is_pair([timed, *cursor.later(1)]) and (
        is_pair(cursor.earlier) or is_pair(cursor.later(3)[1:])
    )


class _Side(enum.Enum):
    """The neighbour whose picture a field shares."""

    BEFORE = enum.auto()
    AFTER = enum.auto()
    BOTH = enum.auto()
    NEITHER = enum.auto()


class _Lean(NamedTuple):
    change: float
    """Between the field's two neighbours."""
    lean: float


_Border: TypeAlias = tuple[tuple[_Lean, _Lean], tuple[_Lean, _Lean]]
"""The two fields that meet where a frame begins: if top fields come first, or bottom ones."""


def match_fields(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """Gives each frame of film a whole picture. One in five then repeats, as in a 30 fps copy."""
    cursor = Cursor(_with_borders(frames), history=1)
    borders: collections.deque[_Border] = collections.deque(maxlen=HISTORY)
    first: int | None = None  # The parity of each frame's first field, while it is film.
    for timed, border in cursor:
        if border:
            borders.append(border)
        else:
            borders.clear()
        if not _may_hold_fields(timed):
            first = None
            yield timed
            continue
        later = cursor.later(LOOK_AHEAD)
        run = [*borders, *itertools.takewhile(bool, (border for _, border in later))]
        orders = [_sides([f for b in run if b for f in b[parity]]) for parity in (0, 1)]
        here = 2 * len(borders)
        if first is not None and _is_video(orders[first], here):
            first = None
        if first is None or orders[first][here] is _Side.NEITHER:
            first = next((p for p in (0, 1) if _is_film(orders[p], here)), first)

        whole = timed.frame
        if first is not None:
            side, second_side = orders[first][here : here + 2]
            if side is _Side.BEFORE:
                whole = _weave(whole, cursor.earlier[0][0].frame, first)
            elif side is not _Side.NEITHER:
                whole = _weave(whole, whole, first)
            elif second_side is _Side.AFTER:  # An edit has cut off the first field's other half.
                whole = _weave(later[0][0].frame, whole, first)
        yield timed._replace(frame=whole)


def _may_hold_fields(timed: TimedFrame) -> bool:
    frame, (slowest, fastest) = timed.frame, BROADCAST_RATES
    if frame.format.is_rgb or frame.format.components[0].bits > 16 or frame.height < 2 * TILE + 4:
        return False
    is_broadcast = slowest * (timed.end - timed.time) < 1 < fastest * (timed.end - timed.time)
    return frame.interlaced_frame or (is_broadcast and frame.height <= BROADCAST_HEIGHT)


def _with_borders(frames: Iterable[TimedFrame]) -> Iterator[tuple[TimedFrame, _Border | None]]:
    before = None
    for timed in frames:
        after, border = _fields(timed.frame) if _may_hold_fields(timed) else None, None
        if before and after:
            (last_bottom, bottom), (last_top, top) = (
                _leans(before[p], after[p], [before[1 - p], after[1 - p]]) for p in (0, 1)
            )
            border = (last_bottom, top), (last_top, bottom)
        before = after
        yield timed, border


def _fields(frame: av.VideoFrame) -> tuple[Field, Field]:
    """The top and the bottom field of some columns of luma, on one grid, in 8-bit codes."""
    plane, bits = frame.planes[0], frame.format.components[0].bits
    rows = rows_of(plane, "u1" if bits <= 8 else "u2")[: plane.height // 2 * 2]
    luma = rows[:, : plane.width : math.ceil(plane.width / COLUMNS)] * np.float32(2 ** (8 - bits))
    # The two halves of a binomial filter, which blur alike.
    top, bottom = luma[::2], luma[1::2]
    return (top[:-2] + 6 * top[1:-1] + top[2:]) / 8, (bottom[:-2] + bottom[1:-1]) / 2


def _leans(before: Field, after: Field, between: Sequence[Field]) -> list[_Lean]:
    """(|x - before|² - |x - after|²) / |after - before|² for each x, over the tiles that move."""
    change, total = after - before, after + before
    squares = _tile_means(change * change)
    moving = squares >= MOVING_SHARE * squares.max()
    scale = squares[moving].sum() + 1e-6
    leans = (_tile_means(change * (2 * x - total))[moving].sum() / scale for x in between)
    return [_Lean(float(squares.max()), float(lean)) for lean in leans]


def _tile_means(values: Field) -> Float[np.ndarray, "tile_rows tile_columns"]:
    return tile_sums(values[: len(values) // TILE * TILE], TILE) / TILE**2


def _sides(leans: Sequence[_Lean]) -> list[_Side]:
    """For these fields, and for the one at either end, which can only turn inwards."""
    changes = [math.inf, *(field.change for field in leans), math.inf]
    around = list(map(min, changes, changes[2:]))
    middles = {i for i, field in enumerate(leans) if field.change < STILL_SHARE * around[i]}
    beats = {i for i in middles if middles & {i - CYCLE, i + CYCLE}}
    chosen = [_Side.AFTER]
    for index, (change, lean) in enumerate(leans):
        near = [beat for beat in range(index - CYCLE + 1, index + CYCLE) if beat in beats]
        if change < STILL or index in middles:
            chosen.append(_Side.BOTH)
        elif abs(lean) >= LEAST_LEAN:
            chosen.append(_Side.AFTER if lean > 0 else _Side.BEFORE)
        else:
            # Fine detail and coding weaken a lean. The beat of 3:2 tells which way it should go.
            due = -1 if near and (index - near[0]) % CYCLE % 2 else 1
            is_due = len(near) == 2 or (len(near) == 1 and due * lean > LEAST_LEAN / 2)
            chosen.append((_Side.AFTER if due > 0 else _Side.BEFORE) if is_due else _Side.NEITHER)
    chosen.append(_Side.BEFORE)

    # A field is alone, too, if the neighbour that it leans to turns away from it.
    sides = chosen.copy()
    for index, (one, other) in enumerate(itertools.pairwise(chosen)):
        if one is _Side.AFTER and other not in (_Side.BEFORE, _Side.BOTH):
            sides[index] = _Side.NEITHER
        if other is _Side.BEFORE and one not in (_Side.AFTER, _Side.BOTH):
            sides[index + 1] = _Side.NEITHER
    return sides


def _is_film(sides: Sequence[_Side], here: int) -> bool:
    start = stop = here + 1
    while start > 0 and sides[start - 1] is not _Side.NEITHER:
        start -= 1
    while stop < len(sides) and sides[stop] is not _Side.NEITHER:
        stop += 1
    leaning = [(i % 2, sides[i]) for i in range(start, stop) if sides[i] is not _Side.BOTH]
    across = leaning.count((0, _Side.BEFORE)) + leaning.count((1, _Side.AFTER))
    return len(leaning) >= LEAST_LEANING and across >= LEAST_ACROSS


def _is_video(sides: Sequence[_Side], here: int) -> bool:
    return sides[here : here + LEAST_ALONE] == [_Side.NEITHER] * LEAST_ALONE


def _weave(own: av.VideoFrame, other: av.VideoFrame, parity: int) -> av.VideoFrame:
    """A progressive frame, with the rows of that parity from `own` and the rest from `other`."""
    woven = av.VideoFrame(own.width, own.height, own.format.name)
    woven.colorspace, woven.color_range = own.colorspace, own.color_range
    for planes in zip(woven.planes, own.planes, other.planes, strict=True):
        length = min(plane.line_size for plane in planes)
        target, kept, taken = (rows_of(plane, "u1")[:, :length] for plane in planes)
        target[parity::2], target[1 - parity :: 2] = kept[parity::2], taken[1 - parity :: 2]
    return woven
