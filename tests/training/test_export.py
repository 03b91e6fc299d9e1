import subprocess
import sys

import numpy as np
import pytest

import vfi_jax
from vfi_jax.cli.main import main
from vfi_jax.methods.motion import planned

RUN_ALONE = """
import sys
sys.modules["vfi_jax"] = sys.modules["flax"] = None
import jax, numpy as np
artefact = jax.export.deserialize(bytearray(open("artefact", "rb").read()))
assert artefact.platforms == ("cpu", "cuda", "tpu")
np.save("made.npy", artefact.call(*np.load("frames.npy")))
"""


@pytest.mark.parametrize("method", ["micnn", "hybrid"])
def test_the_artefact_equals_the_library_with_jax_alone(tmp_path, pan, method, monkeypatch):
    # Two sizes of analysis trace sooner than four, and these frames take the second.
    monkeypatch.setattr(planned, "MOST_HALVINGS", 1)
    monkeypatch.setattr(planned, "QUALITY_PIXELS", 4000)
    frames = np.float32([pan(seed, 4)[::3] for seed in range(2)]).swapaxes(0, 1) / 255
    frames = frames[:, :, :63, :75]
    np.save(tmp_path / "frames.npy", frames)
    assert main(["export", f"--method={method}", f"--output={tmp_path / 'artefact'}"]) == 0
    subprocess.run([sys.executable, "-c", RUN_ALONE], cwd=tmp_path, check=True)
    library = [vfi_jax.interpolate(*pair, method=method) for pair in frames.swapaxes(0, 1)]
    np.testing.assert_allclose(np.load(tmp_path / "made.npy"), library, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "flag", "message"),
    [
        ("taken", "--method=micnn", "--overwrite"),
        ("absent/out", "--method=micnn", "no such folder"),
        ("out", "--weights=absent", "no such weights"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(tmp_path, capsys, name, flag, message):
    (tmp_path / "taken").write_text("mine")
    assert main(["export", flag, f"--output={tmp_path / name}"]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
