import json
import runpy
from pathlib import Path

import jax
import numpy as np

from vfi_jax.cli.main import main
from vfi_jax.methods.weights import load_weights, shipped_path
from vfi_jax.ops.layers import flows_at
from vfi_jax.ops.warp import warp_each
from vfi_jax.training.data.dataset import Windows
from vfi_jax.training.task import load_examples

CONFIG = Path(__file__).parents[2] / "configs/hybrid.py"
TINY = {
    "data.size": 48,
    "data.crop": 32,
    "data.pool": 4,
    "data.rendered_share": 1.0,
    "batch_size": 2,
    "validation_size": 2,
    "num_steps": 60,
    "warmup_steps": 5,
    "log_every": 20,
}


def examples(data_dir, **changes):
    config = runpy.run_path(str(CONFIG))["get_config"]()
    config.update_from_flattened_dict(TINY | changes)
    return load_examples(config.to_dict(), Windows(data_dir, "train"), True)


def test_an_example_depends_on_its_index_alone(data_dir):
    warmed = examples(data_dir)
    in_order = [warmed(index) for index in range(0, 200, 20)]
    jax.tree.map(np.testing.assert_array_equal, examples(data_dir)(180), in_order[-1])


def test_flipped_and_cropped_motion_still_leads_to_the_truth(data_dir):
    @jax.jit
    def mixed(row, sign):
        flows = flows_at(sign * row["span"], row["acceleration"], row["t"])
        samples = warp_each(row["frames"], flows + row["origin"][:, None, None], "cubic")
        return (row["weights"][:2] * samples).sum((0, 1)) / row["weights"][:2].sum((0, 1))

    def error(row, sign):
        return np.abs(mixed(row, sign) - row["truth"][..., 0]).mean()

    pans = examples(data_dir, **{"data.rendered_share": 0.0})
    for row in map(pans, range(24)):
        assert error(row, 1) < error(row, -1) / 1.5


def test_the_shipped_weights_can_be_fine_tuned(data_dir, tmp_path):
    flags = [f"--config.{name}={value}" for name, value in TINY.items()]
    places = [f"--data_dir={data_dir}", f"--workdir={tmp_path}"]
    shipped = shipped_path("hybrid")
    # Not every shot leaves something to learn: that of seed 0 is already drawn at 60 dB.
    one_shot = ["--config.data.pool=1", "--config.data.uses=1000", "--config.seed=1"]
    assert (
        main(["train", f"--config={CONFIG}", "--weights=hybrid", *places, *flags, *one_shot]) == 0
    )
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    losses = [line["loss"] for line in lines]
    assert losses[-1] < losses[0]
    before, after = (jax.tree.leaves(load_weights(path).params) for path in (shipped, tmp_path))
    # An array that stays as it was belongs to a level of a U-Net that training switched off.
    assert all(0 < np.abs(a - b).max() < 0.2 for a, b in zip(before, after, strict=True))
