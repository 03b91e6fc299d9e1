"""The installed version."""

import importlib.metadata


def version() -> str:
    try:
        return importlib.metadata.version("vfi_jax")
    except importlib.metadata.PackageNotFoundError:
        return "from a checkout"
