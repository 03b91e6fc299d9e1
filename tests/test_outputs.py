import errno
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from vfi_jax.errors import VfiError
from vfi_jax.outputs import OutputFile, OutputFolder

NAMES = r"\d+\.png|sub(/\d+\.png)?"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}


def make(**files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def fill(count, text, **options):
    with OutputFolder("out", NAMES, **options).writing() as staged:
        make(**{f"{staged}/{number}.png": text for number in range(count)})
        make(**{f"{staged}/sub/0.png": text})


def test_a_file_appears_only_when_it_is_whole():
    make(out="old")
    Path("out").chmod(0o600)
    with OutputFile("out", overwrite=True).writing() as path:
        path.write_text("new")
        assert Path("out").read_text() == "old"
    assert contents() == {"out": "new"} and Path("out").stat().st_mode & 0o777 == 0o600


def test_a_failure_names_the_output_and_leaves_the_old_file():
    make(out="old")
    output = OutputFile("out", overwrite=True)
    with pytest.raises(VfiError, match=r"^out: disk full"), output.writing() as path:
        path.write_text("half")
        raise OSError(errno.ENOSPC, "disk full")
    assert [path.name for path in Path().iterdir()] == ["out"] and contents() == {"out": "old"}


def test_a_file_that_appears_during_the_work_is_kept():
    with pytest.raises(VfiError, match="already exists"), OutputFile("out").writing() as path:
        path.write_text("new")
        make(out="theirs")
    assert contents() == {"out": "theirs"}


def test_the_longest_name_works():
    OutputFile("é" * 127).write_bytes(b"new")
    assert contents() == {"é" * 127: "new"}


@pytest.mark.parametrize("read", ["data/a", "link", "hard", "data", "linked_folder", "of_links"])
def test_what_is_read_is_refused_under_any_name(read):
    make(**{"data/a": "input"})
    Path("link").symlink_to("data/a")
    os.link("data/a", "hard")
    Path("linked_folder").symlink_to("data")
    Path("of_links").mkdir()
    Path("of_links/loop").symlink_to(".")
    Path("of_links/b").symlink_to("../data/a")
    with pytest.raises(VfiError, match="the output is the input"):
        OutputFile("data/a", reads=[read], overwrite=True)
    with pytest.raises(VfiError, match="the output is the input"):
        OutputFolder("data", "a", reads=[read], overwrite=True)
    OutputFile("data/new", reads=[read])
    OutputFolder("data/new", "a", reads=[read])


@pytest.mark.parametrize(
    ("create", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (lambda name: Path(name).symlink_to("theirs"), "a link"),
        (lambda name: Path(name).symlink_to("nothing"), "a link"),
    ],
)
def test_only_regular_files_are_replaced(create, cause):
    make(theirs="theirs")
    create("1.png")
    with pytest.raises(VfiError, match=cause):
        OutputFile("1.png", overwrite=True)
    with pytest.raises(VfiError, match=cause):
        OutputFolder(".", NAMES, overwrite=True)


def test_a_folder_loses_only_what_an_earlier_run_wrote():
    fill(5, "old")
    assert len(contents()) == 6
    make(**{"out/20240315.png": "photo", "out/5.png": "next", "out/3.png": "new", "out/a": "note"})
    with pytest.raises(VfiError, match=r"out/0\.png: it already exists"):
        fill(2, "new")
    fill(2, "new", overwrite=True)
    assert contents() == {
        **{f"out/{name}.png": "new" for name in ("0", "1", "3", "sub/0")},
        **{"out/20240315.png": "photo", "out/5.png": "next", "out/a": "note"},
    }


def test_refreshing_replaces_only_an_earlier_runs_files():
    fill(1, "old")
    fill(1, "new", refresh=True)
    make(**{"out/0.png": "mine"})
    with pytest.raises(VfiError, match="already exists"):
        fill(1, "newer", refresh=True)


@pytest.mark.parametrize("seed", range(12))
def test_a_swap_that_fails_at_any_step_is_undone(monkeypatch, seed):
    chance = random.Random(seed)
    old, new = chance.randint(1, 4), chance.randint(1, 4)
    fill(old, "old")
    before, rename = contents(), Path.rename
    fails = iter([False] * chance.randrange(old + new + 2) + [True])

    def failing(source, target):
        if next(fails, False):
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(KeyboardInterrupt):
        fill(new, "new", overwrite=True)
    assert contents() == before


KILLED = f"""
import os, signal, sys
from pathlib import Path
from vfi_jax.outputs import OutputFolder
steps, rename = iter(range(int(sys.argv[1]), -1, -1)), Path.rename
Path.rename = lambda *paths: rename(*paths) if next(steps) else os.kill(os.getpid(), signal.SIGKILL)
with OutputFolder("out", {NAMES!r}, overwrite=True).writing() as staged:
    for number in range(3):
        (staged / f"{{number}}.png").write_text("killed")
"""


@pytest.mark.parametrize("steps", [0, 2, 5])
def test_the_next_run_undoes_and_clears_a_killed_swap(steps):
    fill(2, "old")
    before = contents()
    assert subprocess.run([sys.executable, "-c", KILLED, str(steps)]).returncode == -signal.SIGKILL
    with pytest.raises(ZeroDivisionError), OutputFolder("out", NAMES, overwrite=True).writing():
        raise ZeroDivisionError
    assert contents() == before


def test_two_runs_do_not_share_an_output():
    with OutputFile("out").writing() as path:
        path.write_text("first")
        with pytest.raises(VfiError, match="another vfi"):
            OutputFile("out").write_bytes(b"second")
    assert contents() == {"out": "first"}
