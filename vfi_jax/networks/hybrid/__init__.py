"""The hybrid's networks: HOMDF's motion and a matcher's, under one learned synthesis."""

from vfi_jax.networks.hybrid.network import Hybrid, HybridConfig

__all__ = ["Hybrid", "HybridConfig"]
