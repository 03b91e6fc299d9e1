"""The eight-number pixel state, its covariance, and its transport along the motion.

Each leaf describes one pixel, or a frame of them on trailing `height width` axes. Time is in
units of the interval that follows the state's frame.
"""

from typing import NamedTuple, TypeVar

import jax
from jaxtyping import Array, Bool, Float

from vfi_jax.ops.splat import arrivals
from vfi_jax.ops.types import Field, Plane, Scalar
from vfi_jax.ops.warp import pick

Tree = TypeVar("Tree")


def displacement(
    velocity: Float[Array, "*axes"], acceleration: Float[Array, "*axes"], t: Array | float
) -> Array:
    """Equation 1: d(t) = v t + a t² / 2, where t may be negative."""
    return velocity * t + acceleration * (t * t / 2)


class State(NamedTuple):
    position: Float[Array, "2 *pixels"]
    velocity: Float[Array, "2 *pixels"]
    acceleration: Float[Array, "2 *pixels"]
    intensity: Float[Array, "*pixels"]
    variation: Float[Array, "*pixels"]

    @property
    def motion(self) -> tuple[Array, ...]:
        return self.position, self.velocity, self.acceleration

    @property
    def light(self) -> tuple[Array, ...]:
        return self.intensity, self.variation

    def displacement(self, t: Scalar) -> Float[Array, "2 *pixels"]:
        return displacement(self.velocity, self.acceleration, t)


class Covariance(NamedTuple):
    """The two distinct blocks of the 8×8 covariance, each as its upper triangle, row by row.

    Both noises are multiples of the identity, so x and y share a block and nothing couples
    motion to light.
    """

    motion: tuple[Float[Array, "*pixels"], ...]
    """Six numbers over (position, velocity, acceleration)."""
    light: tuple[Float[Array, "*pixels"], ...]
    """Three numbers over (intensity, variation)."""


class Belief(NamedTuple):
    mean: State
    covariance: Covariance


def transport(
    fields: Tree, motion: Field, doubt: Plane
) -> tuple[Tree, Bool[Array, "height width"]]:
    """Carries per-pixel fields to the next frame's grid, and says which pixels were reached.

    In a collision the pixel with the least `doubt` (0..1) wins. An uncovered pixel keeps what
    stood in its place.
    """
    predecessor, reached = arrivals(motion, doubt)
    return jax.tree.map(lambda planes: pick(planes, predecessor), fields), reached
