"""Runs HOMDF's filter along a shot, for the methods that build on it."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vfi_jax.homdf import synthesis, tracking
from vfi_jax.homdf.settings import Settings
from vfi_jax.homdf.window import Window
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.motion.picture import Backdrop, Reduced, reduce, shared_bounds, stillness
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.ops.bounds import Bounds, fill_bars, inside, shrunk
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import warp_each

# Neighbouring intervals more unequal than this say little about each other.
MOST_STRETCH = 4


class Tracked(NamedTuple):
    """One analysed interval, on its canvas."""

    span: synthesis.Span
    still: Plane
    """1 where the brightness is the same in both frames, and in those before and after."""
    echoes: Float[Array, "2 height width"]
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


def track_shot(
    shot: Iterable[Frame], layout: Layout, canvas: Canvas | None, settings: Settings
) -> Iterator[Tracked]:
    """Without a canvas, the frames are analysed at their own size."""
    frames = list(shot)
    canvas = canvas or Canvas(frames[0].planes[0].shape)
    return (tracked for tracked, _ in intervals(frames, layout, canvas, settings))


def intervals(
    shot: Iterable[Frame], layout: Layout, canvas: Canvas, settings: Settings
) -> Iterator[tuple[Tracked, Backdrop]]:
    for first, second in itertools.pairwise(_filter_shot(shot, layout, canvas, settings)):
        yield between(layout, canvas, settings, first, second)


def advance(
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


def between(
    layout: Layout, canvas: Canvas, settings: Settings, first: Filtered, second: Filtered
) -> tuple[Tracked, Backdrop]:
    sources = (first.own, second.own, first.before, second.after)
    still, reduced = stillness(layout, canvas, [source.planes for source in sources])
    frames = tuple(source.reduced for source in sources)
    tracked, bounds = _interval(frames, reduced, first.estimate, second.estimate, settings)
    return tracked, Backdrop(
        (first.own.planes, second.own.planes), bounds, still, tracked.span.hold
    )


def _filter_shot(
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
        memory, filtered = advance(memory, sources, elapsed, present, settings)
        yield filtered
        if after is not None:
            before, own = own, after


@jax.jit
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


@jax.jit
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
    echoes = seen * (warp_each(outer, outwards, "spline") - own)
    return Tracked(
        span, still, echoes, jnp.stack([frame.chroma for frame in frames[:2]])
    ), unreduced
