"""Scores `estimate_motion` beside OpenCV's DIS, on the Middlebury pairs that have a true flow.

python -m benchmarks.flow MIDDLEBURY_FOLDER
"""

import argparse
import functools
from pathlib import Path

import numpy as np
from PIL import Image

import vfi_jax
from benchmarks import contenders, peers
from vfi_jax.evaluation.table import format_table

# A .flo file marks a pixel without a true flow by a larger value.
UNKNOWN = 1e9


def read_flo(path: Path) -> np.ndarray:
    _, width, height = np.fromfile(path, "<i4", 3)
    return np.fromfile(path, "<f4", offset=12).reshape(height, width, 2)


def ours(preset: str, pair: list[Image.Image]) -> np.ndarray:
    return vfi_jax.estimate_motion(pair, preset=preset).flow[0]


def dis(finest_level: int, pair: list[Image.Image]) -> np.ndarray:
    first, second = (np.asarray(picture.convert("L")) for picture in pair)
    return peers.dis_estimator(finest_level).calc(first, second, None)


ESTIMATORS = {
    "dis": functools.partial(dis, 1),
    "dis:full": functools.partial(dis, 0),
    **{preset: functools.partial(ours, preset) for preset in ("fast", "paper", "quality")},
}


def end_point_error(name: str, truth_path: Path) -> float:
    pair = [Image.open(truth_path.with_name(f"frame{number}.png")) for number in (10, 11)]
    truth = read_flo(truth_path)
    known = (np.abs(truth) < UNKNOWN).all(-1)
    return float(np.linalg.norm((ESTIMATORS[name](pair) - truth)[known], axis=-1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    truths = sorted(parser.parse_args().folder.glob("*/flow10.flo"))
    rows = []
    for name in contenders.available(ESTIMATORS):
        errors = [end_point_error(name, path) for path in truths]
        rows.append([name, *errors, float(np.mean(errors))])
    print(format_table(["Pixels", *(path.parent.name for path in truths), "Mean"], rows))


if __name__ == "__main__":
    main()
