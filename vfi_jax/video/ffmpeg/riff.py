"""The chunks of WebP and AVI files. FFmpeg before 9 neither reads nor joins animated WebP."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

HEADER_SIZE = 12
# The part of an animation's frame that comes before its own chunks.
FRAME_HEADER_SIZE = 16
# Flags of the VP8X chunk.
ANIMATED, HAS_ALPHA, HAS_PROFILE = 0x02, 0x10, 0x20


def is_webp(head: bytes) -> bool:
    return head.startswith(b"RIFF") and head[8:HEADER_SIZE] == b"WEBP"


def chunks(data: bytes, at: int = HEADER_SIZE) -> Iterator[tuple[bytes, bytes]]:
    """Yields each chunk's kind and body."""
    while at + 8 <= len(data):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        yield data[at : at + 4], data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def first_flaw(path: Path) -> int:
    """The position where a chunk should begin and none does. In a sound file, that is its end."""
    with path.open("rb") as file:
        while re.fullmatch(rb"(?s)[\w ]{4}....", head := file.read(8)):
            size = int.from_bytes(head[4:], "little")
            file.seek(4 if head[:4] in (b"RIFF", b"LIST") else size + size % 2, os.SEEK_CUR)
        return file.tell() - len(head)


def chunk(kind: bytes, body: bytes) -> bytes:
    return kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)
