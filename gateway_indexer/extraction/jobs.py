"""What the gateway asks of a worker process, and what it gets back."""

from __future__ import annotations

from array import array

from msgspec import Struct, field

from gateway_indexer.extraction.model import NO_RULES, Content, ContentRules, Numbers
from gateway_indexer.traffic.http.model import Headers


class _WorkerMessage(Struct, tag=True, array_like=True, gc=False):
    """What passes between the gateway and a worker."""


class Reading(_WorkerMessage):
    body_hash: int
    """0 if the body was not parsed, since only its nonces were new."""
    body_size: int
    content: Content | None
    """None if the decoded body was the known one, or differed from one with the known content only in nonces."""
    content_hash: int = 0
    link_urls: list[str] = field(default_factory=list)
    """If the job asks: the URLs that the page lists. Only refresh needs more of them than their keys."""


class LinksOnly(_WorkerMessage):
    """A page that is not to be a result."""

    reason: str
    links: Numbers
    """The keys of the pages that it vouches for."""
    link_urls: list[str]


class PageJob(_WorkerMessage):
    url: str
    media_type: str
    headers: Headers
    coding: str
    body: bytes
    known_body_hash: int
    wants_links: bool = False
    rules: ContentRules = NO_RULES
    known_content_hash: int = 0
    """0 has the body parsed, even if only its nonces are new."""


class Sitemap(_WorkerMessage):
    entries: Numbers
    children: list[str]
    """The sitemaps that a sitemap index names."""
    pages: dict[str, int] = field(default_factory=dict)
    """If the job asks: from each other entry to when it says that the page last changed, or 0."""
    dates: Numbers = field(default_factory=lambda: array("q"))
    """The same for each of `entries`."""


class SitemapJob(_WorkerMessage):
    url: str
    folder: str
    """The sitemap may list only pages under this path."""
    coding: str
    body: bytes
    wants_pages: bool = False


Job = PageJob | SitemapJob
Result = Reading | LinksOnly | Sitemap
