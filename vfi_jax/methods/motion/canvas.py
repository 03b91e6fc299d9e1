"""The few sizes that motion is analysed at, so that a new frame size compiles little."""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from vfi_jax.ops.layers import Plan
from vfi_jax.ops.resample import Steps, resample

Shape: TypeAlias = tuple[int, int]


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

    def turn(self, planes: Float[Array, "*stack _ _"]) -> Float[Array, "*stack _ _"]:
        """Between the frame's orientation and the canvas's, either way."""
        return planes.swapaxes(-1, -2) if self.transposed else planes

    def turn_flows(self, flows: Float[Array, "*stack 2 _ _"]) -> Float[Array, "*stack 2 _ _"]:
        return self.turn(jnp.flip(flows, -3)) if self.transposed else flows

    def turn_plan(self, plan: Plan) -> Plan:
        return jax.tree.map(self.turn, plan)._replace(flows=self.turn_flows(plan.flows))

    @property
    def _upright(self) -> Shape:
        return (self.shape[1], self.shape[0]) if self.transposed else self.shape


def both_ways(shapes: Sequence[Shape]) -> list[Canvas]:
    """The canvases that `choose` numbers."""
    return [Canvas(shape, transposed) for transposed in (False, True) for shape in shapes]


def choose(shapes: Sequence[Shape], roomy: Sequence[Shape], height: Any, width: Any) -> Any:
    """The number of a frame's canvas among `both_ways([*shapes, *roomy])`.

    It is the first that holds the frame whole, or else the last of `shapes`. The sizes may be
    traced.
    """
    everything = [*shapes, *roomy]
    portrait = height > width
    short = height + portrait * (width - height)
    long = height + width - short
    too_small = [(short > rows) | (long > columns) for rows, columns in everything]
    first = sum(
        functools.reduce(operator.and_, too_small[: k + 1]) * 1 for k in range(len(everything))
    )
    none = first == len(everything)
    return first - none * (len(roomy) + 1) + portrait * len(everything)
