# cython: nonecheck=True, auto_pickle=False, binding=False
"""A page's versions, and what the ledger keeps of the one that was sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import cython
from msgspec.structs import replace

from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.extraction.model import EXTRACTOR_VERSION, Content
from gateway_indexer.state.ledger import Entry
from gateway_indexer.traffic.http.dates import DAY, parse_date
from gateway_indexer.traffic.http.fields import Fields
from repository.model import Page
from repository.text.blocks import block_hashes, keep_blocks

EDIT_INTERVAL = 60_000_000
"""The least capture time between two versions of a page that is not steady being sent, in microseconds."""
TRIMMED = -1
"""In place of the extractor's version: the repository has cut its version down to the content with this hash."""
_LONGEST_VALIDATOR = 256
_WEAK = "W/"
"""Servers put it before an entity tag when they compress."""
_FRAGMENT_BYTES = 150


@cython.freelist(8)
@cython.cclass
@dataclass
class Hashes:
    """Of a body as it was sent, once decoded, and of the content read from it. Each is dearer than the one before."""

    coded: int
    body: int
    """0 if the body was not parsed, since only its nonces were new."""
    content: int


@dataclass(slots=True)
class Version:
    """A page as one anonymous visitor received it."""

    observation: Observation
    hashes: Hashes
    content: Content
    body_size: int
    refusal: Verdict | None = None
    """Why it waits."""

    def page(self, url: str, time: int) -> Page:
        content = self.content
        page = Page(url, time, content.text, content.spans, content.links, content.media_type, content.language)
        page.canonical, page.description, page.fragments = content.canonical, content.description, content.fragments
        return page

    def limited_to(self, other: "Version") -> "Version | None":
        """This version with only the text blocks that the other has too. None if they share no body."""
        whole = self.page("", 0)
        if (page := keep_blocks(whole, other.block_hashes())) is None or page is whole:
            return self if page else None
        content = replace(self.content, text=page.text, spans=page.spans, links=page.links)
        content.description, content.fragments = page.description, page.fragments
        # No body has these hashes, so the next visit sends the page again.
        return Version(self.observation, Hashes(0, 0, 0), content, self.body_size, self.refusal)

    def block_hashes(self) -> Sequence[int]:
        page = self.page("", 0)
        return block_hashes(page.text, page.description)

    @property
    def size(self) -> int:
        content = self.content
        notes = len(content.description) + sum(_FRAGMENT_BYTES + len(name) for _, name in content.fragments)
        return self.observation.size + len(content.text) + 4 * len(content.spans) + 8 * len(content.links) + notes


def known_hashes(entry: Entry, address: PageAddress) -> Hashes | None:
    """The hashes of what the repository holds, unless the page must be sent whatever they are."""
    if entry.url is None or entry.extractor != EXTRACTOR_VERSION or public_url(entry, address) != entry.url:
        return None
    hashes: Hashes = Hashes.__new__(Hashes)  # Several times faster than its constructor.
    hashes.coded, hashes.body, hashes.content = entry.coded_hash, entry.body_hash, entry.content_hash
    return hashes


def comparable_hashes(entry: Entry, observation: Observation) -> Hashes | None:
    """The same for an exchange, which may bring other tags for the same text."""
    tags = observation.origin.tags if observation.origin else None
    return known_hashes(entry, observation.address) if tags is None or " ".join(tags) == entry.tags else None


def public_url(entry: Entry, address: PageAddress) -> str:
    """Once a page has been seen over HTTPS it keeps that scheme, so that mixed visits are no change."""
    return entry.url if entry.url and entry.url.startswith("https:") else address.url


def record(entry: Entry, hashes: Hashes, headers: Fields) -> None:
    # A body without a coding is known by the second hash, so the first can go on standing for the coded one.
    if hashes.coded != hashes.body or entry.body_hash != hashes.body:
        entry.coded_hash = hashes.coded
    entry.extractor, entry.body_hash, entry.content_hash = EXTRACTOR_VERSION, hashes.body, hashes.content
    entry.etag, entry.last_modified = _validators(headers)


def is_recorded(entry: Entry, hashes: Hashes, headers: Fields) -> bool:
    """Whether the entry surely has all that this answer could tell it."""
    return (
        entry.extractor == EXTRACTOR_VERSION
        and not entry.is_published
        and hashes.coded in (entry.coded_hash, entry.body_hash)
        and hashes.body == entry.body_hash
        and hashes.content == entry.content_hash
        and (headers.equals("etag", entry.etag) or headers.equals("etag", entry.etag, _WEAK))
        and headers.equals("last-modified", entry.last_modified)
    )


def confirms(entry: Entry, headers: Fields) -> bool:
    """Whether a 304 is about the version that we hold: the client's copy may be a newer one."""
    etag, last_modified = _validators(headers)
    return etag == entry.etag if etag else bool(last_modified) and last_modified == entry.last_modified


def was_just_edited(entry: Entry, time: int) -> bool:
    """Whether a new version must wait. An edit far ahead of `time` was by a clock that has since been set back."""
    return bool(entry.url and entry.edited_at) and abs(time - entry.edited_at) < EDIT_INTERVAL


def time_of_removal(entry: Entry, observation: Observation) -> int:
    """Our own fetch meets the terminator's rules, so no captured exchange outdates it."""
    return max(observation.exchange.time, entry.decided_at) if observation.origin else observation.exchange.time


def date_of(content: Content, entry: Entry, in_sitemap: int, time: int) -> int:
    """When the page last changed, or 0. A date without a zone can be some hours ahead; a later one is an event's."""
    if entry.edited_at - in_sitemap > DAY:  # The sitemap has not caught up with an edit.
        in_sitemap = 0
    stated = next((date for date in (content.date, in_sitemap) if 0 < date <= time + DAY), 0)
    return min(stated or parse_date(entry.last_modified), time)


def stamp(entry: Entry, time: int) -> int:
    """The time to send a change with. The repository keeps the latest, and a capture's clock can stand still."""
    entry.sent_at = max(time, entry.sent_at + 1)
    return entry.sent_at


def _validators(headers: Fields) -> tuple[str, str]:
    etag = headers.get("etag").removeprefix(_WEAK)
    return etag[:_LONGEST_VALIDATOR], headers.get("last-modified")[:_LONGEST_VALIDATOR]
