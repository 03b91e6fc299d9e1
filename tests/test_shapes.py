import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_annotated_shapes_are_true():
    command = [sys.executable, "-m", "tests.shapes"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent.parent)
    assert done.returncode == 0, done.stderr
    assert not done.stdout, done.stdout
