"""The hybrid's networks: a matcher, a selector and an interpolator, on HOMDF's posterior."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vfi_jax.networks.hybrid.network import Hybrid, HybridConfig

__all__ = ["Hybrid", "HybridConfig"]


def __getattr__(name: str) -> Any:
    # Flax is imported on first use, since a run whose programs are all kept needs only `draft`.
    if name in __all__:
        from vfi_jax.networks.hybrid import network

        return getattr(network, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
