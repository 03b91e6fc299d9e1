"""Outputs, with their codecs and the tracks beside the film."""

from vfi_jax.video.write.choosing import write_rgb

__all__ = ["write_rgb"]
