"""Reads trained weights from a file, a checkpoint or a workdir, and writes the file.

Neither format can run code, and both name the method and the network they are for.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import Array, PyTree

from vfi_jax.errors import VfiError
from vfi_jax.outputs import PathName
from vfi_jax.storage import absolute, as_path, write_whole

Params: TypeAlias = PyTree[Array | np.ndarray]

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "shipped"
HEADER_KEY = "vfi_jax"
CHECKPOINTS = "checkpoints"


class Weights(NamedTuple):
    method: str
    model: dict[str, Any]
    """The `model` section of the training config."""
    params: Params
    """Nested dicts of float32 arrays, as a Flax module's "params"."""

    def checksum(self) -> str:
        digest = hashlib.sha256(json.dumps([self.method, self.model], sort_keys=True).encode())
        for name, array in sorted(_flat(self.params).items()):
            digest.update(f"{name}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()[:16]


def shipped_path(method: str) -> Path:
    return SHIPPED / f"{method}.safetensors"


def named_weights(name: str) -> Path:
    """The file or checkpoint that `--weights` means. A method's name gives its shipped weights."""
    path = as_path(name)
    if name.isidentifier() and not path.exists() and shipped_path(name).exists():
        return shipped_path(name)
    return _find(path)


def load_weights(path: PathName) -> Weights:
    """A workdir gives its newest checkpoint."""
    path = _find(as_path(path))
    try:
        header, params = _read_checkpoint(path) if path.is_dir() else _read_file(path)
        flat = _flat(params)
        weights = Weights(header["config"]["method"], header["config"]["model"], _nested(flat))
        if not (isinstance(weights.method, str) and isinstance(weights.model, dict)):
            raise TypeError("the header names no method or no network")
        is_intact = header["checksum"] == weights.checksum()
    except (VfiError, PermissionError):
        raise
    except Exception as error:  # Orbax and TensorStore raise plain Exceptions.
        raise VfiError(f"{path}: damaged, or not weights of vfi_jax ({gist(error)})") from error
    if not all(np.isfinite(array).all() for array in flat.values()):
        raise VfiError(f"{path}: the weights are not finite")
    if not is_intact:
        raise VfiError(f"{path}: damaged: the weights do not match their checksum")
    return weights


def save_weights(weights: Weights, path: PathName, *, overwrite: bool = False) -> None:
    write_whole(as_path(path), serialise(weights), overwrite=overwrite)


def serialise(weights: Weights) -> bytes:
    header = make_header(weights, {"method": weights.method, "model": weights.model})
    return safetensors.numpy.save(_flat(weights.params), {HEADER_KEY: json.dumps(header)})


def check_params(weights: Weights, init: Callable[[Array], Params]) -> None:
    """Refuses weights whose names or shapes are not those of `init(key)`, which is only traced."""
    if is_shipped(weights):  # Tracing would add a second to every start.
        return
    try:
        wanted = _by_name(jax.eval_shape(lambda: init(jax.random.key(0))))
    except Exception as error:  # Any layer may object to a config that a file made up.
        raise VfiError(f"the weights are for an impossible network ({gist(error)})") from error
    given = _by_name(weights.params)
    faults = [
        *(f"lack {name}" for name in sorted(wanted.keys() - given.keys())),
        *(f"have the unknown {name}" for name in sorted(given.keys() - wanted.keys())),
        *(
            f"have {name} in the shape {given[name].shape}, not {wanted[name].shape}"
            for name in sorted(wanted.keys() & given.keys())
            if given[name].shape != wanted[name].shape
        ),
    ]
    if faults:
        more = f", and {len(faults) - 1} more" if len(faults) > 1 else ""
        raise VfiError(f"the weights do not fit their {weights.method}: they {faults[0]}{more}")


def make_header(weights: Weights, config: Mapping[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "config": config, "checksum": weights.checksum()}


def checkpoints_in(workdir: Path) -> list[Path]:
    """The whole ones, oldest first."""
    import orbax.checkpoint as ocp  # Slow to import, and a weights file does without.

    folder = workdir / CHECKPOINTS
    whole = ocp.utils.checkpoint_steps_paths(absolute(folder)) if folder.is_dir() else []
    return [folder / n for n in sorted((p.name for p in whole if p.name.isdecimal()), key=int)]


def read_checkpoint_header(checkpoint: Path) -> dict[str, Any]:
    return _parse_header((checkpoint / "header" / "metadata").read_text(), checkpoint)


def gist(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:120]


def _find(path: Path) -> Path:
    if not path.exists():
        raise VfiError(f"{path}: no such weights file, checkpoint or workdir")
    if not path.is_dir():
        if not path.is_file():  # A pipe would be waited on for ever.
            raise VfiError(f"{path}: not a regular file")
        return path
    if (path / "header").exists() or (path / "params").exists():
        return path
    workdir = path.parent if path.name == CHECKPOINTS else path
    if not (found := checkpoints_in(path) or checkpoints_in(workdir)):
        raise VfiError(f"{path}: holds no checkpoint")
    return found[-1]


def _read_checkpoint(checkpoint: Path) -> tuple[dict[str, Any], Params]:
    import orbax.checkpoint as ocp
    from etils import epath

    header, folder = read_checkpoint_header(checkpoint), epath.Path(absolute(checkpoint) / "params")
    reader = ocp.PyTreeCheckpointHandler()
    # As NumPy arrays, so that the devices which wrote them do not matter.
    on_host = ocp.RestoreArgs(restore_type=np.ndarray)
    restore_args = jax.tree.map(lambda _: on_host, dict(reader.metadata(folder)))
    return header, reader.restore(folder, args=ocp.args.PyTreeRestore(restore_args=restore_args))


def _read_file(path: Path) -> tuple[dict[str, Any], Params]:
    # The header comes first, so that a film given by mistake is not read into memory.
    header = _file_header(path)
    return header, _nested(safetensors.numpy.load(path.read_bytes()))


def _file_header(path: Path) -> dict[str, Any]:
    """A safetensors file opens with the length of its JSON index, and then that index."""
    with path.open("rb") as file:
        index = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 2**24)))
    return _parse_header(index["__metadata__"][HEADER_KEY], path)


def _parse_header(text: str, path: Path) -> dict[str, Any]:
    header = json.loads(text)
    if (version := header["format_version"]) > FORMAT_VERSION:
        raise VfiError(f"{path}: format version {version} needs a newer vfi_jax")
    return header


def is_shipped(weights: Weights) -> bool:
    path = shipped_path(weights.method)
    return path.exists() and _file_header(path)["checksum"] == weights.checksum()


def _by_name(params: Params) -> dict[str, Any]:
    """Flax can do this too, but is slow to import."""
    leaves = jax.tree.leaves_with_path(params)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _flat(params: Params) -> dict[str, np.ndarray]:
    flat = _by_name(params)
    with np.errstate(over="ignore", invalid="ignore"):  # It is refused as not finite.
        return {name: np.asarray(array, np.float32, order="C") for name, array in flat.items()}


def _nested(flat: dict[str, np.ndarray]) -> Params:
    nested: dict[str, Any] = {}
    for name, array in flat.items():
        *modules, last = name.split("/")
        functools.reduce(lambda tree, key: tree.setdefault(key, {}), modules, nested)[last] = array
    return nested
