"""Jitted functions whose executables are kept, so that a later run neither traces nor compiles."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import os
import pickle
import platform
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import serialize_executable

from vfi_jax.compile_cache import CompileCache, default_folder
from vfi_jax.version import version as release

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Executables in memory, for each program. One of the painting takes a few MiB.
MOST_LOADED = 8
# A small program is compiled sooner than this, and is not worth a notice.
QUIET_SECONDS = 0.5

# Puts whole loops into CUDA graphs. Launching each turn from the host takes over twice as long.
GPU_OPTIONS: dict[str, str | bool] = {
    "xla_gpu_enable_command_buffer": (
        "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,WHILE,CONDITIONAL,DYNAMIC_SLICE_FUSION"
    )
}


@dataclasses.dataclass
class Policy:
    """How this process comes by its executables."""

    cache: CompileCache | None = None
    notice: Callable[[], None] | None = None
    precompile: Callable[[str, Callable[[], Any]], None] = lambda name, work: None
    """May fill the cache for a named rehearsal, before it begins."""


policy = Policy()


class _ThisThread(threading.local):
    rehearsed: list[Future[jax.stages.Compiled]] | None = None
    hit_jax_cache = False


_this_thread = _ThisThread()


def use_compile_cache(
    folder: str | os.PathLike[str] | None = None, *, notice: Callable[[], None] | None = None
) -> None:
    """Keeps compiled programs from now on, by default in the user's cache folder.

    `notice` is called whenever a program is missing there and takes a while to compile.
    """
    policy.cache, policy.notice = CompileCache(Path(folder) if folder else default_folder()), notice


def program(
    static: int = 0,
) -> Callable[[Callable[Arguments, Result]], "Program[Arguments, Result]"]:
    """Use it like `jax.jit`, on a function of positional arguments.

    The first `static` of them are hashable constants, with a `repr` that says all about them.
    """
    return functools.partial(Program, static=static)  # type: ignore[return-value]


def rehearse(work: Callable[[], Any], name: str = "") -> None:
    """Loads or compiles, side by side, all the programs that `work` would call.

    Works of the same `name` share most of theirs, and can be pickled.
    """
    if name:
        policy.precompile(name, work)
    started: list[Any] = []
    _this_thread.rehearsed = started
    try:
        jax.eval_shape(lambda: work())  # A new function, since JAX traces each only once.
    finally:
        _this_thread.rehearsed = None
    wait(started)


class _Signature(NamedTuple):
    """All that one executable is specialised to."""

    constants: tuple[Any, ...]
    structure: Any
    arrays: tuple[tuple[tuple[int, ...], np.dtype], ...]
    device: Any
    x64: bool


class _Version(NamedTuple):
    results: Future[Any]
    """Their shapes, which are known long before the executable."""
    executable: Future[jax.stages.Compiled]


class Program(Generic[Arguments, Result]):
    """Safe to call from several threads. Under a trace it is an ordinary jitted function."""

    def __init__(self, function: Callable[Arguments, Result], static: int) -> None:
        functools.update_wrapper(self, function)
        self.name = f"{function.__module__}.{function.__qualname__}"
        self._function = _in_full_precision(function)
        self.jitted = jax.jit(self._function, static_argnums=range(static))
        self.static = static
        self._versions: collections.OrderedDict[_Signature, _Version] = collections.OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> Result:
        if (signature := self._signature(arguments)) is None:
            return self.jitted(*arguments)
        version = self._version(signature)
        if _this_thread.rehearsed is None:
            return version.executable.result()(*arguments[self.static :])
        _this_thread.rehearsed.append(version.executable)
        return jax.tree.map(lambda s: jnp.zeros(s.shape, s.dtype), version.results.result())

    def is_new(self, *arguments: Any) -> bool:
        """Whether this call would have to load or compile an executable."""
        signature = self._signature(arguments)
        return signature is not None and signature not in self._versions

    def _signature(self, arguments: tuple[Any, ...]) -> _Signature | None:
        """None for a call that is traced, or spread over devices."""
        leaves, structure = jax.tree.flatten(arguments[self.static :])
        devices = set()
        for leaf in leaves:
            if isinstance(leaf, jax.core.Tracer):
                if _this_thread.rehearsed is None:
                    return None
            elif isinstance(leaf, jax.Array) and leaf.committed:
                devices |= leaf.devices()
        if len(devices) > 1 or jax.config.jax_disable_jit:
            return None
        device = devices.pop() if devices else jax.config.jax_default_device
        if device is None or isinstance(device, str):
            device = jax.local_devices(backend=device)[0]
        arrays = tuple((kind.shape, kind.dtype) for kind in map(jax.typeof, leaves))
        constants = arguments[: self.static]
        return _Signature(constants, structure, arrays, device, jax.config.jax_enable_x64)

    def _version(self, signature: _Signature) -> _Version:
        with self._lock:
            if signature not in self._versions:
                self._versions[signature] = version = _Version(Future(), Future())
                # On a thread of its own, which no caller's trace reaches and no exit waits for.
                threading.Thread(target=self._make, args=(signature, version), daemon=True).start()
                if len(self._versions) > MOST_LOADED:
                    self._versions.popitem(last=False)
            self._versions.move_to_end(signature)
            return self._versions[signature]

    def _make(self, signature: _Signature, version: _Version) -> None:
        try:
            with jax.enable_x64(signature.x64), jax.default_device(signature.device):
                executable = self._load(signature, version) or self._compile(signature, version)
            version.executable.set_result(executable)
        except BaseException as error:
            with self._lock:
                self._versions.pop(signature, None)
            for future in version:
                if not future.done():
                    future.set_exception(error)

    def _load(self, signature: _Signature, version: _Version) -> jax.stages.Compiled | None:
        if policy.cache is None or (entry := policy.cache.read(self._key(signature))) is None:
            return None
        with contextlib.suppress(Exception):  # Whatever is wrong with it, compiling replaces it.
            results, (code, inputs, outputs) = pickle.loads(entry)
            version.results.set_result(results)
            device = signature.device
            return serialize_executable.deserialize_and_load(
                code, inputs, outputs, device.client, [device]
            )
        return None

    def _compile(self, signature: _Signature, version: _Version) -> jax.stages.Compiled:
        # JAX holds what it derives from a function for as long as that lives, so this one is new.
        def function(*arguments: Any) -> Result:
            return self._function(*signature.constants, *arguments)

        cache, timer = policy.cache, threading.Timer(QUIET_SECONDS, policy.notice or (lambda: None))
        function.__name__ = self.name + (f".kept.{release()}" if cache else "")
        timer.start()
        try:
            shapes = (jax.ShapeDtypeStruct(*array) for array in signature.arrays)
            traced = jax.jit(function).trace(*signature.structure.unflatten(shapes))
            results = jax.tree.map(lambda s: _Shape(s.shape, s.dtype), traced.out_info)
            if not version.results.done():
                version.results.set_result(results)
            options = GPU_OPTIONS if signature.device.platform == "gpu" else None
            executable = traced.lower().compile(options)
        finally:
            timer.cancel()
        # An executable that came from JAX's own cache would be stored without its machine code.
        if cache and not _this_thread.hit_jax_cache:
            entry = (results, serialize_executable.serialize(executable))
            cache.write(self._key(signature), pickle.dumps(entry))
        return executable

    def _key(self, signature: _Signature) -> str:
        device = signature.device
        target = (device.device_kind, device.id, device.client.platform_version)
        return cache_key(self.name, signature._replace(device=target))


def cache_key(*described: Any) -> str:
    return hashlib.sha256(repr((described, _toolchain())).encode()).hexdigest()


def _in_full_precision(function: Callable[..., Result]) -> Callable[..., Result]:
    """Accelerators round products to 16 or 19 bits by default, and would stray from the CPU."""

    @functools.wraps(function)
    def precise(*arguments: Any) -> Result:
        with jax.default_matmul_precision("float32"):
            return function(*arguments)

    return precise


class _Shape:
    """A leaf that can be pickled, which a `jax.ShapeDtypeStruct` with a sharding cannot."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.shape, self.dtype = shape, dtype


@functools.cache
def _toolchain() -> tuple[Any, ...]:
    """What an executable depends on besides its signature."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    libraries = [release(name) for name in ("jax", "jaxlib", "flax", "optax")]
    processor = platform.machine(), np.show_config("dicts").get("SIMD Extensions")
    return digest.hexdigest(), libraries, processor, os.environ.get("XLA_FLAGS")


def _on_event(event: str, **_: object) -> None:
    _this_thread.hit_jax_cache |= event == "/jax/compilation_cache/cache_hits"


jax.monitoring.register_event_listener(_on_event)
