# cython: infer_types=True
"""Knowing a page without parsing it, when its body differs from the last one only in nonces.

Content systems put a request's id, a time or a form's token in each answer. A nonce here is a token with a digit that
has already changed on this page, and changed none of its content.
"""

from __future__ import annotations

import time
from collections import OrderedDict

import cython

from gateway_indexer.extraction.jobs import PageJob
from gateway_indexer.traffic.http.codings import decode_body

if not cython.compiled:
    from repository.native import Bytes, Size, load, u8

MAX_REMEMBERED_BYTES = 6 << 20
MAX_NONCES = 256
"""Of one page."""
TRUSTED_SECONDS = 60
"""Then the page is parsed again, since a token may matter for some of its values only."""
_ENTRY_BYTES = 2048
_NONCE_BYTES = 64


class _ParsedBody:
    def __init__(self, job: PageJob, content_hash: int, nonces: set[int]) -> None:
        self.job, self.content_hash, self.parsed_at = job, content_hash, time.monotonic()
        self.nonces = nonces
        """Where each starts in the decoded body."""
        self.size: Size = _ENTRY_BYTES + 2 * len(job.url) + len(job.body) + _NONCE_BYTES * len(nonces)


class Nonces:
    """Remembers a body of each page that was read lately."""

    def __init__(self) -> None:
        self._pages: OrderedDict[str, _ParsedBody] = OrderedDict()
        self._size = 0

    def changes(self, job: PageJob, body: bytes) -> set[int] | None:
        """The tokens in which the decoded body differs from the remembered one. None if more than tokens differ."""
        last = self._pages.get(job.url)
        if last and (last.job.media_type, last.job.headers, last.job.rules) == (job.media_type, job.headers, job.rules):
            return changed_tokens(decode_body(last.job.body, last.job.coding), body)
        return None

    def are_nonces(self, job: PageJob, changes: set[int] | None) -> bool:
        """Whether the body gives the content that the gateway already knows."""
        if changes is None:
            return False
        self._pages.move_to_end(job.url)
        last = self._pages[job.url]
        is_trusted = time.monotonic() - last.parsed_at < TRUSTED_SECONDS
        return is_trusted and last.content_hash == job.known_content_hash and changes <= last.nonces

    def learn(self, job: PageJob, changes: set[int] | None, content_hash: int) -> None:
        """The body has been parsed."""
        last: _ParsedBody | None = self._pages.pop(job.url, None)
        self._size -= last.size if last else 0
        if last and changes is not None and last.content_hash == content_hash:
            nonces = last.nonces | changes if len(last.nonces) < MAX_NONCES else changes
            page = _ParsedBody(last.job, content_hash, nonces)
        else:
            page = _ParsedBody(job, content_hash, set())
        if page.size < MAX_REMEMBERED_BYTES // 8:
            self._pages[job.url] = page
            self._size += page.size
        while self._size > MAX_REMEMBERED_BYTES:
            self._size -= self._pages.popitem(last=False)[1].size

    def forget_others(self, url: str) -> None:
        self._pages = OrderedDict({url: self._pages[url]} if url in self._pages else {})
        self._size = sum(page.size for page in self._pages.values())


def changed_tokens(before: bytes, after: bytes) -> set[int] | None:
    """Where each token starts in `before` that is another in `after`. Both have a digit from 1 to 9."""
    old, new = cython.cast(Bytes, before), cython.cast(Bytes, after)
    found: set[int] = set()
    at: Size = 0
    new_at: Size = 0
    while len(found) < MAX_NONCES:
        same = _common_size(old + at, new + new_at, min(len(before) - at, len(after) - new_at))
        if at + same == len(before) and new_at + same == len(after):
            return found
        while same and _is_in_token(old[at + same - 1]):
            same -= 1
        size, new_size = _token_size(old + at + same), _token_size(new + new_at + same)
        if not (size and new_size):
            break
        found.add(at + same)
        at, new_at = at + same + size, new_at + same + new_size
    return None


def _common_size(one: Bytes, other: Bytes, most: Size) -> Size:
    size: Size = 0
    while size + 8 <= most and load(one + size) == load(other + size):
        size += 8
    while size < most and one[size] == other[size]:
        size += 1
    return size


def _token_size(data: Bytes) -> Size:
    """0 for a keyword or a zero, which can hide text, as in `max-snippet:0`. The NUL after the data ends the scan."""
    size: Size = 0
    has_digit: cython.bint = False
    while _is_in_token(data[size]):
        has_digit |= ord("1") <= data[size] <= ord("9")
        size += 1
    return size if has_digit else 0


def _is_in_token(byte: u8) -> bool:
    """The characters of numbers and of base 64, without the `=` that gives an attribute its value."""
    return ord("-") <= byte <= ord("9") or ord("a") <= byte | 0x20 <= ord("z") or byte == ord("+") or byte == ord("_")
