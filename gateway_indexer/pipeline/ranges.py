"""Puts together a document that was fetched in ranges."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from gateway_indexer.traffic.http.dates import SECOND, parse_date
from gateway_indexer.traffic.http.fields import trimmed_fields
from gateway_indexer.traffic.http.model import Exchange
from gateway_indexer.traffic.http.packing import pack, unpack

MAX_DOCUMENT_BYTES = 32 << 20
MAX_HELD_BYTES = 48 << 20
MAX_DOCUMENTS = 256
MAX_PIECES = 1024
MULTIPART = "multipart/byteranges"

_CONTENT_RANGE = re.compile(r"bytes (\d{1,12})-(\d{1,12})/(\d{1,12})", re.IGNORECASE)
_PART_HEAD = re.compile(rb"\s{0,8}--[^\r\n]{1,80}\r\n((?:[^\r\n]{1,1024}\r\n){1,16})\r\n")
# Pieces that differ in any of these are not parts of one answer.
_SHARED_HEADERS = ("content-encoding", "cache-control", "x-robots-tag", "vary")


@dataclass(slots=True)
class _Document:
    content_type: str = ""
    pieces: dict[int, bytes] = field(default_factory=dict)
    size: int = 0


class Ranges:
    """Give it only answers to anonymous requests. Past a limit, the document that has waited longest is dropped."""

    def __init__(self, counters: Counter[str]) -> None:
        self._counters = counters
        self._documents: dict[tuple[object, ...], _Document] = {}
        self._held_bytes = 0

    def add(self, key: int, exchange: Exchange) -> Exchange | None:
        """Take a 206. Once the ranges cover the document, give the 200 that they add up to."""
        headers = exchange.response_headers
        if not (validator := _strong_validator(exchange)):
            return None
        for content_type, start, total, data in _pieces(exchange):
            if total > MAX_DOCUMENT_BYTES:
                self._counters["ranges_dropped"] += 1
                return None
            identity = (key, validator, total, *map(headers.get, _SHARED_HEADERS))
            document = self._documents.setdefault(identity, _Document())
            document.content_type = document.content_type or content_type
            if (growth := len(data) - len(document.pieces.get(start, b""))) > 0:
                document.pieces[start] = data
                document.size += growth
                self._held_bytes += growth
            if document.size >= total and (body := _joined(document.pieces, total)) is not None:
                self._forget(identity)
                media_type = document.content_type.partition(";")[0].strip().lower()
                headers = headers.replacing({"content-type": document.content_type})
                [whole] = unpack(*pack([exchange]))  # A copy
                whole.status, whole.response_headers, whole.media_type, whole.body = 200, headers, media_type, body
                return whole
            self._keep_limits(identity)
        return None

    def _keep_limits(self, newest: tuple[object, ...]) -> None:
        if len(self._documents[newest].pieces) > MAX_PIECES:
            self._forget(newest)
            self._counters["ranges_dropped"] += 1
        while self._held_bytes > MAX_HELD_BYTES or len(self._documents) > MAX_DOCUMENTS:
            self._forget(next(iter(self._documents)))
            self._counters["ranges_dropped"] += 1

    def _forget(self, identity: tuple[object, ...]) -> None:
        self._held_bytes -= self._documents.pop(identity).size


def _strong_validator(exchange: Exchange) -> str:
    headers = exchange.response_headers
    if etag := headers.get("etag"):
        return "" if etag.startswith("W/") else etag
    # RFC 9110, 8.8.2.2: a date is strong once the second that it names has passed.
    modified = headers.get("last-modified")
    return modified if 0 < parse_date(modified) <= parse_date(headers.get("date")) - SECOND else ""


def _pieces(exchange: Exchange) -> Iterator[tuple[str, int, int, bytes]]:
    """The content type, start, document size and bytes of each range in an answer."""
    body, headers, at = exchange.body or b"", exchange.response_headers, 0
    while at < len(body):
        if exchange.media_type == MULTIPART:
            if not (head := _PART_HEAD.match(body, at)):
                return
            fields = (line.partition(":") for line in head[1].decode("latin-1").split("\r\n"))
            headers = trimmed_fields((name, value) for name, _, value in fields)
            at = head.end()
        if not (stated := _CONTENT_RANGE.fullmatch(headers.get("content-range"))):
            return
        first, last, total = map(int, stated.groups())
        end = at + last + 1 - first
        if not first <= last < total or end > len(body) or (exchange.media_type != MULTIPART and end < len(body)):
            return
        yield headers.get("content-type"), first, total, body[at:end]
        at = end


def _joined(pieces: dict[int, bytes], total: int) -> bytes | None:
    """The document, if the pieces cover it and agree wherever they overlap."""
    starts, reach = sorted(pieces), 0
    for start in starts:
        if start > reach:
            return None
        reach = max(reach, start + len(pieces[start]))
    if reach < total:
        return None
    whole = bytearray()
    for start in starts:
        overlap = min(len(whole) - start, len(pieces[start]))
        if whole[start : start + overlap] != pieces[start][:overlap]:
            return None
        whole += pieces[start][overlap:]
    return bytes(whole)
