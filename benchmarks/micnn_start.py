"""Trains a narrow copy of the published micnn with and without its two aids.

    python -m benchmarks.micnn_start

The examples are crops of rendered textures, which move by up to two pixels a frame.
"""

import numpy as np

from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.evaluation.table import format_table
from vfi_jax.training.defaults import micnn_config
from vfi_jax.training.settings import Settings
from vfi_jax.training.step import Stepper
from vfi_jax.training.task import Batch, load_task

BATCH, SIDE, TEXTURES = 4, 32, 5
STEPS, LOG_EVERY, MEAN_OF = 1500, 300, 100


def batch_at(step: int, textures: list[np.ndarray]) -> Batch:
    rng, rows = np.random.default_rng(step), []
    for _ in range(BATCH):
        texture = textures[rng.integers(len(textures))]
        y, x, (dy, dx) = rng.integers(4, 60), rng.integers(4, 90), rng.integers(-2, 3, 2)
        rows.append([texture[y + k * dy :, x + k * dx :][:SIDE, :SIDE] for k in (-1, 0, 1)])
    return dict(zip(("first", "truth", "second"), np.swapaxes(rows, 0, 1), strict=True))


def errors(batches: list[Batch], **aids: bool) -> list[float]:
    config = micnn_config()
    config.model.update(stem=8, widths=(12, 16), depth=2, taps=11, channels=1)
    config.update(batch_size=BATCH, warmup_steps=100, **aids)
    stepper = Stepper(load_task(config.to_dict()), Settings.of(config.to_dict()))
    state, found = stepper.initial_state(), []
    for batch in batches:
        state, outcome = stepper.train(state, batch, stop=False)
        found.append(float(outcome.metrics["second_term"]))
    return found


def main() -> None:
    pictures = (named_scene("fading_pan", 96, 128, seed).picture(0) for seed in range(TEXTURES))
    textures = [picture.mean(-1, keepdims=True).astype(np.float32) for picture in pictures]
    batches = [batch_at(step, textures) for step in range(STEPS)]
    curves = {
        "Blend": [np.abs((b["first"] + b["second"]) / 2 - b["truth"]).mean() for b in batches],
        "Plain start": errors(batches),
        "start_as_blend": errors(batches, start_as_blend=True),
        "and balance_taps": errors(batches, start_as_blend=True, balance_taps=True),
    }
    steps = [1, *range(LOG_EVERY, STEPS + 1, LOG_EVERY)]
    rows = (
        [name, *(f"{np.mean(curve[:step][-MEAN_OF:]):.4f}" for step in steps)]
        for name, curve in curves.items()
    )
    print(format_table(["Step", *map(str, steps)], rows))


if __name__ == "__main__":
    main()
