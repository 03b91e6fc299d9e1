import numpy as np
import pytest

from vfi_jax.cli.main import main
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.video.write.choosing import write_rgb


@pytest.fixture(scope="session")
def pan():
    """`pan(seed, count)` gives 64×96 frames of a texture that moves two pixels a frame."""

    def frames(seed, count):
        picture = named_scene("fading_pan", 64, 192, seed).picture(0)
        picture = np.uint8(255 * picture * (1 - 0.4 * seed % 1))
        return [picture[:, 2 * index : 2 * index + 96] for index in range(count)]

    return frames


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory, pan):
    """A dataset of two short videos, built with default flags."""
    videos, data = tmp_path_factory.mktemp("videos"), tmp_path_factory.mktemp("data")
    for seed in range(2):
        write_rgb(videos / f"{seed}.mp4", pan(seed, 14), 24)
    assert main(["dataset", str(videos), f"--data_dir={data}"]) == 0
    return data
