"""Chooses the form in which an output stores pictures, and converts them to it."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange

from vfi_jax.methods.planes import Planes
from vfi_jax.video.ffmpeg.convert import Converter, as_rgb, frame_of
from vfi_jax.video.ffmpeg.filters import filter_graph, turning
from vfi_jax.video.ffmpeg.formats import (
    MATRIX_BT709,
    MATRIX_BT2020,
    PRIMARIES_BT2020,
    UNSPECIFIED,
    Format,
    Pixels,
)


class Loss(NamedTuple):
    """What storing one pixel format as another gives up, gravest first."""

    alpha: bool
    colour: bool
    bits: int
    chroma: int
    rgb: bool

    @classmethod
    def of(cls, source: Pixels, stored: Pixels) -> "Loss":
        coarser = sum(max(0, b - a) for a, b in zip(source.chroma, stored.chroma, strict=True))
        return cls(
            source.alpha and not stored.alpha,
            source.colour != "grey" and stored.colour == "grey",
            max(0, source.bits - stored.bits),
            0 if source.colour == "grey" else coarser,
            source.colour == "rgb" and stored.colour != "rgb",
        )


def by_fit(source: Pixels, choices: Iterable[Pixels]) -> list[Pixels]:
    """Orders pixel formats by what they lose, and then by what they waste."""

    def misfit(stored: Pixels) -> tuple:
        waste = (stored.colour != source.colour, stored.alpha, stored.bits, -sum(stored.chroma))
        return Loss.of(source, stored), waste, max(stored.chroma)

    return sorted(choices, key=misfit)


@dataclasses.dataclass(frozen=True)
class Storage:
    """Stores frames of `source` as `pixels`, in FFmpeg's format `packing`."""

    source: Format
    pixels: Pixels
    packing: str
    keeps_rotation: bool = False
    """Whether the container can tell players to turn the picture. If not, the pixels turn."""
    has_tags: bool = True
    """Whether the container can name a matrix. If not, RGB gets the one that players assume."""

    @property
    def turns(self) -> list[tuple[str, str]]:
        return [] if self.keeps_rotation else turning(self.source.display_matrix)

    @property
    def is_unchanged(self) -> bool:
        return self.packing == self.source.pixels.name and not self.turns

    @property
    def stored(self) -> Format:
        format = self._tagged_source()
        if self.pixels.colour == "rgb":
            format = as_rgb(format)
        elif format.pixels.colour == "rgb":
            matrix = MATRIX_BT2020 if format.primaries == PRIMARIES_BT2020 else MATRIX_BT709
            format = dataclasses.replace(
                format,
                matrix=matrix if self.has_tags else UNSPECIFIED,
                range=ColorRange.MPEG,
                chroma_location=None,
            )
        if ("transpose", "") in self.turns:
            width, height, shape = format.height, format.width, 1 / format.pixel_shape
            format = dataclasses.replace(format, width=width, height=height, pixel_shape=shape)
        display_matrix = format.display_matrix if self.keeps_rotation else None
        return dataclasses.replace(format, pixels=self.pixels, display_matrix=display_matrix)

    def losses(self) -> list[str]:
        source, loss = self.source.pixels, Loss.of(self.source.pixels, self.pixels)
        depth = [f"{loss.bits} of the {source.bits} bits of depth"] * (loss.bits > 0)
        return depth + ["full colour resolution"] * (loss.chroma > 0)

    def frames(self, pictures: Iterable[Planes]) -> Iterator[av.VideoFrame]:
        source, turns = self._tagged_source(), self.turns
        convert, graph = Converter(self.stored, self.packing), None
        for planes in pictures:
            if source.pixels.colour != self.source.pixels.colour:
                neutral = np.array(1 << (source.pixels.bits - 1), planes[0].dtype)
                planes = (*planes, neutral, neutral)
            if self.pixels.alpha and Loss.of(source.pixels, self.pixels).chroma:
                planes = _without_hidden_colour(planes, source.pixels)
            frame = frame_of(planes, source)
            if turns:
                graph = graph or filter_graph(frame, turns)
                graph.vpush(frame)
                frame = graph.vpull()
            yield convert(frame)

    def _tagged_source(self) -> Format:
        """The source, with the assumptions spelled out that the stored form would upset."""
        source = self.source
        if source.pixels.colour == "grey":
            source = dataclasses.replace(source, matrix=UNSPECIFIED, chroma_location=None)
            if self.pixels.colour == "yuv":
                # FFmpeg reads untagged grey as full range, and untagged YUV as limited.
                pixels = Pixels("yuv", source.pixels.bits, chroma=self.pixels.chroma)
                return dataclasses.replace(
                    source, pixels=pixels, range=source.range or ColorRange.JPEG
                )
        elif source.pixels.colour == "yuv" and self.turns:
            return dataclasses.replace(source, matrix=source.assumed_matrix)
        return source


def _without_hidden_colour(planes: Planes, pixels: Pixels) -> Planes:
    """Blacks out what alpha hides, which coarser chroma would mix into the visible edge."""
    *colours, alpha = planes
    if pixels.chroma != (1, 1):
        return planes
    neutral = 1 << (pixels.bits - 1) if pixels.colour == "yuv" else 0
    blacks = zip(colours, (0, neutral, neutral), strict=True)
    return (*(np.where(alpha == 0, black, plane) for plane, black in blacks), alpha)
