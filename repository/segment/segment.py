"""A segment: an immutable file that holds some pages and their inverted file. docs/formats.md has the layout."""

from __future__ import annotations

from array import array
from functools import cached_property
from mmap import mmap
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack

from repository.codec.columns import Column, pack, sorted_order
from repository.codec.file import SectionFile, SectionWriter
from repository.codec.records import Records
from repository.model import Page
from repository.segment.fragments import read_fragments
from repository.segment.outline import decode_outline
from repository.segment.postings import MixedList
from repository.segment.table import PageTable

if TYPE_CHECKING:
    from repository.segment.blocks import ListWriter

MAGIC = b"GISG"
VERSION = 1

FEATURE_COLUMNS = ("words", "length", "title_words", "text_words", "title_hash", "signature_low", "signature_high")
PAGE_COLUMNS = ("key", "seen_at", "modified_at", "canonical", *FEATURE_COLUMNS)
"""The columns whose values do not depend on a page's segment."""
BLOBS = ("urls", "titles", "passages", "descriptions", "fragments")
_PLAIN_COLUMNS = ("words", "length")


class Profile(NamedTuple):
    """What many pages have in common. Filters and facets work on these, and each page holds the number of one."""

    network: str
    site: str
    language: str
    media_type: str
    is_error: bool
    tags: tuple[str, ...]


class Segment:
    """Opening reads only the footer. Whatever is read later is checked first, and damage raises FormatError."""

    def __init__(self, buffer: bytes | mmap, name: str = "segment") -> None:
        self.name = name
        self.file = SectionFile(buffer, name, MAGIC, VERSION)
        self.memo: dict[object, Any] = {}
        """Where queries keep what they have worked out about this segment. It is emptied when it is full."""
        self.derived: dict[object, Any] = {}
        """The same for the few structures that take a pass over the whole segment. It is never emptied."""
        self._columns: dict[str, Column] = {}
        self._pages = self.file.count("pages")

    def __len__(self) -> int:
        return self._pages

    def find(self, key: int) -> int | None:
        """The number of the page with this key."""
        return self.column("key").find(key, self.column("by_key"))

    def key(self, page: int) -> int:
        return self.column("key")[page]

    def seen_at(self, page: int) -> int:
        return self.column("seen_at")[page]

    def url(self, page: int) -> str:
        return self.table.urls.text(page)

    def title(self, page: int) -> str:
        return self.table.titles.text(page)

    def profile(self, page: int) -> Profile:
        return self.profiles[self.table.profile(page, len(self.profiles))]

    def network(self, page: int) -> str:
        return self.profile(page).network

    def site(self, page: int) -> str:
        return self.profile(page).site

    def text(self, page: int) -> bytes:
        return self.texts.record(page)

    def outline(self, page: int) -> tuple[array[int], array[int]]:
        """A page's spans, and the `link_key` of each page that it links to."""
        start, end = self.texts.bounds(page)
        return decode_outline(self.outlines.record(page), end - start, self.name)

    def page(self, page: int, text: bytes = b"", outline: tuple[array[int], array[int]] | None = None) -> Page:
        """The page as it was sent, but for the low bits of its links. A caller may give the parts that it has read."""
        profile = self.profile(page)
        spans, links = outline or self.outline(page)
        return Page(
            url=self.url(page),
            seen_at=self.seen_at(page),
            text=text or self.text(page),
            spans=spans,
            links=links,
            media_type=profile.media_type,
            language=profile.language,
            tags=profile.tags,
            modified_at=self.column("modified_at")[page],
            canonical=self.column("canonical")[page],
            description=self.table.descriptions.text(page),
            fragments=read_fragments(self.table.fragments, page),
        )

    def verify(self) -> None:
        """Check every byte against its checksum."""
        self.file.verify()

    def column(self, name: str) -> Column:
        """A column with a value a page."""
        if name not in self._columns:
            self._columns[name] = Column(self.file, name, self._pages)
        return self._columns[name]

    @cached_property
    def postings(self) -> MixedList:
        return MixedList(self.file, self._pages)

    @cached_property
    def texts(self) -> Records:
        return Records(self.file, "texts", self._pages)

    @cached_property
    def outlines(self) -> Records:
        return Records(self.file, "outlines", self._pages)

    @cached_property
    def profiles(self) -> list[Profile]:
        with self.file.parsing():
            rows = msgpack.unpackb(self.file.slice(*self.file.section("profiles")))
            return [
                Profile(str(network), str(site), str(language), str(media_type), bool(is_error), tuple(map(str, tags)))
                for network, site, language, media_type, is_error, *tags in rows
            ]

    @cached_property
    def table(self) -> PageTable:
        return PageTable(self.file, self._pages)


def add_column(out: SectionWriter, name: str, values: array[int]) -> None:
    out.add(name, pack(values, plain=name in _PLAIN_COLUMNS))
    if name == "key":
        out.add("by_key", pack(sorted_order(values)))


def finish_segment(out: SectionWriter, postings: ListWriter, profiles: list[Profile], lengths: array[int]) -> None:
    for name, values in postings.directory().items():
        out.add(f"postings.{name}", pack(values))
    out.add("profiles", msgpack.packb([[*profile[:-1], *profile.tags] for profile in profiles]))
    out.finish({"pages": len(lengths), "postings": postings.total, "length": sum(lengths)})
