"""Threads that overlap the stages of a job, and stop together."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")

NAME = "vfi-worker"
POLL_SECONDS = 0.1
# A thread that is compiling or waiting on a pipe cannot be stopped, and is left behind.
PATIENCE_SECONDS = 2.0
_END = object()


class _Stopped(Exception):
    pass


class ThreadGroup:
    """A context that stops its threads on leaving. `wait` raises the first error among them.

    A group that is used in a thread of a `parent` group also stops with that.
    """

    def __init__(self, parent: "ThreadGroup | None" = None) -> None:
        self._parent = parent
        self._stop = threading.Event()
        self._changed = threading.Condition()
        self._running = 0
        self._errors: list[BaseException] = []

    def __enter__(self) -> "ThreadGroup":
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._running, PATIENCE_SECONDS)

    def start(self, task: Callable[..., object], *arguments: object) -> None:
        def guarded() -> None:
            try:
                task(*arguments)
            except _Stopped:
                pass
            except BaseException as error:
                self._errors.append(error)
                self._stop.set()
            finally:
                self._count(-1)

        self._count(+1)
        threading.Thread(target=guarded, name=NAME, daemon=True).start()

    def wait(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        with self._changed:
            while self._running and not self._errors:
                self._changed.wait(POLL_SECONDS)
                meanwhile()
                self.check_parent()
        if self._errors:
            raise self._errors[0]
        self.check()  # Threads that were stopped have ended, but not finished.

    def ahead(self, items: Iterable[T], depth: int) -> Iterator[T]:
        """Produces `items` on a new thread, at most `depth` ahead of their reader."""
        channel: Channel[T] = Channel(self, depth)
        self.start(channel.fill, items)
        return iter(channel)

    def check(self) -> None:
        """Ends the calling thread if the group has stopped."""
        if self._stop.is_set():
            raise _Stopped
        self.check_parent()

    def check_parent(self) -> None:
        if self._parent is not None:
            self._parent.check()

    def wait_until(self, changed: threading.Condition, is_ready: Callable[[], object]) -> None:
        """For a thread of the group that holds `changed`."""
        while not changed.wait_for(is_ready, POLL_SECONDS):
            self.check()

    def _count(self, change: int) -> None:
        with self._changed:
            self._running += change
            self._changed.notify_all()


class Channel(Generic[T]):
    """A queue between the threads of a group, in which nobody waits once the group has stopped."""

    def __init__(self, group: ThreadGroup, depth: int = 0) -> None:
        self._group = group
        self._queue: queue.Queue[Any] = queue.Queue(depth)

    def put(self, item: T) -> None:
        self._retry(self._queue.put, item)

    def get(self) -> T:
        return self._retry(self._queue.get)

    def fill(self, items: Iterable[T]) -> None:
        """Puts all items, and then the end. After an error there is no end for a reader to see."""
        for item in items:
            self.put(item)
        self._retry(self._queue.put, _END)

    def __iter__(self) -> Iterator[T]:
        while (item := self.get()) is not _END:
            yield item

    def _retry(self, operation: Callable[..., Any], *arguments: object) -> Any:
        while True:
            self._group.check()
            try:
                return operation(*arguments, timeout=POLL_SECONDS)
            except (queue.Empty, queue.Full):
                pass


def any_left_behind() -> bool:
    return any(thread.name == NAME for thread in threading.enumerate())
