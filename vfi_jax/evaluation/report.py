"""A page with the scores, per-frame curves, and the methods side by side on telling frames."""

import html
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from vfi_jax.errors import printable
from vfi_jax.evaluation import pictures
from vfi_jax.evaluation.chart import chart
from vfi_jax.evaluation.colour import Rgb
from vfi_jax.evaluation.metrics import Scores
from vfi_jax.evaluation.protocol import Rebuilt
from vfi_jax.evaluation.results import (
    MOST_SEQUENCES_SHOWN,
    Table,
    protocol,
    score_table,
    sequence_table,
)
from vfi_jax.evaluation.scoring import Result
from vfi_jax.evaluation.table import format_cell

PAGE = "index.html"
FILE_NAMES = r"index\.html|pictures(/\d+\.png)?"
DETAIL_SHARE = 1 / 4
STYLE = """
body { font: 15px/1.4 sans-serif; max-width: 90em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em .8em; border-bottom: 1px solid #ddd; text-align: left }
h2, figcaption { overflow-wrap: anywhere } h3 { font-size: 1em; margin-top: 2em }
svg { max-width: 100%; overflow: visible } .wide { overflow-x: auto }
.columns { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(14em, 32em); gap: .5em }
figure { margin: 0 } figcaption { color: #555; font-size: .9em }
img { width: 100%; height: auto; display: block } .detail img { image-rendering: pixelated }
"""

Versions = Mapping[str, tuple[Rebuilt, Scores]]
"""One frame as each method drew it."""


class _Pick(NamedTuple):
    rank: float
    title: str
    versions: Versions


class Report:
    """Call `watch` on each frame of a subject, then `add` its results; `write` at the end."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._picks: dict[str, _Pick] = {}
        self._results: list[Result] = []
        self._sections: list[str] = []
        self._numbers = itertools.count(1)
        (folder / "pictures").mkdir(parents=True, exist_ok=True)

    def watch(self, versions: Versions) -> None:
        """Keeps each method's worst frame, and the one where the methods are furthest apart."""
        psnrs = {label: scores.psnr for label, (_, scores) in versions.items()}
        ranks = {f"Worst of {label}": psnr for label, psnr in psnrs.items()}
        if len(psnrs) > 1:
            ranks["Widest gap"] = min(psnrs.values()) - max(psnrs.values())
        for reason, rank in ranks.items():
            if reason not in self._picks or rank < self._picks[reason].rank:
                self._picks[reason] = _Pick(rank, f"{reason}: {abs(rank):.2f} dB", versions)

    def add(self, results: Sequence[Result]) -> None:
        by_frame: dict[int, list[_Pick]] = {}
        for pick in self._picks.values():
            by_frame.setdefault(id(pick.versions), []).append(pick)
        self._sections += [
            f"<h2>{_text(results[0].subject.name)}</h2>",
            _table(score_table(results)),
            _sequences(sequence_table(results)),
            _curves(results),
            *map(self._side_by_side, by_frame.values()),
        ]
        self._results += results
        self._picks = {}

    def write(self) -> None:
        parts = [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>Interpolation scores</title>\n<style>{STYLE}</style>",
            f"<h1>Interpolation scores</h1>\n<p>{protocol(self._results[0].subject.factor)}</p>",
            _table(score_table(self._results)),
            *self._sections,
        ]
        (self._folder / PAGE).write_text("\n".join([*parts, "</html>\n"]), "utf-8")

    def _side_by_side(self, picks: Sequence[_Pick]) -> str:
        """A column for the truth and one for each method."""
        frames = [rebuilt for rebuilt, _ in picks[0].versions.values()]
        take, detail = frames[0].take, _worst_place(frames)
        truth = take.to_rgb(frames[0].truth)
        columns = [[self._figure(truth, "Truth"), self._figure(truth[detail], "Detail", "detail")]]
        for label, (rebuilt, scores) in picks[0].versions.items():
            made, error = take.to_rgb(rebuilt.made), pictures.error_map(*rebuilt.compared())
            column = [
                self._figure(made, f"{label}, {scores.psnr:.2f} dB"),
                self._figure(made[detail], "Detail", "detail"),
                self._figure(error, f"Error; white is {pictures.WHITE_ERROR} codes"),
            ]
            if rebuilt.interval.motion is not None:
                motion, fastest = pictures.motion_map(np.asarray(rebuilt.interval.motion()))
                caption = f"Motion; red is right, cyan left, full colour {fastest:.1f} px"
                column.append(self._figure(motion, caption))
            columns.append(column)
        titles = (f"{pick.title} on frame {frames[0].index} of {take.name}" for pick in picks)
        # Empty cells keep the rows of a grid that fills column by column.
        rows = max(map(len, columns))
        cells = (cell for c in columns for cell in c + ["<div></div>"] * (rows - len(c)))
        return (
            f"<h3>{'<br>'.join(map(_text, titles))}</h3>\n"
            f'<div class="wide columns" style="grid-template-rows: repeat({rows}, auto)">'
            f"{''.join(cells)}</div>"
        )

    def _figure(self, picture: Rgb, caption: str, kind: str = "whole") -> str:
        link = f"pictures/{next(self._numbers)}.png"
        Image.fromarray(picture).save(self._folder / link, compress_level=3)
        size = f'width="{picture.shape[1]}" height="{picture.shape[0]}"'
        image = f'<img src="{link}" alt="{_text(caption)}" {size} loading="lazy">'
        below = f"<figcaption>{_text(caption)}</figcaption>"
        return f'<figure class="{kind}"><a href="{link}">{image}</a>{below}</figure>'


def _worst_place(frames: Sequence[Rebuilt]) -> tuple[slice, ...]:
    """The crop in which the methods' errors add up to most."""
    error = sum(np.abs(np.subtract(*frame.compared())).mean(0) for frame in frames)
    shape = np.shape(error)
    size = np.ceil(DETAIL_SHARE * np.array(shape)).astype(int)
    nearby = ndimage.uniform_filter(error, size // 2 + 1, mode="constant")
    centre = np.unravel_index(nearby.argmax(), shape)
    corner = np.clip(centre - size // 2, 0, shape - size)
    return tuple(map(slice, corner, corner + size))


def _sequences(table: Table) -> str:
    if len(table.rows) == 1:
        return ""
    if len(table.rows) <= MOST_SEQUENCES_SHOWN:
        return _table(table)
    return f"<details><summary>{len(table.rows)} sequences</summary>{_table(table)}</details>"


def _table(table: Table) -> str:
    def row(tag: str, values: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(format_cell(v))}</{tag}>" for v in values) + "</tr>"

    body = (row("td", values) for values in table.rows)
    return "\n".join(
        ['<div class="wide"><table>', row("th", table.header), *body, "</table></div>"]
    )


def _curves(results: Sequence[Result]) -> str:
    is_clip = results[0].subject.kind == "clip"
    series = {
        printable(result.method): [
            (score.frame if is_clip else number, score.figures["psnr"])
            for number, score in enumerate(result.frames, 1)
        ]
        for result in results
    }
    return chart(series, "Frame" if is_clip else "Rebuilt frame", "PSNR, dB")


def _text(text: str) -> str:
    return html.escape(printable(text))
