"""Builds the training dataset from a folder of videos or from Vimeo-90K.

Usage: vfi dataset SOURCE --data_dir=DIR
       vfi dataset --data_dir=DIR --pack=FILE.zip

A SOURCE that holds Vimeo-90K's split lists is taken as it is. In any other folder, the videos are
cut into windows without cuts, repeats or still stretches, and one shoot in ten is held out.

Example:
  vfi dataset ~/videos --data_dir=data
"""

import functools
import sys
from collections.abc import Sized
from pathlib import Path

from absl import flags as absl_flags

from vfi_jax.cli.extras import needs_extra
from vfi_jax.cli.sizes import parse_size
from vfi_jax.errors import VfiError, printable
from vfi_jax.outputs import OutputFile
from vfi_jax.storage import absolute, as_path, is_remote

SPLITS = ("train", "validation")


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("data_dir", None, "The folder or gs:// URL for it.", flags)
    absl_flags.DEFINE_integer("window", 7, "Frames in a record.", 3, 64, flags)
    absl_flags.DEFINE_string("size", "448x256", "A record's largest WIDTHxHEIGHT.", flags)
    absl_flags.DEFINE_integer(
        "crops", 3, "Records from each run of frames, at random places and scales.", 1, 64, flags
    )
    absl_flags.DEFINE_integer(
        "runs", None, "The most runs taken from one video. Default: all.", 1, flag_values=flags
    )
    absl_flags.DEFINE_string("pack", None, "Writes the dataset in DIR as a small zip file.", flags)
    absl_flags.DEFINE_float("megabytes", 60, "The pack's largest size.", 0.001, 4000, flags)
    absl_flags.DEFINE_bool("overwrite", False, "Replace the dataset, or the pack.", flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if len(arguments) != (0 if flags.pack else 1) or not flags.data_dir:
        raise VfiError("usage: vfi dataset SOURCE --data_dir=DIR, or --pack=FILE.zip for SOURCE")
    if flags.pack:
        _pack(flags, as_path(flags.data_dir))
    else:
        _build(flags, Path(arguments[0]), as_path(flags.data_dir))


def _pack(flags: absl_flags.FlagValues, data_dir: Path) -> None:
    with needs_extra("train"):
        from vfi_jax.training.data import pack
        from vfi_jax.training.data.dataset import NAME, Windows
    if Path(flags.pack).suffix != pack.SUFFIX or is_remote(flags.pack):
        raise VfiError(f"{flags.pack}: a pack is a local file whose name ends in {pack.SUFFIX}")
    reads = [] if is_remote(data_dir) else [data_dir / NAME]
    output = OutputFile(flags.pack, reads=reads, overwrite=flags.overwrite)
    splits = {split: Windows(data_dir, split) for split in SPLITS}
    output.write_bytes(pack.pack(splits, int(flags.megabytes * 1e6)))
    _summarise(flags.pack, *(pack.unpack(Path(flags.pack), split) for split in SPLITS))


def _build(flags: absl_flags.FlagValues, source: Path, data_dir: Path) -> None:
    if not source.is_dir():
        raise VfiError(f"{source}: not a folder on this machine")
    width, height = parse_size(flags.size)
    with needs_extra("train"):
        from vfi_jax.training.data.dataset import NAME, Windows, build_dataset
    from vfi_jax.training.data.footage import Cutting
    from vfi_jax.training.data.sources import read_source

    cutting = Cutting(flags.window, flags.crops, width, height, flags.runs)
    read = functools.partial(read_source, source, cutting, say=_say)
    # The search for videos skips a dataset that lies among them.
    lies_within = source.resolve() in absolute(data_dir / NAME).parents
    build_dataset(read, data_dir, flags.overwrite, reads=[] if lies_within else [source])
    _summarise(data_dir, *(Windows(data_dir, split) for split in SPLITS))


def _summarise(name: object, train: Sized, validation: Sized) -> None:
    _say(f"{name}: {len(train)} windows to train on and {len(validation)} to validate on")


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
