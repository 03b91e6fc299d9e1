"""The installed version."""

import functools
import importlib.metadata


@functools.cache
def version(package: str = "vfi_jax") -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "from a checkout"
