"""A start and a kind of step under which the published network learns in hundreds of steps.

Its kernels are not normalised, so an error in their sum is an error in brightness. That swamps
what the loss says about motion, until training has switched the heads off.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Params = dict[str, Any]
Taps = Float[Array, "*inputs taps"]

INTERPOLATORS = ("interpolator1", "interpolator2")
OUTPUT_GAIN = 0.01
# Local contrast is about so many times smaller than brightness.
CONTRAST_GAIN = 10.0
# Of the part of a step that changes a kernel's sum. Occlusions need it, but seldom.
SUM_RATE = 0.01


def started_as_blend(params: Params) -> Params:
    """The network begins as a cross-fade, and its interpolators see contrast, not brightness."""

    def as_impulse(layer: Params) -> Params:
        # Equation 2 multiplies two kernels, so each frame's weight is the square of this.
        bias = layer["bias"].at[len(layer["bias"]) // 2].set(0.5**0.5)
        return {"kernel": _balanced(layer["kernel"]), "bias": bias}

    params = _with_outputs(params, tuple(params), lambda layer: jax.tree.map(_quiet, layer))
    params = _with_outputs(params, INTERPOLATORS, as_impulse)
    for name in params.keys() & INTERPOLATORS:
        first_layer = params[name]["Core_0"]["Conv_0"]
        first_layer["kernel"] = CONTRAST_GAIN * _without_brightness(first_layer["kernel"])
    return params


def balance_taps(step: Params) -> Params:
    """Preconditions a gradient or an update of the layers that give the kernels' taps."""
    return _with_outputs(step, INTERPOLATORS, lambda layer: jax.tree.map(_balanced, layer))


def _balanced(step: Taps) -> Taps:
    """Nearly keeps the sum, and slows each tap by its squared distance: far pixels differ more."""
    count = step.shape[-1]
    rates = (1.0 + jnp.abs(jnp.arange(count) - count // 2)) ** -2
    mean = jnp.sum(rates * step, -1, keepdims=True) / jnp.sum(rates)
    return rates * (step - (1 - SUM_RATE) * mean)


def _quiet(weights: Array) -> Array:
    return OUTPUT_GAIN * weights


def _without_brightness(kernel: Float[Array, "rows columns inputs outputs"]) -> Array:
    """Each filter sums to zero for each colour, over its patch of both frames."""
    by_colour = kernel.reshape(-1, kernel.shape[2] // 2, kernel.shape[3])
    return (by_colour - by_colour.mean(0)).reshape(kernel.shape)


def _with_outputs(
    params: Params, networks: tuple[str, ...], change: Callable[[Params], Params]
) -> Params:
    """A copy, in which the last layer of each of these networks' heads is changed."""
    params = jax.tree.map(lambda leaf: leaf, params)
    for network in params.keys() & networks:
        for head in (part for name, part in params[network].items() if name.startswith("Head")):
            head[max(head)] = change(head[max(head)])
    return params
