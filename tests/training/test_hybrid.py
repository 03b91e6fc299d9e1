import itertools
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
from vfi_jax.ops.pyramid import halve
from vfi_jax.ops.warp import warp_each
from vfi_jax.training.data import symmetries
from vfi_jax.training.data.batches import StoredExamples, local_batches

pytestmark = pytest.mark.slow

CONFIG = Path(__file__).parents[2] / "configs/hybrid.py"
TINY = {
    "data.size": 48,
    "data.crop": 32,
    "data.pool": 4,
    "data.rendered_share": 1.0,
    "data.staged_share": 0.0,
    "data.bodies_share": 0.0,
    "batch_size": 2,
    "validation_size": 2,
    "num_steps": 60,
    "warmup_steps": 5,
    "log_every": 20,
}
PANS = {"data.rendered_share": 0.0}
# Bodies make every shot hard enough to leave something to learn.
ONE_SHOT = {"data.pool": 1, "data.uses": 1000, "data.bodies_share": 1.0}


def examples(data_dir, changes, start=0, stop=24):
    config = runpy.run_path(str(CONFIG))["get_config"]()
    config.update_from_flattened_dict(TINY | {"data.uses": 2} | changes)
    batches = local_batches(StoredExamples(config.to_dict(), data_dir, "train"), 1, start, stop)
    return [jax.tree.map(lambda leaf: np.asarray(leaf)[0], batch) for batch in batches]


def visible_pans(data_dir):
    """Leaves out those that show only in colour, to which HOMDF is blind."""
    rows = [row for row in examples(data_dir, PANS) if np.diff(row["truth"], axis=1).std() > 0.02]
    assert len(rows) > 12
    return rows


def train(data_dir, workdir, changes, *flags):
    changed = [f"--config.{name}={value}" for name, value in (TINY | changes).items()]
    places = [f"--data_dir={data_dir}", f"--workdir={workdir}"]
    assert main(["train", f"--config={CONFIG}", *places, *changed, *flags]) == 0
    lines = map(json.loads, (workdir / "metrics.jsonl").read_text().splitlines())
    first, *_, last = (line for line in lines if "loss" in line)
    return first, last


def test_an_example_depends_on_its_index_alone(data_dir):
    alone, in_order = examples(data_dir, {}, 23), examples(data_dir, {})
    jax.tree.map(np.testing.assert_array_equal, alone, in_order[23:])


def test_flipped_and_cropped_motion_still_leads_to_the_truth(data_dir):
    @jax.jit
    def mixed(row, sign):
        flows = flows_at(sign * row["span"], row["acceleration"], row["t"])
        samples = warp_each(row["frames"], flows + row["origin"][:, None, None], "cubic")
        return (row["weights"][:2] * samples).sum((0, 1)) / row["weights"][:2].sum((0, 1))

    def error(row, sign):
        return np.abs(mixed(row, sign) - row["truth"][..., 0]).mean()

    for row in visible_pans(data_dir):
        assert error(row, 1) < error(row, -1) / 1.5


def test_the_flipped_camera_is_that_of_the_flipped_motion(data_dir):
    for row in visible_pans(data_dir):
        x, y = row["origin"] // 2
        camera = 2 * camera_flows(row["camera"], (24, 24))[..., y : y + 16, x : x + 16]
        flows = flows_at(row["span"], row["acceleration"], row["t"])[0, ..., ::2, ::2]
        assert np.median(np.abs(camera - flows)) < 0.1 * np.abs(flows).mean()


def test_a_mirrored_zoom_and_turn_is_still_the_same_camera():
    camera = np.random.default_rng(0).normal(size=(2, 2, 3))
    row = dict.fromkeys(symmetries.VECTORS, camera_flows(camera, (8, 8)))
    row |= {"overlay": np.zeros((16, 16)), "camera": camera, "bounds": np.zeros((2, 2))}
    turned = [
        symmetries.turned(row, np.array(x)) for x in itertools.product([True, False], repeat=3)
    ]
    assert len({one["span"].tobytes() for one in turned}) == 8
    for one in turned:
        np.testing.assert_allclose(camera_flows(one["camera"], (8, 8)), one["span"], atol=1e-4)


@pytest.mark.parametrize("kind", ["off_centre", "staged", "bodies", "rendered"])
def test_the_labels_lead_from_the_truth_to_the_sources(data_dir, kind):
    rows = examples(data_dir, PANS | {f"data.{kind}_share": 1.0}, stop=40)
    rows = jax.tree.map(lambda *leaves: np.stack(leaves), *rows)

    def error(flows):
        misses = np.abs(warp_each(halve(rows["frames"]), flows) - rows["half_truth"][:, :1])
        return np.average(misses.min(1), weights=rows["confidence"])

    flows = rows["true_flows"]
    assert rows["confidence"].mean() > 0.7
    assert error(flows) < min(error(-flows), error(flows + 1)) / 1.5


def test_a_new_matcher_learns(data_dir, tmp_path):
    small = {"model.matcher_width": 16, "model.matcher_reach": 3, "model.selector_widths": "(8,)"}
    changes = ONE_SHOT | small | {"model.widths": "(8,)", "learning_rate": 4e-3, "num_steps": 200}
    first, last = train(data_dir, tmp_path, changes)
    assert last["matcher_volume"] < 0.9 * first["matcher_volume"]
    assert last["matcher_flow"] < first["matcher_flow"]


def test_the_shipped_weights_can_be_fine_tuned(data_dir, tmp_path):
    first, last = train(data_dir, tmp_path, ONE_SHOT, "--weights=hybrid")
    assert last["loss"] < first["loss"]
    paths = shipped_path("hybrid"), tmp_path
    before, after = (jax.tree.leaves(load_weights(path).params) for path in paths)
    # An array that stays as it was belongs to a level of a U-Net that training switched off.
    assert all(0 < np.abs(a - b).max() < 0.2 for a, b in zip(before, after, strict=True))
