"""The chunks of a WebP file. FFmpeg before 9 neither reads nor joins its animations."""

from collections.abc import Iterator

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


def chunk(kind: bytes, body: bytes) -> bytes:
    return kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)
