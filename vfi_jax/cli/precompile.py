"""Compiles a canvas's programs in a process of its own, and leaves them in the cache.

A command has one heap (see `allocator`), for whose lock the compiler's threads would queue.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable

import jax

from vfi_jax import programs
from vfi_jax.cli.allocator import collect_seldom
from vfi_jax.compile_cache import CompileCache, default_folder

_lock = threading.Lock()


def precompile(notice: Callable[[], None], name: str, work: Callable[[], object]) -> None:
    """Tries once for each name. Whatever it fails to leave is compiled in this process."""
    if jax.default_backend() != "cpu" or jax.process_count() > 1:
        return
    cache, key = CompileCache(default_folder()), programs.cache_key(name)
    with _lock:
        if cache.read(key) is not None:
            return
        cache.write(key, b"")
        if cache.read(key) is not None:
            notice()
            # Without -P, a Python file among the user's videos could be imported.
            command = [sys.executable, "-P", "-m", __name__]
            subprocess.run(command, input=pickle.dumps(work), capture_output=True, check=False)


if __name__ == "__main__":
    from vfi_jax.cli.compiling import use_compile_cache

    collect_seldom()
    use_compile_cache()
    programs.rehearse(pickle.load(sys.stdin.buffer))
