import os
import pickle
import subprocess
import sys
import zlib

import jax
import pytest

from vfi_jax.cli import compiling
from vfi_jax.cli.precompile import precompile
from vfi_jax.methods.registry import load_method

PROGRAM = """
import sys, numpy, jax
from vfi_jax import programs
from vfi_jax.cli import compiling
from vfi_jax.methods.registry import load_method
programs.QUIET_SECONDS = {quiet}
compiling.use_compile_cache()
load_method("hybrid")
sort = programs.program()(lambda x: jax.numpy.sort(jax.numpy.sin(x)))
unplaced = jax.device_put(numpy.ones(7))
for device in jax.devices():
    with jax.default_device(device):
        assert sort(numpy.ones(7)).devices() == {{device}}
        assert sort(unplaced).devices() == {{device}}
assert "flax" not in sys.modules
"""


def run(quiet, **environment):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
    command = [sys.executable, "-c", PROGRAM.format(quiet=quiet)]
    environment |= {"JAX_NUM_CPU_DEVICES": "2"}
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_slow_compiling_is_announced_once_and_kept_in_the_users_cache(tmp_path):
    assert run(0, XDG_CACHE_HOME=str(tmp_path)).count("compiling") == 1
    assert any((tmp_path / "vfi_jax").iterdir())
    assert run(0, XDG_CACHE_HOME=str(tmp_path)) == ""


def test_jaxs_own_variable_moves_the_cache_and_quick_work_is_not_announced(tmp_path):
    moved = str(tmp_path / "moved")
    assert "compiling" not in run(60, XDG_CACHE_HOME=str(tmp_path), JAX_COMPILATION_CACHE_DIR=moved)
    assert [path.name for path in tmp_path.iterdir()] == ["moved"]


def test_a_canvas_is_compiled_by_a_child_once(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    notices = []
    for name in ("first", "second"):
        precompile(lambda: notices.append(1), "canvas", (tmp_path / name).touch)
    assert (tmp_path / "first").exists() and not (tmp_path / "second").exists()
    assert len(notices) == 1


def test_no_child_compiles_for_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    (tmp_path / "vfi_jax").write_text("a file")
    precompile(pytest.fail, "canvas", (tmp_path / "ran").touch)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("method", ["homdf", "hybrid"])
def test_a_method_can_be_sent_to_the_child(method):
    sent = load_method(method)
    assert pickle.loads(pickle.dumps(sent)).planner.func is sent.planner.func


def test_training_drops_entries_that_were_cut_short(tmp_path, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    monkeypatch.setattr(compiling, "default_folder", lambda: tmp_path)
    monkeypatch.setattr(jax.config, "update", lambda *setting: None)
    (tmp_path / "training").mkdir()
    entry = zlib.compress(bytes(range(256)))
    for name, contents in {"whole": entry, "short": entry[:-9], "empty": b""}.items():
        (tmp_path / "training" / name).write_bytes(contents)
    compiling.use_training_cache()
    assert [path.name for path in (tmp_path / "training").iterdir()] == ["whole"]
