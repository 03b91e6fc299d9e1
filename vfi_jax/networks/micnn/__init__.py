"""micnn. Start with `published`; `shipped` is the variant that learns in minutes."""

from vfi_jax.networks.micnn.config import MicnnConfig
from vfi_jax.networks.micnn.network import Micnn, Prediction

__all__ = ["Micnn", "MicnnConfig", "Prediction"]
