"""Finds cuts, repeated pictures and their cadence."""

from vfi_jax.video.content.marks import LOOK_AHEAD, mark

__all__ = ["LOOK_AHEAD", "mark"]
