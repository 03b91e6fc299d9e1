"""Writes a folder of numbered PNG files."""

import itertools
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

from vfi_jax.methods.planes import Planes
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import Format
from vfi_jax.video.write.codecs import PNG
from vfi_jax.video.write.encoding import Encoding, storages
from vfi_jax.video.write.output import Coded, Output

DIGITS = 8
FRAME_NAME = re.compile(rf"\d{{{DIGITS}}}\.png")
# The signature and the header chunk, which a profile must follow.
PNG_HEAD = 33


class ImageOutput(Output):
    def __init__(self, source: Format, rate: Fraction) -> None:
        codec, storage = storages(source, [PNG])[0]
        self._encoding = Encoding(codec, storage, rate)
        self._profile = _profile_chunk(source.icc_profile) if source.icc_profile else b""
        self.losses = []

    def encode(self, frames: Iterable[Timed[Planes]]) -> Iterator[Coded]:
        return self._encoding.encode(frames)

    def write(self, coded: Iterable[Coded], path: Path, end: Fraction | None = None) -> None:
        path.mkdir()
        for number, frame in zip(itertools.count(1), coded):
            data = frame.data[:PNG_HEAD] + self._profile + frame.data[PNG_HEAD:]
            (path / f"{number:0{DIGITS}}.png").write_bytes(data)


def _profile_chunk(profile: bytes) -> bytes:
    """PyAV cannot attach a profile to a new frame, so the encoder never sees it."""
    body = b"icc\0\0" + zlib.compress(profile)
    tagged = b"iCCP" + body
    return struct.pack(">I", len(body)) + tagged + struct.pack(">I", zlib.crc32(tagged))
