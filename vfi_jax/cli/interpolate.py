"""Up-converts a video to a higher frame rate, or slows it down.

Usage: vfi interpolate IN OUT [flags]
       vfi interpolate STILL STILL... OUT --duration=TIME [flags]
       vfi interpolate IN... --output_dir=DIR [flags]

IN and OUT are a video file, a folder of images (end OUT in /), a pattern such as name_%04d.png,
or - for a y4m pipe. After any interruption, the same command resumes.

Example:
  vfi interpolate in.mp4 out.mp4 --fps=60
"""

import atexit
import dataclasses
import os
import shutil
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from vfi_jax import distributed
from vfi_jax.cli import process_flags, timing_flags
from vfi_jax.cli.process import INTERRUPTED
from vfi_jax.errors import VfiError, one_line
from vfi_jax.methods.registry import DEFAULT_METHOD, METHODS, PRESETS, load_method

if TYPE_CHECKING:
    from vfi_jax.video.job.request import Request
    from vfi_jax.video.job.running import Shared

NVIDIA_DRIVER = Path("/dev/nvidiactl")
MAX_WORKERS = 1024
VALUES = {
    **timing_flags.VALUES,
    "input_fps": "RATE",
    "output_dir": "DIR",
    "pix_fmt": "FORMAT",
    "codec_options": "KEY=VALUE,...",
}
SEVERAL_CLIPS = "to convert several clips, give --output_dir=DIR"


def define_flags(flags: absl_flags.FlagValues) -> None:
    def text(name: str, help: str, default: str | None = None) -> None:
        absl_flags.DEFINE_string(name, default, help, flags)

    def switch(name: str, help: str) -> None:
        absl_flags.DEFINE_bool(name, False, help, flags)

    timing_flags.define_flags(flags)
    switch("keep_repeats", "Does not count a picture shown two or three times as one.")
    switch("repair", "Rebuilds freezes of up to eight frames within motion.")
    switch("compare", "Shows the source on the left and the result on the right.")
    text("input_fps", "The frame rate of still images.", "24")
    text("output_dir", "Converts every IN, a video or a folder of videos, into this folder.")
    text("method", f"One of {', '.join(METHODS)}. Default: {DEFAULT_METHOD}.")
    text("preset", f"One of {', '.join(PRESETS)}.", "quality")
    text("weights", "A training workdir, a checkpoint or a weights file. It names its own method.")
    text(
        "codec",
        "h264, hevc, av1, vp9, prores, ffv1, or any encoder that PyAV has. "
        "Default: one that holds the source.",
    )
    absl_flags.DEFINE_float(
        "crf", None, "Lower is better and larger. Default: visually lossless.", flag_values=flags
    )
    text("pix_fmt", "As in ffmpeg. Default: 4:2:0 in MP4 and WebM, and else the source's.")
    text("codec_options", "Options for the encoder, as in ffmpeg.")
    switch("overwrite", "Replaces an existing output.")
    absl_flags.DEFINE_integer(
        "workers",
        None,
        "How many chunks are drawn at once. Default: as many as cores and memory allow.",
        lower_bound=1,
        upper_bound=MAX_WORKERS,
        flag_values=flags,
    )
    process_flags.define_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    started = time.monotonic()
    inputs, output = _split(arguments, flags.output_dir)
    timing, input_fps = timing_flags.timing(flags), timing_flags.rate("input_fps", flags.input_fps)
    _start_jax(flags)

    from vfi_jax.video.job.request import Request

    same_names = (field.name for field in dataclasses.fields(Request) if field.name in flags)
    settings: dict[str, Any] = {name: flags[name].value for name in same_names}
    settings["input_fps"] = input_fps
    request = Request(inputs, output, timing, **settings)
    try:
        if flags.output_dir is None:
            _refuse_missing_output(request)
            _convert(request, started)
        else:
            _convert_each(request)
    except BaseException as error:
        status = INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
        atexit.register(_abandon_threads, status)
        raise


def _split(arguments: list[str], output_dir: str | None) -> tuple[list[str], str]:
    if output_dir is not None:
        if not (arguments and all(arguments) and output_dir):
            raise VfiError("give clips and a folder, as in: vfi interpolate *.mp4 --output_dir=out")
        return arguments, output_dir
    if len(arguments) < 2 or not all(arguments):
        raise VfiError(
            f"give an input and an output, as in: vfi interpolate in.mp4 out.mp4; {SEVERAL_CLIPS}"
        )
    *inputs, output = arguments
    if "-" in inputs and sys.stdin is None:
        raise VfiError("standard input is closed")
    if output == "-" and (sys.stdout is None or sys.stdout.isatty()):
        raise VfiError("- writes raw video; send it into a pipe or a file")
    return inputs, output


def _start_jax(flags: absl_flags.FlagValues) -> None:
    import jax

    from vfi_jax.cli.compiling import use_compile_cache
    from vfi_jax.cli.progress import say

    # A CPU device would queue all workers' programs in one line. Now each runs its own.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    distributed.join(process_flags.processes(flags))
    use_compile_cache()
    has_gpu = NVIDIA_DRIVER.exists() or shutil.which("nvidia-smi") is not None
    if has_gpu and "JAX_PLATFORMS" not in os.environ and jax.default_backend() == "cpu":
        fix = 'pip install "jax[cuda12]"' if sys.platform == "linux" else "run vfi under WSL 2"
        say(f"an NVIDIA GPU is present, but JAX is on the CPU; fix: {fix}")


def _refuse_missing_output(request: "Request") -> None:
    """`vfi interpolate *.mp4` must not read as if the last file were the output."""
    from vfi_jax.outputs import is_read
    from vfi_jax.video.job.batch import videos_in
    from vfi_jax.video.read.opening import is_still, is_video

    first, *others = inputs = [Path(name) for name in request.inputs]
    output = Path(request.output)
    if others:
        if clip := next((path for path in inputs if is_video(path) or path.is_dir()), None):
            raise VfiError(f"{clip}: only stills can be joined; {SEVERAL_CLIPS}")
        if output.is_file() and is_still(output) and not is_read([output], inputs):
            raise VfiError(f"{output}: it is a still; name an output after the stills, as out.mp4")
    elif first.is_dir():
        if videos_in(first) and not any(map(is_still, first.iterdir())):
            raise VfiError(f"{first}: it holds videos and no images; {SEVERAL_CLIPS}")
    elif is_video(first) and is_video(output) and output.is_file():
        advice = f"use --overwrite to replace it; {SEVERAL_CLIPS}"
        if not (request.overwrite or is_read([output], inputs)):
            raise VfiError(f"{output}: it already exists; {advice}")


def _convert(request: "Request", started: float, shared: "Shared | None" = None) -> None:
    from vfi_jax.cli.progress import Progress, closing_line, say
    from vfi_jax.video.job.running import interpolate_video

    name = "standard output" if request.output == "-" else request.output
    progress = Progress(name)
    try:
        summary = interpolate_video(request, progress, shared)
    finally:
        progress.close()
    if summary:
        say(closing_line(name, summary, time.monotonic() - started))


def _abandon_threads(status: int) -> None:
    """A thread that is still compiling would delay Python's orderly exit, or crash it."""
    from vfi_jax.video.job.threads import any_left_behind

    if any_left_behind():
        os._exit(status)


def _convert_each(request: "Request") -> None:
    """Converts the clips of `request.inputs` into the folder `request.output`."""
    from vfi_jax.cli.progress import counted, say
    from vfi_jax.video.job.batch import Clip, find_clips, run_in_turn

    folder = Path(request.output)
    clips, failed = find_clips(request.inputs, folder), []
    method = load_method(request.method, request.preset, request.weights)
    if folder.exists() and not folder.is_dir():
        raise VfiError(f"{folder}: it is a file, and --output_dir needs a folder")
    folder.mkdir(parents=True, exist_ok=True)

    def convert(clip: Clip, shared: "Shared") -> None:
        source, output = map(str, clip)
        if clip.output.is_file() and not request.overwrite:
            say(f"{output}: already there, so skipped; --overwrite makes it again")
            return
        one = dataclasses.replace(request, inputs=[source], output=output)
        try:
            _convert(one, time.monotonic(), shared)
        except (VfiError, OSError) as error:
            line = one_line(error)
            say(line if source in line else f"{source}: {line}")
            failed.append(source)

    run_in_turn(clips, method, convert)
    if failed:
        raise VfiError(
            f"{len(failed)} of {counted(len(clips), 'clip')} failed: {', '.join(sorted(failed))}"
        )
