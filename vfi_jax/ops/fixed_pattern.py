"""Fine colour that belongs to the sensor, such as that of demosaicing, and so does not move."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.ops.filters import blur, box_mean
from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.types import Scalar

Channels = Float[Array, "channels height width"]
Pair = Float[Array, "2 channels height width"]

# In pixels.
COHERENCE_RADIUS, MOTION_RADIUS = 7, 2
# In units of white. Where motion has changed the picture by more, it may be a subject's own colour.
FAINT_MOTION = 12 / 255


def put_back(drawn: Channels, pair: Pair, t: Scalar, luma_weights: tuple[float, ...]) -> Channels:
    """Takes the finest colour from the cross-fade, as far as both frames have it in one place."""

    def fine_colour(planes: Channels) -> Channels:
        colour = planes - add_up(w * p for w, p in zip(luma_weights, planes, strict=True))
        return colour - blur(colour)

    first, second = pair
    a, b = fine_colour(first), fine_colour(second)
    shared, total = box_mean(
        jnp.stack([add_up(a * b), add_up(a * a + b * b) / 2]), COHERENCE_RADIUS
    )
    shared = jnp.maximum(shared, 0)
    # The Wiener gain for the mean of two noisy copies of a pattern.
    gain = 2 * shared / (shared + total + 1e-8)
    undone = first + t * (second - first) - drawn
    motion = box_mean(add_up(blur(undone) ** 2), MOTION_RADIUS) / (len(drawn) * FAINT_MOTION**2)
    return drawn + gain / (1 + motion**2) * fine_colour(undone)
