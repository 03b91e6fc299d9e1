import json
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

from vfi_jax.methods.weights import load_weights
from vfi_jax.ops.warp import warp_each
from vfi_jax.training.data.dataset import Windows
from vfi_jax.training.task import load_examples

pytestmark = pytest.mark.slow

CONFIG = Path(__file__).parents[2] / "configs/hybrid_matcher.py"
TINY = {"data.crop": 32, "data.pool": 2, "batch_size": 4, "validation_size": 4}


@pytest.mark.parametrize(("rendered", "mixed"), [(0, 0), (1, 0), (0, 1)])
def test_the_labels_lead_from_the_truth_to_the_sources(data_dir, rendered, mixed):
    config = runpy.run_path(str(CONFIG))["get_config"]()
    config.update_from_flattened_dict(TINY | {"data.rendered_share": rendered})
    config.data.mixed_share = mixed
    examples = load_examples(config.to_dict(), Windows(data_dir, "train"), True)
    rows = jax.tree.map(lambda *leaves: np.stack(leaves), *map(examples, range(40)))

    def error(flows):
        misses = np.abs(warp_each(rows["sources"][:, :, 0], flows) - rows["truth"][:, None, ..., 0])
        return np.average(misses.min(1), weights=rows["confidence"])

    assert rows["confidence"].mean() > 0.7
    assert error(rows["flows"]) < min(error(-rows["flows"]), error(rows["flows"] + 1)) / 1.5
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b[7]), examples(7), rows)


def test_a_new_matcher_learns_and_leaves_the_other_networks_alone(data_dir, tmp_path, run_vfi):
    changes = {"model.matcher_width": 16, "model.matcher_reach": 3, "num_steps": 80}
    changes |= {"warmup_steps": 5, "log_every": 20, "data.rendered_share": 0, "data.mixed_share": 0}
    flags = [f"--config.{name}={value}" for name, value in (TINY | changes).items()]
    run_vfi(
        "train", f"--config={CONFIG}", f"--data_dir={data_dir}", f"--workdir={tmp_path}", *flags
    )
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    first, *_, last = (line for line in lines if "loss" in line)
    assert last["settled"] < 0.9 * first["settled"] and last["fine"] < first["fine"]
    params = load_weights(tmp_path).params
    assert not any(leaf.any() for leaf in jax.tree.leaves(params["LightHead_0"]))
