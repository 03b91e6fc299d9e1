"""Lets the processes of one job wait for each other, and fail together."""

import contextlib
import time
from collections.abc import Iterator

import jax
from jax._src import distributed

from vfi_jax.errors import VfiError

POLL_SECONDS = 0.1


class Team:
    """Uses the coordinator's key-value store: JAX's public barriers time out and ignore Ctrl-C."""

    def __init__(self) -> None:
        self.index, self.count = jax.process_index(), jax.process_count()
        self._store = distributed.global_state.client if self.count > 1 else None

    @property
    def leads(self) -> bool:
        return self.index == 0

    def meet(self, place: str) -> None:
        """Returns once every process has come here."""
        if self._store is not None:
            self._store.key_value_set(f"vfi/{place}/{self.index}", "here")
            while len(self._store.key_value_dir_get(f"vfi/{place}")) < self.count:
                self.check()
                time.sleep(POLL_SECONDS)

    def check(self) -> None:
        """Raises the failure of another process."""
        if self._store is not None:
            for _, message in self._store.key_value_dir_get("vfi/failed"):
                raise VfiError(message)

    @contextlib.contextmanager
    def sharing_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._store is not None:
                cause = str(error).encode(errors="replace").decode() or "interrupted"
                message = f"process {self.index} stopped: {cause}"
                self._store.key_value_set(f"vfi/failed/{self.index}", message)
            raise
