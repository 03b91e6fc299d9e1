"""Scores methods, checkpoints and your own models on clips, triplets and rendered scenes.

Usage: vfi evaluate [PATH...] [flags]

Every second frame is dropped, rebuilt and compared with the original. A PATH is a video, a folder
of videos, a folder of one clip's images, or triplets laid out as in Middlebury, Vimeo-90K, UCF101
or SNU-FILM. Clips are scored on luma and triplets on RGB.

Examples:
  vfi evaluate clip.mp4 --method=hybrid,mine.py:interpolate --report=report
  vfi evaluate clips/ --weights=runs/a --weights=runs/b --factor=4
  vfi evaluate --scenes=hard --json=scores.json
"""

import contextlib
import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from vfi_jax.errors import VfiError, printable
from vfi_jax.methods.registry import DEFAULT_METHOD, METHODS, PRESETS, find_weights, load_method
from vfi_jax.outputs import OutputFile, OutputFolder

if TYPE_CHECKING:
    from vfi_jax.evaluation.models import Model
    from vfi_jax.evaluation.protocol import Subject
    from vfi_jax.evaluation.report import Report
    from vfi_jax.evaluation.scoring import Perceptual, Result

BASELINE = "blend"


def define_flags(flags: absl_flags.FlagValues) -> None:
    def names(name: str, help: str) -> None:
        absl_flags.DEFINE_multi_string(name, None, help, flags)

    names(
        "method",
        f"Any of {','.join(METHODS)}, or FILE.py:NAME for a Method or a function(first, second, t) "
        f"of RGB arrays in 0..1. Default: {BASELINE},{DEFAULT_METHOD}.",
    )
    names("preset", f"Any of {','.join(PRESETS)}. Default: quality.")
    names(
        "weights",
        "A training workdir, a checkpoint or a weights file, or a method's name for its shipped "
        "weights. Repeat it to score several, each under its own name.",
    )
    names("scenes", "Rendered scenes to score: hard, motion_and_light, or the names of scenes.")
    absl_flags.DEFINE_integer(
        "factor", 2, "Keeps one frame in this many, and rebuilds the rest.", 2, 64, flags
    )
    absl_flags.DEFINE_integer(
        "frames", None, "Reads at most this many frames of a clip.", 3, flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "triplets", None, "Reads at most this many triplets of a folder.", 1, flag_values=flags
    )
    absl_flags.DEFINE_bool(
        "perceptual", False, "Adds a perceptual distance. Downloads its network once.", flags
    )
    absl_flags.DEFINE_string(
        "perceptual_dir", None, "As --perceptual, with the network read from this folder.", flags
    )
    absl_flags.DEFINE_string(
        "json",
        None,
        "Also writes every score to this file. With -, prints them instead of the table.",
        flags,
    )
    absl_flags.DEFINE_string(
        "report", None, "Writes a page of curves and frames side by side into this folder.", flags
    )
    absl_flags.DEFINE_bool("overwrite", False, "Replaces an existing JSON file or report.", flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if not arguments and not flags.scenes:
        raise VfiError("give something to score, as in: vfi evaluate clip.mp4")

    from vfi_jax.cli.compiling import use_compile_cache
    from vfi_jax.evaluation import user_code
    from vfi_jax.evaluation.report import FILE_NAMES, PAGE, Report
    from vfi_jax.evaluation.results import to_json
    from vfi_jax.methods.weights import SHIPPED, named_weights

    use_compile_cache()
    subjects = _subjects(flags, arguments)
    code = list(filter(None, map(user_code.file_of, _names(flags.method))))
    reads = [file for subject in subjects for file in subject.files] + code + [SHIPPED]
    reads += filter(None, [*map(named_weights, flags.weights or []), flags.perceptual_dir])
    guard = {"reads": reads, "overwrite": flags.overwrite, "parents": True}
    json_file = None if flags.json in (None, "-") else OutputFile(flags.json, **guard)
    folder = OutputFolder(flags.report, FILE_NAMES, **guard) if flags.report else None

    with folder.writing() if folder else contextlib.nullcontext() as staged:
        report = Report(staged) if staged else None
        # What a user's model prints must not get into the table or the JSON.
        with contextlib.redirect_stdout(sys.stderr), user_code.blamed(code):
            groups = _score(subjects, _models(flags), _perceptual(flags), report)
        results = [result for group in groups for result in group]
        print(to_json(results) if flags.json == "-" else _tables(groups))
        if report:
            report.write()
    if json_file:
        json_file.write_bytes(to_json(results).encode())
    if folder:
        print(printable(f"The report is {Path(flags.report, PAGE)}"), file=sys.stderr)


def _names(values: list[str] | None) -> list[str]:
    """A flag may be repeated, or hold a list with commas."""
    return list(dict.fromkeys(name.strip() for value in values or [] for name in value.split(",")))


def _subjects(flags: absl_flags.FlagValues, arguments: list[str]) -> list["Subject"]:
    from vfi_jax.evaluation.files import subjects_at
    from vfi_jax.evaluation.rendered import scene_subjects

    paths = dict.fromkeys(map(Path, arguments))
    found = [s for p in paths for s in subjects_at(p, flags.frames, flags.triplets, flags.factor)]
    return found + scene_subjects(_names(flags.scenes), flags.frames, flags.factor)


def _models(flags: absl_flags.FlagValues) -> dict[str, "Model"]:
    """By label. Weights stand in for their method's shipped ones."""
    from vfi_jax.evaluation import user_code
    from vfi_jax.methods.weights import named_weights

    paths = {label: named_weights(label) for label in flags.weights or []}
    replaced = {weights.method for path in paths.values() if (weights := find_weights(None, path))}
    names = _names(flags.method) or ([BASELINE] if paths else [BASELINE, DEFAULT_METHOD])
    models = {}
    for name in [*(name for name in names if name not in replaced), *paths]:
        if name not in paths and user_code.file_of(name):
            models[name] = user_code.load_model(name)
            continue
        for preset in _names(flags.preset) or ["quality"]:
            label = name if name == BASELINE or preset == "quality" else f"{name}:{preset}"
            models[label] = load_method(None if name in paths else name, preset, paths.get(name))
    return models


def _perceptual(flags: absl_flags.FlagValues) -> "Perceptual | None":
    if not (flags.perceptual or flags.perceptual_dir):
        return None
    import jax

    from vfi_jax import perceptual

    network = perceptual.load_network(flags.perceptual_dir and Path(flags.perceptual_dir))
    return functools.partial(perceptual.distances, jax.device_put(network))


def _score(
    subjects: list["Subject"],
    models: dict[str, "Model"],
    perceptual: "Perceptual | None",
    report: "Report | None",
) -> list[list["Result"]]:
    from tqdm import tqdm

    from vfi_jax.evaluation.scoring import compare

    groups = []
    for number, subject in enumerate(subjects, 1):
        title = printable(f"{number}/{len(subjects)} {subject.name}")
        with tqdm(desc=title, unit=" frames", leave=False, disable=None) as bar:
            watchers = [lambda _: bar.update(), *([report.watch] if report else [])]
            groups.append(compare(models, subject, perceptual=perceptual, watchers=watchers))
        if report:
            report.add(groups[-1])
    return groups


def _tables(groups: list[list["Result"]]) -> str:
    from vfi_jax.evaluation.results import MOST_SEQUENCES_SHOWN, score_table, sequence_table
    from vfi_jax.evaluation.table import format_table

    by_sequence = (sequence_table(group) for group in groups if group[0].subject.kind == "triplets")
    tables = [table for table in by_sequence if 1 < len(table.rows) <= MOST_SEQUENCES_SHOWN]
    tables.append(score_table([result for group in groups for result in group]))
    return "\n\n".join(format_table(*table) for table in tables)
