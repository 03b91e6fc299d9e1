"""What a video's pictures are: size, pixel format, colour tags and how they are shown."""

import dataclasses
import functools
import struct
from fractions import Fraction
from typing import Literal, NamedTuple

import av
from av.video.reformatter import ColorRange

from vfi_jax.errors import VfiError
from vfi_jax.limits import check_size
from vfi_jax.methods.planes import LUMA_WEIGHTS, Layout
from vfi_jax.video.ffmpeg.filters import side_data

# Code points of ITU-T H.273, which FFmpeg shares.
UNSPECIFIED = 2
MATRIX_RGB, MATRIX_BT709, MATRIX_BT601, MATRIX_BT2020 = 0, 1, 6, 9
PRIMARIES_BT709, PRIMARIES_BT2020, PRIMARIES_P3 = 1, 9, 12
TRANSFER_LINEAR, TRANSFER_SRGB, TRANSFER_PQ, TRANSFER_HLG = 8, 13, 16, 18

LUMA_SHARES = {MATRIX_BT709: (0.2126, 0.0722), MATRIX_BT2020: (0.2627, 0.0593)}

FOREVER = 0
DEPTHS = (8, 9, 10, 12, 14, 16)
SUBSAMPLINGS = {
    (1, 1): "444",
    (2, 1): "422",
    (2, 2): "420",
    (1, 2): "440",
    (4, 1): "411",
    (4, 4): "410",
}
# Matroska's names for FFmpeg's (type, flags) of two views in one picture.
STEREO_MODES = {
    (1, 0): "left_right",
    (1, 1): "right_left",
    (2, 0): "top_bottom",
    (2, 1): "bottom_top",
    (3, 0): "block_lr",
    (3, 1): "block_rl",
    (4, 0): "checkerboard_lr",
    (4, 1): "checkerboard_rl",
    (6, 0): "row_interleaved_lr",
    (6, 1): "row_interleaved_rl",
    (7, 0): "col_interleaved_lr",
    (7, 1): "col_interleaved_rl",
}


class Pixels(NamedTuple):
    """A pixel format apart from its packing. `chroma` is luma samples per chroma sample, (x, y)."""

    colour: Literal["yuv", "rgb", "grey"]
    bits: int = 8
    alpha: bool = False
    chroma: tuple[int, int] = (1, 1)
    is_float: bool = False
    """Floats have no upper limit, and their alpha is premultiplied, as in OpenEXR."""

    @classmethod
    @functools.cache
    def of(cls, name: str) -> "Pixels":
        """Describes one of FFmpeg's formats."""
        described = av.VideoFormat(name, 64, 64)
        parts = described.components
        bits = max(8, *(part.bits for part in parts))
        alpha = described.has_palette or len(parts) in (2, 4)
        is_float = "f16" in name or "f32" in name
        if described.is_rgb or described.has_palette or len(parts) == 2 or "xyz" in name:
            return cls("rgb", bits, alpha, is_float=is_float)
        if len(parts) == 1:
            return cls("grey", bits, is_float=is_float)
        chroma = (64 // described.chroma_width(), 64 // described.chroma_height())
        return cls("yuv", bits, alpha, chroma)

    @property
    def name(self) -> str:
        """FFmpeg's name for these samples, stored a plane each."""
        alpha = "a" * self.alpha
        stems = {"yuv": f"yuv{alpha}{SUBSAMPLINGS[self.chroma]}p", "rgb": f"gbr{alpha}p"}
        depth = f"{'f' * self.is_float}{self.bits}le" if self.bits > 8 else ""
        return stems.get(self.colour, "gray") + depth

    def planar(self) -> "Pixels":
        """The nearest format with no less in it that FFmpeg can store a plane each."""
        if self.is_float:
            return self
        wider = (self._replace(bits=bits) for bits in DEPTHS if bits >= self.bits)
        return next(pixels for pixels in wider if pixels.name in av.video.format.names)


class Mastering(NamedTuple):
    """An HDR mastering display: CIE (x, y) of its primaries and white, and its range in nits."""

    red: tuple[Fraction, Fraction]
    green: tuple[Fraction, Fraction]
    blue: tuple[Fraction, Fraction]
    white: tuple[Fraction, Fraction]
    darkest: Fraction
    brightest: Fraction


class Ambient(NamedTuple):
    """The room that HDR video was graded for: its illuminance in lux, and its CIE (x, y)."""

    illuminance: Fraction
    x: Fraction
    y: Fraction


class Spherical(NamedTuple):
    """How 360-degree video is projected."""

    is_cubemap: bool
    bounds: bytes
    """The body of MP4's `equi` or `cbmp` box, which Matroska shares."""
    pose: tuple[float, ...]
    """Yaw, pitch and roll in degrees."""


@dataclasses.dataclass(frozen=True)
class Format:
    width: int
    height: int
    pixels: Pixels
    matrix: int = UNSPECIFIED
    range: int = ColorRange.UNSPECIFIED
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    chroma_location: str | None = None
    """FFmpeg's name for where a chroma sample sits among its luma samples."""
    sample_aspect_ratio: Fraction = Fraction(1)
    display_matrix: tuple[int, ...] | None = None
    mastering: Mastering | None = None
    light_levels: tuple[int, ...] | None = None
    """The brightest pixel and the brightest frame average, in nits."""
    ambient: Ambient | None = None
    icc_profile: bytes | None = None
    stereo_mode: str | None = None
    spherical: Spherical | None = None
    plays: int = FOREVER
    """How often it is shown as an animation."""

    @property
    def layout(self) -> Layout:
        if self.pixels.is_float:
            return Layout(self.pixels.colour, None, self.pixels.alpha, hdr=True)
        return Layout(self.pixels.colour, self.pixels.bits, self.pixels.alpha)

    @property
    def assumed_matrix(self) -> int:
        """The tagged YUV matrix, or else the one that players assume at this size."""
        if self.matrix not in (UNSPECIFIED, MATRIX_RGB):
            return self.matrix
        return MATRIX_BT709 if self.width >= 1280 or self.height > 576 else MATRIX_BT601

    @property
    def luma_shares(self) -> tuple[float, float]:
        """Of red and of blue, under that matrix."""
        return LUMA_SHARES.get(self.assumed_matrix, LUMA_WEIGHTS[::2])


def format_of(frame: av.VideoFrame, name: str) -> Format:
    """Describes a decoded frame of the file `name`."""
    check_size(name, frame.width, frame.height)
    pixels = Pixels.of(frame.format.name)
    if pixels.bits > 16 and not pixels.is_float:
        raise VfiError(
            f"{name}: {frame.format.name} is not read; convert it to 16 bits, or to floats"
        )
    attached = side_data(frame)
    mastering = _unpack(attached.get("MASTERING_DISPLAY_METADATA"), "22i")
    ambient = _unpack(attached.get("AMBIENT_VIEWING_ENVIRONMENT"), "6i")
    stereo = _unpack(attached.get("STEREO3D"), "2i")
    return Format(
        frame.width,
        frame.height,
        pixels.planar(),
        frame.colorspace,
        ColorRange.JPEG if frame.format.name.startswith("yuvj") else frame.color_range,
        # Zero is reserved, and encoders refuse it.
        frame.color_primaries or UNSPECIFIED,
        frame.color_trc or UNSPECIFIED,
        display_matrix=_unpack(attached.get("DISPLAYMATRIX"), "9i"),
        mastering=_mastering(mastering) if mastering else None,
        light_levels=_unpack(attached.get("CONTENT_LIGHT_LEVEL"), "2I"),
        ambient=Ambient(*_ratios(ambient)) if ambient else None,
        stereo_mode=STEREO_MODES.get((stereo[0], stereo[1])) if stereo else None,
    )


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    return _unpack(side_data(frame).get("DISPLAYMATRIX"), "9i")


def _unpack(data: bytes | None, fields: str) -> tuple[int, ...] | None:
    return None if data is None else struct.unpack_from(fields, data)


def _ratios(fields: tuple[int, ...]) -> list[Fraction]:
    return [Fraction(a, b or 1) for a, b in zip(fields[::2], fields[1::2], strict=True)]


def _mastering(fields: tuple[int, ...]) -> Mastering:
    ratios = _ratios(fields[:20])
    red, green, blue, white = zip(ratios[:8:2], ratios[1:8:2], strict=True)
    return Mastering(red, green, blue, white, ratios[8], ratios[9])
