"""Marks the frames of a stream that start a new shot or repeat the picture before them."""

import collections
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.video.content.cuts import is_cut
from vfi_jax.video.content.repeats import is_repeat
from vfi_jax.video.content.steps import Step
from vfi_jax.video.content.thumbnails import thumbnail

# A frame's marks depend on this many frames before and after it, and on nothing else.
LOOK_BACK = 4
LOOK_AHEAD = 3


class Marked(NamedTuple):
    frame: Frame
    cut: bool
    """The frame starts a new shot. Never true of the first frame of a stream."""
    repeat: bool
    """The frame shows the one before it again, within motion. Never true together with `cut`."""


def mark(frames: Iterable[Frame], layout: Layout) -> Iterator[Marked]:
    """Yields every frame with its marks, reading at most `LOOK_AHEAD` frames ahead."""
    earlier: collections.deque[Step] = collections.deque(maxlen=LOOK_BACK - 1)
    waiting: collections.deque[tuple[Frame, Step]] = collections.deque()

    def decide() -> Marked:
        frame, step = waiting.popleft()
        around = list(earlier), step, [later for _, later in waiting]
        earlier.appendleft(step)
        cut = is_cut(*around)
        return Marked(frame, cut, not cut and is_repeat(*around))

    before = None
    for frame in frames:
        after = thumbnail(frame.planes, layout)
        if before is None:
            yield Marked(frame, cut=False, repeat=False)
        else:
            waiting.append((frame, Step(before, after)))
        before = after
        if len(waiting) > LOOK_AHEAD:
            yield decide()
    while waiting:
        yield decide()
