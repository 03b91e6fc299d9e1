"""Takes the camera out of the sources for the matcher, and puts it back into what is found."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.networks.evidence import Evidence
from vfi_jax.networks.matcher.camera import Flows, camera_flows, with_camera
from vfi_jax.networks.matcher.network import STRIDE, second_share
from vfi_jax.networks.matcher.refiner import FlowsAndMask
from vfi_jax.ops.bounds import inside, shrunk
from vfi_jax.ops.fusion import stored
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.warp import warp_each


class Subjects(NamedTuple):
    """The matcher's findings in the region of the new frame."""

    flows: Flows
    shares: Float[Array, "2 height width"]
    """Of each source in the matcher's own mix."""
    background: Float[Array, "2 2 half_height half_width"]
    """The camera's flows, at half the size and in its pixels."""
    features: Float[Array, "features quarter_height quarter_width"]


@stored
def stabilise(evidence: Evidence) -> Float[Array, "2 4 rows columns"]:
    """Both sources in colour at half the size, as a camera at the new frame's place sees them."""
    colour = jnp.concatenate([halve(evidence.frames)[:, None], evidence.chroma], 1)
    flows = camera_flows(evidence.camera, tuple(-(-n // STRIDE) * STRIDE for n in colour.shape[2:]))
    seen = inside(flows, shrunk(evidence.bounds, 2))
    return jnp.concatenate([warp_each(colour, flows[:, None]), seen[:, None]], 1)


def in_region(
    evidence: Evidence, motion: FlowsAndMask, features: Float[Array, "rows columns features"]
) -> Subjects:
    shape = evidence.still.shape
    flows = evidence.region_of(with_camera(evidence.camera, motion.flows), 2)
    share = enlarge(second_share(evidence.region_of(motion.mask, 2), evidence.t), 2, shape)
    return Subjects(
        flows=enlarge(2 * flows, 2, shape),
        shares=jnp.stack([1 - share, share]),
        background=evidence.region_of(camera_flows(evidence.camera, motion.mask.shape), 2),
        features=evidence.region_of(jnp.moveaxis(features, -1, 0), 4),
    )
