"""The auto-regressive model of intensity variation (equations 3-7, 19 and 27)."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf.settings import Settings
from vfi_jax.ops.filters import box_sum, forward_gradient, shifted
from vfi_jax.ops.pyramid import enlarge, halve
from vfi_jax.ops.types import Plane, Scalar

BLOCK_RADIUS = 2
EPSILON = 1e-4
# Shrinks the starting weights where the past hardly varied; in squared grey levels.
RIDGE = 1.0

Pair = Float[Array, "2 height width"]


def variation(sample: Plane, history: Pair, settings: Settings) -> Plane:
    """The part of the observed variation that its two past samples predict (equation 3)."""
    halvings = settings.ar_halvings
    now, past = halve(sample, halvings), halve(history, halvings)
    weights = fit(now, past, settings.ar_smoothness, settings.ar_iterations)
    return enlarge(weights[0] * past[0] + weights[1] * past[1], 2**halvings, sample.shape)


def energy(weights: Pair, sample: Plane, history: Pair, smoothness: Scalar) -> Float[Array, ""]:
    """Equation 7: each pixel's weights must predict its whole block, and vary little."""
    block = shifted(jnp.concatenate([sample[None], history]), BLOCK_RADIUS).values()
    errors = (now - weights[0] * last - weights[1] * older for now, last, older in block)
    across, down = forward_gradient(weights)
    roughness = jnp.sum(jnp.sqrt(across**2 + down**2 + EPSILON))
    return jnp.sum(sum(jnp.sqrt(error**2 + EPSILON) for error in errors)) + smoothness * roughness


def fit(sample: Plane, history: Pair, smoothness: Scalar, iterations: int) -> Pair:
    """Lowers `energy` by L-BFGS from each block's least-squares weights."""
    if not iterations:
        return least_squares(sample, history)
    import optax  # Slow to import, and only the `paper` preset comes this far.

    solver = optax.scale_by_lbfgs(memory_size=min(iterations + 1, 5))

    def objective(weights: Pair) -> Float[Array, ""]:
        return energy(weights, sample, history, smoothness)

    def iterate(_: Any, carry: tuple[Pair, Any]) -> tuple[Pair, Any]:
        weights, memory = carry
        value, slope = jax.value_and_grad(objective)(weights)
        direction, memory = solver.update(slope, memory, weights)

        def overshoots(step: Array) -> Array:
            return (step > 0) & ~(objective(weights - step * direction) <= value)

        step = lax.while_loop(overshoots, lambda s: jnp.where(s > 0.01, s / 4, 0.0), jnp.ones(()))
        return jnp.where(step > 0, weights - step * direction, weights), memory

    start = least_squares(sample, history)
    return lax.fori_loop(0, iterations, iterate, (start, solver.init(start)))[0]


def least_squares(sample: Plane, history: Pair) -> Pair:
    last, older = history
    products = jnp.stack([last * last, last * older, older * older, last * sample, older * sample])
    a, b, d, p, q = box_sum(products, BLOCK_RADIUS)
    # The relative part keeps the determinant positive in float32 when both samples are alike.
    ridge = RIDGE * (2 * BLOCK_RADIUS + 1) ** 2 + 1e-4 * (a + d)
    a, d = a + ridge, d + ridge
    return jnp.stack([d * p - b * q, a * q - b * p]) / (a * d - b * b)
