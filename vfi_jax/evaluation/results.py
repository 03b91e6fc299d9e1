"""Lays scores out as tables and as JSON."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from vfi_jax.evaluation.scoring import SECONDS, Figures, Result, summarise

FORMAT_VERSION = 1
HEADER = ("Input", "On", "Method", "Frames", "PSNR", "SSIM", "RMS", "MAE", "ms/frame")
PERCEPTUAL_HEADER = ("Perceptual", "Worst 5%")
# Middlebury's and SNU-FILM's fit on a screen; Vimeo-90K's thousands do not.
MOST_SEQUENCES_SHOWN = 40
PLURALS = {"clip": "clips", "triplets": "folders", "scene": "scenes"}


class Table(NamedTuple):
    header: Sequence[str]
    rows: list[list[object]]


def protocol(factor: int) -> str:
    dropped = (
        "Every second frame is" if factor == 2 else f"{factor - 1} frames in every {factor} are"
    )
    return (
        f"{dropped} dropped and rebuilt. Clips and scenes are scored on luma, triplets on RGB, on "
        "the scale 0..255. Figures are means of per-frame figures. SSIM uses an 11×11 Gaussian "
        "window. RMS and MAE are the root-mean-square and mean absolute interpolation error. "
        "Times are medians, without the first interval at each frame size."
    )


def score_table(results: Sequence[Result]) -> Table:
    has_perceptual = "perceptual" in results[0].frames[0].figures
    return Table(HEADER + PERCEPTUAL_HEADER * has_perceptual, table_rows(results))


def table_rows(results: Sequence[Result]) -> list[list[object]]:
    """A row for each result, then each method's mean over the inputs of a kind."""
    rows = [_row(result.subject.name, [result]) for result in results]
    for (kind, _), group in _by_kind_and_method(results).items():
        if len(group) > 1:
            rows.append(_row(f"mean of {len(group)} {PLURALS[kind]}", group))
    return rows


def sequence_table(results: Sequence[Result]) -> Table:
    """The PSNR of each sequence of one subject, with a column for each method."""
    columns = [result.by_sequence() for result in results]
    rows: list[list[object]] = [
        [name, len(part.frames), *(column[name].mean.psnr for column in columns)]
        for name, part in columns[0].items()
    ]
    methods = (result.method for result in results)
    return Table([f"PSNR in {results[0].subject.name}", "Frames", *methods], rows)


def to_json(results: Sequence[Result]) -> str:
    factor = results[0].subject.factor
    document = {
        "version": FORMAT_VERSION,
        "protocol": protocol(factor),
        "factor": factor,
        "means": [
            {"kind": kind, "method": method, **_mean(group)}
            for (kind, method), group in _by_kind_and_method(results).items()
        ],
        "results": [
            {
                "input": result.subject.name,
                "kind": result.subject.kind,
                "channels": result.subject.channels,
                "method": result.method,
                **result.figures,
                "sequences": [
                    {"sequence": name, **part.figures}
                    for name, part in result.by_sequence().items()
                ],
                "frames": [{"take": f.take, "frame": f.frame, **f.figures} for f in result.frames],
            }
            for result in results
        ],
    }
    return json.dumps(document, indent=1)


def _row(name: str, group: Sequence[Result]) -> list[object]:
    figures = _mean(group)
    return [
        name,
        group[0].subject.channels,
        group[0].method,
        sum(len(result.frames) for result in group),
        figures["psnr"],
        f"{figures['ssim']:.4f}",
        figures["rms"],
        figures["mae"],
        f"{1e3 * figures[SECONDS]:.1f}" if SECONDS in figures else None,
        *(figures[name] for name in ("perceptual", "perceptual_worst") if name in figures),
    ]


def _by_kind_and_method(results: Sequence[Result]) -> dict[tuple[str, str], list[Result]]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result.subject.kind, result.method), []).append(result)
    return groups


def _mean(group: Sequence[Result]) -> Figures:
    return summarise(result.figures for result in group)
