"""Tunes how the process takes and frees memory."""

import atexit
import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8
MADV_HUGEPAGE = 14
# So much of the heap may lie in huge pages. More would add half a gigabyte to a 4K job.
HUGE_BYTES = 2**29


def reuse_memory() -> None:
    # XLA allocates a program's scratch space on every call. By default glibc maps it afresh and
    # unmaps it afterwards, and the page faults cost about as much as drawing the frame.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in ((M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1), (M_ARENA_MAX, 1)):
            libc.mallopt(option, value)
        _ask_for_huge_pages(libc)


def _ask_for_huge_pages(libc: ctypes.CDLL) -> None:
    """They spare most first touches their page faults."""
    libc.valloc.restype = ctypes.c_void_p
    heap = ctypes.c_void_p(libc.valloc(HUGE_BYTES))
    libc.madvise(heap, HUGE_BYTES, MADV_HUGEPAGE)
    libc.free(heap)


def collect_seldom() -> None:
    # Importing and tracing make millions of lasting objects. Searching them all for cycles, again
    # and again and once more at exit, would take a fifth of the start-up.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
