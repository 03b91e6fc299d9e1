"""Names the contenders: a peer, or one of ours as `METHOD[:PRESET]`, where `vfi` is the default."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import peers

HAS_PYAV = importlib.util.find_spec("av") is not None


def available(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if name not in peers.PEERS or peers.is_installed(name):
            yield name
        else:
            print(f"{name} is not installed, and is left out", file=sys.stderr)


def method_and_preset(name: str) -> tuple[str | None, str]:
    method, _, preset = name.partition(":")
    return None if method == "vfi" else method, preset or "quality"


def worker_command(name: str, source: Path) -> list[str]:
    return [sys.executable, "-m", "benchmarks.worker", name, str(source)]


def vfi_command(name: str, source: Path, target: Path | str, factor: int = 2) -> list[str]:
    method, preset = method_and_preset(name)
    flags = [
        f"--factor={factor}",
        f"--preset={preset}",
        *([f"--method={method}"] if method else []),
    ]
    return [sys.executable, "-m", "vfi_jax.cli", "interpolate", str(source), str(target), *flags]


def doubling_command(name: str, source: Path) -> list[str]:
    """A process that writes the y4m `source` to its standard output at twice the rate."""
    if name in peers.COMMANDS:
        return peers.COMMANDS[name](source)
    if name in peers.PEERS or not HAS_PYAV:
        return worker_command(name, source)
    return vfi_command(name, source, "-")
