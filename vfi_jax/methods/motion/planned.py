"""The method that HOMDF and the hybrid both are: track the motion, plan each frame, paint it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator

import jax
import jax.numpy as jnp
from jax import lax

from vfi_jax.homdf.settings import Settings
from vfi_jax.methods.interface import Frame, Interval
from vfi_jax.methods.motion import tracked
from vfi_jax.methods.motion.picture import paint
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.ops import layers
from vfi_jax.ops.types import Scalar

# Frames are halved, at most three times, until analysis has no more pixels than this.
QUALITY_PIXELS, FAST_PIXELS = 320_000, 110_000
MOST_HALVINGS = 3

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
        if (first := next(frames, None)) is None:
            return
        height, width = first.planes[0].shape
        if jax.export.is_symbolic_dim(height * width):
            yield from self._at_any_size([first, *frames], layout)
        else:
            halvings = sum(height * width > limit for limit in self._limits())
            yield from self._reduced(itertools.chain([first], frames), layout, halvings)

    def _limits(self) -> list[int]:
        return [(FAST_PIXELS if self.fast else QUALITY_PIXELS) * 4**k for k in range(MOST_HALVINGS)]

    def _reduced(self, shot: Iterable[Frame], layout: Layout, halvings: int) -> Iterator[Interval]:
        for interval in tracked.track_shot(shot, layout, halvings, self.settings):
            middle = layers.merge(self.planner(interval, 0.5)) if self.fast else None
            yield Interval(
                functools.partial(self._render, layout, halvings, interval, middle),
                functools.partial(tracked.motion, halvings, interval),
            )

    def _render(
        self,
        layout: Layout,
        halvings: int,
        interval: tracked.Tracked,
        middle: layers.Plan | None,
        t: Scalar,
    ) -> Planes:
        if middle is None:
            return paint(
                layout, halvings, "spline", interval.backdrop, self.planner(interval, t), t
            )
        kernel = "cubic" if halvings else "spline"
        return paint(layout, halvings, kernel, interval.backdrop, layers.retime(middle, t), t)

    def _at_any_size(self, shot: list[Frame], layout: Layout) -> Iterator[Interval]:
        """For `jax.export`, where the size, and so the reduction, is known only at run time."""
        height, width = shot[0].planes[0].shape
        choice = jnp.sum(jnp.asarray(height * width) > jnp.array(self._limits()))

        def draw(index: int, halvings: int, t: Scalar) -> Planes:
            return list(self._reduced(shot, layout, halvings))[index].render(t)

        for index in range(len(shot) - 1):
            branches = [functools.partial(draw, index, k) for k in range(MOST_HALVINGS + 1)]
            yield Interval(functools.partial(lax.switch, choice, branches))
