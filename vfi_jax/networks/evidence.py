"""What HOMDF tells the hybrid's networks about one output time."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vfi_jax.networks.matcher.camera import Camera
from vfi_jax.ops.bounds import Bounds, inside, whole
from vfi_jax.ops.layers import Region
from vfi_jax.ops.pyramid import Resized
from vfi_jax.ops.types import Plane, Stack

Sets = Float[Array, "2 height width"]
"""One plane for the trajectories from the first frame, and one for those from the second."""
Vectors = Float[Array, "2 2 height width"]


class Evidence(NamedTuple):
    """One example; the networks take a batch of them. Brightness is in 0..1.

    Most fields cover a region of the new frame. That is all of it, except in training, where a
    crop of the new frame draws on the whole of the sources.
    """

    frames: Float[Array, "2 rows columns"]
    chroma: Float[Array, "2 2 half_rows half_columns"]
    """Each frame's U and V around zero, at half the size."""
    camera: Camera
    """In the pixels of `chroma`."""
    outer_residuals: Float[Array, "2 rows columns"]
    """How each source pixel differs from itself one frame further out."""
    overlay: Float[Array, "rows columns"]
    bounds: Bounds
    origin: Int[Array, "2"]
    """The (x, y) of the region in the sources. Both are multiples of four."""
    t: Float[Array, ""]
    surrounded: Float[Array, "2"]
    """Whether there is a frame before the first, and one after the second."""
    flash: Float[Array, ""]
    """1 if the whole frame's brightness jumps in or beside the interval."""

    span: Vectors
    acceleration: Vectors
    unprojected_span: Vectors
    """The motion of what the sources show in each pixel's place."""
    uncertainty: Sets
    coverage: Sets
    still: Plane

    weights: Float[Array, "3 2 height width"]
    """HOMDF's own mix of each set's two samples, and of the unmoved sources."""
    hold: Plane
    light: Plane

    @property
    def gate(self) -> Plane:
        """How far the networks may overrule HOMDF: not in a flash, nor on a sure overlay.

        Under a camera at rest, scenery is as still as an overlay, and what changes beside it is
        most likely a subject.
        """
        panning = jnp.minimum(2 * jnp.abs(self.camera[1, :, 0] - self.camera[0, :, 0]).sum(), 1)
        return (1 - self.flash) * (1 - self.hold * jnp.maximum(self.still, panning))

    @property
    def centrality(self) -> Float[Array, ""]:
        """Scales corrections, so that each frame's share follows the time near both ends."""
        return 4 * self.t * (1 - self.t)

    def into_sources(self, flows: Stack) -> Stack:
        """Flows from the region, as flows into the sources' pixels."""
        return flows + self.origin[:, None, None]

    def seen(self, flows: Stack) -> Stack:
        return inside(self.into_sources(flows), self.bounds)

    def unmoved(self) -> Sets:
        """The region of both sources."""
        return self.region_of(self.frames)

    def region_of(self, planes: Stack, reduction: int = 1) -> Resized:
        """Cuts the region out of planes that cover the sources, `reduction` times smaller."""
        return self.region(reduction).cut(planes)

    def region(self, reduction: int = 1) -> Region:
        shape = tuple(-(-side // reduction) for side in self.still.shape)
        return Region(self.origin // reduction, shape)

    def circumstances(self, shape: tuple[int, ...]) -> Float[Array, "3 rows columns"]:
        """The time and `surrounded`, as constant planes."""
        values = jnp.concatenate([4 * self.t[None] - 2, 1 - self.surrounded])
        return jnp.broadcast_to(values[:, None, None], (3, *shape[-2:]))


def blank_evidence(size: int) -> Evidence:
    """A black square at rest, to initialise the networks with."""
    plane, sets, vectors = (jnp.zeros((*[2] * axes, size, size)) for axes in range(3))
    return Evidence(
        frames=sets,
        chroma=jnp.zeros((2, 2, size // 2, size // 2)),
        camera=jnp.zeros((2, 2, 3)),
        outer_residuals=sets,
        overlay=plane,
        bounds=whole(plane.shape),
        origin=jnp.zeros(2, jnp.int32),
        t=jnp.array(0.5),
        surrounded=jnp.zeros(2),
        flash=jnp.array(0.0),
        span=vectors,
        acceleration=vectors,
        unprojected_span=vectors,
        uncertainty=sets,
        coverage=sets,
        still=plane,
        weights=jnp.full((3, 2, size, size), 1 / 6),
        hold=plane,
        light=plane,
    )
