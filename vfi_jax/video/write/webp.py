"""Writes an animated WebP of whole frames."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg import riff
from vfi_jax.video.write.delays import Delays
from vfi_jax.video.write.encoding import EncodedOutput
from vfi_jax.video.write.output import Coded
from vfi_jax.video.write.storage import Metadata

HOLDS = Metadata.ICC_PROFILE | Metadata.PLAYS
DELAYS = Delays(tick=Fraction(1, 1000), max_ticks=0xFFFFFF)
PICTURE_CHUNKS = (b"ALPH", b"VP8 ", b"VP8L")
CLEAR, AT_THE_CORNER, DOES_NOT_BLEND = bytes(4), bytes(6), b"\2"
MAX_FILE_SIZE, MOST_PLAYS = 2**32 - 2, 0xFFFF


class WebpOutput(EncodedOutput):
    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        storage = self._encoding.storage
        format, profile = storage.stored, storage.stored.icc_profile
        size = _uint24(format.width - 1) + _uint24(format.height - 1)
        flags = riff.ANIMATED | riff.HAS_ALPHA * storage.source.pixels.alpha
        flags |= riff.HAS_PROFILE if profile else 0
        with path.open("wb") as file:
            file.write(b"RIFF\0\0\0\0WEBP" + riff.chunk(b"VP8X", bytes([flags, 0, 0, 0]) + size))
            file.write(riff.chunk(b"ICCP", profile) if profile else b"")
            file.write(
                riff.chunk(b"ANIM", CLEAR + min(format.plays, MOST_PLAYS).to_bytes(2, "little"))
            )
            for still, ticks in DELAYS.of(coded):
                picture = (riff.chunk(*c) for c in riff.chunks(still) if c[0] in PICTURE_CHUNKS)
                header = AT_THE_CORNER + size + _uint24(ticks) + DOES_NOT_BLEND
                file.write(riff.chunk(b"ANMF", header + b"".join(picture)))
            if (length := file.tell()) > MAX_FILE_SIZE:
                raise VfiError(f"{path}: a WebP file holds at most 4 GB; write .mkv or .webm")
            file.seek(4)
            file.write((length - 8).to_bytes(4, "little"))


def _uint24(number: int) -> bytes:
    return number.to_bytes(3, "little")
