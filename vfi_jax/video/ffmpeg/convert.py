"""Moves pictures between FFmpeg's frames and NumPy planes, and between pixel formats."""

import dataclasses

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from vfi_jax.methods.planes import Planes
from vfi_jax.video.ffmpeg.filters import run_filters
from vfi_jax.video.ffmpeg.formats import MATRIX_BT709, MATRIX_BT2020, MATRIX_RGB, Format, Pixels

# Without these flags swscale is up to three code values off.
EXACT = (
    Interpolation.BICUBIC
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.FULL_CHR_H_INP
)


def planes_of(frame: av.VideoFrame, pixels: Pixels) -> tuple[np.ndarray, ...]:
    """Views of a planar frame's samples, in the order that `Layout` gives."""
    dtype = np.dtype(np.uint8 if pixels.bits == 8 else "<u2")
    planes = [_view(plane, dtype) for plane in frame.planes]
    if pixels.colour == "rgb":
        planes[:3] = planes[2], planes[0], planes[1]
    return tuple(planes)


def _view(plane: av.video.plane.VideoPlane, dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]


def frame_of(planes: Planes, format: Format) -> av.VideoFrame:
    """The inverse of `planes_of`, with colour tags."""
    frame = av.VideoFrame(format.width, format.height, format.pixels.name)
    for view, plane in zip(planes_of(frame, format.pixels), planes, strict=True):
        view[...] = plane
    frame.colorspace, frame.color_range = format.matrix, format.range
    frame.color_primaries, frame.color_trc = format.primaries, format.transfer
    return frame


class Converter:
    """Converts frames to one format. Tags of the target decide the matrix and the range."""

    def __init__(self, target: Format, packing: str | None = None) -> None:
        self._target = target
        self._packing = packing or target.pixels.name
        self._scaler = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        target = self._target
        same_size = (frame.width, frame.height) == (target.width, target.height)
        if frame.planes[0].line_size < 0:  # Stored bottom row first, which NumPy cannot view.
            frame = run_filters(frame, [("copy", "")])
        if same_size and frame.format.name.replace("yuvj", "yuv") == self._packing:
            return frame
        from_yuv = Pixels.of(frame.format.name).colour == "yuv"
        to_yuv = target.pixels.colour == "yuv"
        if from_yuv:
            own = Format(frame.width, frame.height, target.pixels, frame.colorspace)
            frame.colorspace = target.assumed_matrix if to_yuv else own.assumed_matrix
        converted = self._scaler.reformat(
            frame,
            target.width,
            target.height,
            self._packing,
            dst_colorspace=_scaler_matrix(target) if to_yuv and not from_yuv else None,
            dst_color_range=(target.range or ColorRange.MPEG) if to_yuv else ColorRange.JPEG,
            interpolation=EXACT,
        )
        converted.colorspace = target.matrix
        return converted


def _scaler_matrix(format: Format) -> Colorspace:
    named = {MATRIX_BT709: Colorspace.ITU709, MATRIX_BT2020: Colorspace.BT2020}
    return named.get(format.assumed_matrix, Colorspace.ITU601)


def as_rgb(format: Format, bits: int = 8, alpha: bool = False) -> Format:
    pixels = Pixels("rgb", bits, alpha)
    return dataclasses.replace(format, pixels=pixels, matrix=MATRIX_RGB, range=ColorRange.JPEG)
