"""Scores several models on the same frames, and keeps the figures."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import ArrayLike, Float

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.metrics import PEAK, Scores
from vfi_jax.evaluation.models import Model
from vfi_jax.evaluation.protocol import Rebuilt, Subject, luma_of, rebuild

Luma: TypeAlias = Float[np.ndarray, "height width"]
Perceptual: TypeAlias = Callable[[Luma, Luma], tuple[ArrayLike, ArrayLike]]
"""A new frame's distance from the truth, both in 0..1: its mean, and its worst twentieth's."""

Figures: TypeAlias = dict[str, float]
"""By their names in the JSON. What was not measured is left out."""

Watcher: TypeAlias = Callable[[Mapping[str, tuple[Rebuilt, Scores]]], object]
"""Sees each model's version of one frame, by label, while it is in memory."""

SECONDS = "seconds"


class FrameScore(NamedTuple):
    take: str
    sequence: str
    frame: int
    figures: Figures


class Result(NamedTuple):
    subject: Subject
    method: str
    frames: list[FrameScore]

    @property
    def figures(self) -> Figures:
        return summarise(frame.figures for frame in self.frames)

    @property
    def mean(self) -> Scores:
        figures = self.figures
        return Scores(*(figures[name] for name in Scores._fields))

    def by_sequence(self) -> dict[str, "Result"]:
        parts: dict[str, Result] = {}
        for frame in self.frames:
            parts.setdefault(frame.sequence, self._replace(frames=[])).frames.append(frame)
        return parts


def compare(
    models: Mapping[str, Model],
    subject: Subject,
    *,
    perceptual: Perceptual | None = None,
    watchers: Sequence[Watcher] = (),
) -> list[Result]:
    """Scores each model, under its label, on one subject. They go through it in step."""
    results = [Result(subject, label, []) for label in models]
    streams = [_labelled(label, rebuild(model, subject)) for label, model in models.items()]
    for versions in zip(*streams, strict=True):
        scored = {}
        for result, rebuilt in zip(results, versions, strict=True):
            scores = rebuilt.scores()
            scored[result.method] = rebuilt, scores
            result.frames.append(_frame_score(rebuilt, scores, perceptual))
        for watch in watchers:
            watch(scored)
    return results


def evaluate(label: str, model: Model, subject: Subject) -> Result:
    return compare({label: model}, subject)[0]


def summarise(rows: Iterable[Figures]) -> Figures:
    """Means, but the median of times, which one pause would otherwise set."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    return {
        name: statistics.median(values) if name == SECONDS else statistics.fmean(values)
        for name, values in columns.items()
    }


def _labelled(label: str, frames: Iterator[Rebuilt]) -> Iterator[Rebuilt]:
    """Refuses a frame that cannot be scored, and says whose it is."""
    try:
        for frame in frames:
            made, truth = ([p.shape for p in planes] for planes in (frame.made, frame.truth))
            if made != truth:
                raise VfiError(f"the planes must have the shapes {truth}, not {made}")
            if not all(np.isfinite(np.asarray(plane)).all() for plane in frame.made):
                raise VfiError(f"{frame.take.name}: frame {frame.index} is not finite")
            yield frame
    except VfiError as error:
        raise VfiError(f"{error} (scoring {label})") from error


def _frame_score(rebuilt: Rebuilt, scores: Scores, perceptual: Perceptual | None) -> FrameScore:
    figures = scores._asdict()
    if perceptual:
        made, truth = (luma_of(c)[0].astype(np.float32) / PEAK for c in rebuilt.compared())
        mean, worst = np.asarray(perceptual(made, truth)).tolist()
        figures |= {"perceptual": mean, "perceptual_worst": worst}
    if rebuilt.seconds is not None:
        figures[SECONDS] = rebuilt.seconds
    take = rebuilt.take
    return FrameScore(take.name, take.sequence or take.name, rebuilt.index, figures)
