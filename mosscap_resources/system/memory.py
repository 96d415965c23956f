"""Keeps glibc from holding on to freed memory. Other C libraries need no telling."""

import ctypes
import os
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def limit_malloc_arenas() -> None:
    """It would keep up to eight a core, each with what its own threads have freed."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, max(2, (os.cpu_count() or 1) // 2))


def trim_heap() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
