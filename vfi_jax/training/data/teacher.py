"""Flow labels for any footage: HOMDF, run through the very frame that is to be drawn."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.homdf import tracking
from vfi_jax.homdf.settings import QUALITY, WHITE
from vfi_jax.homdf.window import Window
from vfi_jax.networks.matcher.camera import Flows
from vfi_jax.ops.bounds import inside, whole
from vfi_jax.ops.filters import box_mean
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.types import Plane, Scalar
from vfi_jax.ops.warp import warp_each

# A label whose warps miss the true frame by this much, in units of white, counts 1/e.
USUAL_MISS = 0.035


@jax.jit
def label(pictures: Float[Array, "3 3 rows columns"], t: Scalar) -> tuple[Flows, Plane]:
    """From the middle one of three pictures, at time t, to the others, with a confidence in 0..1.

    Both are at half the size, where the matcher works.
    """
    pictures = halve(pictures)
    (before, own, after), bounds = WHITE * pictures[:, 0], whole(pictures.shape)
    times = jnp.array([1.0, -t / (1 - t)])
    window = Window(own, jnp.stack([after, before]), times, jnp.ones(2), bounds)
    _, found = tracking.step(tracking.blank_memory(own.shape), window, QUALITY)
    flows = jnp.stack([found.displacement(times[1]), found.displacement(1.0)])
    warps = warp_each(pictures[::2], flows[:, None], "cubic")
    misses = box_mean(jnp.abs(warps - pictures[1]).sum(1), 1)
    # A pixel may well be hidden in one source, so the better of the two counts most.
    miss = 0.75 * misses.min(0) + 0.25 * misses.max(0)
    return flows, jnp.exp(-((miss / USUAL_MISS) ** 2)) * inside(flows, bounds).max(0)
