# cython: binding=False
"""Page keys are unsigned, and SQLite's integers are not."""

from repository.model import page_key


def signed(key: int) -> int:
    return key - (1 << 64) if key >> 63 else key


def unsigned(number: int) -> int:
    return number % (1 << 64)


def host_key(authority: str) -> int:
    """What the database knows a host by. Under a wildcard, the name may be one that only refused requests gave."""
    return signed(page_key(f"http://{authority}/"))
