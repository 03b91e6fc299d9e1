"""Turns off each part of HOMDF and of the hybrid in turn, and prints the scores.

python -m benchmarks.ablation CLIPS_FOLDER
"""

import argparse
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from vfi_jax.cli.compiling import use_compile_cache
from vfi_jax.evaluation.files import subjects_at
from vfi_jax.evaluation.rendered import GROUPS, HARD_SEEDS, LAYOUT, scene_subjects, scene_take
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.evaluation.scoring import evaluate
from vfi_jax.evaluation.table import format_table
from vfi_jax.homdf.settings import QUALITY
from vfi_jax.methods.homdf import with_settings
from vfi_jax.methods.interface import Method
from vfi_jax.methods.registry import build_method
from vfi_jax.methods.weights import Weights, load_weights, shipped_path
from vfi_jax.networks.hybrid.selector import CONTROL_COUNTS, Controls

SCENES = (*GROUPS["hard"], "accmot", "varillu", "pulsing_light")


def variants() -> Iterator[tuple[str, Method]]:
    yield "HOMDF", with_settings(QUALITY)
    for part in ("acceleration", "intensity", "filtering"):
        yield f"HOMDF without {part}", with_settings(dataclasses.replace(QUALITY, **{part: 0.0}))
    weights = load_weights(shipped_path("hybrid"))
    yield "Hybrid", build_method("hybrid", "quality", weights)
    for part in ("flow corrections", "interpolator", "matcher"):
        yield (
            f"Hybrid without its {part}",
            build_method("hybrid", "quality", without(part, weights)),
        )


def without(part: str, weights: Weights) -> Weights:
    """Silences some outputs of a head, which then leave what the network was given as it is."""
    params = jax.tree.map(np.array, weights.params)
    head = params["interpolator" if part == "interpolator" else "selector"]["head"]
    for name, array in head.items():
        if part == "interpolator":
            array[:] = 0
            continue
        controls = Controls.of(array.reshape(-1, sum(CONTROL_COUNTS)).T)
        if part == "matcher":
            controls.selection[:] = -10 if name == "bias" else 0
        else:
            for control in (controls.span, controls.bend, controls.step_gain, controls.bend_gains):
                control[:] = 0
    return weights._replace(params=params)


def occluded_motion_error(method: Method) -> float:
    """The mean end-point error, in pixels, of what the next frame covers or loses."""
    errors = []
    for seed in range(HARD_SEEDS):
        scene = named_scene("occlusion", seed=seed)
        sources = list(scene_take("", scene).frames)[::2]
        for k, interval in enumerate(method.analyse(sources, LAYOUT)):
            miss = np.linalg.norm(interval.motion() - scene.flow(k, k + 1), axis=-1)
            errors.append(miss[scene.occluded(k, k + 1)])
    return float(np.concatenate(errors).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    clips = subjects_at(parser.parse_args().clips, None)
    use_compile_cache()
    rows = []
    for name, method in variants():
        real = np.mean([evaluate(name, method, clip).mean.psnr for clip in clips])
        rendered = [evaluate(name, method, scene).mean.psnr for scene in scene_subjects(SCENES)]
        rows.append([name, real, *rendered, occluded_motion_error(method)])
    print(format_table(["", "Clips", *SCENES, "Occluded motion error"], rows))


if __name__ == "__main__":
    main()
