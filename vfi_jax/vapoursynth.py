"""A VapourSynth filter that gives the frames of `vfi interpolate`."""

import collections
import functools
import math
import os
import threading
from fractions import Fraction
from typing import Any

import numpy as np
import vapoursynth as vs

from vfi_jax.errors import VfiError
from vfi_jax.limits import check_size
from vfi_jax.methods.interface import Method
from vfi_jax.methods.planes import Planes
from vfi_jax.methods.registry import load_method
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.job.drawing import Renderer
from vfi_jax.video.job.seeking import SeekableJob
from vfi_jax.video.timeline import NTSC_RATES, Timeline, Timing

__all__ = ["interpolate"]

NAME = "vfi_jax.vapoursynth"
COLOURS: dict[Any, Any] = {vs.YUV: "yuv", vs.RGB: "rgb", vs.GRAY: "grey"}
MAX_FRAMES = 2**31 - 1
# Source frames whose properties are remembered. It covers all that the pipeline reads ahead.
KEPT_PROPERTIES = 256
# These describe a source frame's place in time, which a new frame does not share.
STALE_PROPERTIES = ("_AbsoluteTime", "_SceneChangePrev", "_SceneChangeNext", "_PictType")


def interpolate(
    node: vs.VideoNode,
    factor: int | None = None,
    fps: Fraction | float | str | None = None,
    *,
    method: str | None = None,
    preset: str = "quality",
    weights: str | os.PathLike[str] | None = None,
    keep_repeats: bool = False,
    repair: bool = False,
) -> vs.VideoNode:
    """Returns the clip at `factor` times its rate (2 by default), or at `fps`, in its own format.

    The other arguments mean what the flags of `vfi interpolate` do.
    """
    _check(node)
    timing = Timing(factor=factor, fps=None if fps is None else _rate(fps))
    timeline = Timeline.of(timing, node.fps, Fraction(0), steady=True)
    loaded = load_method(method, preset, weights)
    blank = node.std.BlankClip(
        length=min(math.ceil(node.num_frames * timeline.factor), MAX_FRAMES),
        fpsnum=timeline.rate.numerator,
        fpsden=timeline.rate.denominator,
        keep=True,
    )
    source = _Filter(node, timeline, loaded, keep_repeats=keep_repeats, repair=repair)
    return blank.std.ModifyFrame(blank, source.fill)


def _check(node: vs.VideoNode) -> None:
    if not (node.format and node.width):
        raise VfiError(f"{NAME}: the clip's size or format varies; resize it to one")
    if node.format.sample_type == vs.INTEGER and node.format.bits_per_sample > 16:
        raise VfiError(f"{NAME}: {node.format.name} is not read; convert it to 16 bits, or floats")
    if not node.fps:
        raise VfiError(f"{NAME}: the clip has no constant frame rate; set one with std.AssumeFPS")
    if node.num_frames < 2:
        raise VfiError(f"{NAME}: two frames are needed, and the clip has 1")
    check_size(NAME, node.width, node.height)


def _rate(fps: Fraction | float | str) -> Fraction:
    try:
        return NTSC_RATES.get(str(fps)) or Fraction(fps).limit_denominator(10_000)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise VfiError(f"{NAME}: fps must be a number such as 60, not {fps!r}") from error


class _Filter:
    """Moves frames between VapourSynth and the job."""

    def __init__(
        self, node: vs.VideoNode, timeline: Timeline, method: Method, **options: bool
    ) -> None:
        self._node, self._timeline, self._method, self._options = node, timeline, method, options
        self._is_float = node.format.sample_type == vs.FLOAT
        # VapourSynth centres float chroma on zero.
        self._offsets = (0, 0.5, 0.5) if node.format.color_family == vs.YUV else (0, 0, 0)
        self._properties: collections.OrderedDict[int, dict[str, Any]] = collections.OrderedDict()
        self._lock = threading.Lock()

    def fill(self, n: int, f: vs.VideoFrame) -> vs.VideoFrame:
        with self._lock:
            try:
                planes = self._job.frame(n)
            except (VfiError, vs.Error) as error:
                # VapourSynth cuts a long traceback short, and with it the cause at its end.
                raise VfiError(str(error)) from None
            properties = self._properties_of(self._job.source_number(n))
        frame, count = f.copy(), f.format.num_planes
        frame.props.update({**properties, **f.props})
        for index, plane in enumerate(planes[:count]):
            np.asarray(frame[index])[...] = (
                plane - self._offsets[index] if self._is_float else plane
            )
        if len(planes) > count:
            frame.props["_Alpha"] = alpha = self._first_alpha.copy()
            np.asarray(alpha[0])[...] = planes[-1]
        return frame

    @functools.cached_property
    def _job(self) -> SeekableJob:
        """Made on the first request, since a player has no frames yet while a script loads."""
        node, stored = self._node, self._node.format
        self._first_alpha: Any = node.get_frame(0).props.get("_Alpha")
        chroma = 1 << stored.subsampling_w, 1 << stored.subsampling_h
        has_alpha = self._first_alpha is not None
        colour = COLOURS[stored.color_family]
        pixels = Pixels(colour, stored.bits_per_sample, has_alpha, chroma, self._is_float)
        renderer = Renderer(self._method, Format(node.width, node.height, pixels), NAME)
        # Each of the core's threads may ask for a frame of its own, in any order.
        kept = 2 * vs.core.num_threads + 2
        return SeekableJob(
            self._read, node.num_frames, self._timeline, renderer, kept=kept, **self._options
        )

    def _read(self, number: int) -> Planes:
        with self._node.get_frame(number) as frame:
            if frame.props.get("_FieldBased"):
                raise VfiError(
                    f"{NAME}: frame {number} is interlaced; deinterlace the clip, or if it is not, "
                    "say so with std.SetFieldBased(0)"
                )
            self._remember(number, frame)
            planes = [np.array(frame[index]) for index in range(frame.format.num_planes)]
            if self._first_alpha is not None:
                planes.append(np.array(frame.props["_Alpha"][0]))
        if self._is_float:
            offsets = (*self._offsets[: self._node.format.num_planes], 0)
            return tuple(p.astype(np.float32) + o for p, o in zip(planes, offsets, strict=False))
        return tuple(planes)

    def _remember(self, number: int, frame: vs.VideoFrame) -> None:
        left_out = (*STALE_PROPERTIES, "_Alpha")
        self._properties[number] = {k: frame.props[k] for k in frame.props if k not in left_out}
        if len(self._properties) > KEPT_PROPERTIES:
            self._properties.popitem(last=False)

    def _properties_of(self, number: int) -> dict[str, Any]:
        if number not in self._properties:
            self._remember(number, self._node.get_frame(number))
        return self._properties[number]
