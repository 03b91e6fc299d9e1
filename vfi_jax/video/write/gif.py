"""Writes a looping GIF of whole frames, each with its own palette."""

import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import GifImagePlugin, Image

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.storage import Storage

TICK = Fraction(1, 100)
# Browsers play a shorter delay as a tenth of a second.
MIN_TICKS, MAX_TICKS = 2, 0xFFFF
MAX_RATE = 1 / (MIN_TICKS * TICK)

LOOP_FOREVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0"
TRANSPARENT = 255
# A frame's flags: what becomes of it before the next, and whether a colour is transparent.
STAYS, IS_CLEARED_AND_HAS_HOLES = 0b0100, 0b1001


class GifOutput(Output):
    """Pillow encodes the frames: FFmpeg's depend on one another, so chunks would not join."""

    def __init__(self, source: Format, rate: Fraction) -> None:
        alpha = source.pixels.alpha
        self._storage = Storage(source, Pixels("rgb", 8, alpha), "rgba" if alpha else "rgb24")
        self.losses = self._storage.losses()

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        for planes, time, end in frames:
            image = _with_palette(next(self._storage.frames([planes])).to_ndarray())
            yield Coded(
                b"".join(GifImagePlugin.getdata(image, include_color_table=True)), time, end
            )

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        format = self._storage.stored
        shape = (
            0 if format.pixel_shape == 1 else np.clip(round(format.pixel_shape * 64) - 15, 1, 255)
        )
        flags = IS_CLEARED_AND_HAS_HOLES if format.pixels.alpha else STAYS
        with path.open("wb") as file:
            file.write(
                struct.pack("<6sHHBBB", b"GIF89a", format.width, format.height, 0x70, 0, shape)
            )
            file.write(LOOP_FOREVER)
            for data, ticks in _playable(coded):
                delay = min(ticks, MAX_TICKS)
                file.write(struct.pack("<3sBHBB", b"!\xf9\x04", flags, delay, TRANSPARENT, 0))
                file.write(data)
            file.write(b";")


def _playable(coded: Iterable[Coded]) -> Iterator[tuple[bytes, int]]:
    """Gives each frame its delay, and leaves out those that follow the last too closely."""
    held, start, stop, origin = None, 0, 0, None
    for frame in coded:
        origin = frame.time if origin is None else origin
        tick, stop = (int((t - origin) / TICK + Fraction(1, 2)) for t in (frame.time, frame.end))
        if held is None or tick - start >= MIN_TICKS:
            if held is not None:
                yield held, tick - start
            held, start = frame.data, tick
    if held is not None:
        yield held, max(stop - start, MIN_TICKS)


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
