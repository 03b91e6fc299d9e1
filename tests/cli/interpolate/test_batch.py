import _thread
import shutil
import signal
import threading
from pathlib import Path

import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import film, video
from vfi_jax.video.job import threads
from vfi_jax.video.job.folder import JobFolder
from vfi_jax.video.job.threads import ThreadGroup


@pytest.fixture
def clips():
    Path("clips").mkdir()
    film("clips/a.mp4", seconds=0.25, sound=True)
    shutil.copy("clips/a.mp4", "clips/c.mp4")
    Path("clips/notes.txt").write_text("not a clip")
    Path("clips/._a.mp4").write_text("a resource fork")


def test_a_broken_clip_is_named_and_a_rerun_skips_what_is_done(clips, attempt, convert):
    Path("clips/broken.mp4").write_bytes(Path("clips/a.mp4").read_bytes()[:900])
    film("old.avi", "-c:v mpeg4", seconds=0.25)
    status, lines = attempt("clips", "old.avi", "--output_dir=done/smooth", "--factor=3")
    assert status == 1 and "1 of 4 clips failed: clips/broken.mp4" in lines[-1]
    assert sum(line.startswith("vfi: clips/broken.mp4: ") for line in lines) == 1
    made = sorted(Path("done/smooth").iterdir())
    assert [(path.name, len(video(path))) for path in made] == [
        ("a.mp4", 18), ("c.mp4", 18), ("old.mkv", 18)
    ]  # fmt: skip
    assert media.packets(made[0], "audio") == media.packets("clips/a.mp4", "audio")

    shutil.copy("clips/a.mp4", "clips/broken.mp4")
    before = [path.stat().st_mtime_ns for path in made]
    lines = convert("clips", "old.avi", "--output_dir=done/smooth", "--factor=3")
    assert sorted("skipped" in line for line in lines) == [False, True, True, True]
    assert [path.stat().st_mtime_ns for path in made] == before
    convert("clips/a.mp4", "--output_dir=done/smooth", "--overwrite")
    assert len(video(made[0])) == 12


def test_short_clips_share_the_workers(clips, convert, monkeypatch):
    both, save = threading.Barrier(2), JobFolder.save
    convert("clips/a.mp4", "alone.mp4")
    monkeypatch.setattr(JobFolder, "save", lambda *given: (both.wait(60), save(*given)))
    convert("clips", "--output_dir=out", "--workers=2")
    for name in ("out/a.mp4", "out/c.mp4"):
        assert media.packets(name, "video") == media.packets("alone.mp4", "video")


def test_ctrl_c_stops_every_clip_before_it_replaces_anything(clips, attempt, monkeypatch):
    Path("out").mkdir()
    Path("out/a.mp4").write_text("old")
    frames, stopped, leave = JobFolder.frames, threading.Event(), ThreadGroup.__exit__

    def interrupting(*given):
        _thread.interrupt_main()
        assert stopped.wait(60)
        return frames(*given)

    def leaving(group, kind, *error):
        if kind is KeyboardInterrupt:
            group._stop.set()
            stopped.set()
        leave(group, kind, *error)

    monkeypatch.setattr(JobFolder, "frames", interrupting)
    monkeypatch.setattr(ThreadGroup, "__exit__", leaving)
    monkeypatch.setattr(threads, "PATIENCE_SECONDS", 60)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert attempt("clips", "--output_dir=out", "--overwrite") == (130, ["vfi: interrupted"])
    finally:
        signal.signal(signal.SIGINT, before)
    assert Path("out/a.mp4").read_text() == "old" and not Path("out/c.mp4").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("clips A.MP4 --output_dir=out", "clips/a.mp4 and A.MP4 would both become"),
        ("clips --output_dir=clips", "the output is the input"),
        ("clips --output_dir=clips --overwrite", "the output is the input"),
        ("clips --output_dir=A.MP4", "needs a folder"),
        ("clips --output_dir=out --method=magic", "unknown method"),
        ("- --output_dir=out", "not a pipe"),
        ("--output_dir=out", "give clips"),
        ("clips/a.mp4 clips/c.mp4", "--output_dir"),
        ("clips/a.mp4 clips/c.mp4 A.MP4 --overwrite", "--output_dir"),
        ("clips/a.mp4 clips/c.mp4 A.MP4 out/", "--output_dir"),
        ("clips out/", "--output_dir"),
        ("clips", "--output_dir"),
    ],
)
def test_mistakes_with_several_clips_are_refused_before_the_work(clips, refuse, words, cause):
    shutil.copy("clips/a.mp4", "A.MP4")
    assert cause in refuse(*words.split())
