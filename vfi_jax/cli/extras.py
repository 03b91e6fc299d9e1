"""Says what to install when a command needs more than a plain install has."""

import contextlib
from collections.abc import Iterator

from vfi_jax.errors import VfiError


@contextlib.contextmanager
def needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise VfiError(f"{error}; this command needs `pip install 'vfi_jax[{name}]'`") from error
