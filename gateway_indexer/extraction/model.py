"""What extraction gives, and how it declines."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct
from xxhash import xxh3_64

from repository.model import SpanKind

if TYPE_CHECKING:
    Numbers: TypeAlias = array[int]
else:  # msgspec evaluates annotations, and `array[int]` needs Python 3.12.
    Numbers = array

_ANCHOR = int(SpanKind.ANCHOR)

EXTRACTOR_VERSION = 1
"""Raise it when a body would give other text, spans or links: pages are then read again as they pass."""


class Declined(Exception):
    """A body that gives no page. `reason` is the refusal's stable name."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Content(Struct, array_like=True, gc=False):
    """The parts of a `Page` that come from its body."""

    text: bytes
    spans: Numbers
    links: Numbers
    language: str
    canonical: int

    def followed_links(self) -> list[int]:
        """The pages that this one vouches for."""
        anchors = zip(self.spans[::4], self.spans[3::4], strict=True)
        return [self.links[link] for link in sorted({link for kind, link in anchors if kind == _ANCHOR})]

    def digest(self) -> int:
        digest = xxh3_64(f"{len(self.text)} {len(self.spans)} {self.canonical} {self.language} ".encode())
        for part in (self.text, self.spans, self.links):
            digest.update(part)
        return digest.intdigest()
