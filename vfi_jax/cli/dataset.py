"""Builds the training dataset from a folder of videos or from Vimeo-90K.

Usage: vfi dataset SOURCE --data_dir=DIR

A SOURCE that holds Vimeo-90K's split lists is taken as it is. In any other folder, the videos are
cut into windows without cuts, repeats or still stretches, and one video in ten is held out.

Example:
  vfi dataset ~/videos --data_dir=data
"""

import functools
import re
import sys
from pathlib import Path

from absl import flags as absl_flags

from vfi_jax.cli.train_extra import train_extra
from vfi_jax.errors import VfiError, printable


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("data_dir", None, "Where the dataset goes.", flags)
    absl_flags.DEFINE_integer("window", 7, "Frames in a record.", 3, 64, flags)
    absl_flags.DEFINE_string("size", "448x256", "A record's largest WIDTHxHEIGHT.", flags)
    absl_flags.DEFINE_integer(
        "crops", 3, "Records from each run of frames, at random places and scales.", 1, 64, flags
    )
    absl_flags.DEFINE_bool("overwrite", False, "Replace the dataset in --data_dir.", flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if len(arguments) != 1 or not flags.data_dir:
        raise VfiError("usage: vfi dataset SOURCE --data_dir=DIR")
    source, data_dir = Path(arguments[0]), Path(flags.data_dir)
    if not source.is_dir():
        raise VfiError(f"{source}: not a folder")
    if not (size := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", flags.size)):
        raise VfiError(f"--size must be WIDTHxHEIGHT, not {flags.size!r}")
    with train_extra():
        from vfi_jax.training.data.dataset import Windows, build_dataset
    from vfi_jax.training.data.footage import Cutting
    from vfi_jax.training.data.sources import read_source

    cutting = Cutting(flags.window, flags.crops, int(size[1]), int(size[2]))
    build_dataset(
        functools.partial(read_source, source, cutting, say=_say), data_dir, flags.overwrite
    )
    train, validation = (len(Windows(data_dir, split)) for split in ("train", "validation"))
    _say(f"{data_dir}: {train} windows to train on and {validation} to validate on")


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
