import os
import re
import types

import fsspec
import numpy as np
import pytest
from fsspec.implementations.local import LocalFileSystem

from vfi_jax import storage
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
def videos(tmp_path_factory, pan):
    """A folder of two short videos."""
    folder = tmp_path_factory.mktemp("videos")
    for seed in range(2):
        write_rgb(folder / f"{seed}.mp4", pan(seed, 14), 24)
    return folder


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory, videos):
    """Their dataset, built with default flags."""
    data = tmp_path_factory.mktemp("data")
    assert main(["dataset", str(videos), f"--data_dir={data}"]) == 0
    return data


class StandIn(LocalFileSystem):
    """Serves `az://PATH` from the local folder /PATH. As in a bucket, nothing can be appended."""

    protocol = "az"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(local(path))

    def _open(self, path, mode="rb", **options):
        assert "a" not in mode
        return super()._open(path, mode, **options)

    def glob(self, path, **options):
        return [found.lstrip("/") for found in super().glob(path, **options)]


def local(path):
    return re.sub("^az:/+", "/", os.fspath(path))


@pytest.fixture
def bucket(tmp_path_factory, monkeypatch):
    """A URL that only `etils.epath` can open, and the local folder behind it.

    Its scheme is not gs://, which libraries would take to the cloud. TensorStore and ArrayRecord
    open a bucket natively, and get the local name here.
    """
    from array_record.python import array_record_module
    from orbax.checkpoint._src.serialization import tensorstore_utils

    fsspec.register_implementation("az", StandIn, clobber=True)
    monkeypatch.setattr(storage, "SCHEMES", ("az",))
    for module, name in (
        (array_record_module, "ArrayRecordReader"),
        (tensorstore_utils, "build_kvstore_tspec"),
    ):
        native = getattr(module, name)
        monkeypatch.setattr(module, name, lambda p, *a, f=native, **k: f(local(p), *a, **k))
    folder = tmp_path_factory.mktemp("bucket")
    return types.SimpleNamespace(url=f"az:/{folder}", folder=folder)
