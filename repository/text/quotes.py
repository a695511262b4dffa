# cython: infer_types=True
# mypy: no-warn-return-any
"""Finding what one page quotes of the text that another has lost. No I/O.

Shared text alone is no quotation: it may be template, or the page a copy. It must also stand by a link to its source.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import cython

from repository.model import Page
from repository.text.blocks import cut
from repository.text.layout import block_hash
from repository.text.quote_hashes import name_words
from repository.text.shingles import word_hashes

if TYPE_CHECKING:
    from repository.text.lost_text import LostText

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena, View
    from repository.native import Bytes, Longs, Numbers, Size, memmem, u8, u64
    from repository.text.layout import ANCHOR, IS_CUT_SHORT, IS_HEADING, IS_LINK, IS_MARKED, IS_WORDLESS, Layout
    from repository.text.quote_hashes import HashSet, LinkSet, add_runs, add_whole_name, name_hashes

REACH = 3  # How many blocks from a link its excerpt may stand. Under a heading that is a link, it may stand anywhere.
MAX_LEADS = 64
_TITLE_PARTS = re.compile(r" (?:[-|/·»«•\u2013\u2014]|::) |: ")
_NO_PROSE = IS_LINK | IS_MARKED | IS_WORDLESS

Ranges = list[tuple[int, int]]


class Quotations(NamedTuple):
    ranges: Ranges
    """Of the text, in order and apart."""
    in_description: bool

    def cut_from(self, page: Page) -> Page:
        page = replace(page, description="") if self.in_description else page
        return cut(page, self.ranges) if self.ranges else page


def cut_quotes(page: Page, key: int, losses: Mapping[int, LostText]) -> Page:
    """The page without its quotations of lost text, or itself if it has none. `losses` are by the page's links."""
    found = find_quotes(page.text, page.description.encode(), page.spans, page.links, key, losses)
    return found.cut_from(page) if found else page


def find_quotes(
    text: bytes, description: bytes, spans: array[int], links: array[int], key: int, losses: Mapping[int, LostText]
) -> Quotations | None:
    page = PageBlocks(text, spans, links)
    ranges: Ranges = []
    in_description = False
    for link, anchors in _anchors(text, spans, links, LinkSet(losses)).items():
        quotes = _Quotes(page, key, link, losses[link])
        found, is_described = quotes.ranges(anchors), quotes.is_in(description)
        if (found or is_described) and not quotes.is_copy():
            ranges += found
            in_description |= is_described
    return Quotations(_merged(ranges), in_description) if ranges or in_description else None


class PageBlocks:
    """A page, by its text blocks. Only those that are asked for are tokenised."""

    def __init__(self, text: bytes, spans: array[int], links: array[int]) -> None:
        self._layout = layout = Layout(text, spans, links)  # It also checks that the spans fit.
        self.text, self.count = text, layout.count
        self.traits, self.starts, self.targets = layout.traits, layout.starts, layout.targets
        self.title = self.line(0)
        self._arena, self._hashes = Arena(), BitWriter()
        self._bounds = self._arena.numbers(4 * self.count)  # In `_hashes`, from 1: of each block's runs, and its name.
        self._listed: tuple[int, int] | None = None

    def line(self, at: Size) -> bytes:
        return self.text[self.starts[at] : self.starts[at + 1] - 1]

    def block_at(self, offset: Size) -> Size:
        low: Size = 0
        high = self.count
        while high - low > 1:
            middle: Size = (low + high) >> 1
            low, high = (middle, high) if self.starts[middle] <= offset else (low, middle)
        return low

    def names(self) -> list[str]:
        """The title, the first heading, and the title's parts."""
        title = self.title.decode(errors="replace")
        return [title, self._heading().decode(errors="replace"), *_TITLE_PARTS.split(title)]

    def _heading(self) -> bytes:
        for at in range(self.count):
            if self.traits[at] & (IS_HEADING | _NO_PROSE) == IS_HEADING:
                return self.line(at)
        return self.title

    def identity(self) -> int:
        heading = self._heading()
        return block_hash(self.title + b"\n" + heading) if self.title or heading else 0

    def prose(self) -> list[bytes]:
        return [self.line(at) for at in range(1, self.count) if not self.traits[at] & _NO_PROSE]

    def leads(self, traits: u8) -> list[int]:
        """Where the blocks lead that are links outside navigation, and have these traits. Each may head an item."""
        return [
            self.targets[at] for at in range(self.count) if self.traits[at] & (_NO_PROSE | traits) == IS_LINK | traits
        ]

    def listed(self) -> tuple[int, int]:
        self._listed = self._listed or (len(set(self.leads(IS_HEADING))), len(set(self.leads(0))))
        return self._listed

    def is_in_title(self, at: Size) -> bool:
        text = cython.cast(Bytes, self.text)
        size: Size = self.starts[at + 1] - 1 - self.starts[at]
        return memmem(text, len(self.title), text + self.starts[at], size) != cython.NULL

    def has_any(self, at: Size, wanted: HashSet, as_name: cython.bint) -> bool:
        """Whether one of the block's runs is wanted, or else the whole of it as a name."""
        bounds = self._bounds + 4 * at + 2 * as_name
        if not bounds[0]:
            block, size = cython.cast(Bytes, self.text) + self.starts[at], self.starts[at + 1] - 1 - self.starts[at]
            start: Size = self._hashes.size // 4
            if as_name:
                add_whole_name(block, size, self._hashes)
            else:
                add_runs(block, size, self._hashes)
            bounds[0], bounds[1] = start + 1, self._hashes.size // 4 + 1
        return wanted.has_any(cython.cast(Numbers, self._hashes.data) + (bounds[0] - 1), bounds[1] - bounds[0])


class _Quotes:
    """One page's quotations of one other."""

    def __init__(self, page: PageBlocks, key: u64, link: u64, lost: LostText) -> None:
        self._page, self._key, self._link, self._lost = page, key, link, lost
        self._runs, self._lost_names, self._names, self._leads = lost.sets
        self._mostly_shared: bool | None = None

    def is_copy(self) -> bool:
        return self._page.identity() == self._lost.identity != 0

    def _is_source(self) -> bool:
        """Of two pages that list each other, the one that lists more does the quoting."""
        return self._leads.has(self._key >> 32) and self._page.listed() <= self._lost.listed

    def ranges(self, anchors: Ranges) -> Ranges:
        page = self._page
        ranges: Ranges = []
        start: Size
        end: Size
        for start, end in anchors:
            at = page.block_at(start)
            names = name_hashes([page.text[start:end].decode(errors="replace")], frozenset(), True)
            if self._lost_names.meets(names):
                rest = page.text[page.starts[at] : start] + page.text[end : page.starts[at + 1]]
                is_alone = at and end < page.starts[at + 1] and not word_hashes(rest, 1)
                ranges.append((page.starts[at] if is_alone else start, page.starts[at + 1] if is_alone else end))
            self._add_near(at, self._names.meets(names), ranges)
        return ranges

    def is_in(self, description: bytes) -> bool:
        if not description:
            return False
        runs = BitWriter()
        add_runs(cython.cast(Bytes, description), len(description), runs)
        return self._runs.meets(runs.take()) and not self._is_source()

    def _add_near(self, link_at: Size, is_named: bool, ranges: Ranges) -> None:
        """The blocks that quote, of those that go with a link."""
        page, traits = self._page, self._page.traits[link_at]
        is_lead: cython.bint = traits & _NO_PROSE == IS_LINK
        is_heading: cython.bint = is_lead and traits & IS_HEADING != 0 and page.targets[link_at] == self._link
        end = self._item_end(link_at) if is_heading else min(page.count, link_at + REACH + 1)
        for at in range(max(1, link_at - REACH), end):
            if page.traits[at] & IS_LINK and page.targets[at] != self._link:
                continue
            # A title comes before its excerpt, and "Read more" after it.
            is_led: cython.bint = at == link_at or (is_lead and (at > link_at) == (is_named or is_heading))
            is_cut_short: cython.bint = page.traits[at] & IS_CUT_SHORT != 0
            if self._is_lost_name(at) or (
                (is_cut_short or is_led)
                and self._quotes(at)
                and (is_cut_short or (not self._is_source() and (is_heading or not self._is_mostly_shared())))
            ):
                ranges.append((page.starts[at], page.starts[at + 1]))

    def _item_end(self, heading: Size) -> Size:
        """Up to the next heading that links elsewhere, or is the page's own."""
        page = self._page
        for at in range(heading + 1, page.count):
            if page.traits[at] & IS_HEADING and (
                page.targets[at] != self._link if page.traits[at] & IS_LINK else page.is_in_title(at)
            ):
                return at
        return page.count

    def _quotes(self, at: Size) -> bool:
        return self._page.has_any(at, self._runs, False)

    def _is_lost_name(self, at: Size) -> bool:
        """Whether the block gives the title outside the link: as an item's heading, or under "Next"."""
        page = self._page
        if not self._lost_names.count or page.traits[at] & IS_LINK or page.is_in_title(at):
            return False
        if page.traits[at] & IS_MARKED:
            own = set(name_words(page.title.decode(errors="replace")))  # The site's name is in both titles.
            return self._lost_names.meets(name_hashes([page.line(at).decode(errors="replace")], own))
        return page.has_any(at, self._lost_names, True)

    def _is_mostly_shared(self) -> bool:
        """Whether the page is a copy under another title."""
        page = self._page
        if page.listed()[1] > 1:
            return False
        if self._mostly_shared is None:
            sizes = [len(page.line(at)) for at in range(1, page.count) if self._quotes(at)]
            self._mostly_shared = len(sizes) > 1 and 2 * sum(sizes) > len(page.text)
        return self._mostly_shared


def _anchors(text: bytes, spans: array[int], links: array[int], wanted: LinkSet) -> dict[int, Ranges]:
    """The spans must fit."""
    found: dict[int, Ranges] = {}
    span_view, link_view = View(spans), View(links)
    for number in range(span_view.size // 16):
        span = cython.cast(Numbers, span_view.data) + 4 * number
        if span[0] >= ANCHOR and wanted.has(cython.cast(Longs, link_view.data)[span[3]]):
            anchors = found.setdefault(links[span[3]], [])
            if len(anchors) < MAX_LEADS:
                anchors.append((_character_start(text, span[1]), _character_start(text, span[2])))
    return found


def _character_start(text: bytes, at: Size) -> Size:
    """Nothing checks that a gateway's spans lie between characters, and a cut must leave UTF-8."""
    while 0 < at < len(text) and cython.cast(Bytes, text)[at] >> 6 == 2:
        at -= 1
    return at


def _merged(ranges: Ranges) -> Ranges:
    merged: Ranges = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
