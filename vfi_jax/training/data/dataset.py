"""The TFDS dataset of frame windows, written and read without TensorFlow or the network."""

import contextlib
import functools
import io
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow_datasets as tfds
from tensorflow_datasets.proto import tf_example_pb2

from vfi_jax.errors import VfiError
from vfi_jax.outputs import OutputFolder
from vfi_jax.storage import is_remote, upload
from vfi_jax.training.data.window import Window

# Left alone, TFDS asks Google Cloud Storage and the cloud metadata server about every dataset.
os.environ.setdefault("NO_GCE_CHECK", "true")
tfds.core.utils.gcs_utils._is_gcs_disabled = True

NAME = "frame_windows"
FORMAT_VERSION = "1.0.0"
INDEX = "dataset_info.json"
FILE_NAMES = rf"{FORMAT_VERSION}(/({INDEX}|features\.json|{NAME}-\w+\.array_record-\d+-of-\d+))?"
RECORDS_PER_SHARD = 512


class Record(NamedTuple):
    source: str
    frames: list[Path]
    """PNG files."""


class Splits(NamedTuple):
    train: list[Record]
    validation: list[Record]


# Not a GeneratorBasedBuilder, whose shuffler needs TensorFlow once a split passes 1 GB.
class FrameWindows(tfds.core.dataset_builder.ShardBasedBuilder):
    """Consecutive frames of one shot."""

    VERSION = tfds.core.Version(FORMAT_VERSION)

    def __init__(self, splits: Splits, data_dir: Path) -> None:
        self._splits = splits
        super().__init__(data_dir=data_dir, file_format="array_record")

    def _info(self) -> tfds.core.DatasetInfo:
        frames = tfds.features.Sequence(tfds.features.Image(encoding_format="png"))
        features = tfds.features.FeaturesDict({"frames": frames, "source": tfds.features.Text()})
        return tfds.core.DatasetInfo(builder=self, description=self.__doc__, features=features)

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Callable[[], Any]]]:
        return {name: _shards(name, records) for name, records in self._splits._asdict().items()}


def _shards(split: str, records: list[Record]) -> list[Callable[[], Any]]:
    if not records:
        raise VfiError(f"nothing usable is left for the {split} split")

    def shard(start: int) -> Iterator[tuple[int, dict[str, Any]]]:
        for key, (source, frames) in enumerate(records[start : start + RECORDS_PER_SHARD], start):
            yield key, {"frames": frames, "source": source.encode(errors="replace")}

    return [functools.partial(shard, n) for n in range(0, len(records), RECORDS_PER_SHARD)]


def build_dataset(
    read: Callable[[Path], Splits], data_dir: Path, overwrite: bool, reads: Sequence[Path] = ()
) -> None:
    """Writes what `read(scratch_folder)` gives. An older dataset stays until the new is whole."""
    target = data_dir / NAME
    if is_remote(target):
        _build_and_upload(read, target / FORMAT_VERSION, overwrite)
        return
    options = {"overwrite": overwrite, "parents": True, "trust_names": True}
    with OutputFolder(target, FILE_NAMES, reads=reads, **options).writing() as staged:  # type: ignore[arg-type]
        _build(read, staged.parent).rename(staged / FORMAT_VERSION)


def _build(read: Callable[[Path], Splits], scratch: Path) -> Path:
    tfds.disable_progress_bar()
    with contextlib.redirect_stdout(io.StringIO()):  # TFDS talks of downloads and TensorFlow.
        FrameWindows(read(scratch), scratch).download_and_prepare(
            download_config=tfds.download.DownloadConfig(try_download_gcs=False)
        )
    return scratch / NAME / FORMAT_VERSION


def _build_and_upload(read: Callable[[Path], Splits], folder: Path, overwrite: bool) -> None:
    """A bucket cannot swap folders. The index goes last, so part of a dataset is never read."""
    if (folder / INDEX).exists() and not overwrite:
        raise VfiError(f"{folder}: it already exists; use --overwrite to replace it")
    with tempfile.TemporaryDirectory() as scratch:
        files = sorted(_build(read, Path(scratch)).iterdir(), key=lambda file: file.name == INDEX)
        (folder / INDEX).unlink(missing_ok=True)
        for old in list(folder.iterdir()) if folder.is_dir() else []:
            if re.fullmatch(FILE_NAMES, f"{FORMAT_VERSION}/{old.name}"):
                old.unlink()
        for file in files:
            upload(file, folder / file.name)


class Windows(Sequence[Window]):
    """One split of the dataset under `data_dir`, read at random."""

    def __init__(self, data_dir: Path, split: str) -> None:
        folder = data_dir / NAME / FORMAT_VERSION
        if not folder.is_dir():
            if versions := sorted((data_dir / NAME).glob("*.*.*")):
                raise VfiError(f"{versions[-1]}: this dataset format needs a newer vfi_jax")
            raise VfiError(f"{data_dir}: no dataset here; build one with `vfi dataset`")
        try:
            self._records = tfds.builder_from_directory(folder).as_data_source(
                split, deserialize_method=tfds.decode.DeserializeMethod.RAW_BYTES
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise VfiError(f"{folder}: damaged dataset; build it again ({error})") from error
        self._folder = folder

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        try:
            record = self._records[range(len(self))[int(index)]]
        except (OSError, ValueError, RuntimeError) as error:
            raise VfiError(f"{self._folder}: damaged dataset; build it again ({error})") from error
        fields = tf_example_pb2.Example.FromString(record).features.feature
        frames, source = (list(fields[name].bytes_list.value) for name in ("frames", "source"))
        return Window(frames, source[0].decode())
