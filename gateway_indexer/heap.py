"""Tunes how a process gets its memory. Without glibc, the parts about `malloc` do nothing."""

import gc
import resource

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def spare_address_space() -> None:
    """glibc reserves 64 MiB for each thread's heap. Under `ulimit -v` that would leave no room for the data."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        _set(_M_ARENA_MAX, 1)


def favour_speed() -> None:
    """For a process that builds and frees megabytes for each page or batch, and makes next to no cycles.

    By default that memory goes back to the kernel each time, only to be faulted in again.
    """
    _set(_M_MMAP_THRESHOLD, 8 << 20)
    _set(_M_TRIM_THRESHOLD, 16 << 20)
    gc.freeze()
    gc.set_threshold(50_000)


def _set(option: int, value: int) -> None:
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(option, value)
