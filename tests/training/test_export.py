import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import vfi_jax
from vfi_jax.cli.main import main
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.methods.motion import canvas

RUN_ALONE = """
import sys
sys.modules["vfi_jax"] = sys.modules["flax"] = None
import jax, numpy as np
artefact = jax.export.deserialize(bytearray(open("artefact", "rb").read()))
assert artefact.platforms == ("cpu", "cuda", "tpu")
np.save("made.npy", artefact.call(*np.load("frames.npy"), *map(np.float32, sys.argv[1:])))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("method", "t"), [("micnn", [0.3]), ("hybrid", [])])
def test_the_artefact_equals_the_library_with_jax_alone(tmp_path, pan, method, t, monkeypatch):
    # One shape of canvas traces sooner than five.
    monkeypatch.setattr(canvas, "SHAPES", canvas.SHAPES[:1] * 2)
    monkeypatch.setattr(canvas, "PAIR_SHAPES", ())
    frames = np.float32([pan(seed, 4)[::3] for seed in range(2)]).swapaxes(0, 1) / 255
    frames = frames[:, :, :63, :75]
    flags = f"--method={method}", f"--output={tmp_path / 'artefact'}", f"--with_t={bool(t)}"
    assert main(["export", *flags]) == 0
    # Only the hybrid turns portrait frames.
    for given in (frames, frames.swapaxes(2, 3)) if method == "hybrid" else (frames,):
        np.save(tmp_path / "frames.npy", given)
        subprocess.run([sys.executable, "-c", RUN_ALONE, *map(str, t)], cwd=tmp_path, check=True)
        library = [vfi_jax.interpolate(*pair, *t, method=method) for pair in given.swapaxes(0, 1)]
        np.testing.assert_allclose(np.load(tmp_path / "made.npy"), library, atol=1e-3)


@pytest.mark.slow
def test_onnx_equals_the_library_under_onnxruntime(tmp_path, run_vfi):
    pytest.importorskip("jax2onnx")
    import onnxruntime

    # Wide enough to be drawn in tiles.
    picture = np.float32(named_scene("fading_pan", 32, 800).picture(0))
    first, second = picture[:31, :791].copy(), picture[:31, 6:797].copy()
    model = tmp_path / "micnn.onnx"
    run_vfi("export", "--method=micnn", f"--output={model}", "--size=791x31", "--with_t")
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for t in (0, 0.3, 0.5, 1):
        inputs = {"first": first[None], "second": second[None], "t": np.array(t, np.float32)}
        (made,) = session.run(["frame"], inputs)
        library = vfi_jax.interpolate(first, second, t, method="micnn")
        np.testing.assert_allclose(made[0], library, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("taken", [], "--overwrite"),
        ("pipe", ["--overwrite"], "not a regular file"),
        ("link", ["--overwrite"], "it is a link"),
        ("link", ["--weights=taken", "--overwrite"], "is the input"),
        ("absent/out", [], "no folder"),
        ("out", ["--weights=absent"], "no such weights"),
        ("out.tflite", [], "does not write .tflite"),
        ("out.PT", [], "does not write .pt"),
        ("out.pb", [], "does not write .pb"),
        ("out.onnx", [], "give --size"),
        ("out.onnx", ["--size=64"], "must be WIDTHxHEIGHT"),
        ("out.onnx", ["--size=9000x64"], "above the limit"),
        ("out.onnx", ["--size=64x64"], "vfi_jax[onnx]"),
        ("out.onnx", ["--size=64x64", "--method=hybrid"], "only micnn converts"),
        ("out", ["--size=64x64"], "only for .onnx"),
        ("out.safetensors", ["--with_t"], "not for a weights file"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(
    tmp_path, run_vfi, monkeypatch, name, flags, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "jax2onnx", None)
    Path("taken").write_text("mine")
    Path("link").symlink_to("taken")
    os.mkfifo("pipe")
    done = run_vfi("export", "--method=micnn", f"--output={name}", *flags, check=False)
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1
    assert {path.name for path in tmp_path.iterdir()} == {"taken", "link", "pipe"}
    assert Path("link").is_symlink() and Path("link").read_text() == "mine"
    assert Path("pipe").is_fifo()
