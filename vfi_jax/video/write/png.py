"""Adds to the PNG files that FFmpeg encodes: an ICC profile, and the chunks of an animation."""

import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from vfi_jax.video.ffmpeg.media import PNG_SIGNATURE
from vfi_jax.video.write.delays import Delays
from vfi_jax.video.write.encoding import EncodedOutput
from vfi_jax.video.write.output import Coded
from vfi_jax.video.write.storage import Metadata

HOLDS = Metadata.COLOUR_TAGS | Metadata.ASPECT | Metadata.ICC_PROFILE
DELAYS = Delays(tick=Fraction(1, 1000), max_ticks=0xFFFF)
# The signature and the header chunk, which must come first.
HEAD_SIZE = 33


class ApngOutput(EncodedOutput):
    """Whole frames. FFmpeg's depend on one another, so chunks would not join."""

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        format, rate = self._encoding.storage.stored, self._encoding.rate
        # Ticks that divide the frame time keep a steady rate exact.
        per_second = rate.numerator * -(-1000 // rate.numerator)
        delays = DELAYS._replace(tick=Fraction(1, per_second)) if per_second <= 0xFFFF else DELAYS
        numbers, count = itertools.count(), 0
        with path.open("wb") as file:
            for count, (still, ticks) in enumerate(delays.of(coded), 1):
                chunks = list(_chunks(with_profile(still, format.icc_profile)))
                if count == 1:
                    header = [_chunk(*c) for c in chunks if c[0] not in (b"IDAT", b"IEND")]
                    file.writelines([PNG_SIGNATURE, header[0], _control(0, 0), *header[1:]])
                size, delay = (format.width, format.height), (ticks, delays.tick.denominator)
                file.write(_chunk(b"fcTL", struct.pack(">3I8x2H2x", next(numbers), *size, *delay)))
                data = b"".join(body for kind, body in chunks if kind == b"IDAT")
                if count == 1:
                    file.write(_chunk(b"IDAT", data))
                else:
                    file.write(_chunk(b"fdAT", next(numbers).to_bytes(4) + data))
            file.write(_chunk(b"IEND", b""))
            file.seek(HEAD_SIZE)
            file.write(_control(count, format.plays))


def with_profile(png: bytes, profile: bytes | None) -> bytes:
    """PyAV cannot attach a profile to a new frame, so the encoder never sees it."""
    if not profile:
        return png
    return png[:HEAD_SIZE] + _chunk(b"iCCP", b"icc\0\0" + zlib.compress(profile)) + png[HEAD_SIZE:]


def _control(frames: int, plays: int) -> bytes:
    return _chunk(b"acTL", struct.pack(">II", frames, plays))


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = len(PNG_SIGNATURE)
    while at < len(png):
        size, kind = struct.unpack_from(">I4s", png, at)
        yield kind, png[at + 8 : at + 8 + size]
        at += size + 12


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(body, zlib.crc32(kind)).to_bytes(4)
