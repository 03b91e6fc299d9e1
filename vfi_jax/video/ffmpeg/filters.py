"""Small FFmpeg filter graphs."""

from collections.abc import Sequence
from fractions import Fraction

import av
import av.filter

ICC_PROFILE = 15  # FFmpeg's number for this kind of side data.
# Up to this ratio between two shapes, trimming is less visible than bars.
MAX_TRIM = 1.05
TRANSPOSE = ("transpose", "")


def filter_graph(like: av.VideoFrame, filters: Sequence[tuple[str, str]]) -> av.filter.Graph:
    """A chain of (name, arguments) filters for frames like this one, stamped by their count."""
    graph = av.filter.Graph()
    source = graph.add(
        "buffer",
        video_size=f"{like.width}x{like.height}",
        pix_fmt=like.format.name,
        time_base="1",
        colorspace=str(like.colorspace),
        range=str(like.color_range),
    )
    nodes = (graph.add(name, arguments) for name, arguments in filters)
    graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
    return graph


def run_filters(frame: av.VideoFrame, filters: Sequence[tuple[str, str]]) -> av.VideoFrame:
    return FrameFilter()(frame, filters)


class FrameFilter:
    """Filters that give one frame for each. The graph is made anew when the frames change."""

    def __init__(self) -> None:
        self._graph: av.filter.Graph | None = None
        self._made_for: tuple = ()

    def __call__(self, frame: av.VideoFrame, filters: Sequence[tuple[str, str]]) -> av.VideoFrame:
        if not filters:
            return frame
        kind = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
        if self._graph is None or (kind, filters) != self._made_for:
            self._graph, self._made_for = filter_graph(frame, filters), (kind, filters)
        self._graph.vpush(frame)
        return self._graph.vpull()


def drain(graph: av.filter.Graph) -> list:
    """The frames that a graph has ready."""
    frames = []
    try:
        while True:
            frames.append(graph.pull())
    except (av.BlockingIOError, av.EOFError):
        return frames


def turning(display_matrix: tuple[int, ...] | None) -> list[tuple[str, str]]:
    """Filters that do to the pixels what a display matrix asks of a player."""
    if display_matrix is None:
        return []
    x_to_x, x_to_y, _, y_to_x, y_to_y = display_matrix[:5]
    swapped = abs(x_to_y) > abs(x_to_x)
    across, down = (y_to_x, x_to_y) if swapped else (x_to_x, y_to_y)
    steps = [(swapped, "transpose"), (across < 0, "hflip"), (down < 0, "vflip")]
    return [(name, "") for needed, name in steps if needed]


def cropping(left: int, top: int, right: int, bottom: int) -> list[tuple[str, str]]:
    arguments = f"iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1"
    return [("crop", arguments)] if left or top or right or bottom else []


def fitting(
    frame: av.VideoFrame, width: int, height: int, widening: Fraction = Fraction(1)
) -> list[tuple[str, str]]:
    """Filters that bring a frame to a size and keep its shape.

    `widening` is how much wider its pixels are than the result's. A frame of nearly the right shape
    loses a sliver at two edges; any other gets black bars.
    """
    if (frame.width, frame.height) == (width, height):
        return []
    excess = float(frame.width * widening / frame.height * height / width)
    if max(excess, 1 / excess) <= MAX_TRIM:
        covering = _scaling(round(width * max(excess, 1)), round(height / min(excess, 1)))
        return [covering, ("crop", f"{width}:{height}:exact=1")]
    # Padding works in whole chroma samples, so an odd size is cut from a larger one.
    inner = width * min(excess, 1), height / max(excess, 1)
    across, down = (max(2, round(side / 2) * 2) for side in inner)
    padded = f"{width + -width % 4}:{height + -height % 4}"
    corner = f"{max(0, width - across) // 2}:{max(0, height - down) // 2}"
    bars = ("pad", f"{padded}:{corner}:color=black@0")
    return [_scaling(across, down), bars, ("crop", f"{width}:{height}:0:0:exact=1")]


def _scaling(width: int, height: int) -> tuple[str, str]:
    return "scale", f"{width}:{height}:interl=-1:flags=bicubic+accurate_rnd+full_chroma_int"


def side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    """What a decoder attached to a frame, by FFmpeg's name for it, but for an ICC profile."""
    # PyAV frees the name of a PNG's profile twice, and crashes, if it gets to see it.
    safe = run_filters(frame, [("sidedata", f"mode=delete:type={ICC_PROFILE}")])
    return {kind.name: bytes(data) for kind, data in safe.side_data.items()}
