"""HOMDF's posterior on a frame's own pixels, for those who want the motion and no new frame."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jaxtyping import Array, Float

from vfi_jax.homdf.tracking import Estimate
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.motion import tracked
from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.motion.planned import Planned
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.programs import program


class Motion(NamedTuple):
    """On the grid of each interval's first frame, in pixels and frames. Vectors are (x, y)."""

    flow: Float[Array, "*intervals height width 2"]
    """To the next frame."""
    acceleration: Float[Array, "*intervals height width 2"]
    """Zero in the first interval, which has no frame before it."""
    variance: Float[Array, "*intervals height width"]
    """Of the flow, in the filter's own units: it ranks pixels, and is not in pixels squared."""
    acceleration_variance: Float[Array, "*intervals height width"]


def stream(method: Planned, shot: Sequence[Frame], layout: Layout) -> Iterator[Motion]:
    shape = shot[0].planes[0].shape
    canvas = method.canvas(shape, len(shot))
    filtered = tracked.filter_shot(shot, layout, canvas, method.settings)
    return (_enlarged(canvas, shape, f.estimate) for f in itertools.islice(filtered, len(shot) - 1))


def scan(method: Planned, clip: Planes, layout: Layout) -> Motion:
    """`stream`, stacked, for planes that have time as their first axis."""
    count, *shape = clip[0].shape
    canvas = method.canvas(tuple(shape), count)

    def use(first: tracked.Filtered, _: tracked.Filtered) -> Motion:
        return _enlarged(canvas, tuple(shape), first.estimate)

    return tracked.scan_shot(clip, layout, canvas, method.settings, use)


@program(static=2)
def _enlarged(canvas: Canvas, shape: tuple[Any, ...], estimate: Estimate) -> Motion:
    return Motion(
        canvas.enlarge_flow(estimate.displacement(1.0), shape),
        canvas.enlarge_flow(estimate.surrounded * estimate.acceleration, shape),
        canvas.enlarge(estimate.flow_variance, shape),
        canvas.enlarge(estimate.variance, shape),
    )
