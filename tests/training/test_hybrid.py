import json
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

from vfi_jax.cli.main import main
from vfi_jax.methods.weights import load_weights, shipped_path
from vfi_jax.networks.matcher.camera import camera_flows
from vfi_jax.ops.layers import flows_at
from vfi_jax.ops.warp import warp_each
from vfi_jax.training import hybrid_examples
from vfi_jax.training.data.dataset import Windows
from vfi_jax.training.task import load_examples

pytestmark = pytest.mark.slow

CONFIG = Path(__file__).parents[2] / "configs/hybrid.py"
TINY = {
    "data.size": 48,
    "data.crop": 32,
    "data.pool": 4,
    "data.rendered_share": 1.0,
    "data.bodies_share": 0.0,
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


def test_lanes_share_no_shot(data_dir):
    laned = examples(data_dir, **{"data.lanes": 2, "data.pool": 1, "data.uses": 1000})
    # Whatever its flip, an interval's frames have the same sum.
    sums = [round(float(np.float64(laned(index)["frames"]).sum()), 2) for index in range(64)]
    first, second = ({s for k, s in enumerate(sums) if k // 2 % 2 == lane} for lane in range(2))
    assert max(len(first), len(second)) <= 4 and not first & second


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


def test_the_flipped_camera_is_that_of_the_flipped_motion(data_dir):
    pans = examples(data_dir, **{"data.rendered_share": 0.0})
    for row in map(pans, range(24)):
        x, y = row["origin"] // 2
        camera = 2 * camera_flows(row["camera"], (24, 24))[..., y : y + 16, x : x + 16]
        flows = flows_at(row["span"], row["acceleration"], row["t"])[0, ..., ::2, ::2]
        assert np.median(np.abs(camera - flows)) < 0.1 * np.abs(flows).mean()


def test_a_mirrored_zoom_and_turn_is_still_the_same_camera():
    camera = np.random.default_rng(0).normal(size=(2, 2, 3))
    flows = np.asarray(camera_flows(camera, (8, 8)))
    row = {name: flows for name in hybrid_examples.PLANES} | {"overlay": np.zeros((16, 16))}
    for seed in range(24):
        rng = np.random.default_rng(seed)
        flipped = hybrid_examples.flip(row | {"camera": camera, "bounds": np.zeros((2, 2))}, rng)
        expected = flipped["span"] * flipped["signs"][:, None, None]
        np.testing.assert_allclose(camera_flows(flipped["camera"], (8, 8)), expected, atol=1e-4)


def test_the_shipped_weights_can_be_fine_tuned(data_dir, tmp_path):
    # Bodies make every shot hard enough to leave something to learn.
    one_shot = {"data.pool": 1, "data.uses": 1000, "data.bodies_share": 1.0}
    flags = [f"--config.{name}={value}" for name, value in (TINY | one_shot).items()]
    places = [f"--data_dir={data_dir}", f"--workdir={tmp_path}"]
    assert main(["train", f"--config={CONFIG}", "--weights=hybrid", *places, *flags]) == 0
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    losses = [line["loss"] for line in lines if "loss" in line]
    assert losses[-1] < losses[0]
    paths = shipped_path("hybrid"), tmp_path
    before, after = (jax.tree.leaves(load_weights(path).params) for path in paths)
    # An array that stays as it was belongs to a level of a U-Net that training switched off.
    assert all(0 < np.abs(a - b).max() < 0.2 for a, b in zip(before, after, strict=True))
