"""Threads that overlap the stages of a job, and stop together."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

NAME = "vfi-worker"
POLL_SECONDS = 0.1
# A thread that is compiling or waiting on a pipe cannot be stopped, and is left behind.
PATIENCE_SECONDS = 2.0
_END = object()


class _Stopped(Exception):
    pass


class Crew:
    """A context that stops its threads on leaving. `wait` raises the first error among them."""

    def __init__(self) -> None:
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._errors: list[BaseException] = []

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        deadline = time.monotonic() + PATIENCE_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def start(self, task: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                task()
            except _Stopped:
                pass
            except BaseException as error:
                self._errors.append(error)
                self._stop.set()

        thread = threading.Thread(target=guarded, name=NAME, daemon=True)
        thread.start()
        self._threads.append(thread)

    def wait(self, meanwhile: Callable[[], None]) -> None:
        for thread in self._threads:  # Also reaches the threads that are added on the way.
            while thread.is_alive() and not self._errors:
                thread.join(POLL_SECONDS)
                meanwhile()
        if self._errors:
            raise self._errors[0]

    def stoppable(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self._check()
            yield item

    def ahead(self, items: Iterable[T], depth: int) -> Iterator[T]:
        """Produces `items` on a new thread, at most `depth` ahead of their reader."""
        waiting: queue.Queue[Any] = queue.Queue(depth)

        def produce() -> None:
            for item in items:
                self._retry(waiting.put, item)
            self._retry(waiting.put, _END)

        self.start(produce)
        while (item := self._retry(waiting.get)) is not _END:
            yield item

    def _retry(self, operation: Callable[..., Any], *arguments: object) -> Any:
        while True:
            self._check()
            try:
                return operation(*arguments, timeout=POLL_SECONDS)
            except (queue.Empty, queue.Full):
                pass

    def _check(self) -> None:
        if self._stop.is_set():
            raise _Stopped


def any_left_behind() -> bool:
    return any(thread.name == NAME for thread in threading.enumerate())
