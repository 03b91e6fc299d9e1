"""Up-converts a rendered clip, and says where to look.

Usage: vfi demo [DIR]

Writes a side-by-side video and a picture into DIR (default: demo). It needs no outside data.

Example:
  vfi demo
"""

import re
import sys
from pathlib import Path

from absl import flags as absl_flags

from vfi_jax.errors import VfiError, printable
from vfi_jax.methods.registry import DEFAULT_METHOD, load_method
from vfi_jax.outputs import OutputFolder

VIDEO, PICTURE = "side_by_side.mp4", "side_by_side.png"


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_bool(
        "overwrite", False, "Replaces files of these names that the demo did not write.", flags
    )


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if len(arguments) > 1:
        raise VfiError("give at most one folder, as in: vfi demo DIR")
    folder = Path(arguments[0] if arguments else "demo")
    names = f"{re.escape(VIDEO)}|{re.escape(PICTURE)}"
    output = OutputFolder(folder, names, overwrite=flags.overwrite, parents=True, refresh=True)

    from PIL import Image
    from tqdm import tqdm

    from vfi_jax.cli.compiling import use_compile_cache
    from vfi_jax.evaluation.demo import FACTOR, SOURCE_RATE, Demo
    from vfi_jax.video.write.choosing import write_rgb

    use_compile_cache()
    print(f"Up-converting a rendered clip with {DEFAULT_METHOD}", file=sys.stderr)
    demo = Demo({name: load_method(name) for name in ("blend", DEFAULT_METHOD)})
    frames = tqdm(demo.video(), total=demo.length, unit=" frames", leave=False, disable=None)
    with output.writing() as staged:
        write_rgb(staged / VIDEO, frames, SOURCE_RATE * FACTOR)
        Image.fromarray(demo.picture()).save(staged / PICTURE)
    print(printable(f"Play {folder / VIDEO}: the source, a cross-fade and {DEFAULT_METHOD}."))
    print(printable(f"Open {folder / PICTURE}: one new frame beside the truth."))
    print("Next, try your own: vfi interpolate in.mp4 out.mp4 --fps=60")
