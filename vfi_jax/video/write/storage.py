"""The form in which an output stores pictures, and the conversion to it."""

import dataclasses
import enum
import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.convert import Converter, as_rgb, frame_of, planes_of
from vfi_jax.video.ffmpeg.filters import TRANSPOSE, FrameFilter, turning
from vfi_jax.video.ffmpeg.formats import (
    MATRIX_BT601,
    MATRIX_BT709,
    MATRIX_BT2020,
    MATRIX_RGB,
    PRIMARIES_BT709,
    PRIMARIES_BT2020,
    TRANSFER_LINEAR,
    TRANSFER_SRGB,
    UNSPECIFIED,
    Format,
    Pixels,
)
from vfi_jax.video.ffmpeg.quicktime import STEREO_MODES
from vfi_jax.video.write.icc import Profile


class Metadata(enum.Flag):
    """What an output has a place for."""

    NONE = 0
    COLOUR_TAGS = enum.auto()
    ICC_PROFILE = enum.auto()
    HDR = enum.auto()
    AMBIENT = enum.auto()
    ASPECT = enum.auto()
    ROTATION = enum.auto()
    PLAIN_STEREO = enum.auto()
    ANY_STEREO = enum.auto()
    SPHERICAL = enum.auto()
    PLAYS = enum.auto()


# The fields of `Format` that each place holds.
FIELDS = {
    Metadata.ICC_PROFILE: ("icc_profile",),
    Metadata.HDR: ("mastering", "light_levels"),
    Metadata.AMBIENT: ("ambient",),
    Metadata.ASPECT: ("sample_aspect_ratio",),
    Metadata.ROTATION: ("display_matrix",),
    Metadata.ANY_STEREO: ("stereo_mode",),
    Metadata.SPHERICAL: ("spherical",),
    Metadata.PLAYS: ("plays",),
}


class PixelLoss(NamedTuple):
    """What storing one pixel format as another gives up, gravest first."""

    alpha: bool
    colour: bool
    highlights: bool
    bits: int
    chroma: int
    rgb: bool

    @classmethod
    def of(cls, source: Pixels, stored: Pixels) -> "PixelLoss":
        coarser = sum(max(0, b - a) for a, b in zip(source.chroma, stored.chroma, strict=True))
        return cls(
            source.alpha and not stored.alpha,
            source.colour != "grey" and stored.colour == "grey",
            source.is_float and not stored.is_float,
            max(0, source.bits - stored.bits),
            0 if source.colour == "grey" else coarser,
            source.colour == "rgb" and stored.colour != "rgb",
        )


def by_fit(source: Pixels, choices: Iterable[Pixels]) -> list[Pixels]:
    """Orders pixel formats by what they lose, and then by what they waste."""

    def misfit(stored: Pixels) -> tuple:
        other = (stored.is_float != source.is_float, stored.colour != source.colour)
        waste = (*other, stored.alpha, stored.bits, -sum(stored.chroma))
        return PixelLoss.of(source, stored), waste, max(stored.chroma)

    return sorted(choices, key=misfit)


@dataclasses.dataclass(frozen=True)
class Storage:
    """Stores frames of `source` in FFmpeg's format `pix_fmt`, in an output that `holds` metadata.

    What has no place is put into the pixels if it can be: they are turned, or their colours moved.
    """

    source: Format
    pix_fmt: str
    holds: Metadata
    pads: bool = False
    """Whether a side that chroma samples do not divide gains repeated lines."""
    is_bt601: bool = False
    """Whether YUV is always BT.601, as in JPEG (at full range) and WebP (at limited range)."""

    @property
    def pixels(self) -> Pixels:
        return Pixels.of(self.pix_fmt)

    @property
    def turns(self) -> list[tuple[str, str]]:
        return [] if Metadata.ROTATION in self.holds else turning(self.source.display_matrix)

    @functools.cached_property
    def profile(self) -> Profile | None:
        """The source's ICC profile, if the output has no place for it and it can be understood."""
        data = self.source.icc_profile
        return Profile.parse(data) if data and not self._holds_profile else None

    @property
    def profile_to_apply(self) -> Profile | None:
        """The profile, if no tags can stand for it, so that the colours must become sRGB."""
        primaries = self.profile and self.profile.primaries
        is_tagged = primaries and Metadata.COLOUR_TAGS in self.holds
        is_moot = is_tagged or primaries == PRIMARIES_BT709 or self.source.pixels.is_float
        return None if is_moot else self.profile

    @functools.cached_property
    def stored(self) -> Format:
        """What a reader of the output will find."""
        source, pixels = self._prepared, self.pixels
        format = dataclasses.replace(source, pixels=pixels)
        if TRANSPOSE in self.turns:
            aspect = 1 / source.sample_aspect_ratio
            format = dataclasses.replace(
                format, width=source.height, height=source.width, sample_aspect_ratio=aspect
            )
        if pixels.is_float and not source.pixels.is_float:
            format = dataclasses.replace(format, transfer=TRANSFER_LINEAR)
        elif source.pixels.is_float and not pixels.is_float and source.transfer == TRANSFER_LINEAR:
            format = dataclasses.replace(format, transfer=TRANSFER_SRGB)
        if pixels.colour == "rgb":
            format = dataclasses.replace(format, matrix=MATRIX_RGB, range=ColorRange.JPEG)
        elif pixels.colour == "yuv":
            format = self._with_matrix(format)
        return self._without_unheld(format)

    def planes(self, pictures: Iterable[Timed[Planes]]) -> Iterator[Timed[Planes]]:
        """Like `frames`, for a planar `pix_fmt`. Planes that need no change are not copied."""
        has_steps = self.turns or self.profile_to_apply or self.pads
        if self.pix_fmt == self.source.pixels.name and not has_steps:
            return iter(pictures)
        frames = self.frames(pictures)
        return (Timed(planes_of(frame, self.pixels), time, end) for frame, time, end in frames)

    def frames(self, pictures: Iterable[Timed[Planes]]) -> Iterator[Timed[av.VideoFrame]]:
        """May run on several threads at once."""
        source, prepared, turns = self.source, self._prepared, self.turns
        convert, turn = Converter(self.stored, self.pix_fmt), FrameFilter()
        profile, to_rgb = self.profile_to_apply, Converter(self._as_rgb)
        shapes = self.pads and [p.shape for p in planes_of(_blank(prepared), prepared.pixels)]
        for planes, time, end in pictures:
            if profile:
                rgb = planes_of(to_rgb(frame_of(planes, source)), self._as_rgb.pixels)
                planes = (*profile.to_srgb(rgb[:3]), *rgb[3:])
            if shapes:
                planes = tuple(map(_padded, map(np.asarray, planes), shapes))
            if len(planes) == 1 and prepared.pixels.colour == "yuv":
                neutral = np.array(1 << (prepared.pixels.bits - 1), planes[0].dtype)
                planes = (*planes, neutral, neutral)
            if self.pixels.alpha and PixelLoss.of(prepared.pixels, self.pixels).chroma:
                planes = _without_hidden_colour(planes, prepared.pixels)
            yield Timed(convert(turn(frame_of(planes, prepared), turns)), time, end)

    @property
    def _holds_profile(self) -> bool:
        same_kind = (self.source.pixels.colour == "grey") == (self.pixels.colour == "grey")
        return Metadata.ICC_PROFILE in self.holds and same_kind

    @property
    def _as_rgb(self) -> Format:
        pixels = self.source.pixels
        return as_rgb(self.source, 8 if pixels.bits == 8 else 16, pixels.alpha)

    @functools.cached_property
    def _prepared(self) -> Format:
        """The frames as FFmpeg gets them, with assumptions spelled out that storing would upset."""
        format = self._as_rgb if self.profile_to_apply else self.source
        if profile := self.profile:
            primaries = PRIMARIES_BT709 if self.profile_to_apply else profile.primaries
            format = dataclasses.replace(
                format, primaries=primaries or UNSPECIFIED, transfer=TRANSFER_SRGB, icc_profile=None
            )
        if self.pads:
            across, down = self.pixels.chroma
            width, height = -(-format.width // across) * across, -(-format.height // down) * down
            format = dataclasses.replace(format, width=width, height=height)
        if format.pixels.colour == "grey":
            format = dataclasses.replace(format, matrix=UNSPECIFIED, chroma_location=None)
            if self.pixels.colour == "yuv" and not format.pixels.is_float:
                # FFmpeg reads untagged grey as full range, and untagged YUV as limited.
                pixels = Pixels("yuv", format.pixels.bits, chroma=self.pixels.chroma).planar()
                range = format.range or ColorRange.JPEG
                return dataclasses.replace(format, pixels=pixels, range=range)
        elif format.pixels.colour == "yuv":
            is_new_guess = format.assumed_matrix != self.source.assumed_matrix
            if self.turns or is_new_guess or self.is_bt601:
                return dataclasses.replace(format, matrix=self.source.assumed_matrix)
        return format

    def _with_matrix(self, format: Format) -> Format:
        if self._prepared.pixels.colour != "yuv":
            matrix = MATRIX_BT2020 if format.primaries == PRIMARIES_BT2020 else MATRIX_BT709
            format = dataclasses.replace(
                format,
                # Without a tag, RGB gets the matrix that players assume.
                matrix=matrix if Metadata.COLOUR_TAGS in self.holds else UNSPECIFIED,
                range=ColorRange.MPEG,
                chroma_location=None,
            )
        if self.is_bt601:
            format = dataclasses.replace(
                format, matrix=MATRIX_BT601, range=ColorRange.MPEG, chroma_location=None
            )
        is_full = self.pix_fmt.startswith("yuvj")
        return dataclasses.replace(format, range=ColorRange.JPEG) if is_full else format

    def _without_unheld(self, format: Format) -> Format:
        holds = self.holds if self._holds_profile else self.holds & ~Metadata.ICC_PROFILE
        if Metadata.PLAIN_STEREO in holds and format.stereo_mode in STEREO_MODES:
            holds |= Metadata.ANY_STEREO
        blank = Format(format.width, format.height, format.pixels)
        unheld = (name for place, names in FIELDS.items() if place not in holds for name in names)
        return dataclasses.replace(format, **{name: getattr(blank, name) for name in unheld})


def _blank(format: Format) -> av.VideoFrame:
    return av.VideoFrame(format.width, format.height, format.pixels.name)


def _padded(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    extra = [(0, wanted - present) for wanted, present in zip(shape, plane.shape, strict=True)]
    return plane if plane.shape == shape else np.pad(plane, extra, mode="edge")


def _without_hidden_colour(planes: Planes, pixels: Pixels) -> Planes:
    """Blacks out what alpha hides, which coarser chroma would mix into the visible edge."""
    *colours, alpha = planes
    if pixels.chroma != (1, 1) or not pixels.alpha:
        return planes
    neutral = 1 << (pixels.bits - 1) if pixels.colour == "yuv" else 0
    blacks = zip(colours, (0, neutral, neutral), strict=True)
    return (*(np.where(alpha == 0, black, plane) for plane, black in blacks), alpha)
