"""How far a state is trusted: its reconstruction error and roughness (equations 24-26)."""

import jax.numpy as jnp

from vfi_jax.homdf.settings import Settings
from vfi_jax.homdf.state import State
from vfi_jax.homdf.window import Window, displacements
from vfi_jax.ops.bounds import inside
from vfi_jax.ops.filters import box_mean, forward_gradient
from vfi_jax.ops.fusion import add_up
from vfi_jax.ops.types import Plane, Stack
from vfi_jax.ops.warp import warp_each

BLOCK_RADIUS = 2
# Keeps the 3×3 inverse of the update well inside float32.
LEAST_VARIANCE, MOST_VARIANCE = 1e-4, 1e6


def misfit(state: State, window: Window, settings: Settings) -> Plane:
    """η BRE + κ BMS: the block's reconstruction error (25) and its motion's roughness (26)."""
    fields = displacements(jnp.stack([state.velocity, state.acceleration]), window.times)
    expected = window.expected(state.variation, state.variation)
    seen = inside(fields, window.bounds) * window.present[:, None, None]
    error = add_up(seen * jnp.abs(warp_each(window.neighbours, fields) - expected))
    across, down = forward_gradient(jnp.concatenate([state.velocity, state.acceleration]))
    roughness = add_up(jnp.sqrt(across**2 + down**2))
    total = settings.error_noise * error + settings.roughness_noise * roughness
    return (2 * BLOCK_RADIUS + 1) ** 2 * box_mean(total, BLOCK_RADIUS)


def variance(misfit: Stack, settings: Settings) -> Stack:
    """Equation 24: σ² = 1 − exp(−misfit). It saturates, so `quality` takes a power of misfit."""
    power = settings.noise_power
    value = jnp.where(power > 0, jnp.exp(power * jnp.log(misfit + 0.1)), -jnp.expm1(-misfit))
    return jnp.clip(value, LEAST_VARIANCE, MOST_VARIANCE)
