"""What each release stored still opens. The samples lie in `released/` beside the test data."""

import json
import shutil

import numpy as np
import pytest

import vfi_jax
from vfi_jax.evaluation.metrics import psnr
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.methods.weights import load_weights
from vfi_jax.training.data.dataset import Windows


@pytest.fixture(params=["9ac62ce"])
def released(request, test_data, tmp_path):
    if not (folder := test_data.parent / "released" / request.param).is_dir():
        pytest.skip(f"{folder} is missing")
    copy = shutil.copytree(folder, tmp_path / "released", copy_function=shutil.copyfile)
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o700)
    return copy


@pytest.mark.slow
@pytest.mark.parametrize("method", ["micnn", "hybrid"])
def test_the_weights_draw_a_pan(released, method):
    picture = np.uint8(255 * named_scene("fading_pan", 64, 192).picture(0))
    first, truth, second = (picture[:, shift : shift + 96] for shift in (0, 2, 4))
    made = vfi_jax.interpolate(first, second, weights=released / f"{method}.safetensors")
    assert psnr(made, truth) > psnr(first / 2 + second / 2, truth) + 10


def test_the_dataset_is_read(released):
    for split in ("train", "validation"):
        windows = [np.array(list(window)) for window in Windows(released / "data", split)]
        assert windows and all(w.ndim == 4 and len(w) >= 3 and w.std() > 1 for w in windows)


@pytest.mark.slow
def test_the_workdir_goes_on_training(released, run_vfi):
    workdir = released / "workdir"
    old_log, old = (workdir / "metrics.jsonl").read_text(), load_weights(workdir)
    assert load_weights(workdir / "best.safetensors").checksum() == old.checksum()
    places = f"--data_dir={released / 'data'}", f"--workdir={workdir}"
    run_vfi("train", f"--config={released / 'recipe.py'}", *places, "--config.num_steps=8")
    log = (workdir / "metrics.jsonl").read_text()
    before, after = map(json.loads, log.splitlines())
    assert log.startswith(old_log) and after["step"] == 8 and after["loss"] < before["loss"]
    assert load_weights(workdir / "checkpoints/4").checksum() == old.checksum()
    assert load_weights(workdir).checksum() != old.checksum()
