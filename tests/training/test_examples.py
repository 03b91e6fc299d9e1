import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

from vfi_jax.methods.weights import load_weights, shipped_path
from vfi_jax.training.checkpoints import differences
from vfi_jax.training.data.sampling import random_crop, shuffled
from vfi_jax.training.settings import Settings
from vfi_jax.training.task import load_examples, load_task

CONFIGS = Path(__file__).parents[2] / "configs"


def recipe(name):
    return runpy.run_path(str(CONFIGS / f"{name}.py"))["get_config"]().to_dict()


def test_the_paper_recipe_is_as_published():
    config = recipe("micnn_paper")
    settings, network = Settings.of(config), load_task(config).network.config
    assert (settings.optimiser, settings.learning_rate, settings.batch_size) == ("adamax", 1e-3, 16)
    assert (network.taps, config["data"]["width"], config["data"]["height"]) == (51, 448, 256)
    assert config["loss"] == {"distance": "l1", "first_weight": 1}
    assert not (network.light or network.normalised or network.match or network.pyramid)


@pytest.mark.parametrize(
    ("name", "difference"),
    [
        ("sepconv", "model.second_branch was True, is False"),
        ("micnn_second_loss", "loss.first_weight was 1.0, is 0.0"),
    ],
)
def test_an_ablation_changes_one_thing(name, difference):
    assert differences(recipe("micnn_paper"), recipe(name)) == [difference]


def test_a_section_may_gain_fields_but_a_run_may_not_gain_weights():
    stored = {"model": {"old": 1}}
    assert not differences(stored, {"model": {"old": 1, "new": 2}, "frozen": ()})
    assert differences(stored, stored | {"initial_weights": "ab"})
    assert differences(stored, stored | {"frozen": ("part",)})


def test_the_published_network_starts_as_a_blend():
    config = recipe("micnn_paper")
    config["model"] |= {"stem": 0, "widths": (4,), "depth": 1, "taps": 3, "channels": 1}
    task = load_task(config)
    first, second = np.linspace(0, 1, 2 * 8 * 8, dtype=np.float32).reshape(2, 1, 8, 8, 1)
    draw = jax.jit(lambda key: task.predict(task.init(key), {"first": first, "second": second}))
    np.testing.assert_allclose(draw(jax.random.key(0)), (first + second) / 2, atol=0.05)


def test_the_shipped_weights_are_of_the_shipped_recipe():
    assert not differences(load_weights(shipped_path("micnn")).model, recipe("micnn")["model"])


def test_examples_depend_on_their_index_alone(pan):
    windows = [pan(seed, 5) for seed in range(2)]
    forwards, backwards = (load_examples(recipe("micnn"), windows, True) for _ in range(2))
    made = [forwards(index) for index in range(12)]
    for index in reversed(range(12)):
        np.testing.assert_equal(backwards(index), made[index])
    assert {(e["truth"].shape, e["truth"].dtype.name) for e in made} == {((128, 128, 1), "float32")}


def test_triplets_are_consecutive_and_come_in_both_orders():
    window = [np.full((8, 8, 3), level, np.uint8) for level in range(5)]
    example = load_examples(recipe("micnn_smoke"), [window], True)
    levels = [
        [example(i)[k][0, 0, 0] * 255 for k in ("first", "truth", "second")] for i in range(20)
    ]
    assert {tuple(np.diff(np.round(row))) for row in levels} == {(1, 1), (-1, -1)}


def test_each_epoch_shows_every_window_once_in_its_own_order():
    first, second = np.reshape([shuffled(range(20), 0, index) for index in range(40)], (2, 20))
    assert sorted(first) == sorted(second) == list(range(20)) and any(first != second)


@pytest.mark.parametrize("seed", range(20))
def test_a_panned_crop_moves_evenly_inside_the_frame(seed):
    rng = np.random.default_rng(seed)
    places = np.stack(np.indices(rng.integers(16, 40, 2)), -1)
    crops = random_crop(np.stack([places] * 3), 16, 16, rng, pan=6)
    steps = np.diff(crops, axis=0)
    assert crops.shape == (3, 16, 16, 2) and (steps == steps[0, 0, 0]).all()


def test_a_reduction_shrinks_real_frames_by_whole_factors_up_to_it():
    config = recipe("micnn_paper")
    config["data"] |= {"height": 8, "width": 8, "reduction": 3}
    ramp = np.broadcast_to(np.arange(40, dtype=np.uint8)[:, None], (3, 40, 40, 3))
    examples = load_examples(config, [ramp], training=True)
    slopes = {
        float(np.round(255 * np.diff(examples(k)["truth"], axis=1), 3).mean()) for k in range(20)
    }
    assert slopes == {1, 2, 3}
