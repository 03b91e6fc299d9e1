"""Makes frames progressive: film gets its pictures back, and each field of video becomes one."""

import collections
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av

from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.filters import drain, filter_graph
from vfi_jax.video.read.telecine import TimedFrame, even_soft_pulldown, match_fields


def progressive(
    frames: Iterable[TimedFrame],
) -> Iterator[tuple[TimedFrame, tuple[Fraction, Fraction]]]:
    """Yields progressive frames, each with the span of the frame that it came from."""
    matched = match_fields(even_soft_pulldown(frames))
    fields = _filtered(_unflagged_if_whole(matched), "bwdif", "mode=send_field:deint=interlaced")
    for (frame, time, end), field, is_second in fields:
        middle = (time + end) / 2 if frame.interlaced_frame else end
        yield (Timed(field, middle, end) if is_second else Timed(field, time, middle)), (time, end)


def _unflagged_if_whole(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    """Discs and camcorders flag film as interlaced, although both fields show one moment."""
    for timed, judged, _ in _filtered(frames, "idet", ""):
        # The detector's view of which field comes first is less sure than the file's.
        yield timed if judged.interlaced_frame else Timed(judged, timed.time, timed.end)


def _filtered(
    frames: Iterable[TimedFrame], name: str, arguments: str
) -> Iterator[tuple[TimedFrame, av.VideoFrame, bool]]:
    """Runs a filter from the first interlaced frame on.

    Yields each result after the frame it came from, and says whether it is that frame's second.
    """
    graph = None
    waiting: collections.deque[TimedFrame] = collections.deque()
    current = None

    def ready(graph: av.filter.Graph) -> Iterator[tuple[TimedFrame, av.VideoFrame, bool]]:
        nonlocal current
        for result in drain(graph):
            # Frames go in a second apart, so a second field comes out on a half.
            is_second = (result.pts * result.time_base).denominator > 1
            current = current if is_second and current else waiting.popleft()
            yield current, result, is_second

    for count, timed in enumerate(frames):
        if graph is None and not timed.frame.interlaced_frame:
            yield timed, timed.frame, False
            continue
        graph = graph or filter_graph(timed.frame, [(name, arguments)])
        timed.frame.pts = count
        waiting.append(timed)
        graph.vpush(timed.frame)
        yield from ready(graph)
    if graph is not None:
        graph.vpush(None)
        yield from ready(graph)
