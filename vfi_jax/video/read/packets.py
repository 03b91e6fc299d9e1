"""Reads a film's packets, and counts the frames that damage has cost."""

import heapq
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from vfi_jax.video.ffmpeg import matroska, riff
from vfi_jax.video.ffmpeg.media import is_broadcast, open_media, packet_time, read_packets

# These demuxers pass over damage without a word, but it shows as bytes that are in no packet.
SILENT_DEMUXERS = ("matroska,webm", "flv")
MAX_OVERHEAD_BYTES = 128
# How far the order of display can differ from the order in the file, decoding threads included.
REORDER_FRAMES = 48
# A Matroska file's index and tags take less than this share of it, beyond a fixed allowance.
MAX_TRAILER_SHARE, MAX_TRAILER_BYTES = Fraction(1, 50), 1024
# The last block's end and the trailer, which some writers leave out and some pad.
GIF_END, GIF_TAIL = b"\0;", 512


class Damage:
    """Frames that failed, were patched up by the decoder, or are missing near other damage.

    A gap in the times is no proof alone: a film with a variable rate has many.
    """

    def __init__(self) -> None:
        self._failed = self._missing = self._concealed = self._frames_to_watch = 0
        self._last: Fraction | None = None

    @property
    def count(self) -> int:
        return max(self._failed, self._missing) + self._concealed

    def suspect(self) -> None:
        self._frames_to_watch = REORDER_FRAMES

    def fail(self) -> None:
        self._failed += 1
        self.suspect()

    def see(self, frame: av.VideoFrame, position: Fraction | None) -> None:
        """`position` is the frame's time in usual frame times."""
        if frame.is_corrupt:
            self._concealed += 1
            self.suspect()
        if position is not None:
            if self._frames_to_watch and self._last is not None:
                self._missing += max(0, int(position - self._last - Fraction(2, 3)))
            self._last = position if self._last is None else max(position, self._last)
        self._frames_to_watch = max(0, self._frames_to_watch - 1)

    def forget(self) -> None:
        self._failed = self._missing = self._concealed = 0


class FilmPackets:
    """One stream's packets. The other streams' packets tell of damage, and of how the file ends."""

    def __init__(self, container: InputContainer, stream_index: int) -> None:
        self._container, self._stream_index = container, stream_index
        self.damage = Damage()
        self._ended_badly = False
        self._last: av.Packet | None = None
        self._read_bytes = 0
        self._last_own: av.Packet | None = None

    def __iter__(self) -> Iterator[av.Packet]:
        container = self._container
        # Only in a broadcast is a flawed packet worth decoding: it may lack just a few blocks.
        takes_flawed = is_broadcast(container)
        is_silent = container.format.name in SILENT_DEMUXERS
        try:
            for packet in read_packets(container):
                self._ended_badly = packet.is_corrupt
                if packet.is_corrupt or (is_silent and self._follows_hole(packet)):
                    self.damage.suspect()
                self._last = packet
                if packet.stream_index != self._stream_index:
                    continue
                self._last_own = packet
                if takes_flawed or not packet.is_corrupt:
                    yield packet
                else:
                    self.damage.fail()
        except av.InvalidDataError:
            self._ended_badly = True

    def is_cut_short(self, path: Path, last_packet_failed: bool) -> bool:
        """Judges by the file's structure, since a header's length may simply be wrong."""
        container, size = self._container, path.stat().st_size
        if is_broadcast(container):
            return False  # A recording stops anywhere.
        if last_packet_failed or self._ended_badly:
            return True
        if "matroska" in container.format.name:
            return (matroska.declared_size(path) or 0) > size or self._has_unreadable_tail(size)
        if container.format.name == "gif":
            with path.open("rb") as file:
                file.seek(max(0, size - GIF_TAIL))
                tail = file.read()
            return not (GIF_END in tail or tail.endswith(b"\0"))
        indexes = (stream.index_entries for stream in container.streams)
        return any(index[-1].pos + index[-1].size > size for index in indexes if len(index))

    def lost_its_times(self, path: Path) -> bool:
        """AVI has no timestamps. Without an index, what follows damage moves up to fill the gap."""
        last = self._last_own
        if self._container.format.name != "avi" or last is None:
            return False
        promised = self._container.streams[self._stream_index].frames
        return (last.dts or 0) + 1 != promised and riff.first_flaw(path) < (last.pos or 0)

    def _follows_hole(self, packet: av.Packet) -> bool:
        start = max(packet.pos or 0, self._read_bytes)  # Laced packets share a position.
        skipped = start - self._read_bytes if self._last else 0
        self._read_bytes = start + packet.size + sum(d.data_size for d in packet.iter_sidedata())
        return skipped > MAX_OVERHEAD_BYTES

    def _has_unreadable_tail(self, size: int) -> bool:
        """Whether bytes are left over, and the header promises time for them."""
        if self._last is None or (time := packet_time(self._last)) is None:
            return False
        end = time + (self._last.duration or 0) * self._last.time_base
        promised = Fraction(self._container.duration or 0, av.time_base)
        is_left_over = size - self._read_bytes > MAX_TRAILER_BYTES + size * MAX_TRAILER_SHARE
        return is_left_over and promised - end > Fraction(1, 2)


def longest_gap(path: Path, index: int, start: Fraction, end: Fraction | None) -> Fraction:
    """The longest step between a stream's packets within a piece, on the file's own clock."""
    with open_media(path) as container:
        longest, last = Fraction(0), None
        for time in _in_order(map(packet_time, FilmPackets(container, index))):
            if last is not None and last >= start:
                longest = max(longest, min(time, end or time) - last)
            if end is not None and time >= end:
                break
            last = time
        return longest


def _in_order(times: Iterator[Fraction | None]) -> Iterator[Fraction]:
    waiting: list[Fraction] = []
    for time in times:
        if time is not None:
            heapq.heappush(waiting, time)
        if len(waiting) > REORDER_FRAMES:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)
