"""Header fields that a library has parsed, in the form that an `Exchange` holds."""

from collections.abc import Iterable

from gateway_indexer.exchanges.model import Headers


def join_fields(fields: Iterable[tuple[str, str]]) -> Headers:
    values: dict[str, list[str]] = {}
    for name, value in fields:
        values.setdefault(name.strip().lower(), []).append(value.strip())
    return {name: ("; " if name == "cookie" else ", ").join(parts) for name, parts in values.items()}


def media_type_of(headers: Headers) -> str | None:
    return headers.get("content-type", "").partition(";")[0].rpartition(",")[2].strip().lower() or None
