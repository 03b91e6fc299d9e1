from fractions import Fraction

import jax
import numpy as np
import pytest

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.metrics import psnr
from vfi_jax.evaluation.rendered import LAYOUT, scene_take
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.methods.registry import build_method, load_method
from vfi_jax.methods.weights import load_weights, shipped_path
from vfi_jax.networks.hybrid.selector import Controls


def frames_of(name, seed=0):
    return list(scene_take(name, named_scene(name, 96, 128, seed)).frames)


def drawn(method, frames, t=0.5):
    return np.stack([interval.render(t)[0] for interval in method.analyse(frames[::2], LAYOUT)])


def test_the_shipped_weights_are_small():
    path = shipped_path("hybrid")
    assert path.stat().st_size <= 20e6
    assert sum(leaf.size for leaf in jax.tree.leaves(load_weights(path).params)) <= 5e6


@pytest.mark.parametrize("t", [0.5, 0.2])
def test_training_starts_from_homdf_s_own_frame(t):
    weights = load_weights(shipped_path("hybrid"))
    headless = jax.tree.map_with_path(
        lambda path, leaf: leaf * ("head" not in jax.tree_util.keystr(path)), weights.params
    )
    Controls.of(headless["selector"]["head"]["bias"].reshape(4, -1).T).selection[:] = -10
    untrained = build_method("hybrid", "quality", weights._replace(params=headless))
    frames = frames_of("occlusion")
    apart = drawn(untrained, frames, t).astype(int) - drawn(load_method("homdf"), frames, t)
    assert np.mean(np.abs(apart) > 1) < 1e-3


def test_it_beats_homdf_on_occlusions():
    def score(method):
        takes = [frames_of("occlusion", seed) for seed in range(3)]
        pairs = (zip(drawn(method, take), take[1::2], strict=True) for take in takes)
        return np.mean([psnr(made, truth.planes[0]) for pair in pairs for made, truth in pair])

    assert score(load_method("hybrid")) > score(load_method("homdf"))


@pytest.mark.slow
def test_fast_runs_the_networks_only_with_weights_of_ones_own():
    shipped, frames = load_weights(shipped_path("hybrid")), frames_of("occlusion")
    own = shipped._replace(params=jax.tree.map(lambda array: array * 0.999, shipped.params))
    plain = drawn(load_method("homdf", "fast"), frames)
    for weights, same in ((shipped, True), (own, False)):
        made = drawn(build_method("hybrid", "fast", weights), frames)
        assert np.array_equal(made, plain) == same


def test_new_frames_near_a_source_approach_it():
    frames = frames_of("occlusion")
    for t, sources in ((1e-3, frames[:-2:2]), (1 - 1e-3, frames[2::2])):
        made = drawn(load_method("hybrid"), frames, t)
        assert psnr(made, np.stack([frame.planes[0] for frame in sources])) > 45


def test_what_does_not_move_is_not_touched():
    still = frames_of("occlusion")[0]
    shot = []
    for step in range(4):
        luma = still.planes[0].copy()
        luma[8:24, 8 + 4 * step : 24 + 4 * step] = 235
        shot.append(still._replace(planes=(luma, *still.planes[1:]), time=Fraction(step)))
    for interval in load_method("hybrid").analyse(shot, LAYOUT):
        np.testing.assert_array_equal(interval.render(0.5)[0][48:], still.planes[0][48:])


def test_there_is_no_paper_preset():
    with pytest.raises(VfiError, match="homdf or micnn"):
        load_method("hybrid", "paper")
