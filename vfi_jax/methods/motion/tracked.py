"""Runs HOMDF's filter along a shot, for the methods that build on it."""

import functools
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
from vfi_jax.methods.motion.picture import Backdrop, Picture, observe, stillness
from vfi_jax.methods.planes import Layout
from vfi_jax.ops.bounds import common, fill_bars, inside, shrunk
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.types import Flow, Plane
from vfi_jax.ops.warp import warp_each

# Neighbouring intervals more unequal than this say little about each other.
MOST_STRETCH = 4


class Tracked(NamedTuple):
    """One analysed interval."""

    span: synthesis.Span
    backdrop: Backdrop
    still: Plane
    """`backdrop.still`, reduced for analysis."""
    echoes: Float[Array, "2 height width"]
    """How each pixel of the two guides differs from itself one frame further out."""
    chroma: Float[Array, "2 2 half_height half_width"]
    """Each frame's U and V in -0.5..0.5, at half the size of analysis, rounded up."""


class _Filtered(NamedTuple):
    pictures: tuple[Picture, Picture, Picture]
    """Previous, own and next. The frame stands in for a missing neighbour."""
    estimate: tracking.Estimate


def track_shot(
    shot: Iterable[Frame], layout: Layout, halvings: int, settings: Settings
) -> Iterator[Tracked]:
    for first, second in itertools.pairwise(_filter(shot, layout, halvings, settings)):
        yield _interval(layout, halvings, settings, first, second)


@functools.partial(jax.jit, static_argnums=0)
def motion(halvings: int, tracked: Tracked) -> Flow:
    """From the first frame to the second, at full size."""
    zoom, shape = 2**halvings, tracked.backdrop.still.shape
    return jnp.moveaxis(enlarge(zoom * tracked.span.paths.span[0], zoom, shape), 0, -1)


def _filter(
    shot: Iterable[Frame], layout: Layout, halvings: int, settings: Settings
) -> Iterator[_Filtered]:
    seen = ((observe(layout, halvings, frame.planes), frame.time) for frame in shot)
    before, own = None, next(seen, None)
    if own is None:
        return
    memory = tracking.blank_memory(own[0].guide.shape)
    for after in itertools.chain(seen, [None]):
        if before is None and after is None:
            return
        elapsed = (own[1] - before[1]) / (after[1] - own[1]) if before and after else Fraction(1)
        times = np.array([1, -np.clip(float(elapsed), 1 / MOST_STRETCH, MOST_STRETCH)], np.float32)
        present = np.array([after is not None, before is not None], np.float32)
        pictures = ((before or own)[0], own[0], (after or own)[0])
        memory, estimates = tracking.track(
            memory, _window(halvings, pictures, times, present), settings
        )
        yield _Filtered(pictures, estimates)
        if after is not None:
            before, own = own, after


@functools.partial(jax.jit, static_argnums=0)
def _window(halvings: int, pictures: tuple[Picture, ...], times: Any, present: Any) -> Window:
    """A run of one window, as `tracking.track` takes it."""
    full = pictures[0].planes[0].shape
    bounds = shrunk(common(jnp.stack([p.bounds for p in pictures]), full), 2**halvings)
    before, own, after = fill_bars(jnp.stack([p.guide for p in pictures]), bounds)
    window = Window(own, jnp.stack([after, before]), times, present, bounds)
    return jax.tree.map(lambda leaf: leaf[None], window)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _interval(
    layout: Layout, halvings: int, settings: Settings, first: _Filtered, second: _Filtered
) -> Tracked:
    start, end = jax.tree.map(lambda leaf: leaf[0], (first.estimate, second.estimate))
    (before, own, _), (_, other, after) = first.pictures, second.pictures
    full, zoom = own.planes[0].shape, 2**halvings
    bounds = common(jnp.stack([own.bounds, other.bounds]), full)
    small = shrunk(bounds, zoom)
    guides = fill_bars(jnp.stack([p.guide for p in (own, other, before, after)]), small)
    still = stillness(layout, [p.planes for p in (own, other, before, after)])
    reduced = halve(still, halvings)
    span = synthesis.span(guides[:2], reduced, small, start, end, settings)
    overlay = still * enlarge(span.hold, zoom, full)
    backdrop = Backdrop((own.planes, other.planes), bounds, still, overlay)
    times = ((start, -start.elapsed), (end, 1.0))
    outwards = jnp.stack([e.velocity * t + e.acceleration * (t * t / 2) for e, t in times])
    seen = inside(outwards, small) * span.surrounded[:, None, None]
    echoes = seen * (warp_each(guides[2:], outwards, "spline") - guides[:2])
    return Tracked(span, backdrop, reduced, echoes, jnp.stack([own.chroma, other.chroma]))
