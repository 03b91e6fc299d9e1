import math

import pytest

from tests.cli.interpolate.media import contents
from vfi_jax.cli import progress
from vfi_jax.cli.main import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def attempt(capsys, monkeypatch):
    """Runs the command in this process; returns its exit status and its lines."""
    # The lines must not depend on how fast this machine is.
    monkeypatch.setattr(progress, "LOG_SECONDS", math.inf)

    def run(*words, method="blend"):
        chosen = [f"--method={method}"] if method else []
        status = main(["interpolate", *chosen, *map(str, words)])
        printed = capsys.readouterr()
        assert not printed.out
        return status, [line for line in printed.err.splitlines() if "compiling" not in line]

    return run


@pytest.fixture
def convert(attempt):
    """Runs a command that must succeed. `method=None` leaves the default."""

    def run(*words, **options):
        status, lines = attempt(*words, **options)
        assert status == 0, lines
        return lines

    return run


@pytest.fixture
def refuse(attempt):
    """Runs a command that must fail with one line and leave every file as it was."""

    def run(*words, **options):
        before = contents()
        status, lines = attempt(*words, **options)
        assert status == 1 and len(lines) == 1, lines
        assert contents() == before
        return lines[0]

    return run
