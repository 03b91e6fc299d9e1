"""A stream with a view of the items around the current one."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Cursor(Generic[T]):
    """Iterates over items, and reads ahead only as far as it is asked to."""

    def __init__(self, items: Iterable[T], history: int = 0) -> None:
        self._unread = iter(items)
        self._ahead: collections.deque[T] = collections.deque()
        self.earlier: collections.deque[T] = collections.deque(maxlen=history)
        """The items before the current one, nearest first."""

    def __iter__(self) -> Iterator[T]:
        while self.later(1):
            item = self._ahead.popleft()
            yield item
            self.earlier.appendleft(item)

    def later(self, count: int) -> list[T]:
        """The next `count` items, or fewer at the end."""
        self._ahead.extend(itertools.islice(self._unread, max(count - len(self._ahead), 0)))
        return list(itertools.islice(self._ahead, count))
