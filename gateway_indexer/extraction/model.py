"""What extraction gives, and how it declines."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct, field
from xxhash import xxh3_64, xxh3_64_intdigest

from gateway_indexer.extraction.vouching import followed_links
from gateway_indexer.traffic.http.dates import DAY

if TYPE_CHECKING:
    Numbers: TypeAlias = array[int]
else:  # msgspec evaluates annotations, and `array[int]` needs Python 3.12.
    Numbers = array

EXTRACTOR_VERSION = 2
"""Raise it when a body would give other text, spans or links: pages are then read again as they pass."""


class Declined(Exception):
    """A body that gives no page. `reason` is the refusal's stable name."""

    def __init__(self, reason: str, links: Numbers | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.links = links
        """If it is a page, but not one to show as a result: the pages that it vouches for."""


class ContentRules(Struct, array_like=True, frozen=True, gc=False):
    """What the site's operator has said about a page."""

    content: str = ""
    """A CSS selector, as is `leave_out`."""
    leave_out: str = ""
    follow_only: bool = False
    index_hidden: bool = False


NO_RULES = ContentRules()


class Content(Struct, array_like=True, gc=False):
    """The parts of a `Page` that come from its body."""

    text: bytes
    spans: Numbers
    links: Numbers
    language: str
    canonical: int
    media_type: str = "text/html"
    description: str = ""
    fragments: list[tuple[int, str]] = field(default_factory=list)
    date: int = 0
    """When the page says that it was last changed, or else published. Like `expires_at`, 0 if it does not say."""
    expires_at: int = 0
    is_language_doubtful: bool = False
    """The language is a guess from few words."""

    def followed_links(self) -> Numbers:
        """The pages that this one vouches for."""
        return followed_links(self.spans, self.links)

    def digest(self) -> int:
        """Ids are left out, since some sites make them anew for each visit."""
        digest = xxh3_64(f"{len(self.text)} {len(self.spans)} {self.description}\n".encode(), self.facts_digest())
        for part in (self.text, self.spans, self.links):
            digest.update(part)
        return digest.intdigest()

    def facts_digest(self) -> int:
        """Of what is no part of a text block. The time of day is left out, since on some sites it is the visit's."""
        return xxh3_64_intdigest(f"{self.canonical} {self.language} {self.date // DAY} {self.expires_at}".encode())
