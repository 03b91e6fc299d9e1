"""Times every way in, as a whole process with a warm compile cache, on a small and a large input.

    python -m benchmarks.interfaces --clip=film.mp4
    python -m benchmarks.interfaces --clip=film.mp4 --only GIF Photos

It needs the ffmpeg program. The features run under `--preset=fast`, which hides less of their cost.
"""

import argparse
import contextlib
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import timing
from vfi_jax.evaluation.table import format_table

FRAMES = 24
SIZES, DEEP_SIZES = ("426x240", "2048x856"), ("426x240", "3840x2160")
VFI = "python -m vfi_jax.cli"
FAST = f"{VFI} interpolate --preset=fast"
MP4 = "-c:v libx264 -preset ultrafast -c:a aac -shortest in.mp4"
PNG = "-compression_level 1 in_%d.png"
LIBRARY = (
    "python -c 'import vfi_jax, PIL.Image as I; vfi_jax.use_compile_cache(); "
    'frames = [I.open(f"in_{{k + 1}}.png") for k in range({frames})]; vfi_jax.{call}\''
)
FILTER = (
    "python -c 'import pathlib, vfi_jax.vapoursynth, benchmarks.vapoursynth_peers as peers; "
    'vfi_jax.use_compile_cache(); clip = peers.open_y4m(pathlib.Path("in.y4m")); '
    'list(map(len, vfi_jax.vapoursynth.interpolate(clip, preset="fast").frames()))\''
)


class Case(NamedTuple):
    making: str
    """What ffmpeg is told, to make the input."""
    command: str
    sizes: tuple[str, ...] = SIZES


CASES = {
    "y4m": Case("in.y4m", f"{FAST} in.y4m out.y4m"),
    "MP4 with sound": Case(MP4, f"{FAST} in.mp4 out.mp4"),
    "MP4, default preset": Case(MP4, f"{VFI} interpolate in.mp4 out.mp4"),
    "10-bit HEVC": Case(f"-pix_fmt yuv420p10le {MP4}", f"{FAST} in.mp4 out.mp4", DEEP_SIZES),
    "--slow=2": Case(MP4, f"{FAST} in.mp4 out.mp4 --slow=2"),
    "--ramp=0:1,1:3": Case(MP4, f"{FAST} in.mp4 out.mp4 --ramp=0:1,1:3"),
    "--shutter=180": Case(MP4, f"{FAST} in.mp4 out.mp4 --shutter=180"),
    "--repair": Case(MP4, f"{FAST} in.mp4 out.mp4 --repair"),
    "--compare": Case(MP4, f"{FAST} in.mp4 out.mp4 --compare"),
    "--output_dir": Case(MP4, f"{FAST} in.mp4 --output_dir=out"),
    "Telecine": Case(f"-vf telecine -flags +ildct {MP4}", f"{FAST} in.mp4 out.mp4"),
    "GIF": Case("in.gif", f"{FAST} in.gif out.gif"),
    "To WebP": Case(MP4, f"{FAST} in.mp4 out.webp"),
    "To APNG": Case(MP4, f"{FAST} in.mp4 out.apng"),
    "To JPEG": Case(MP4, f"{FAST} in.mp4 out_%d.jpg"),
    "PNG": Case(PNG, f"{FAST} in_%d.png out/"),
    "EXR": Case("-format half in_%d.exr", f"{FAST} in_%d.exr out/"),
    "Photos": Case(PNG, f"{FAST} in_1.png in_2.png out.mp4 --duration=2 --fps=24"),
    "VapourSynth": Case("in.y4m", FILTER),
    "interpolate": Case(PNG, LIBRARY.format(frames=2, call="interpolate(*frames)")),
    "interpolate_clip": Case(PNG, LIBRARY.format(frames=6, call="interpolate_clip(frames)")),
    "estimate_motion": Case(PNG, LIBRARY.format(frames=6, call="estimate_motion(frames)")),
    "evaluate": Case(MP4, f"{VFI} evaluate in.mp4"),
    "dataset": Case(f"{MP4} -map 0:v -t 1 -s {{size}} in2.mp4", f"{VFI} dataset . --data_dir=out"),
}


def make_input(clip: Path, size: str, making: str) -> None:
    reading = ["-stream_loop", "-1", "-i", str(clip), "-f", "lavfi", "-i", "sine=duration=1"]
    options = f"-s {size} -r {FRAMES} -t 1 {making.format(size=size)}".split()
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *reading, *options], check=True)


def warm_seconds(command: str, cache: Path) -> float:
    """Runs it again if it had to compile."""
    words = [sys.executable, *shlex.split(command)[1:]]
    kept = set(cache.rglob("*.program"))
    seconds = timing.run(words, keep=None, compile_cache=cache, folder=Path.cwd()).seconds
    if kept == set(cache.rglob("*.program")):
        return seconds
    for made in Path().glob("out*"):
        shutil.rmtree(made) if made.is_dir() else made.unlink()
    return warm_seconds(command, cache)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=lambda name: Path(name).absolute(), required=True)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--cache", type=Path, help="keeps compiled programs between runs")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        cache = (options.cache or Path(scratch)).absolute()
        for name in options.only:
            case, seconds = CASES[name], []
            for size in case.sizes:
                with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                    make_input(options.clip, size, case.making)
                    seconds.append(warm_seconds(case.command, cache))
            print(name, *seconds, file=sys.stderr)
            rows.append([name, *(f"{each:.1f}" for each in seconds)])
    print(format_table(["Seconds", "Small", "Large"], rows))


if __name__ == "__main__":
    main()
