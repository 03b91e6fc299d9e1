"""Moves pictures between FFmpeg's frames and NumPy planes, and between pixel formats."""

import dataclasses

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from jaxtyping import Float

from vfi_jax.methods.planes import Planes
from vfi_jax.video.ffmpeg.filters import run_filters
from vfi_jax.video.ffmpeg.formats import (
    MATRIX_BT601,
    MATRIX_BT709,
    MATRIX_BT2020,
    MATRIX_RGB,
    TRANSFER_LINEAR,
    UNSPECIFIED,
    Format,
    Pixels,
)

# Without these flags swscale is up to three code values off.
EXACT = (
    Interpolation.BICUBIC
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.FULL_CHR_H_INP
)
# PyAV's names for the matrices that frames are converted to.
SCALER_MATRICES = {MATRIX_BT709: "ITU709", MATRIX_BT2020: "BT2020"}
# BT.470 BG has the coefficients of BT.601.
SAME_MATRICES = {5: MATRIX_BT601}
PEAK_16 = 0xFFFF


def planes_of(frame: av.VideoFrame, pixels: Pixels) -> tuple[np.ndarray, ...]:
    """Views of a planar frame's samples, in the order that `Layout` gives. Halves are widened."""
    views = _views(frame, pixels)
    return tuple(v.astype(np.float32, copy=False) for v in views) if pixels.is_float else views


def frame_of(planes: Planes, format: Format) -> av.VideoFrame:
    """The inverse of `planes_of`, with colour tags."""
    frame = av.VideoFrame(format.width, format.height, format.pixels.name)
    for view, plane in zip(_views(frame, format.pixels), planes, strict=True):
        if view.dtype == np.float16:  # Overshoot must not become infinity.
            plane = np.clip(plane, np.finfo(view.dtype).min, np.finfo(view.dtype).max)
        view[...] = plane
    frame.colorspace, frame.color_range = format.matrix, format.range
    frame.color_primaries, frame.color_trc = format.primaries, format.transfer
    return frame


def _views(frame: av.VideoFrame, pixels: Pixels) -> tuple[np.ndarray, ...]:
    dtype = f"<{'f' if pixels.is_float else 'u'}{-(-pixels.bits // 8)}"
    planes = [rows_of(plane, dtype)[:, : plane.width] for plane in frame.planes]
    if pixels.colour == "rgb":
        planes[:3] = planes[2], planes[0], planes[1]
    return tuple(planes)


def rows_of(plane: av.video.plane.VideoPlane, dtype: str) -> np.ndarray:
    """A view that includes each row's padding."""
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)  # type: ignore[call-overload]


class Converter:
    """Converts frames to one format, whose tags decide the matrix and the range.

    `pix_fmt` is FFmpeg's name for the result, if that is not planar. One serves one thread.
    """

    def __init__(self, target: Format, pix_fmt: str | None = None) -> None:
        self._target = target
        self._pix_fmt = pix_fmt or target.pixels.name
        self._scaler = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        target, pixels = self._target, Pixels.of(frame.format.name)
        if frame.planes[0].line_size < 0:  # Stored bottom row first, which NumPy cannot view.
            frame = run_filters(frame, [("copy", "")])
        if self._is_done(frame, pixels):
            return frame
        if target.pixels.is_float:
            return _to_floats(frame, target)
        if pixels.is_float:
            frame = _to_integers(frame)
        from_yuv, to_yuv = pixels.colour == "yuv", target.pixels.colour == "yuv"
        if from_yuv and frame.colorspace in (UNSPECIFIED, MATRIX_RGB):
            guess = target if to_yuv else Format(frame.width, frame.height, pixels)
            frame.colorspace = guess.assumed_matrix
        matrix = SCALER_MATRICES.get(target.assumed_matrix, "ITU601")
        converted = self._scaler.reformat(
            frame,
            target.width,
            target.height,
            self._pix_fmt,
            dst_colorspace=matrix if to_yuv and not (from_yuv and self._fits(frame)) else None,
            dst_color_range=(target.range or ColorRange.MPEG) if to_yuv else ColorRange.JPEG,
            interpolation=EXACT,
        )
        converted.colorspace = target.matrix
        return converted

    def _is_done(self, frame: av.VideoFrame, pixels: Pixels) -> bool:
        target, name = self._target, frame.format.name
        if (frame.width, frame.height) != (target.width, target.height):
            return False
        if self._pix_fmt not in (name, name.replace("yuvj", "yuv")):
            return False
        is_full = frame.color_range == ColorRange.JPEG or name.startswith("yuvj")
        same_range = is_full == (target.range == ColorRange.JPEG)
        return pixels.colour != "yuv" or (same_range and self._fits(frame))

    def _fits(self, frame: av.VideoFrame) -> bool:
        """Whether a YUV frame has the target's matrix, as far as their tags say."""
        matrices = {frame.colorspace, self._target.matrix} - {UNSPECIFIED, MATRIX_RGB}
        return len({SAME_MATRICES.get(matrix, matrix) for matrix in matrices}) < 2


def as_rgb(format: Format, bits: int = 8, alpha: bool = False) -> Format:
    pixels = Pixels("rgb", bits, alpha)
    return dataclasses.replace(format, pixels=pixels, matrix=MATRIX_RGB, range=ColorRange.JPEG)


def srgb_to_linear(value: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(light: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


# swscale clips floats to 0..1, and knows neither linear light nor premultiplied alpha.


def _float_channels(frame: av.VideoFrame) -> tuple[list[np.ndarray], np.ndarray | None]:
    """The one or three colour channels of a frame of floats, and its alpha."""
    described = frame.format
    dtype = f"{'>' if described.is_big_endian else '<'}f{described.components[0].bits // 8}"
    count = len(described.components)
    if len(frame.planes) == count:
        channels = [rows_of(plane, dtype)[:, : frame.width] for plane in frame.planes]
        channels[:3] = [channels[i] for i in (2, 0, 1)] if count > 2 else channels
    else:
        rows = rows_of(frame.planes[0], dtype)[:, : frame.width * count]
        channels = [rows[:, i::count] for i in range(count)]
    channels = [channel.astype(np.float32) for channel in channels]
    return (channels, None) if count % 2 else (channels[:-1], channels[-1])


def _to_floats(frame: av.VideoFrame, target: Format) -> av.VideoFrame:
    if Pixels.of(frame.format.name).is_float:
        colours, alpha = _float_channels(frame)
    else:
        deep = as_rgb(target, 16, target.pixels.alpha)
        unit = [p / np.float32(PEAK_16) for p in planes_of(Converter(deep)(frame), deep.pixels)]
        colours, alpha = unit[:3], unit[3] if deep.pixels.alpha else None
        if target.transfer == TRANSFER_LINEAR and frame.color_trc != TRANSFER_LINEAR:
            colours = [srgb_to_linear(colour) for colour in colours]
        colours = colours if alpha is None else [colour * alpha for colour in colours]
    planes = (colours * 3)[: 1 if target.pixels.colour == "grey" else 3]
    if target.pixels.alpha:
        planes.append(np.ones_like(colours[0]) if alpha is None else alpha)
    return frame_of(tuple(planes), target)


def _to_integers(frame: av.VideoFrame) -> av.VideoFrame:
    """What a display shows of a frame of floats, at 16 bits."""
    colours, alpha = _float_channels(frame)
    if alpha is not None:
        colours = [colour / np.maximum(alpha, 1 / PEAK_16) for colour in colours]
    if frame.color_trc == TRANSFER_LINEAR:
        colours = [linear_to_srgb(colour) for colour in colours]
    unit = (colours * 3)[:3] + ([] if alpha is None else [alpha])
    planes = tuple(np.rint(np.clip(np.nan_to_num(plane), 0, 1) * PEAK_16) for plane in unit)
    like = Format(frame.width, frame.height, Pixels("rgb"))
    return frame_of(planes, as_rgb(like, 16, alpha is not None))
