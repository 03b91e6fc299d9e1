"""Keeps compiled programs between runs, and says when a run has to compile."""

import contextlib
import functools
import os
import zlib

from vfi_jax.cli.progress import say
from vfi_jax.compile_cache import default_folder, prune

# How zlib's streams begin, which is how JAX stores an entry unless zstd is installed.
ZLIB_MARK = b"\x78"


def use_compile_cache() -> None:
    """For the methods' programs. JAX_COMPILATION_CACHE_DIR moves the cache."""
    from vfi_jax import programs
    from vfi_jax.cli.precompile import precompile
    from vfi_jax.machine import usable_cores

    once = functools.cache(lambda: say("compiling for this frame size; later runs reuse it"))
    programs.use_compile_cache(notice=once)
    if usable_cores() > 1:
        programs.policy.precompile = functools.partial(precompile, once)


def use_training_cache() -> None:
    """A training step may span devices, so JAX's own cache keeps it. Call this before compiling."""
    import jax

    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = default_folder() / "training"
    with contextlib.suppress(OSError):  # A container may have no home to write in.
        for level in (folder.parent, folder):
            level.mkdir(0o700, parents=True, exist_ok=True)
        prune(folder, "*")
        # JAX writes in place and never replaces an entry, so one that was cut short would stay.
        for path in folder.iterdir():
            if _is_cut_short(path.read_bytes()):
                path.unlink()
        jax.config.update("jax_compilation_cache_dir", str(folder))


def _is_cut_short(entry: bytes) -> bool:
    try:
        zlib.decompress(entry)
    except zlib.error:
        return ZLIB_MARK.startswith(entry[:1])
    return False
