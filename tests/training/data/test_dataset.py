import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from vfi_jax.cli.main import main
from vfi_jax.errors import VfiError
from vfi_jax.training.data import dataset
from vfi_jax.training.data.dataset import Windows
from vfi_jax.video.write.choosing import write_rgb


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*arguments, **_):
        pytest.fail(f"reached for the network: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def build(source, data_dir, *flags):
    return main(["dataset", str(source), f"--data_dir={data_dir}", *flags])


def sources(data_dir, split):
    return {window.source for window in Windows(data_dir, split)}


def test_two_short_videos_are_split_by_video(data_dir):
    assert (sources(data_dir, "train"), sources(data_dir, "validation")) == ({"0.mp4"}, {"1.mp4"})
    assert np.shape(list(Windows(data_dir, "train")[0])) == (7, 64, 96, 3)


def test_cuts_repeats_stills_and_damage_are_skipped_and_named(tmp_path, pan, capsys):
    videos = tmp_path / "videos"
    (videos / "deep").mkdir(parents=True)
    write_rgb(videos / "cut.mp4", pan(0, 7) + [255 - frame[::-1] for frame in pan(1, 10)], 24)
    write_rgb(videos / "deep/twos.mp4", [frame for frame in pan(0, 10) for _ in range(2)], 24)
    write_rgb(videos / "still.mp4", pan(0, 1) * 10, 24)
    write_rgb(videos / "short.mp4", pan(0, 3), 24)
    write_rgb(videos / "truncated.mkv", pan(0, 40), 24)
    whole = (videos / "truncated.mkv").read_bytes()
    (videos / "truncated.mkv").write_bytes(whole[: len(whole) * 9 // 10])
    (videos / "junk.mp4").write_bytes(b"junk")
    (videos / "notes.txt").write_text("not a video")

    assert build(videos, tmp_path / "data", "--window=5") == 0
    said = dict(line.split(": ", 1) for line in capsys.readouterr().err.splitlines())
    assert said["cut.mp4"] == "3 windows; skipped cuts: 1"
    assert "repeated frames" in said["deep/twos.mp4"]
    assert said["still.mp4"].startswith("skipped: still windows")
    assert said["short.mp4"] == "skipped: fewer than 5 frames"
    assert "damaged" in said["junk.mp4"] and "damaged" in said["truncated.mkv"]
    assert "notes.txt" not in said
    for split, name in (("train", "cut.mp4"), ("validation", "deep/twos.mp4")):
        assert sources(tmp_path / "data", split) == {name}
        for window in Windows(tmp_path / "data", split):
            frames = np.array(list(window), float)
            assert np.abs(frames[1:, :, :-2] - frames[:-1, :, 2:]).mean((1, 2, 3)).max() < 3


@pytest.fixture
def vimeo(tmp_path, pan):
    for seed, name in enumerate(["00001/0001", "00001/0002", "00002/0001", "00002/0002"]):
        (tmp_path / "vimeo/sequences" / name).mkdir(parents=True)
        for index, frame in enumerate(pan(seed, 3), 1):
            Image.fromarray(frame).save(tmp_path / f"vimeo/sequences/{name}/im{index}.png")
    (tmp_path / "vimeo/sequences/00002/0002/im2.png").write_bytes(b"junk")
    (tmp_path / "vimeo/tri_trainlist.txt").write_bytes(b"00001/0001\r\n00001/0002\r\n\r\n")
    (tmp_path / "vimeo/tri_testlist.txt").write_text("00002/0001\n00002/0002\n00009/0009\n")
    return tmp_path / "vimeo"


def test_vimeo_keeps_its_lists_and_its_pixels_across_shards(
    vimeo, tmp_path, pan, capsys, monkeypatch
):
    monkeypatch.setattr(dataset, "RECORDS_PER_SHARD", 1)
    assert build(vimeo, tmp_path / "data") == 0
    said = capsys.readouterr().err
    assert "00002/0002: skipped" in said and "00009/0009: skipped" in said
    assert sources(tmp_path / "data", "train") == {"00001/0001", "00001/0002"}
    (window,) = Windows(tmp_path / "data", "validation")
    np.testing.assert_array_equal(list(window), pan(2, 3))


def test_a_dataset_is_replaced_only_when_asked_and_by_a_whole_one(
    data_dir, vimeo, tmp_path, capsys
):
    copy = shutil.copytree(data_dir, tmp_path / "data")
    (tmp_path / "empty").mkdir()
    assert build(vimeo, copy) == 1 and "--overwrite" in capsys.readouterr().err
    assert build(tmp_path / "empty", copy, "--overwrite") == 1
    assert "needs two videos" in capsys.readouterr().err
    assert sources(copy, "train") == {"0.mp4"}
    assert build(vimeo, copy, "--overwrite") == 0
    assert sources(copy, "validation") == {"00002/0001"}
    assert [path.name for path in copy.iterdir()] == [dataset.NAME]


def test_missing_newer_and_damaged_datasets_are_refused(data_dir, tmp_path):
    with pytest.raises(VfiError, match="no dataset here"):
        Windows(tmp_path, "train")
    folder = shutil.copytree(data_dir / dataset.NAME, tmp_path / dataset.NAME)
    for shard in folder.rglob("*.array_record-*"):
        shard.write_bytes(shard.read_bytes()[:1000])
    with pytest.raises(VfiError, match="damaged dataset"):
        Windows(tmp_path, "train")[0]
    (folder / dataset.FORMAT_VERSION).rename(folder / "99.0.0")
    with pytest.raises(VfiError, match="needs a newer"):
        Windows(tmp_path, "train")


def test_the_videos_are_never_deleted(videos, tmp_path, capsys):
    source = shutil.copytree(videos, tmp_path / dataset.NAME)
    assert build(source, tmp_path, "--overwrite") == 1
    assert "is the input" in capsys.readouterr().err
    inner = shutil.copytree(videos, source / dataset.FORMAT_VERSION)
    assert build(inner, tmp_path, "--overwrite") == 1
    assert build(videos, tmp_path, "--overwrite") == 0
    assert len(list(source.rglob("*.mp4"))) == 4


def test_a_dataset_may_lie_among_its_videos(videos, tmp_path):
    source = shutil.copytree(videos, tmp_path / "videos")
    assert build(source, source / "data") == 0
    assert build(source, source / "data", "--overwrite", "--runs=1", "--window=3") == 0
    assert len(Windows(source / "data", "train")) == 1


DIE_WHILE_READING = """
import os, signal, sys
from vfi_jax.cli import dataset, main
dataset._say = lambda line: os.kill(os.getpid(), signal.SIGKILL)
main.main(sys.argv[1:])
"""


@pytest.mark.slow
def test_the_next_run_clears_what_a_killed_one_left(videos, tmp_path):
    words = ["dataset", videos, f"--data_dir={tmp_path}"]
    assert subprocess.run([sys.executable, "-c", DIE_WHILE_READING, *words]).returncode < 0
    assert list(tmp_path.rglob("*.png")) and not (tmp_path / dataset.NAME).exists()
    assert build(videos, tmp_path) == 0
    assert [path.name for path in tmp_path.iterdir()] == [dataset.NAME]
