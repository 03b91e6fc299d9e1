"""The cores and the memory that this process may use."""

import contextlib
import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us") + _limits("cpu/cpu.cfs_period_us")
    shares = [math.ceil(quota[0] / quota[1])] if len(quota) == 2 and quota[0] > 0 else []
    return min([cores or 1, *shares])


def free_memory() -> int:
    limits = _limits("memory.max") + _limits("memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *limits])


def _limits(name: str) -> list[int]:
    """A container's limits, which the machine's own figures hide. No limit reads as "max"."""
    with contextlib.suppress(OSError, ValueError):
        return [int(word) for word in (CGROUP / name).read_text().split()]
    return []
