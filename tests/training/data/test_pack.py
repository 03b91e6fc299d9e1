import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.metrics import psnr
from vfi_jax.training.data.dataset import Windows
from vfi_jax.training.data.pack import unpack

CONFIGS = Path(__file__).parents[3] / "configs"


@pytest.fixture
def packed(run_vfi, data_dir, tmp_path):
    run_vfi("dataset", f"--data_dir={data_dir}", f"--pack={tmp_path / 'all.zip'}")
    return tmp_path / "all.zip"


@pytest.mark.parametrize("split", ["train", "validation"])
def test_a_pack_holds_each_window_in_order_and_on_its_own_side(packed, data_dir, split):
    stored, windows = Windows(data_dir, split), unpack(packed, split)
    assert len(windows) == len(stored)
    for window in windows:
        assert psnr(np.stack(window), np.stack(stored[int(window.source.split("/")[1])])) > 27


def test_a_pack_keeps_to_its_size_by_leaving_windows_out(packed, run_vfi, data_dir):
    most, whole = packed.stat().st_size * 0.8, len(unpack(packed, "train"))
    flags = "dataset", f"--data_dir={data_dir}", f"--pack={packed}"
    assert "--overwrite" in run_vfi(*flags, check=False).stderr
    assert "fits into" in run_vfi(*flags, "--overwrite", "--megabytes=0.001", check=False).stderr
    run_vfi(*flags, "--overwrite", f"--megabytes={most / 1e6}")
    assert packed.stat().st_size <= most and 0 < len(unpack(packed, "train")) < whole


def test_a_damaged_or_foreign_zip_is_named(packed):
    data = packed.read_bytes()
    for changed in (data[:-200], data[:100] + bytes(50) + data[150:], data[:-1] + b"2"):
        packed.write_bytes(changed)
        with pytest.raises(VfiError, match=r"all\.zip"):
            unpack(packed, "train")


@pytest.mark.slow
def test_training_from_a_pack_needs_neither_tfds_nor_pyav(packed, tmp_path):
    without = "import sys; sys.modules['av'] = sys.modules['tensorflow_datasets'] = None; "
    command = [sys.executable, "-c", f"{without}import vfi_jax.cli.__main__", "train"]
    places = f"--data_dir={packed}", f"--workdir={tmp_path / 'run'}"
    recipe = f"--config={CONFIGS / 'micnn_smoke.py'}", "--config.num_steps=1"
    subprocess.run([*command, *recipe, *places], check=True)
    assert (tmp_path / "run/checkpoints/1").is_dir()
