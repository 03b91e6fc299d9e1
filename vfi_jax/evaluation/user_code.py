"""Loads a model from the user's own Python file, and names the line where it fails."""

import contextlib
import importlib.util
import inspect
import sys
import traceback
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.models import Model


def file_of(name: str) -> Path | None:
    """The file in `FILE.py:NAME`. None for the name of one of our methods."""
    file = name if name.endswith(".py") else name.rpartition(":")[0]
    return Path(file) if file.endswith(".py") else None


def load_model(name: str) -> Model:
    """`FILE.py:NAME` is a function, a `Method`, or a class of either that takes no arguments."""
    file, _, attribute = name.rpartition(":")
    if not file.endswith(".py"):
        raise VfiError(f"{name}: name the function too, as in {name}:interpolate")
    if not Path(file).is_file():
        raise VfiError(f"{file}: no such file")
    with blamed([Path(file)]):
        model: Any = getattr(_imported(Path(file).resolve()), attribute, None)
    if model is None:
        raise VfiError(f"{file}: defines no {attribute!r}")
    if isinstance(model, type):
        _check_call(name, model, (), "a class must take no arguments")
        with blamed([Path(file)]):
            model = model()
    if not hasattr(model, "analyse"):
        _check_call(name, model, ("first", "second", "t"), "must take (first, second, t)")
    return cast(Model, model)


@contextlib.contextmanager
def blamed(files: Iterable[Path]) -> Iterator[None]:
    """Turns an error that passed through one of the files into a line that names the place."""
    names = {str(file.resolve()): file for file in files}
    try:
        yield
    except Exception as error:
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        if not (theirs := [f"{names[file]}:{line}" for file, line in places if file in names]):
            raise
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise VfiError(f"{theirs[-1]}: {cause}") from error


def _imported(file: Path) -> ModuleType:
    """Runs the file once. As for a script, the modules beside it can be imported."""
    name = f"vfi_user_{zlib.crc32(bytes(file) + file.read_bytes()):x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.path.insert(0, str(file.parent))
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _check_call(name: str, target: object, arguments: tuple[str, ...], rule: str) -> None:
    try:
        inspect.signature(target).bind(*arguments)  # type: ignore[arg-type]
    except TypeError as error:
        raise VfiError(f"{name}: {rule} ({error})") from error
    except ValueError:  # Compiled code may have no signature.
        return
