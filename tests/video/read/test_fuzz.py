"""Damaged headers give frames or one line, in bounded memory and time."""

import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from tests.cli.interpolate.media import icc_profile
from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg import matroska, quicktime
from vfi_jax.video.read.opening import open_source, read_frames
from vfi_jax.video.write import tiff
from vfi_jax.video.write.choosing import write_rgb
from vfi_jax.video.write.icc import Profile

TRIALS, HEAD_BYTES = 150, 700
# Beyond what the process has when it starts on the files.
MAX_BYTES, MAX_CPU_SECONDS = 2 << 30, 120
NUMBERS = [b"0", b"-1", b"99999999999", b"4000", b"1e9", b"", b":", b" ", b"\n", b"\xff" * 8]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(min(len(data), rng.choice([60, HEAD_BYTES, len(data)])))
        edits = [rng.bytes(1), rng.bytes(4), bytes(8), b"\x01" + rng.bytes(7), *NUMBERS]
        edit = edits[rng.integers(len(edits))]
        data[at : at + rng.choice([len(edit), len(edit), 1])] = edit
    return data[: rng.integers(len(data))] if rng.random() < 0.2 else data


def samples(folder):
    frames = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    for suffix in ("y4m", "mkv", "mp4", "webp", "apng"):
        write_rgb(folder / f"whole.{suffix}", frames, 25)
        yield f"in.{suffix}", (folder / f"whole.{suffix}").read_bytes()
    yield "0.tif", tiff.encode(np.ones((3, 8, 8), np.float32), None)
    for name, pixels in [("exr", "gbrpf32le"), ("dpx", "rgb24")]:
        yield f"0.{name}", still(name, pixels)
    yield "profile.icc", icc_profile("Display P3")


def still(codec, pixels):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 8, 8, pixels
    frame = av.VideoFrame(8, 8, pixels)
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return bytes([*encoder.encode(frame), *encoder.encode(None)][0])


def read(path):
    if path.suffix == ".icc":
        profile = Profile.parse(path.read_bytes())
        return profile and profile.to_srgb([np.zeros((1, 1), np.uint8)] * 3)
    matroska.declared_size(path)
    quicktime.track_size(path, 1)
    return list(read_frames(open_source(path.with_stem("%d") if path.stem == "0" else path)))


def fuzz(folder):
    import resource

    files = list(samples(folder))
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + MAX_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS,) * 2)
    for name, data in files:
        rng, outcomes = np.random.default_rng(0), set()
        for trial in range(TRIALS):
            print(name, trial, flush=True)
            (folder / name).write_bytes(mutated(data, rng) if trial else data)
            try:
                outcomes.add(bool(read(folder / name)))
            except VfiError as error:
                assert "\n" not in str(error) and str(folder) in str(error), error
                outcomes.add(False)
        assert outcomes == {True, False}, name


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_no_damaged_file_gives_a_traceback_a_warning_a_crash_or_a_hang(tmp_path):
    command, root = [sys.executable, "-m", "tests.video.read.test_fuzz"], Path(__file__).parents[3]
    done = subprocess.run([*command, tmp_path], capture_output=True, text=True, cwd=root)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout[-20:]


if __name__ == "__main__":
    fuzz(Path(sys.argv[1]))
