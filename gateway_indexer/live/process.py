"""What the daemon asks of the C library about its own process."""

import ctypes

_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 4

_libc = ctypes.CDLL(None)


def keep_capabilities_from_children() -> None:
    _libc.prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)


def return_free_memory() -> None:
    """glibc keeps what lies free in the middle of its heap, so the worst burst would set the size for good."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
