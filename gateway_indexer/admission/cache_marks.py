"""The marks in `Cache-Control` by which a server says that an answer is not for sharing."""

import re
from enum import IntFlag
from functools import lru_cache

from gateway_indexer.traffic.http.model import Exchange

_MARK = re.compile(r"\b(private|no-store)\b(?!\s*=)", re.IGNORECASE)
_LONGEST_CACHED_HEADER = 256


class CacheMark(IntFlag):
    PRIVATE = 1
    NO_STORE = 2


def cache_marks(exchange: Exchange) -> int:
    """A set of `CacheMark`s."""
    header = exchange.response_headers.get("cache-control")
    return _cached_marks(header) if len(header) <= _LONGEST_CACHED_HEADER else _marks(header)


def _marks(header: str) -> int:
    words = _MARK.findall(header)
    return sum({CacheMark.PRIVATE if word.lower() == "private" else CacheMark.NO_STORE for word in words})


_cached_marks = lru_cache(64)(_marks)
