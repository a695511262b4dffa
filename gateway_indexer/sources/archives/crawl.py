"""Pairs a crawl's request and response records into exchanges, which admission then judges like any others."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote

from warcio.statusandheaders import StatusAndHeadersParser

from gateway_indexer.config import urls
from gateway_indexer.sources.archives.records import BoundedLineReader, WarcError, WarcRecord, fields_of
from gateway_indexer.traffic.http.fields import Fields, media_type_of
from gateway_indexer.traffic.http.model import Exchange

MAX_UNPAIRED_RECORDS = 256
MAX_UNPAIRED_BYTES = 64 << 20
MAX_LOGIN_HOSTS = 65_536

_STATUS = re.compile(r"[2-9][0-9][0-9]\b")
_INTERIM = re.compile(r"1[0-9][0-9]\b")
_CHUNK_HEAD = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;[^\r\n]*)?\r?\n")
_LINE_END = re.compile(rb"\r?\n")
# Text has no such bytes, and compressed data has one at once.
_PLAIN_START = re.compile(rb"%PDF-|PK\x03\x04|\xd0\xcf\x11\xe0|[^\x00-\x08\x0e-\x1a\x1c-\x1f]{8,512}\Z")
_PORT = re.compile(r"[0-9]{1,5}")
_LOGIN_OF_ONE_REQUEST = re.compile(r"(basic|digest|bearer)\b", re.IGNORECASE)
# wget lists its options in the warcinfo record. Nothing in a request shows a client certificate.
_WGET_CERTIFICATE = re.compile(rb'^wget-arguments:.*"(--|-e)?\s*certificate\s*[="]', re.MULTILINE)


class _HttpMessage(NamedTuple):
    first_word: str
    rest_of_line: str
    headers: Fields
    body: io.BytesIO


class Crawl:
    """One WARC file. `client` is the address that the sites saw the crawl come from, or empty if nobody has said."""

    def __init__(self, wants_body: Callable[[Exchange], bool], counters: Counter[str], client: bytes) -> None:
        self._wants_body, self._counters, self._client = wants_body, counters, client
        self._unpaired: list[WarcRecord] = []
        self._logged_in_to: set[str] = set()
        self._has_certificate = False

    def exchanges(self, records: Iterable[WarcRecord]) -> Iterator[Exchange]:
        for request, answer in self._pairs(records):
            try:
                yield self._exchange(request, answer)
            except (WarcError, EOFError):
                self._counters["bad_warc_record"] += 1

    def _pairs(self, records: Iterable[WarcRecord]) -> Iterator[tuple[WarcRecord | None, WarcRecord]]:
        unpaired = self._unpaired
        for record in records:
            kind = record.fields.get("warc-type")
            if kind == "warcinfo":
                self._has_certificate |= bool(_WGET_CERTIFICATE.search(record.block))
            if kind not in ("request", "response", "revisit") or not record.uri.startswith(("http://", "https://")):
                continue
            other = next((other for other in reversed(unpaired) if _belong_together(record, other)), None)
            if other:
                unpaired.remove(other)
                yield (record, other) if _is_request(record) else (other, record)
                continue
            unpaired.append(record)
            while len(unpaired) > MAX_UNPAIRED_RECORDS or sum(len(r.block) for r in unpaired) > MAX_UNPAIRED_BYTES:
                if not _is_request(oldest := unpaired.pop(0)):
                    yield None, oldest
        yield from ((None, record) for record in unpaired if not _is_request(record))

    def _exchange(self, request_record: WarcRecord | None, record: WarcRecord) -> Exchange:
        answer, request = _parse(record), request_record and _parse(request_record)
        if not (status := _STATUS.match(answer.rest_of_line)):
            raise WarcError("no final status")
        url = record.uri.partition("#")[0]
        scheme, authority, _ = urls.split(url)
        method, headers = "", Fields()
        if request and _is_as_sent(request.headers):
            method, headers = request.first_word, request.headers
            if not headers.has("host"):
                headers = headers.replacing({"host": quote(authority.rpartition("@")[2], punctuation)})
            if (target := request.rest_of_line.rpartition(" ")[0]).startswith("/") and "@" not in authority:
                url = f"{scheme}://{headers.get('host')}{target}"
        exchange = Exchange(
            time=_time(record),
            client=self._client,
            server=_server(record),
            method=method,
            url=quote(url, punctuation),
            request_headers=headers,
            status=int(status[0]),
            response_headers=answer.headers,
            media_type=media_type_of(answer.headers),
            body_size=record.size - answer.body.tell(),
            logged_in=self._is_logged_in(authority, headers) or (scheme == "https" and self._has_certificate),
            server_port=_port(scheme, authority),
            tls=scheme == "https",
        )
        if self._wants_body(exchange):
            try:
                exchange.body, exchange.response_headers = _body(record, answer)
            except WarcError as fault:
                exchange.body_fault = str(fault)
        return exchange

    def _is_logged_in(self, authority: str, headers: Fields) -> bool:
        """NTLM and Negotiate log a connection in, and an archive does not say which requests shared one."""
        if len(self._logged_in_to) >= MAX_LOGIN_HOSTS:
            return True
        logins = (headers.get(name) for name in ("authorization", "proxy-authorization"))
        if any(login and not _LOGIN_OF_ONE_REQUEST.match(login) for login in logins):
            self._logged_in_to.add(authority)
        return authority in self._logged_in_to


def _is_request(record: WarcRecord) -> bool:
    return record.fields.get("warc-type") == "request"


def _is_as_sent(headers: Fields) -> bool:
    """A browser may record only a summary of its request, without the cookies. Its network layer adds these headers.

    In HTTP/2 there is no `Host`.
    """
    return headers.has("host") or headers.has("accept-encoding")


def _belong_together(first: WarcRecord, second: WarcRecord) -> bool:
    """Neither order nor URL is proof: a crawl may ask for a page before its login and again after."""
    if first.uri != second.uri or _is_request(first) == _is_request(second):
        return False
    return any(
        one.fields.get("warc-record-id") in other.fields.get("warc-concurrent-to").replace(",", " ").split()
        for one, other in ((first, second), (second, first))
    )


def _parse(record: WarcRecord) -> _HttpMessage:
    stream = io.BytesIO(record.block)
    parser, lines = StatusAndHeadersParser([], verify=False), BoundedLineReader(stream)
    head = parser.parse(lines)
    while _INTERIM.match(head.statusline):
        head = parser.parse(lines)
    return _HttpMessage(head.protocol, head.statusline, fields_of(head), stream)


def _body(record: WarcRecord, answer: _HttpMessage) -> tuple[bytes, Fields]:
    """With the headers that describe it as it is stored."""
    if record.fields.get("warc-type") == "revisit":
        raise WarcError("warc_revisit")
    if record.size > len(record.block):
        raise WarcError("body_too_large")
    if record.fields.has("warc-truncated") or record.fields.has("warc-segment-number"):
        raise WarcError("body_cut_short")
    # Some archives store a body decoded, under the headers that it was sent with.
    headers, body = answer.headers, answer.body.read()
    is_chunked = "chunked" in headers.get("transfer-encoding").lower()
    if is_chunked and (not body or _CHUNK_HEAD.match(body)):
        body = _joined_chunks(body)
    length = headers.get("content-length").partition(",")[0]
    if headers.get("content-encoding") not in ("", "identity") and _PLAIN_START.match(body, 0, 512):
        headers = Fields(field for field in headers.as_dict().items() if field[0] != "content-encoding")
    elif not is_chunked and length.isdigit() and length.lstrip("0") != str(len(body)).lstrip("0"):
        raise WarcError("body_cut_short")
    return body, headers


def _joined_chunks(body: bytes) -> bytes:
    """Trailers, which follow the last chunk, are ignored."""
    chunks: list[bytes] = []
    at = 0
    while head := _CHUNK_HEAD.match(body, at):
        if not (size := int(head[1], 16)):
            return b"".join(chunks)
        if not (end := _LINE_END.match(body, min(head.end() + size, len(body)))):
            break
        chunks.append(body[head.end() : end.start()])
        at = end.end()
    raise WarcError("bad_chunk")


def _time(record: WarcRecord) -> int:
    with suppress(ValueError):
        date = datetime.fromisoformat(record.fields.get("warc-date"))
        if (time := int(date.replace(tzinfo=date.tzinfo or UTC).timestamp() * 1e6)) > 0:
            return time
    raise WarcError("no date")


def _server(record: WarcRecord) -> bytes:
    try:
        return ip_address(record.fields.get("warc-ip-address")).packed
    except ValueError:
        return b""


def _port(scheme: str, authority: str) -> int:
    port = urls.split_authority(authority)[1]
    return int(port) if _PORT.fullmatch(port) else 443 if scheme == "https" else 80
