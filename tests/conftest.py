import os
import subprocess
import sys
from pathlib import Path

import pytest
from jaxtyping import install_import_hook

from tests import shapes

ROOT = Path(__file__).parent.parent

# Tests and the commands they start share compiled programs, away from the user's own cache.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(ROOT / ".pytest_cache" / "jax"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")

install_import_hook(shapes.PACKAGES, "tests.shapes.check_shapes")


@pytest.fixture(autouse=True)
def true_shapes():
    yield
    found, shapes.wrong = shapes.wrong, {}
    assert not found, "\n".join(map(str, found.items()))


@pytest.fixture(scope="session")
def vfi():
    """Runs the real command in a new process; `check=False` returns failures too."""

    def run(*words, check=True, text=True, **options):
        command = [sys.executable, "-m", "vfi_jax.cli", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=text, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def run_vfi(capsys):
    """Runs the real command in this process, which spares the imports. Answers as `vfi` does."""
    from vfi_jax.cli.main import main

    def run(*words, check=True):
        command = list(map(str, words))
        capsys.readouterr()
        done = subprocess.CompletedProcess(command, main(command), *capsys.readouterr())
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def test_data():
    """The folder that holds `eval/`, `middlebury/` and `train/`."""
    if "VFI_TEST_DATA" not in os.environ:
        pytest.skip("VFI_TEST_DATA is not set")
    return Path(os.environ["VFI_TEST_DATA"])
