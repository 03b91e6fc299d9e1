"""Makes small inputs and reads outputs back, without the code under test."""

import json
import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import pytest

PICTURE = "-f lavfi -i testsrc2=size=128x96:rate={rate}:duration={seconds}"
H264 = "-c:v libx264 -preset veryfast -crf 10 -pix_fmt yuv420p"


def ffmpeg(words, *paths, input=None):
    """Runs ffmpeg in the current folder. `words` is split at spaces; `paths` are not."""
    if not shutil.which("ffmpeg"):
        pytest.skip("the ffmpeg program makes this test's input")
    command = ["ffmpeg", "-v", "error", "-y", *words.split(), *map(str, paths)]
    done = subprocess.run(command, input=input or b"", capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def film(name, options=H264, *, rate=24, seconds=1, sound=False):
    """A moving test card, with a 440 Hz tone if `sound` is set."""
    tone = f"-f lavfi -i sine=duration={seconds}:sample_rate=48000" if sound else ""
    ffmpeg(f"{PICTURE.format(rate=rate, seconds=seconds)} {tone} {options}", name)
    return name


def encode(name, frames, pixels, options="-c:v ffv1", *, rate=24, size=None):
    """Encodes arrays that hold frames in FFmpeg's format `pixels`."""
    width, height = size or frames[0].shape[1::-1]
    source = f"-f rawvideo -pix_fmt {pixels} -s {width}x{height} -r {rate} -i -"
    ffmpeg(f"{source} {options}", name, input=b"".join(frame.tobytes() for frame in frames))
    return name


def texture(shift, width=128, height=96):
    """A smooth grey pattern, moved `shift` pixels to the right."""
    y, x = np.mgrid[:height, :width]
    x = x - shift
    waves = 50 * np.sin(x / 6 + 2 * np.sin(y / 9)) + 40 * np.cos(x / 15 - y / 5)
    return np.round(128 + waves + 20 * np.sin(x / 3.3 + y / 3.9)).astype(np.uint8)


def probe(path, extra=""):
    command = f"ffprobe -v error -of json -show_streams -show_format -show_chapters {extra}"
    done = subprocess.run([*command.split(), f"file:{path}"], capture_output=True, check=True)
    return json.loads(done.stdout)


def streams(path, kind):
    return [stream for stream in probe(path)["streams"] if stream["codec_type"] == kind]


class Video(NamedTuple):
    times: np.ndarray
    planes: list

    @property
    def luma(self):
        return np.array([planes[0] for planes in self.planes])

    def __len__(self):
        return len(self.times)


def video(path):
    """Every frame's time, and its planes as stored."""

    def samples(frame):
        dtype = np.uint8 if frame.format.components[0].bits <= 8 else np.uint16
        rows = (np.frombuffer(p, dtype).reshape(p.height, -1)[:, : p.width] for p in frame.planes)
        return [plane.copy() for plane in rows]

    with av.open(f"file:{path}") as container:
        frames = [(frame.time, samples(frame)) for frame in container.decode(video=0)]
    return Video(np.array([time for time, _ in frames]), [planes for _, planes in frames])


def raw(path, pixels, options=""):
    """All frames as ffmpeg shows them, upright, in one flat array."""
    words = (
        f"{options} -i {path} -map 0:v:0 -vsync passthrough -sws_flags accurate_rnd+full_chroma_int"
    )
    data = ffmpeg(f"{words} -f rawvideo -pix_fmt {pixels} -")
    return np.frombuffer(data, np.uint16 if pixels.endswith("le") else np.uint8)


def sound(path):
    """The first track's start time, its samples in mono, and their rate."""
    with av.open(f"file:{path}") as container:
        resampler = av.AudioResampler("flt", "mono")
        frames = list(container.decode(audio=0))
        samples = [out.to_ndarray()[0] for frame in frames for out in resampler.resample(frame)]
        return frames[0].time, np.concatenate(samples), frames[0].sample_rate


def beep_time(path):
    start, samples, rate = sound(path)
    return start + np.argmax(np.abs(samples) > 0.3) / rate


def flash_time(path):
    result = video(path)
    return result.times[result.luma.mean((1, 2)).argmax()]


def flash_and_beep(name, options, *, at=1, seconds=2, filters="null"):
    """A 30 fps film with one white frame, and a beep at the same moment."""
    flash = f"drawbox=color=white:thickness=fill:enable=eq(n\\,{round(at * 30)})"
    beep = f"aevalsrc=sin(5000*t)*gte(t\\,{at})*lt(t\\,{at}+0.05):d={seconds}:s=48000"
    picture = PICTURE.format(rate=30, seconds=seconds)
    ffmpeg(f"{picture} -f lavfi -i {beep} -vf {flash},{filters} -vsync vfr {options}", name)
    return name


def packets(path, kind):
    with av.open(f"file:{path}") as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def box(kind, body):
    return (len(body) + 8).to_bytes(4) + kind + body


def add_to_sample_entry(name, boxes):
    """Gives the first track of an MP4 or MOV file, whose index comes last, more boxes."""
    data = bytearray(Path(name).read_bytes())
    starts = [data.rindex(b"moov") - 4]
    for kind in (b"trak", b"mdia", b"minf", b"stbl", b"stsd"):
        starts.append(data.index(kind, starts[-1]) - 4)
    starts.append(starts[-1] + 16)
    end = starts[-1] + int.from_bytes(data[starts[-1] :][:4])
    for at in starts:
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(boxes)).to_bytes(4)
    Path(name).write_bytes(data[:end] + boxes + data[end:])


def icc_profile(space):
    """A small profile of "Display P3", or of "Adobe RGB", for which video has no tags."""

    def fixed(*values):
        return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))

    if space == "Display P3":
        colorants = [(0.5151, 0.2412, -0.001), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
        curve = b"para\0\0\0\0\0\3\0\0" + fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    else:
        colorants = [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)]
        curve = b"curv\0\0\0\0\0\0\0\1\x02\x33\0\0"
    white = fixed(0.9642, 1, 0.8249)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white}
    for name, colorant in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags |= {name + b"XYZ": b"XYZ \0\0\0\0" + fixed(*colorant), name + b"TRC": curve}
    table, at = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for name, body in tags.items():
        table, at = table + struct.pack(">4sII", name, at, len(body)), at + len(body)
    header = struct.pack(">I4xI12s12x4s28x", at, 4 << 24, b"mntrRGB XYZ ", b"acsp") + white
    return header.ljust(128, b"\0") + table + b"".join(tags.values())


def contents():
    """Everything under the current folder."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
