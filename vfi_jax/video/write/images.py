"""Writes numbered images."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.ffmpeg.sequence import Pattern
from vfi_jax.video.write import png, tiff
from vfi_jax.video.write.encoding import EncodedOutput, Encoding
from vfi_jax.video.write.losses import picture_losses
from vfi_jax.video.write.output import Coded, Output
from vfi_jax.video.write.storage import Metadata, Storage, by_fit

# A JPEG segment holds this much of a profile, after its name and its number.
JPEG_PROFILE_PIECE = 65519


class ImageOutput(EncodedOutput):
    def __init__(self, encoding: Encoding, pattern: Pattern) -> None:
        super().__init__(encoding)
        self._pattern = pattern

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        profile = self._encoding.storage.stored.icc_profile
        attach = png.with_profile if self._encoding.codec.name == "png" else _jpeg_with_profile
        files = (attach(frame.data, profile) if profile else frame.data for frame in coded)
        _write_numbered(files, path, self._pattern)


class TiffOutput(Output):
    def __init__(self, source: Format, pattern: Pattern, pix_fmt: str | None) -> None:
        # TIFF has one packing, so any name for the same samples will do.
        pixels = Pixels.of(pix_fmt) if pix_fmt else source.pixels
        best = by_fit(pixels, map(Pixels.of, tiff.PIX_FMTS))[0]
        if pix_fmt and best != pixels:
            raise VfiError(f"TIFF cannot hold {pix_fmt}; it has {', '.join(tiff.PIX_FMTS)}")
        self._storage = Storage(source, best.name, Metadata.ICC_PROFILE)
        self._pattern = pattern
        self.losses = picture_losses(self._storage)

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        for planes, time, end in self._storage.planes(frames):
            yield Coded(tiff.encode(planes, self._storage.stored.icc_profile), time, end)

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        _write_numbered((frame.data for frame in coded), path, self._pattern)


def _write_numbered(files: Iterable[bytes], folder: Path, pattern: Pattern) -> None:
    folder.mkdir()
    for number, data in enumerate(files, 1):
        (folder / pattern.name(number)).write_bytes(data)


def _jpeg_with_profile(jpeg: bytes, profile: bytes | None) -> bytes:
    assert profile
    starts = range(0, len(profile), JPEG_PROFILE_PIECE)
    segments = []
    for number, start in enumerate(starts, 1):
        body = b"ICC_PROFILE\0" + bytes([number, len(starts)])
        body += profile[start : start + JPEG_PROFILE_PIECE]
        segments.append(b"\xff\xe2" + (len(body) + 2).to_bytes(2) + body)
    after_first_segment = 4 + int.from_bytes(jpeg[4:6])  # JFIF's must stay the first.
    return b"".join([jpeg[:after_first_segment], *segments, jpeg[after_first_segment:]])
