"""Small FFmpeg filter graphs."""

from collections.abc import Sequence

import av

ICC_PROFILE = 15  # FFmpeg's number for this kind of side data.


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
    graph = filter_graph(frame, filters)
    graph.vpush(frame)
    return graph.vpull()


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


def side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    """What a decoder attached to a frame, by FFmpeg's name for it, but for an ICC profile."""
    # PyAV frees the name of a PNG's profile twice, and crashes, if it gets to see it.
    safe = run_filters(frame, [("sidedata", f"mode=delete:type={ICC_PROFILE}")])
    return {kind.name: bytes(data) for kind, data in safe.side_data.items()}
