"""The method that HOMDF and the hybrid both are: track the motion, plan each frame, paint it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import jax
import jax.numpy as jnp
from jax import lax

from vfi_jax.homdf.settings import Settings
from vfi_jax.methods.interface import Frame, Interval
from vfi_jax.methods.motion import tracked
from vfi_jax.methods.motion.canvas import Canvas, Shape, both_ways, choose
from vfi_jax.methods.motion.picture import Backdrop, paint
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.ops import layers
from vfi_jax.ops.types import Flow, Scalar, Stack

CANVASES = ((96, 128), (288, 352), (272, 480))
# Two frames alone are analysed only once, so more of them keep all their pixels.
PAIR_CANVASES = ((480, 640),)

Planner = Callable[[tracked.Tracked, Scalar], layers.Plan]


@dataclasses.dataclass(frozen=True)
class Planned:
    planner: Planner
    settings: Settings
    fast: bool = False
    """Analyses smaller, and plans only the midpoint, with one motion that then serves any time."""
    run_in = 2
    look_ahead = 1

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        frames = iter(shot)
        opening = list(itertools.islice(frames, 3))
        if len(opening) < 2:
            return
        roomy = PAIR_CANVASES if len(opening) == 2 and not self.fast else ()
        canvases, size = self._canvases(roomy), opening[0].planes[0].shape
        frames = itertools.chain(opening, frames)
        del opening
        if jax.export.is_symbolic_dim(size[0] * size[1]):
            number = choose(CANVASES, roomy, *map(jnp.asarray, size))
            yield from self._at_any_size(list(frames), layout, canvases, number)
        else:
            yield from self._on(canvases[choose(CANVASES, roomy, *size)], frames, layout)

    def _canvases(self, roomy: Sequence[Shape]) -> list[Canvas]:
        shapes = [*CANVASES, *roomy]
        return both_ways([(h // 2, w // 2) for h, w in shapes] if self.fast else shapes)

    def _on(self, canvas: Canvas, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        for interval, backdrop in tracked.intervals(shot, layout, canvas, self.settings):
            middle = layers.merge(self.planner(interval, 0.5)) if self.fast else None
            yield Interval(
                functools.partial(self._render, layout, canvas, interval, backdrop, middle),
                functools.partial(_motion, canvas, backdrop.still.shape, interval.span.paths.span),
            )

    def _render(
        self,
        layout: Layout,
        canvas: Canvas,
        interval: tracked.Tracked,
        backdrop: Backdrop,
        middle: layers.Plan | None,
        t: Scalar,
    ) -> Planes:
        plan = self.planner(interval, t) if middle is None else layers.retime(middle, t)
        return paint(layout, canvas, "cubic" if self.fast else "spline", backdrop, plan, t)

    def _at_any_size(
        self, shot: list[Frame], layout: Layout, canvases: list[Canvas], number: jax.Array
    ) -> Iterator[Interval]:
        """For `jax.export`, where the size, and so the canvas, is known only at run time."""

        def draw(index: int, canvas: Canvas, t: Scalar) -> Planes:
            return list(self._on(canvas, shot, layout))[index].render(t)

        for index in range(len(shot) - 1):
            branches = [functools.partial(draw, index, canvas) for canvas in canvases]
            yield Interval(functools.partial(lax.switch, number, branches))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _motion(canvas: Canvas, shape: Shape, spans: Stack) -> Flow:
    zoom = canvas.zoom(shape)
    flow = canvas.turn_flows(spans[0]) * jnp.array(zoom[::-1])[:, None, None]
    return jnp.moveaxis(layers.rescale(flow, zoom, shape), 0, -1)
