"""Writes a GIF of whole frames, each with its own palette."""

import io
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.write.delays import Delays
from vfi_jax.video.write.losses import picture_losses
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.storage import Metadata, Storage

HOLDS = Metadata.ASPECT | Metadata.PLAYS
DELAYS = Delays(tick=Fraction(1, 100), max_ticks=0xFFFF)

REPEATS, MOST_REPEATS = b"!\xff\x0bNETSCAPE2.0\x03\x01", 0xFFFF
TRANSPARENT = 255
# A frame's flags: what becomes of it before the next, and whether a colour is transparent.
STAYS, IS_CLEARED_AND_HAS_HOLES = 0b0100, 0b1001
# In a file: where the screen's flags and its palette are, and the flags that describe a palette.
SCREEN_FLAGS_AT, PALETTE_AT, PALETTE_FLAGS = 10, 13, 0b1000_0111
DESCRIPTOR_SIZE = 10


class GifOutput(Output):
    """Pillow encodes the frames: FFmpeg's depend on one another, so chunks would not join."""

    def __init__(self, source: Format) -> None:
        self._storage = Storage(source, "rgba" if source.pixels.alpha else "rgb24", HOLDS)
        self.losses = picture_losses(self._storage)

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        for frame, time, end in self._storage.frames(frames):
            yield Coded(_image_block(_with_palette(frame.to_ndarray())), time, end)

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        format = self._storage.stored
        aspect = format.sample_aspect_ratio
        code = 0 if aspect == 1 else min(max(round(aspect * 64) - 15, 1), 255)
        flags = IS_CLEARED_AND_HAS_HOLES if format.pixels.alpha else STAYS
        with path.open("wb") as file:
            file.write(
                struct.pack("<6sHHBBB", b"GIF89a", format.width, format.height, 0x70, 0, code)
            )
            if format.plays != 1:  # Zero repeats mean no end, as zero plays do.
                file.write(
                    REPEATS + struct.pack("<Hx", min(max(format.plays - 1, 0), MOST_REPEATS))
                )
            for data, ticks in DELAYS.of(coded):
                file.write(struct.pack("<3sBHBB", b"!\xf9\x04", flags, ticks, TRANSPARENT, 0))
                file.write(data)
            file.write(b";")


def _image_block(image: Image.Image) -> bytes:
    """The one frame of a still GIF, with the file's palette made its own."""
    file = io.BytesIO()
    image.save(file, "GIF", optimize=False, interlace=False)
    still = file.getvalue()
    flags = still[SCREEN_FLAGS_AT] & PALETTE_FLAGS
    palette_end = PALETTE_AT + 3 * (2 << (flags & 0b111))
    descriptor = still[palette_end : palette_end + DESCRIPTOR_SIZE - 1] + bytes([flags])
    return descriptor + still[PALETTE_AT:palette_end] + still[palette_end + DESCRIPTOR_SIZE : -1]


def _with_palette(pixels: UInt8[np.ndarray, "height width channels"]) -> Image.Image:
    """Keeps few colours exactly. It does not dither, which would shimmer from frame to frame."""
    if pixels.shape[-1] == 3:
        return Image.fromarray(pixels).quantize(256)
    holes = pixels[..., 3:] < 128
    image = Image.fromarray(np.where(holes, 0, pixels[..., :3])).quantize(TRANSPARENT)
    palette = image.getpalette() or []
    image.putpalette(palette + [0] * (3 * 256 - len(palette)))
    image.paste(TRANSPARENT, mask=Image.fromarray(holes[..., 0]))
    return image
