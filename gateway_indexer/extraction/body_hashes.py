# cython: nonecheck=True, auto_pickle=False, binding=False
"""The hash by which a body is known again, and what goes into it besides the body."""

from functools import lru_cache
from typing import TYPE_CHECKING

import cython
from xxhash import xxh3_64_intdigest

from gateway_indexer.extraction.model import NO_RULES, ContentRules
from gateway_indexer.traffic.http.model import Exchange

if TYPE_CHECKING:  # Each worker would take long to load it.
    from gateway_indexer.admission.observation import PageAddress

_BEARING_ON_CONTENT = ("content-type", "content-language", "x-robots-tag")


def content_headers(exchange: Exchange) -> dict[str, str]:
    """The headers of an answer that change what its body gives."""
    headers = exchange.response_headers
    return {name: headers.get(name) for name in _BEARING_ON_CONTENT if headers.has(name)}


def content_rules(address: "PageAddress") -> ContentRules:
    if not ((site := address.site) and site.has_content_rules):
        return NO_RULES
    settings = site.settings
    by_path = site.only_follows(address.target), site.indexes_hidden(address.target)
    return ContentRules(",".join(settings.content), ",".join(settings.leave_out), *by_path)


def body_hash(body: bytes, headers: dict[str, str], rules: ContentRules) -> cython.longlong:
    """Of all that decides what a body gives. 63 bits, so that SQLite takes it as it is."""
    kind, language, robots = _BEARING_ON_CONTENT
    seed = _seed(None if rules is NO_RULES else rules, headers.get(kind), headers.get(language), headers.get(robots))
    digest: cython.ulonglong = xxh3_64_intdigest(body, seed)
    return digest >> 1


@lru_cache(16)
def _seed(rules: ContentRules | None, *values: str | None) -> int:
    headers = "\n".join(value for value in values if value is not None)
    return xxh3_64_intdigest((headers + ("" if rules in (None, NO_RULES) else repr(rules))).encode())


def coded_hash(exchange: Exchange, address: "PageAddress") -> cython.longlong:
    """Of the body as it was sent, or 0 if there is none."""
    return 0 if exchange.body is None else body_hash(exchange.body, content_headers(exchange), content_rules(address))
