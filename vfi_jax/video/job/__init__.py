"""A whole conversion: its request, chunks, workers and resuming. `running` shows a frame's way."""

from vfi_jax.video.job.request import Request
from vfi_jax.video.job.running import interpolate_video

__all__ = ["Request", "interpolate_video"]
