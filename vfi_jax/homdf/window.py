"""What the filter sees at one frame, and the two ways to describe motion across it."""

from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.homdf.state import displacement
from vfi_jax.ops.bounds import Bounds, shrunk
from vfi_jax.ops.fusion import stored
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Plane

Sides: TypeAlias = Float[Array, "2 height width"]
"""One plane towards the next frame, and one towards the previous."""

Displacements: TypeAlias = Float[Array, "2 2 height width"]
"""The flow to the next frame, then to the previous."""

Motion: TypeAlias = Float[Array, "2 2 height width"]
"""Velocity, then acceleration."""

Times: TypeAlias = Float[Array, "2"]
"""Of the next frame, which is always 1, and of the previous, which is negative."""


class Window(NamedTuple):
    current: Plane
    neighbours: Sides
    times: Times
    present: Float[Array, "2"]
    """0 for a neighbour beyond the end of the shot, whose pixels are then ignored, and else 1."""
    bounds: Bounds

    def halved(self) -> "Window":
        frames = halve(jnp.concatenate([self.current[None], self.neighbours]))
        return self._replace(
            current=frames[0], neighbours=frames[1:], bounds=shrunk(self.bounds, 2)
        )

    @stored
    def expected(self, variation: Plane, earlier_variation: Plane) -> Sides:
        """What each neighbour should show along the trajectory: I + I′ t (equation 2)."""
        towards = self.times[:, None, None]
        return self.current + towards * jnp.stack([variation, earlier_variation])


@stored
def displacements(motion: Motion, times: Times) -> Displacements:
    return displacement(motion[0], motion[1], times[:, None, None, None])


@stored
def from_displacements(fields: Displacements, times: Times) -> Motion:
    elapsed = -times[1]
    acceleration = 2 * (fields[1] + elapsed * fields[0]) / (elapsed * elapsed + elapsed)
    return jnp.stack([fields[0] - acceleration / 2, acceleration])


def mirrored(fields: Displacements, times: Times) -> Displacements:
    """Each side's flow as the other side's would give it under steady motion."""
    return fields[::-1] * (times / times[::-1])[:, None, None, None]
