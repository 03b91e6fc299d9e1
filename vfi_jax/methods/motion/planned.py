"""The method that HOMDF and the hybrid both are: track the motion, plan each frame, paint it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf.settings import WHITE, Settings
from vfi_jax.methods.interface import Frame, Interval, Tree
from vfi_jax.methods.motion import tracked
from vfi_jax.methods.motion.canvas import Canvas, choose
from vfi_jax.methods.motion.painting import FramePair, paint
from vfi_jax.methods.motion.reduced import reduce
from vfi_jax.methods.motion.tracked import Filtered, Tracked
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.ops import layers
from vfi_jax.ops.pyramid import Resized
from vfi_jax.ops.types import Scalar, Stack
from vfi_jax.ops.warp import pick
from vfi_jax.programs import program, rehearse

# In pixels. A larger frame is painted with one motion at each pixel, and with fewer taps.
LARGE_FRAME = 600_000
# With `fast`, so many pixels of a large frame's row share one flow. It is a vector of floats.
FAST_STRIP = 8

Planner = Callable[[Tracked, Scalar], layers.Plan]


@dataclasses.dataclass(frozen=True)
class Planned:
    planner: Planner
    settings: Settings
    fast: bool = False
    """Analyses on smaller canvases, and paints every frame with one motion at each pixel."""
    run_in = 2
    look_ahead = 1

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        yield from self._begin(iter(shot), layout)

    def _begin(self, frames: Iterator[Frame], layout: Layout) -> Iterator[Interval]:
        """Not a generator, so that it does not hold on to the opening frames."""
        opening = list(itertools.islice(frames, 3))
        if len(opening) < 2:
            return iter(())
        size = opening[0].planes[0].shape
        if any(map(jax.export.is_symbolic_dim, size)):
            return iter([self._at_any_size(opening, layout)])
        canvas = self.canvas(size, len(opening))
        if reduce.is_new(layout, canvas, opening[0].planes):
            work = functools.partial(self._first_new_frame, canvas, opening, layout)
            rehearse(work, name=repr((canvas.shape, self.settings)))
        return self._on(canvas, itertools.chain(iter(opening), frames), layout)

    def scan(self, clip: Planes, layout: Layout, use: Callable[[Interval], Tree]) -> Tree:
        canvas = self.canvas(clip[0].shape[1:], len(clip[0]))
        interval = functools.partial(self._interval, layout, canvas)
        return tracked.scan_shot(
            clip, layout, canvas, self.settings, lambda *ends: use(interval(*ends))
        )

    def canvas(self, size: tuple[int, ...], frame_count: int) -> Canvas:
        shapes, number = choose(*sorted(size), fast=self.fast, pair=frame_count == 2)
        return Canvas(shapes[number], transposed=size[0] > size[1])

    def _on(self, canvas: Canvas, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        filtered = tracked.filter_shot(shot, layout, canvas, self.settings)
        return (self._interval(layout, canvas, *ends) for ends in itertools.pairwise(filtered))

    def _first_new_frame(self, canvas: Canvas, shot: Iterable[Frame], layout: Layout) -> Planes:
        return next(self._on(canvas, shot, layout)).render(0.5)

    def _interval(
        self, layout: Layout, canvas: Canvas, first: Filtered, second: Filtered
    ) -> Interval:
        interval, pair = tracked.between(layout, canvas, self.settings, first, second)
        return Interval(
            functools.partial(self._render, layout, canvas, interval, pair),
            functools.partial(_flow, canvas, pair.still.shape, interval.span.paths.span),
        )

    def _render(
        self, layout: Layout, canvas: Canvas, interval: Tracked, pair: FramePair, t: Scalar
    ) -> Planes:
        plan = self.planner(interval, t)

        def with_every_motion() -> Planes:
            return paint(layout, canvas, layers.Sampling("spline"), pair, plan, t)

        def with_one(strip: int = 1) -> Planes:
            merged = _merge(plan, interval.span.frames)
            return paint(layout, canvas, layers.Sampling("cubic", strip), pair, merged, t)

        if_large, if_small = with_one, with_every_motion
        if self.fast:
            if_large, if_small = functools.partial(with_one, FAST_STRIP), with_one
        if jax.export.is_symbolic_dim(pixels := pair.still.size):
            return lax.cond(jnp.asarray(pixels) > LARGE_FRAME, if_large, if_small)
        return if_large() if pixels > LARGE_FRAME else if_small()

    def _at_any_size(self, pair: list[Frame], layout: Layout) -> Interval:
        """For `jax.export`, where the size, and so the canvas, is known only at run time."""
        first, second = pair
        height, width = first.planes[0].shape
        wide = jax.core.min_dim(height, width), jax.core.max_dim(height, width)
        is_portrait = jnp.asarray(height) > jnp.asarray(width)
        pairs = zip(first.planes, second.planes, strict=True)
        clip = tuple(_turned_if(is_portrait, jnp.stack(planes), wide) for planes in pairs)
        shapes, number = choose(*map(jnp.asarray, wide), fast=self.fast, pair=True)

        def draw(canvas: Canvas, t: Scalar) -> Planes:
            # In a scan, the filter is compiled once and not for each frame.
            ends = tracked.scan_shot(clip, layout, canvas, self.settings, lambda *ends: ends)
            return self._interval(layout, canvas, *jax.tree.map(lambda x: x[0], ends)).render(t)

        def render(t: Scalar) -> Planes:
            drawn = lax.switch(number, [functools.partial(draw, Canvas(s)) for s in shapes], t)
            return tuple(_turned_if(is_portrait, plane, (height, width)) for plane in drawn)

        return Interval(render)


def _turned_if(turns: Array, planes: Stack, shape: tuple[Any, ...]) -> Resized:
    """Transposes or not, at run time, so that portrait frames need no branches of their own."""
    y, x = (lax.broadcasted_iota(jnp.int32, shape, axis) for axis in range(2))
    return pick(planes, jnp.where(turns, x * planes.shape[-1] + y, y * planes.shape[-1] + x))


@program()
def _merge(plan: layers.Plan, frames: Stack) -> layers.Plan:
    return layers.merge(plan, frames / WHITE)


@program(static=2)
def _flow(canvas: Canvas, shape: tuple[Any, ...], spans: Stack) -> Float[Array, "rows columns 2"]:
    return canvas.enlarge_flow(spans[0], shape)
