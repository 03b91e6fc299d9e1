"""Runs HOMDF's filter along a shot, for the methods that build on it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf import synthesis, tracking
from vfi_jax.homdf.settings import Settings
from vfi_jax.homdf.window import Window
from vfi_jax.methods.interface import Frame, Tree
from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.motion.painting import FramePair
from vfi_jax.methods.motion.reduced import Reduced, reduce, shared_bounds, stillness
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.ops.bounds import Bounds, fill_bars, inside, shrunk
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import warp_each
from vfi_jax.programs import program

# Neighbouring intervals more unequal than this say little about each other.
MOST_STRETCH = 4


class Tracked(NamedTuple):
    """One analysed interval, on its canvas."""

    span: synthesis.Span
    still: Plane
    """1 where the brightness is the same in both frames, and in those before and after."""
    residuals: Float[Array, "2 height width"]
    """How each pixel of the two frames differs from itself one frame further out."""
    chroma: Float[Array, "2 2 half_height half_width"]
    """Each frame's U and V in -0.5..0.5, at half the size of analysis, rounded up."""


class Source(NamedTuple):
    planes: Planes
    reduced: Reduced


class Filtered(NamedTuple):
    """A frame with its posterior. It stands in for a neighbour that it lacks."""

    before: Source
    own: Source
    after: Source
    estimate: tracking.Estimate


def track_shot(shot: Iterable[Frame], layout: Layout, settings: Settings) -> Iterator[Tracked]:
    """Analyses the frames at their own size."""
    frames = list(shot)
    canvas = Canvas(frames[0].planes[0].shape)
    pairs = itertools.pairwise(filter_shot(frames, layout, canvas, settings))
    return (between(layout, canvas, settings, *pair)[0] for pair in pairs)


def between(
    layout: Layout, canvas: Canvas, settings: Settings, first: Filtered, second: Filtered
) -> tuple[Tracked, FramePair]:
    sources = (first.own, second.own, first.before, second.after)
    still, reduced = stillness(layout, canvas, [source.planes for source in sources])
    frames = tuple(source.reduced for source in sources)
    tracked, bounds = _interval(frames, reduced, first.estimate, second.estimate, settings)
    return tracked, FramePair(
        (first.own.planes, second.own.planes), bounds, still, tracked.span.hold
    )


def filter_shot(
    shot: Iterable[Frame], layout: Layout, canvas: Canvas, settings: Settings
) -> Iterator[Filtered]:
    seen = ((Source(f.planes, reduce(layout, canvas, f.planes)), f.time) for f in shot)
    before, own = None, next(seen, None)
    if own is None:
        return
    memory = tracking.blank_memory(canvas.shape, settings)
    for after in itertools.chain(seen, [None]):
        if before is None and after is None:
            return
        ratio = (own[1] - before[1]) / (after[1] - own[1]) if before and after else Fraction(1)
        elapsed = np.float32(np.clip(float(ratio), 1 / MOST_STRETCH, MOST_STRETCH))
        present = np.array([after is not None, before is not None], np.float32)
        sources = ((before or own)[0], own[0], (after or own)[0])
        memory, filtered = _advance(memory, sources, elapsed, present, settings)
        yield filtered
        if after is not None:
            before, own = own, after


def scan_shot(
    clip: Planes,
    layout: Layout,
    canvas: Canvas,
    settings: Settings,
    use: Callable[[Filtered, Filtered], Tree],
) -> Tree:
    """`filter_shot` as one `lax.scan`, over evenly timed frames on the planes' leading axis.

    It stacks what `use` makes of each two consecutive frames.
    """
    count = len(clip[0])

    def source(number: Array | int) -> Source:
        planes = tuple(jnp.asarray(plane)[number] for plane in clip)
        return Source(planes, reduce(layout, canvas, planes))

    def take_frame(carry: tuple[tracking.Memory, Filtered], number: Array) -> tuple[Any, Tree]:
        memory, last = carry
        sources = (last.own, last.after, source(jnp.minimum(number + 1, count - 1)))
        present = jnp.stack([number < count - 1, number > 0]).astype(jnp.float32)
        memory, filtered = _advance(memory, sources, np.float32(1), present, settings)
        return (memory, filtered), use(last, filtered)

    first = source(0)
    # The first turn has no interval behind it. Dropping its result keeps the step in one place.
    blank = Filtered(first, first, first, tracking.blank_estimate(canvas.shape))
    start = (tracking.blank_memory(canvas.shape, settings), blank)
    return jax.tree.map(lambda leaf: leaf[1:], lax.scan(take_frame, start, jnp.arange(count))[1])


def _advance(
    memory: tracking.Memory,
    sources: tuple[Source, Source, Source],
    elapsed: Any,
    present: Any,
    settings: Settings,
) -> tuple[tracking.Memory, Filtered]:
    """Filters the middle one of three frames. `present` is as in `Window`."""
    frames = tuple(source.reduced for source in sources)
    memory, estimate = _step(memory, frames, elapsed, present, settings)
    return memory, Filtered(*sources, estimate)


@program()
def _step(
    memory: tracking.Memory,
    frames: tuple[Reduced, ...],
    elapsed: Float[Array, ""],
    present: Float[Array, "2"],
    settings: Settings,
) -> tuple[tracking.Memory, tracking.Estimate]:
    bounds = shrunk(shared_bounds(frames), frames[0].zoom)
    before, own, after = fill_bars(jnp.stack([frame.luma for frame in frames]), bounds)
    window = Window(own, jnp.stack([after, before]), jnp.stack([1, -elapsed]), present, bounds)
    return tracking.step(memory, window, settings)


@program()
def _interval(
    frames: tuple[Reduced, ...],
    still: Plane,
    start: tracking.Estimate,
    end: tracking.Estimate,
    settings: Settings,
) -> tuple[Tracked, Bounds]:
    """`frames` are the interval's own two, then the one before and the one after."""
    unreduced = shared_bounds(frames[:2])
    bounds = shrunk(unreduced, frames[0].zoom)
    own, outer = jnp.split(fill_bars(jnp.stack([frame.luma for frame in frames]), bounds), 2)
    span = synthesis.span(own, still, bounds, start, end, settings)
    outwards = jnp.stack([start.displacement(-start.elapsed), end.displacement(1.0)])
    seen = inside(outwards, bounds) * span.surrounded[:, None, None]
    residuals = seen * (warp_each(outer, outwards, "spline") - own)
    return Tracked(
        span, still, residuals, jnp.stack([frame.chroma for frame in frames[:2]])
    ), unreduced
