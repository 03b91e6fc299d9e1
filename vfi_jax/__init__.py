"""Video frame interpolation in JAX and Flax."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vfi_jax.api import estimate_motion, interpolate, interpolate_clip, upconvert
    from vfi_jax.programs import use_compile_cache

__all__ = ["estimate_motion", "interpolate", "interpolate_clip", "upconvert", "use_compile_cache"]


def __getattr__(name: str) -> Any:
    # JAX is imported on first use, so that `vfi --help` answers at once.
    if name in __all__:
        module = "programs" if name == "use_compile_cache" else "api"
        return getattr(importlib.import_module(f"vfi_jax.{module}"), name)
    raise AttributeError(f"module 'vfi_jax' has no attribute {name!r}")
