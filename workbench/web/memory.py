"""The server's use of the C allocator. Only glibc needs telling, so elsewhere these leave it alone."""

import ctypes
import gc
import sys

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_GLIBC = _LIBC if hasattr(_LIBC, "malloc_trim") else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def pool_memory() -> None:
    """Let each array reuse the last one's memory, in whichever thread: fresh memory costs more than the arithmetic."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**25)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**28)


def release_memory() -> None:
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
