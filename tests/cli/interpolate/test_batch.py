import shutil
from pathlib import Path

import pytest

from tests.cli.interpolate import media
from tests.cli.interpolate.media import film, video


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
    assert status == 1 and "broken.mp4" in lines[1] and "1 of 4 clips failed" in lines[-1]
    made = sorted(Path("done/smooth").iterdir())
    assert [(path.name, len(video(path))) for path in made] == [
        ("a.mp4", 18), ("c.mp4", 18), ("old.mkv", 18)
    ]  # fmt: skip
    assert media.packets(made[0], "audio") == media.packets("clips/a.mp4", "audio")

    shutil.copy("clips/a.mp4", "clips/broken.mp4")
    before = [path.stat().st_mtime_ns for path in made]
    lines = convert("clips", "old.avi", "--output_dir=done/smooth", "--factor=3")
    assert ["skipped" in line for line in lines] == [True, False, True, True]
    assert [path.stat().st_mtime_ns for path in made] == before
    convert("clips/a.mp4", "--output_dir=done/smooth", "--overwrite")
    assert len(video(made[0])) == 12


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
