"""Tunes how a process gets its memory. Without glibc, the parts about `malloc` do nothing."""

import gc
import resource

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def is_address_space_limited() -> bool:
    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def spare_address_space() -> None:
    """glibc reserves 64 MiB for each thread's heap. Under `ulimit -v` that would leave no room for the data."""
    if is_address_space_limited():
        _call("mallopt", _M_ARENA_MAX, 1)


def favour_memory() -> None:
    """For a daemon, before it starts threads.

    By default each thread has a heap of its own, and after one large buffer each keeps twice that much for good.
    """
    _call("mallopt", _M_ARENA_MAX, 1)
    _call("mallopt", _M_MMAP_THRESHOLD, 1 << 20)
    _call("mallopt", _M_TRIM_THRESHOLD, 8 << 20)


def favour_speed(kept_bytes: int = 16 << 20) -> None:
    """For a process that builds and frees megabytes for each page or batch, and makes next to no cycles.

    By default that memory goes back to the kernel each time, only to be faulted in again.
    """
    _call("mallopt", _M_MMAP_THRESHOLD, kept_bytes // 2)
    _call("mallopt", _M_TRIM_THRESHOLD, kept_bytes)
    gc.freeze()
    gc.set_threshold(50_000)


def return_free_memory() -> None:
    """glibc keeps what lies free in the middle of its heap, so the worst burst would set the size for good."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    import ctypes

    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
