"""Reads the `--size` flag."""

import re

from vfi_jax.errors import VfiError


def parse_size(text: str) -> tuple[int, int]:
    """The width and the height."""
    if not (size := re.fullmatch(r"([1-9][0-9]{0,8})x([1-9][0-9]{0,8})", text)):
        raise VfiError(f"--size must be WIDTHxHEIGHT, not {text!r}")
    return int(size[1]), int(size[2])
