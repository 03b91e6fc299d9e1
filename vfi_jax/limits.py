"""The largest frame that any command takes."""

from vfi_jax.errors import VfiError

MAX_LONG_SIDE, MAX_SHORT_SIDE = 8192, 4352


def check_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_LONG_SIDE or min(width, height) > MAX_SHORT_SIDE:
        limit = f"{MAX_LONG_SIDE}x{MAX_SHORT_SIDE}"
        raise VfiError(f"{name}: {width}x{height} is above the limit of {limit}, either way up")
