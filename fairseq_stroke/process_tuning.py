"""Process-wide settings. The commands apply them; `Translator`, as a library, does not."""

import atexit
import ctypes
import functools
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MAX_DEFAULT_WORKERS = 6


def count_available_cores() -> int:
    """Return the number of CPU cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def choose_worker_count() -> int:
    """Return the default number of worker processes, each of which loads jieba's dictionary."""
    return min(_MAX_DEFAULT_WORKERS, count_available_cores())


@functools.cache
def configure_gc_and_malloc() -> None:
    """Tune the garbage collector and glibc's allocator, after torch and fairseq are imported."""
    gc.freeze()  # Their objects are never freed, and each full collection of them takes a second.
    atexit.register(_unfreeze_gc_for_triton)
    if platform.libc_ver()[0] == "glibc":
        # By default glibc unmaps large blocks, and each step then page-faults them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, (1 << 31) - 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 30)


def _unfreeze_gc_for_triton() -> None:
    """torch's optimizers import triton, which reports leaks at exit if it is never collected."""
    if "triton" in sys.modules:
        gc.unfreeze()


@contextmanager
def pause_gc_during_import() -> Iterator[None]:
    """Disable garbage collection in the block, which shortens `import torch` by a third."""
    gc.disable()
    try:
        yield
    finally:
        configure_gc_and_malloc()
        gc.enable()
