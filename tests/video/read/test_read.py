import numpy as np
import pytest

from vfi_jax.errors import VfiError
from vfi_jax.video.read.opening import open_source, read_frames, read_rgb
from vfi_jax.video.write.choosing import write_rgb

COLOURS = np.array([(200, 50, 50), (20, 220, 90), (30, 60, 240)], np.uint8)
FRAMES = np.broadcast_to(COLOURS[:, None, None], (3, 64, 64, 3))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "y4m", "gif"])
def test_rgb_comes_back_as_it_was_written(tmp_path, suffix):
    path = tmp_path / f"clip.{suffix}"
    write_rgb(path, FRAMES, 25)
    assert open_source(path).rate == 25
    np.testing.assert_allclose(list(read_rgb(path)), FRAMES.astype(int), atol=2)


def test_a_cut_off_file_gives_its_whole_frames_and_then_an_error(tmp_path):
    path = tmp_path / "clip.y4m"
    write_rgb(path, FRAMES, 25)
    path.write_bytes(path.read_bytes()[:-1])
    frames = read_frames(open_source(path))
    assert [next(frames).time * 25 for _ in range(2)] == [0, 1]
    with pytest.raises(VfiError, match="ends early"):
        next(frames)


def test_write_rgb_replaces_a_file_only_when_told_and_only_when_whole(tmp_path):
    path = tmp_path / "clip.mp4"
    path.write_text("mine")
    with pytest.raises(VfiError, match="already exists"):
        write_rgb(path, FRAMES, 25)
    with pytest.raises(VfiError, match=r"clip.mp4: frames must be uint8 \[64, 64, 3\]"):
        write_rgb(path, [FRAMES[0], FRAMES[1] / 255], 25, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "mine"
    write_rgb(path, FRAMES, 25, overwrite=True)
    assert len(list(read_rgb(path))) == 3
