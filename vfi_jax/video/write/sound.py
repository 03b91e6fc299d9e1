"""Converts a sound track, and stretches it at its own pitch."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from vfi_jax.video.ffmpeg.filters import drain
from vfi_jax.video.timeline import Window
from vfi_jax.video.write.carriers import Carrier

BITS_PER_CHANNEL = 128_000
# Opus and AAC name only the usual layouts, whose surround speakers are at the back.
LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
# The stretcher's overlapping windows make it run early, and stop short unless silence follows.
LEAD_MILLISECONDS, PADDING_SECONDS = 11, 0.25


class SoundConverter(Carrier):
    def __init__(
        self, source: Any, container: OutputContainer, window: Window, encoder: str
    ) -> None:
        self._window = window
        rates = av.Codec(encoder, "w").audio_rates or [source.sample_rate]
        rate = source.sample_rate if source.sample_rate in rates else 48_000
        layout = LAYOUTS.get(source.channels, source.layout.name)
        if encoder == "libopus" and source.channels == 4:
            layout = "quad"
        self.stream = container.add_stream(
            encoder, rate, layout=layout, bit_rate=BITS_PER_CHANNEL * source.channels
        )
        if encoder == "flac" and source.format.bytes > 2:
            self.stream.format = "s32"
        self._graph: av.filter.Graph | None = None
        self._kind: tuple = ()
        self._ready = av.AudioFifo()
        self._start = self._end = Fraction(0)
        self._next_sample: int | None = None

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        try:
            frames: list[Any] = packet.decode()
        except av.FFmpegError:
            return  # The gap that damaged sound leaves is filled with silence.
        for frame in frames:
            time = self._end if frame.pts is None else frame.pts * packet.time_base
            kind = (frame.sample_rate, frame.format.name, frame.layout.name)
            if self._graph is None or kind != self._kind:
                yield from self._encode(None)
                self._graph, self._kind, self._start = self._new_graph(frame), kind, time
                self._ready, placed = av.AudioFifo(), self._sample_at(time)
                self._next_sample = max(placed, self._next_sample or placed)
            self._end = time + Fraction(frame.samples, frame.sample_rate)
            if packet.duration and len(frames) == 1:  # The last packet is partly padding.
                self._end = min(self._end, time + packet.duration * packet.time_base)
            frame.pts = round((time - self._start) * frame.sample_rate)
            yield from self._encode(frame)

    def finish(self) -> Iterator[av.Packet]:
        yield from self._encode(None)
        yield from self.stream.encode(None)

    def _encode(self, frame: av.AudioFrame | None) -> Iterator[av.Packet]:
        """Filters a frame, or None at the end, and encodes no further than the source has come."""
        if self._graph is None or self._next_sample is None:
            return
        self._graph.push(frame)
        for filtered in drain(self._graph):
            filtered.pts = None
            self._ready.write(filtered)
        if self._next_sample < 0 and (early := self._ready.read(-self._next_sample, partial=True)):
            self._next_sample += early.samples
        last = self._sample_at(min(self._end, self._window.end or self._end))
        count = min(self._ready.samples, last - self._next_sample)
        if count > 0 and (due := self._ready.read(count)):
            due.pts, due.time_base = self._next_sample, Fraction(1, self.stream.sample_rate)
            self._next_sample += count
            yield from self.stream.encode(due)

    def _sample_at(self, source_time: Fraction) -> int:
        return round(self._window.place(source_time) * self.stream.sample_rate)

    def _new_graph(self, like: av.AudioFrame) -> av.filter.Graph:
        stream, stretch = self.stream, self._window.stretch
        # `async` keeps the sound on its timestamps across gaps and overlaps.
        filters = [("aresample", f"{stream.sample_rate}:async=1:min_hard_comp=0.02")]
        if stretch != 1:
            stages = math.ceil(math.log2(stretch))  # One stage at most halves the tempo.
            tempo = max(0.5, float(stretch) ** (-1 / stages))
            filters += [
                ("adelay", f"{LEAD_MILLISECONDS}:all=1"),
                ("apad", f"pad_dur={PADDING_SECONDS}"),
            ]
            filters += [("atempo", str(tempo))] * stages
        filters.append(("aformat", f"f={stream.format.name}:cl={stream.layout.name}"))
        graph = av.filter.Graph()
        source = graph.add_abuffer(
            sample_rate=like.sample_rate, format=like.format.name, layout=like.layout.name
        )
        nodes = (graph.add(name, arguments) for name, arguments in filters)
        graph.link_nodes(source, *nodes, graph.add("abuffersink")).configure()
        return graph
