"""Converts a sound track, and makes it follow the time map."""

from collections.abc import Generator, Iterable, Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from vfi_jax.video.timeline import TimeMap
from vfi_jax.video.write.channels import places
from vfi_jax.video.write.copying import TrackWriter, span_of
from vfi_jax.video.write.stretch import Samples, Stretcher

BITS_PER_CHANNEL, MAX_AC3_BITS = 128_000, 640_000
USUAL_RATE = 48_000
# Sound follows its timestamps across a gap or an overlap of more than this many seconds.
MAX_DRIFT = Fraction(1, 50)
# Up to this many seconds a gap is filled with silence. A longer one stays a gap in the timestamps.
MAX_FILL = 60
# Sound that would be passed over for longer than this has a damaged timestamp before it.
MAX_OVERLAP_SECONDS = 1
# For this many seconds at its start, a piece may wait for a packet that decodes on its own.
WARM_UP = Fraction(1, 5)
SILENCE_BLOCK = 4096


class SoundConverter(TrackWriter):
    """Decodes, resamples, stretches and encodes. Positions are in samples at the output's rate."""

    def __init__(
        self,
        source: Any,
        container: OutputContainer,
        time_map: TimeMap,
        encoder: str,
        layout: av.AudioLayout,
    ) -> None:
        decoder = source.codec_context
        rates = av.Codec(encoder, "w").audio_rates or [decoder.sample_rate]
        # A Blu-ray disc has AC-3 at one rate.
        keeps_rate = decoder.sample_rate in rates and encoder != "ac3"
        self._rate = decoder.sample_rate if keeps_rate else USUAL_RATE
        self._map, self._layout = time_map, layout
        self.stream = container.add_stream(encoder, self._rate)
        context, bits = self.stream.codec_context, BITS_PER_CHANNEL * layout.nb_channels
        context.layout = layout
        context.bit_rate = min(bits, MAX_AC3_BITS) if encoder == "ac3" else bits
        if encoder == "libopus" and layout.nb_channels > 2:
            # Left to choose, FFmpeg swaps the channels of 5.0 and 6.1.
            context.options = {"mapping_family": "1"}
        if encoder == "flac" and decoder.format.bytes > 2:
            context.format = "s32"
        self._resampler = _Resampler(self._rate, layout)
        self._stretcher: Stretcher | None = None
        self._due: Fraction | None = None
        """The source time that the decoded samples have reached, by their count."""
        self._end = Fraction(0)
        """The same, but without the padding of a last packet."""
        self._overlap = 0
        self._ready = self._silence(0)
        self._ready_at = self._written = 0

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        try:
            frames: list[Any] = packet.decode()
        except av.FFmpegError:
            # The gap that this leaves is filled with silence.
            self.damaged += self._due is not None or span_of(packet)[0] > self._map.origin + WARM_UP
            return
        for frame in frames:
            time = (self._due or 0) if frame.pts is None else frame.pts * packet.time_base
            time = yield from self._move_to(Fraction(time))
            self._due = self._end = time + Fraction(frame.samples, frame.sample_rate)
            if packet.duration and len(frames) == 1:
                self._end = min(self._end, time + packet.duration * packet.time_base)
            self.damaged += self._overlap > MAX_OVERLAP_SECONDS * self._rate
            yield from self._take(self._resampler(frame))

    def finish(self) -> Iterator[av.Packet]:
        yield from self._end_run()
        yield from self.stream.encode(None)

    def _move_to(self, time: Fraction) -> Generator[av.Packet, None, Fraction]:
        """Bridges a gap or an overlap. Returns the time at which the next samples will lie."""
        if self._due is not None and abs(time - self._due) <= MAX_DRIFT:
            return self._due
        if self._due is None or time - self._due > MAX_FILL:
            yield from self._end_run()
            self._begin_run(time)
        elif time < self._due:
            self._overlap += round((self._due - time) * self._rate)
        else:
            count, self._end = round((time - self._due) * self._rate), time
            sizes = (min(SILENCE_BLOCK, count - at) for at in range(0, count, SILENCE_BLOCK))
            yield from self._take(map(self._silence, sizes))
        return time

    def _begin_run(self, time: Fraction) -> None:
        self._ready, self._ready_at, self._overlap = self._silence(0), self._sample_at(time), 0
        self._written = max(self._written, self._ready_at)
        if not self._map.keeps_pace:
            start = round(time * self._rate)
            self._stretcher = Stretcher(self._map, self._rate, self._layout.nb_channels, start)
            self._ready_at = self._stretcher.output_start

    def _end_run(self) -> Iterator[av.Packet]:
        if self._due is None:
            return
        yield from self._take(self._resampler(None))
        # The stretcher looks ahead, so it needs silence to finish on.
        while self._stretcher and self._written < self._limit():
            for stretched in self._stretcher.push(self._silence(SILENCE_BLOCK)):
                yield from self._encode(stretched)
                if self._written >= self._limit():
                    break

    def _take(self, blocks: Iterable[Samples]) -> Iterator[av.Packet]:
        for block in blocks:
            block, self._overlap = block[self._overlap :], max(0, self._overlap - len(block))
            for stretched in self._stretcher.push(block) if self._stretcher else [block]:
                yield from self._encode(stretched)

    def _encode(self, samples: Samples) -> Iterator[av.Packet]:
        """Encodes what lies after the last sample written, as far as the source has come."""
        ready = np.concatenate([self._ready, samples])
        first, stop = self._written - self._ready_at, max(self._limit() - self._ready_at, 0)
        due, self._ready = ready[first:stop], ready[stop:]
        self._ready_at += len(ready) - len(self._ready)
        if len(due):
            frame = av.AudioFrame.from_ndarray(due.reshape(1, -1), "dbl", self._layout.name)
            frame.sample_rate, frame.time_base = self._rate, Fraction(1, self._rate)
            frame.pts, self._written = self._written, self._written + len(due)
            yield from self.stream.encode(frame)

    def _limit(self) -> int:
        return self._sample_at(min(self._end, self._map.end or self._end))

    def _sample_at(self, source_time: Fraction) -> int:
        return round(self._map.place(source_time) * self._rate)

    def _silence(self, count: int) -> Samples:
        return np.zeros((count, self._layout.nb_channels))


class _Resampler:
    """Gives samples of one rate and layout, whatever the frames have. None drains it."""

    def __init__(self, rate: int, layout: av.AudioLayout) -> None:
        self._rate, self._layout = rate, layout
        self._kind: tuple | None = None
        self._resampler: av.AudioResampler | None = None
        self._places: list[int] | None = None

    def __call__(self, frame: av.AudioFrame | None) -> Iterator[Samples]:
        kind = frame and (frame.sample_rate, frame.format.name, frame.layout.name)
        if kind != self._kind:
            yield from self._resampled(None)
            self._kind, self._resampler = kind, None
        if frame is not None:
            if self._resampler is None:
                # FFmpeg mixes only if a channel has no place, and would then drop the bass.
                self._places = places(frame.layout, self._layout)
                layout = self._layout if self._places is None else None
                self._resampler = av.AudioResampler("dbl", layout, self._rate)
            frame.pts = None
            yield from self._resampled(frame)

    def _resampled(self, frame: av.AudioFrame | None) -> Iterator[Samples]:
        for resampled in self._resampler.resample(frame) if self._resampler else ():
            given = resampled.to_ndarray().reshape(resampled.samples, -1)
            samples = np.zeros((resampled.samples, self._layout.nb_channels))
            samples[:, self._places or slice(None)] = given
            yield samples
