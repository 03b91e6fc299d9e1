"""Up-converts a video to a higher frame rate, or slows it down.

Usage: vfi interpolate IN OUT [flags]
       vfi interpolate FIRST.png SECOND.png OUT [flags]

IN and OUT are a video file, a folder of images (end OUT in /), or - for a y4m pipe.
After any interruption, the same command resumes.

Example:
  vfi interpolate in.mp4 out.mp4 --fps=60
"""

import atexit
import os
import re
import shutil
import sys
import time
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from vfi_jax import distributed
from vfi_jax.cli import process_flags
from vfi_jax.errors import VfiError
from vfi_jax.methods.registry import DEFAULT_METHOD, METHODS, PRESETS
from vfi_jax.video.timeline import Timing

if TYPE_CHECKING:
    from vfi_jax.video.job.request import Summary

NUMBER = r"(\d{1,9}(\.\d{0,9})?|\.\d{1,9})"
# Decimals that stand for the rates of NTSC.
NTSC = {"23.976": 24, "23.98": 24, "29.97": 30, "47.952": 48, "59.94": 60, "119.88": 120}
NVIDIA_DRIVER = Path("/dev/nvidiactl")


def define_flags(flags: absl_flags.FlagValues) -> None:
    def text(name: str, help: str, default: str | None = None) -> None:
        absl_flags.DEFINE_string(name, default, help, flags)

    def switch(name: str, help: str) -> None:
        absl_flags.DEFINE_bool(name, False, help, flags)

    absl_flags.DEFINE_integer(
        "factor", None, "Makes this many frames of each one. Default: 2.", flag_values=flags
    )
    text("fps", "Makes a constant frame rate, such as 60 or 60000/1001.")
    text("slow", "Slows down this many times, at the same frame rate. Sound keeps its pitch.")
    text("start", "Converts from this time, in seconds or [HH:]MM:SS.")
    text("end", "Converts until this time.")
    switch("loop", "Leads the last frame back to the first.")
    switch("keep_repeats", "Does not count a picture shown two or three times as one.")
    text("input_fps", "The frame rate of a folder of images.", "24")
    text("method", f"One of {', '.join(METHODS)}. Default: {DEFAULT_METHOD}.")
    text("preset", f"One of {', '.join(PRESETS)}.", "quality")
    text("weights", "A training workdir, a checkpoint or a weights file. It names its own method.")
    text("codec", "h264, hevc, av1, vp9, prores, ffv1, or any encoder that PyAV has.")
    text("pix_fmt", "As in ffmpeg. Default: 4:2:0 in MP4 and WebM, else the source's.")
    text("codec_options", "Options for the encoder, as k=v,k=v.")
    absl_flags.DEFINE_float(
        "crf", None, "Lower is better and larger. Default: visually lossless.", flag_values=flags
    )
    switch("overwrite", "Replaces an existing output.")
    process_flags.define_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    started = time.monotonic()
    if len(arguments) not in (2, 3) or not all(arguments):
        raise VfiError("give an input and an output, as in: vfi interpolate in.mp4 out.mp4")
    *inputs, output = arguments
    if output == "-" and sys.stdout.isatty():
        raise VfiError("- writes raw video; send it into a pipe or a file")
    timing, input_fps = _timing(flags), _ratio("input_fps", flags.input_fps)
    distributed.join(process_flags.processes(flags))

    from vfi_jax.cli.compiling import use_compile_cache
    from vfi_jax.cli.progress import Progress, say
    from vfi_jax.video.job.request import Request
    from vfi_jax.video.job.running import interpolate_video

    use_compile_cache()
    if _has_idle_gpu():
        say('an NVIDIA GPU is present, but JAX is on the CPU; fix: pip install "jax[cuda12]"')
    request = Request(
        inputs,
        output,
        timing,
        input_fps,
        method=flags.method,
        preset=flags.preset,
        weights=flags.weights,
        codec=flags.codec,
        crf=flags.crf,
        pix_fmt=flags.pix_fmt,
        codec_options=flags.codec_options,
        keep_repeats=flags.keep_repeats,
        overwrite=flags.overwrite,
    )
    name = "standard output" if output == "-" else output
    progress = Progress(name)
    try:
        summary = interpolate_video(request, progress)
    except BaseException as error:
        _exit_without_waiting(error)
        raise
    finally:
        progress.close()
    if summary:
        say(_closing_line(name, summary, time.monotonic() - started))


def _timing(flags: absl_flags.FlagValues) -> Timing:
    return Timing(
        factor=flags.factor,
        fps=None if flags.fps is None else _ratio("fps", flags.fps),
        slow=None if flags.slow is None else _ratio("slow", flags.slow),
        start=_seconds("start", flags.start or "0"),
        end=None if flags.end is None else _seconds("end", flags.end),
        loop=flags.loop,
    )


def _ratio(name: str, text: str) -> Fraction:
    if name != "slow" and text in NTSC:
        return Fraction(NTSC[text] * 1000, 1001)
    if re.fullmatch(rf"{NUMBER}|\d{{1,9}}/[1-9]\d{{0,8}}", text) and (
        ratio := Fraction(text).limit_denominator(10_000)
    ):
        return ratio
    raise VfiError(f"--{name} must be a number above 0, such as 60 or 60000/1001, not {text!r}")


def _seconds(name: str, text: str) -> Fraction:
    if not re.fullmatch(rf"(\d{{1,9}}:){{0,2}}{NUMBER}", text):
        raise VfiError(f"--{name} must be seconds or [HH:]MM:SS, not {text!r}")
    parts = reversed(text.split(":"))
    return sum((Fraction(part) * 60**place for place, part in enumerate(parts)), Fraction(0))


def _has_idle_gpu() -> bool:
    import jax

    chosen = "JAX_PLATFORMS" in os.environ
    present = NVIDIA_DRIVER.exists() or shutil.which("nvidia-smi") is not None
    return present and not chosen and jax.default_backend() == "cpu"


def _exit_without_waiting(error: BaseException) -> None:
    """A thread that is still compiling would delay Python's orderly exit, or crash it."""
    from vfi_jax.video.job import threads

    if threads.any_left_behind():
        atexit.register(os._exit, 130 if isinstance(error, KeyboardInterrupt) else 1)


def _closing_line(output: str, summary: "Summary", seconds: float) -> str:
    def counted(number: int, thing: str) -> str:
        return f"{number} {thing}{'' if number == 1 else 's'}"

    damaged = f", {counted(summary.damaged, 'damaged frame')} bridged" if summary.damaged else ""
    devices = f"{summary.device_count} x " if summary.device_count > 1 else ""
    return (
        f"{output}: {summary.frames_in} frames in, {summary.frames_out} out, "
        f"{counted(summary.cuts, 'cut')}, {counted(summary.repeats, 'repeat')}{damaged}, "
        f"{summary.frames_made / seconds:.1f} frames/s on {devices}{summary.device}"
    )
