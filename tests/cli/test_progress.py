import sys

import pytest

from vfi_jax.cli import progress
from vfi_jax.video.job.request import Summary


@pytest.fixture
def bar(monkeypatch):
    """Opens a bar, on a clock that the test moves."""
    now = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    monkeypatch.setattr(progress, "COPYING_SECONDS", float("inf"))
    opened = []

    def begin():
        opened.append(progress.Progress("out.mp4"))
        opened[0].begin(total=100, resumed=0, losses=[])

        def advance(frames, at, are_new=True):
            now[0] = at
            opened[0].advance(frames, are_new=are_new)

        return advance

    yield begin
    opened[0].close()


def test_the_bar_promises_no_time_until_it_knows_the_pace(bar, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    advance = bar()
    advance(9, at=0.5, are_new=False)
    starting = capsys.readouterr().err
    assert "\r" in starting and "9/100" in starting and "<" not in starting
    advance(1, at=60)  # Compiling counts for nothing.
    advance(10, at=65)
    assert "20/100 [00:05<00:40" in capsys.readouterr().err


def test_a_log_gets_a_plain_line_now_and_then(bar, capsys, monkeypatch):
    advance = bar()
    advance(10, at=1)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    advance(10, at=6)
    (line,) = capsys.readouterr().err.splitlines()
    assert "20/100 [00:05<00:40" in line


@pytest.mark.parametrize(("size", "text"), [(512, "512 B"), (12_345_678, "12.3 MB")])
def test_the_closing_line_gives_size_and_damage(size, text):
    summary = Summary(24, 48, 1, 2, 30, 3, ["1 damaged cue skipped"], size, "cpu", 1)
    assert progress.closing_line("out.mp4", summary, 10) == (
        "out.mp4: 24 frames in, 48 out, 1 cut, 2 repeats, 3 damaged frames bridged, "
        f"1 damaged cue skipped, {text}, 3.0 frames/s on cpu"
    )
