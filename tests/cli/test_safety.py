"""No command changes a file that it reads, or deletes one that is not its own output."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.interpolate.media import contents, texture
from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import shipped_path
from vfi_jax.video.write import write_rgb

PICTURES = [np.dstack([texture(2 * n, 64, 48)] * 3) for n in range(8)]


@pytest.fixture(autouse=True)
def a_persons_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("site/pictures", "D/frame_windows", "photos", "demo"):
        Path(folder).mkdir(parents=True)
    for number, picture in enumerate(PICTURES[:5], 1):
        Image.fromarray(picture).save(f"site/pictures/{number}.png")
    write_rgb("short.mp4", PICTURES, 24)
    for copy in ("D/frame_windows/a.mp4", "D/frame_windows/b.mp4"):
        shutil.copy("short.mp4", copy)
    shutil.copy("site/pictures/1.png", "photos/20240315.png")
    shutil.copy(shipped_path("micnn"), "mine.safetensors")
    Path("notes.txt").write_text("mine")
    for link, target in [
        ("demo/side_by_side.mp4", "../short.mp4"),
        ("link.mp4", "notes.txt"),
        ("link.json", "site/pictures/2.png"),
        ("weights.mp4", "mine.safetensors"),
        ("linked", "site"),
    ]:
        Path(link).symlink_to(target)
    os.mkfifo("pipe")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evaluate site/pictures --report=site", "is the input"),
        ("evaluate site/pictures --report=linked", "is the input"),
        ("evaluate site/pictures --json=site/pictures/3.png", "is the input"),
        ("evaluate site/pictures --json=link.json", "is the input"),
        ("evaluate short.mp4 --weights=mine.safetensors --json=mine.safetensors", "is the input"),
        ("evaluate short.mp4 --json=pipe", "not a regular file"),
        ("dataset D/frame_windows --data_dir=D", "is the input"),
        ("export --weights=mine.safetensors --output=mine.safetensors", "is the input"),
        ("export --weights=mine.safetensors --output=pipe", "not a regular file"),
        ("export --weights=mine.safetensors --output=link.mp4", "a link"),
        ("interpolate short.mp4 weights.mp4 --weights=mine.safetensors", "is the input"),
        ("interpolate short.mp4 link.mp4", "a link"),
        ("interpolate site/pictures linked/pictures/", "is the input"),
        ("interpolate site/pictures site/pictures/%d.png", "is the input"),
        ("interpolate D/frame_windows --output_dir=D/frame_windows", "is the input"),
        ("demo", "a link"),
    ],
)
def test_overwrite_never_harms_an_input_a_link_or_a_pipe(run_vfi, words, cause):
    before = contents()
    done = run_vfi(*words.split(), "--overwrite", check=False)
    assert done.returncode == 1 and cause in done.stderr.splitlines()[0]
    assert contents() == before


@pytest.mark.parametrize(
    ("words", "theirs"),
    [
        ("evaluate short.mp4 --json=scores.json", "scores.json"),
        ("evaluate short.mp4 --report=site", "site/pictures/1.png"),
        ("export --method=micnn --output=notes.txt", "notes.txt"),
        ("interpolate short.mp4 photos/", "photos/20240315.png"),
        ("interpolate short.mp4 photos/a%02d.png", "photos/a01.png"),
        ("demo photos", "photos/side_by_side.png"),
    ],
)
def test_nothing_is_replaced_without_overwrite(run_vfi, words, theirs):
    Path(theirs).write_text("mine")
    before = contents()
    assert "--overwrite" in run_vfi(*words.split(), check=False).stderr
    assert contents() == before


def test_the_librarys_writer_replaces_nothing():
    before = contents()
    with pytest.raises(VfiError, match="already exists"):
        write_rgb("short.mp4", PICTURES[:2], 24)
    assert contents() == before


@pytest.mark.parametrize(
    ("output", "name"), [("photos/", "{:08}.png"), ("photos/%d.png", "{}.png")]
)
def test_only_an_earlier_runs_frames_go(run_vfi, output, name):
    command = ["interpolate", "short.mp4", output, "--method=blend", "--overwrite"]
    run_vfi(*command, "--factor=3")
    retouched = Path("photos", name.format(20))
    retouched.write_text("retouched")
    run_vfi(*command)
    expected = {*map(name.format, range(1, 17)), retouched.name, "20240315.png"}
    assert {path.name for path in Path("photos").iterdir()} == expected


def test_someone_elses_longer_sequence_is_not_half_replaced(run_vfi):
    for number in range(1, 21):
        Path(f"photos/{number:08}.png").write_text("scan")
    done = run_vfi(
        "interpolate", "short.mp4", "photos/", "--method=blend", "--overwrite", check=False
    )
    assert done.returncode == 1 and "00000017.png would follow" in done.stderr
    assert {path.read_text() for path in Path("photos").glob("0*")} == {"scan"}


def test_a_full_disk_leaves_the_old_frames(run_vfi, monkeypatch):
    command = ["interpolate", "short.mp4", "photos/", "--method=blend", "--overwrite"]
    run_vfi(*command, "--factor=3")
    before, write_bytes = contents(), Path.write_bytes

    def filling(path, data):
        if path.name == "00000009.png":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", filling)
    assert "photos/: No space left" in run_vfi(*command, check=False).stderr
    assert {path: data for path, data in contents().items() if "vfi-job" not in str(path)} == before
