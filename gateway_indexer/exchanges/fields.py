# cython: boundscheck=True, wraparound=False, nonecheck=True
"""Header fields, in the form that an `Exchange` holds."""

from collections.abc import Iterable
from functools import lru_cache

from gateway_indexer.exchanges.model import Headers

_LONGEST_CACHED_TYPE = 128


def join_fields(fields: Iterable[tuple[str, str]]) -> Headers:
    values: dict[str, list[str]] = {}
    for name, value in fields:
        values.setdefault(name.strip().lower(), []).append(value.strip())
    return {name: ("; " if name == "cookie" else ", ").join(parts) for name, parts in values.items()}


def media_type_of(headers: dict[str, str]) -> str | None:
    content_type: str = headers.get("content-type", "")
    return _cached_essence(content_type) if len(content_type) <= _LONGEST_CACHED_TYPE else _essence(content_type)


def _essence(content_type: str) -> str | None:
    """Of repeated fields, browsers take the last."""
    return content_type.partition(";")[0].rpartition(",")[2].strip().lower() or None


_cached_essence = lru_cache(256)(_essence)
