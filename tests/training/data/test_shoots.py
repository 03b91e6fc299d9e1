import numpy as np

from vfi_jax.training.data.dataset import Windows
from vfi_jax.video.write import write_rgb


def test_the_videos_of_one_folder_stay_on_one_side_of_the_split(tmp_path, pan, run_vfi):
    names = ["a.mp4", "b/1.mp4", "b/2.mp4", *(f"many/{k}.mp4" for k in range(9))]
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        write_rgb(tmp_path / "in" / name, pan(0, 3), 24)
    run_vfi("dataset", tmp_path / "in", f"--data_dir={tmp_path / 'data'}", "--window=3")
    assert {w.source for w in Windows(tmp_path / "data", "validation")} == {"b/1.mp4", "b/2.mp4"}


def test_upright_video_gives_upright_records_and_no_more_than_asked(tmp_path, pan, run_vfi):
    for seed in range(2):
        write_rgb(tmp_path / f"{seed}.mp4", [f.swapaxes(0, 1).copy() for f in pan(seed, 12)], 24)
    flags = "--window=3", "--size=48x32", "--crops=1", "--runs=2"
    run_vfi("dataset", tmp_path, f"--data_dir={tmp_path / 'data'}", *flags)
    assert np.shape([list(w) for w in Windows(tmp_path / "data", "train")]) == (2, 3, 48, 32, 3)
