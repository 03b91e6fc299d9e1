"""Finds a method by name. Imports no JAX until one is loaded."""

import importlib
import os
from typing import TYPE_CHECKING

from vfi_jax.errors import VfiError

if TYPE_CHECKING:
    from vfi_jax.methods.interface import Method
    from vfi_jax.methods.weights import Weights

# Each name is a module of this package with a function `build(preset, weights)`. It gets
# loaded `Weights` if it is a learned method, and None if not.
METHODS = ("hybrid", "homdf", "micnn", "blend")
LEARNED_METHODS = ("hybrid", "micnn")
DEFAULT_METHOD = "hybrid"
PRESETS = ("quality", "fast", "paper")


def load_method(
    method: str | None = None,
    preset: str = "quality",
    weights: str | os.PathLike[str] | None = None,
) -> "Method":
    """Returns the named method, or the one that `weights` belong to, or the default."""
    if method and method not in METHODS:
        raise VfiError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if preset not in PRESETS:
        raise VfiError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    loaded = find_weights(method, weights)
    try:
        return build_method(loaded.method if loaded else method or DEFAULT_METHOD, preset, loaded)
    except VfiError as error:
        if weights is None:
            raise
        raise VfiError(f"{weights}: {error}") from error


def build_method(name: str, preset: str, weights: "Weights | None") -> "Method":
    return importlib.import_module(f"vfi_jax.methods.{name}").build(preset, weights)


def find_weights(method: str | None, path: str | os.PathLike[str] | None) -> "Weights | None":
    """The weights at `path`, which must suit `method`, or else the method's shipped ones."""
    name = method or DEFAULT_METHOD
    if path is None and name not in LEARNED_METHODS:
        return None
    from vfi_jax.methods.weights import load_weights, shipped_path

    weights = load_weights(shipped_path(name) if path is None else path)
    if weights.method not in LEARNED_METHODS:
        raise VfiError(f"{path}: these weights are for the unknown method {weights.method!r}")
    if method and method != weights.method:
        raise VfiError(f"{path}: these weights are for {weights.method}, not {method}")
    return weights
