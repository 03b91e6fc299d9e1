"""Cuts a film into chunks that come out the same whoever renders them, and in whatever order.

A chunk is a fixed run of source pictures. It is rendered from its own pictures and a fixed margin
around them, which gives the content analysis and the method their run-in and look-ahead.
"""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from vfi_jax.methods.interface import Frame, Method
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content import marks as content
from vfi_jax.video.read.source import Picture

CHUNK_LENGTH = 48
# A picture that counts once is shown at most this many times.
MAX_SHOWINGS = 3


class Item(NamedTuple):
    """A picture with its place in the film and its content marks."""

    number: int
    picture: Picture
    cut: bool = False
    repeat: bool = False


class Chunk(NamedTuple):
    number: int
    own: range
    """The numbers of the pictures whose output frames it renders."""
    items: Iterator[Item]
    """Those pictures and the margins. Valid until the next chunk is taken."""


class Chunker:
    """Picks one worker's chunks out of a film that is decoded from its start, without seeking."""

    def __init__(self, method: Method, wanted: Callable[[int], bool]) -> None:
        self._wanted = wanted
        self._before = MAX_SHOWINGS * (method.run_in + 1)
        self._after = MAX_SHOWINGS * (method.look_ahead + 1)
        self.length: int | None = None
        """The number of pictures in the film, once all have gone by."""

    def items(self, pictures: Iterable[Picture], layout: Layout | None) -> Iterator[Item]:
        """Yields the pictures that wanted chunks need, marked if a `layout` is given."""
        needed = self._needed(pictures)
        return needed if layout is None else _marked(needed, layout)

    def chunks(self, items: Iterable[Item]) -> Iterator[Chunk]:
        tape = _Tape(items)
        for number in filter(self._wanted, itertools.count()):
            own = range(number * CHUNK_LENGTH, (number + 1) * CHUNK_LENGTH)
            tape.forget_before(own.start - self._before)
            if not tape.reaches(own.start, keep_from=own.start - self._before):
                return
            yield Chunk(number, own, tape.play(own.stop + self._after, own.stop - self._before))

    def _needed(self, pictures: Iterable[Picture]) -> Iterator[Item]:
        # Marks next to a gap are wrong, but they lie outside every wanted chunk's margin.
        number = -1
        for number, picture in enumerate(pictures):
            earliest = max(0, number - self._after - content.LOOK_AHEAD) // CHUNK_LENGTH
            latest = (number + self._before + content.LOOK_BACK) // CHUNK_LENGTH
            if any(map(self._wanted, range(earliest, latest + 1))):
                yield Item(number, picture)
        self.length = number + 1


def count_chunks(length: int) -> int:
    return -(-length // CHUNK_LENGTH)


def _marked(items: Iterable[Item], layout: Layout) -> Iterator[Item]:
    waiting: collections.deque[Item] = collections.deque()

    def frames() -> Iterator[Frame]:
        for item in items:
            waiting.append(item)
            yield Frame(item.picture.planes, item.picture.time)

    for marks in content.mark(frames(), layout):
        yield waiting.popleft()._replace(cut=marks.cut, repeat=marks.repeat)


class _Tape:
    """A stream that holds on to the items which the next chunk will read again."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._unread = iter(items)
        self._kept: collections.deque[Item] = collections.deque()

    def forget_before(self, number: int) -> None:
        while self._kept and self._kept[0].number < number:
            self._kept.popleft()

    def reaches(self, number: int, keep_from: int) -> bool:
        while not self._kept or self._kept[-1].number < number:
            if (item := next(self._unread, None)) is None:
                return False
            if item.number >= keep_from:
                self._kept.append(item)
        return True

    def play(self, stop: int, keep_from: int) -> Iterator[Item]:
        replay = self._kept.copy()
        self.forget_before(keep_from)
        while replay and replay[0].number < stop:
            yield replay.popleft()
        if replay:
            return
        for item in self._unread:
            if item.number >= keep_from:
                self._kept.append(item)
            if item.number >= stop:
                return
            yield item
