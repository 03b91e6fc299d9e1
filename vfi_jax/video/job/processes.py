"""Lets the processes of one job wait for each other, and fail together."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator

import jax
import numpy as np

from vfi_jax.errors import VfiError
from vfi_jax.video.job.threads import NAME, PATIENCE_SECONDS, POLL_SECONDS

STATE_BYTES, CAUSE_CHARACTERS = 4096, 300


class ProcessGroup:
    """A thread in each process swaps states with the others, ten times a second.

    JAX's barriers would time out while one process works, and ignore Ctrl-C.
    """

    def __init__(self) -> None:
        self.index, self.count = jax.process_index(), jax.process_count()
        self._meetings = self._meetings_of_all = 0
        self._is_done = False
        self._own_failure = self._failure = ""

    @property
    def leads(self) -> bool:
        return self.index == 0

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """Ends when every process has ended it, or one has failed."""
        if self.count == 1:
            yield
            return
        heartbeat = threading.Thread(target=self._swap_states, name=NAME, daemon=True)
        heartbeat.start()
        try:
            yield
            self._is_done = True
            heartbeat.join()
            self.check()
        except BaseException as error:
            cause = str(error)[:CAUSE_CHARACTERS] or "interrupted"
            self._own_failure = f"process {self.index} stopped: {cause}"
            heartbeat.join(10 * PATIENCE_SECONDS)
            raise

    def meet(self) -> None:
        """Returns once every process has called it as often."""
        self._meetings += 1
        while self.count > 1 and self._meetings_of_all < self._meetings:
            self.check()
            time.sleep(POLL_SECONDS)

    def check(self) -> None:
        """Raises the failure of another process."""
        if self._failure:
            raise VfiError(self._failure)

    def _swap_states(self) -> None:
        from jax.experimental.multihost_utils import process_allgather

        while not self._failure:
            own = json.dumps([self._meetings, self._is_done, self._own_failure]).ljust(STATE_BYTES)
            try:
                rows = process_allgather(np.frombuffer(own.encode(), np.uint8))
            except (jax.errors.JaxRuntimeError, ValueError):
                self._failure = "another process of the job is gone"
                return
            meetings, done, failures = zip(*(json.loads(bytes(row)) for row in rows), strict=True)
            self._meetings_of_all = min(meetings)
            self._failure = next(filter(None, failures), "")
            if all(done):
                return
            time.sleep(POLL_SECONDS)
