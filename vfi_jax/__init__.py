"""Video frame interpolation in JAX and Flax."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vfi_jax.api import interpolate, upconvert

__all__ = ["interpolate", "upconvert"]


def __getattr__(name: str) -> Any:
    # JAX is imported on first use, so that `vfi --help` answers at once.
    if name in __all__:
        return getattr(importlib.import_module("vfi_jax.api"), name)
    raise AttributeError(f"module 'vfi_jax' has no attribute {name!r}")
