"""Sources: video files, y4m and still images."""

from vfi_jax.video.read.opening import open_source, read_frames, read_rgb

__all__ = ["open_source", "read_frames", "read_rgb"]
