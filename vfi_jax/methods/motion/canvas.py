"""The few sizes that motion is analysed at, so that a new frame size compiles little."""

import dataclasses
import itertools
import operator
from fractions import Fraction
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from vfi_jax.ops.layers import Plan
from vfi_jax.ops.resample import Steps, resample
from vfi_jax.ops.types import Field, Stack

Shape: TypeAlias = tuple[int, ...]

# Each list ends with the two for all larger frames: for wide ones, and for squarer ones. Limbs
# are thin both ways, so squashing one axis more than the other loses them.
SHAPES = ((96, 128), (288, 352), (272, 480), (320, 480))
FAST_SHAPES = ((96, 128), (144, 176), (144, 256), (176, 256))
WIDE = Fraction(5, 3)
# Two frames alone are analysed only once, so up to this size they keep all their pixels.
PAIR_SHAPES = ((480, 640),)


@dataclasses.dataclass(frozen=True)
class Canvas:
    """A frame is reduced to fill it along each axis, or keeps its pixels and is padded."""

    shape: Shape
    transposed: bool = False
    """Portrait frames lie on their side, and so share the programs of landscape ones."""

    def zoom(self, frame: tuple[Any, ...]) -> Steps:
        """The frame's pixels for each of the canvas's, down and across the frame."""
        down, across = (
            jnp.maximum(jnp.asarray(size) / own, 1.0)
            if jax.export.is_symbolic_dim(size)
            else max(size / own, 1.0)
            for size, own in zip(frame[-2:], self._upright, strict=True)
        )
        return down, across

    def reduce(
        self,
        planes: Shaped[Array, "*stack height width"],
        frame: tuple[Any, ...],
        subsampling: Shape = (1, 1),
        coarser: int = 1,
    ) -> Float[Array, "*stack rows columns"]:
        """Puts planes of a frame on the canvas, or on one that is `coarser` times smaller."""
        down, across = (coarser * z / s for z, s in zip(self.zoom(frame), subsampling, strict=True))
        shape = tuple(-(-size // coarser) for size in self._upright)
        return self.turn(resample(planes, shape, (down, across)))

    def enlarge(self, planes: Stack, frame: tuple[Any, ...]) -> Float[Array, "*stack rows columns"]:
        """From the canvas to the frame's own pixels."""
        down, across = self.zoom(frame)
        return resample(self.turn(planes), frame, (1 / down, 1 / across))

    def enlarge_flow(self, flow: Field, frame: tuple[Any, ...]) -> Float[Array, "rows columns 2"]:
        components = jnp.moveaxis(self.enlarge(flow, frame), 0, -1)
        return self.turn_points(components) * jnp.array(self.zoom(frame)[::-1], jnp.float32)

    def turn(self, planes: Float[Array, "*stack _ _"]) -> Float[Array, "*stack _ _"]:
        """Between the frame's orientation and the canvas's, either way."""
        return planes.swapaxes(-1, -2) if self.transposed else planes

    def turn_points(self, points: Float[Array, "*stack 2"]) -> Float[Array, "*stack 2"]:
        return points[..., ::-1] if self.transposed else points

    def turn_plan(self, plan: Plan) -> Plan:
        flows = jnp.flip(plan.flows, -3) if self.transposed else plan.flows
        return jax.tree.map(self.turn, plan._replace(flows=flows))

    @property
    def _upright(self) -> Shape:
        return (self.shape[1], self.shape[0]) if self.transposed else self.shape


def choose(short: Any, long: Any, *, fast: bool, pair: bool) -> tuple[tuple[Shape, ...], Any]:
    """The shapes on offer, and the number of the one for a frame with these sides.

    That is the first to hold the frame whole, or else one of the two for larger frames. The sides
    may be traced.
    """
    usual = FAST_SHAPES if fast else SHAPES
    shapes = (*usual, *PAIR_SHAPES) if pair and not fast else usual
    too_small = ((short > rows) | (long > columns) for rows, columns in shapes)
    first = sum(1 * so_far for so_far in itertools.accumulate(too_small, operator.and_))
    if_none = len(usual) - 1 - (long * WIDE.denominator >= short * WIDE.numerator)
    return shapes, first + (first == len(shapes)) * (if_none - first)
