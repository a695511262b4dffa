# cython: infer_types=True
# mypy: no-warn-return-any
"""Learning which text blocks a host repeats, from a sample of its pages."""

from __future__ import annotations

import os
from enum import IntEnum

import cython

from gateway_indexer.state.text_blocks import HostSample
from repository.text.layout import Trait

if not cython.compiled:
    from repository.codec.interner import mix
    from repository.codec.memory import Arena, to_bytes
    from repository.native import Bytes, Longs, Numbers, Size, bit_length, u8, u64
    from repository.text.layout import Layout


class Spread(IntEnum):
    """On how much of a site a block stands."""

    SECTION = 1
    SITE = 2
    PART = 3
    """On many pages, but not on the home page or on nearly all. It may be a note or a table's row."""


SAMPLE_PAGES = 64
FIRST_BLOCKS, LAST_BLOCKS = 768, 256
"""Only so many of a page's blocks enter the sample."""
MAX_REPEATED = 4096
MIN_PAGES = 4
SITE_SHARE = 0.3
SECTION_SHARE = 0.05
MIN_PART_PAGES = 8
"""For text that the home page lacks. Once that is cut, no page has it, so it takes more pages."""
MIN_WHOLE_PAGES, WHOLE_SHARE = 16, 0.75
"""For such text to be cut even from the middle of a page."""
MARKED_SHARE = 0.1
"""Markup also sets footnotes and side notes apart, so a second page must have the block too."""
MIN_NEW_SHARE = 0.1
"""A page with less text of its own is a copy."""
MIN_NEW_BYTES = 100
"""The same for a page whose title is not new either."""
HOME_WEIGHT = 8
_HOME_RANKS = 1 << 32

# As C numbers, for the loops.
LINK, MARKED, WORDLESS = Trait.LINK, Trait.MARKED, Trait.WORDLESS
SECTION, SITE, PART = Spread
TITLE = 1  # No `repeat_key` has this bit.
SEED = int.from_bytes(os.urandom(8))  # So that no page can be written to crowd a table.


def rank_of(key: int, *, is_home: bool) -> int:
    """A page's place in the order by which pages enter the sample. Home pages come first."""
    return key // _HOME_RANKS if is_home else key


def repeat_key(block_hash: u64, traits: u8) -> u64:
    """A post's heading is not the link to it in every page's margin, though they have the same text."""
    return block_hash >> 3 << 3 | traits & (LINK | MARKED)


class KeyCounts:
    """A hash table with room for so many keys. A key that it lacks has a slot full of zeros."""

    def __init__(self, room: Size) -> None:
        self.room, self._arena = room, Arena()
        self.slots: Size = cython.cast(Size, 1) << bit_length(room + room // 2)
        self._keys, self.counts = self._arena.longs(self.slots), self._arena.numbers(self.slots)
        self.at_home = self._arena.numbers(self.slots)

    def find(self, key: u64) -> Size:
        mixed = mix(key ^ SEED)
        slot: Size = mixed & (self.slots - 1)
        while self._keys[slot] and self._keys[slot] != mixed:
            slot = (slot + 1) & (self.slots - 1)
        return slot

    def add(self, key: u64) -> Size:
        slot = self.find(key)
        self.room -= not self._keys[slot]
        self._keys[slot] = mix(key ^ SEED)
        return slot


class Sampler:
    """The sample is the pages with the least keys. Keys are hashes, so it is even, and ever fewer pages enter it."""

    def __init__(self, stored: HostSample) -> None:
        self.stored = stored
        self._last = max(stored.pages, default=0)
        self._has_news = False
        self._recount(0)
        self._list_spreads()

    @property
    def size(self) -> int:
        return self._table.slots + self._spreads.slots + SAMPLE_PAGES

    def spread(self, block_hash: u64, traits: u8) -> u8:
        """The block's `Spread`, or 0."""
        return self._spreads.counts[self._spreads.find(repeat_key(block_hash, traits))]

    def take_news(self) -> bool:
        """Whether a block's spread has changed since this was last asked."""
        has_news, self._has_news = self._has_news, False
        return has_news

    def wants(self, rank: int) -> bool:
        return len(self.stored.pages) < SAMPLE_PAGES or rank <= self._last

    def add(self, rank: int, hashes: bytes, traits: bytes, layout: Layout, description: u64) -> bool:
        """Take a page's blocks, and the hash of its description or 0. Says whether the sample changed."""
        pages, offsets, arena = self.stored.pages, layout.starts, Arena()
        block_hashes, kinds = cython.cast(Longs, cython.cast(Bytes, hashes)), cython.cast(Bytes, traits)
        blocks: Size = min(len(traits), len(hashes) // 8, layout.count)
        most: Size = min(blocks, FIRST_BLOCKS + LAST_BLOCKS) + 2
        keys, sizes, seen = arena.longs(most * (1 + HOME_WEIGHT)), arena.numbers(most), KeyCounts(most)
        keys[0], keys[1] = block_hashes[0] | TITLE, repeat_key(description, 0)
        count: Size = 1 + (description != 0)
        places = seen.counts  # Each key's in `keys`, or 0.
        places[seen.add(keys[1])] = description != 0
        for at in range(1, blocks):
            if (at < FIRST_BLOCKS or at >= blocks - LAST_BLOCKS) and not kinds[at] & WORDLESS:
                key = repeat_key(block_hashes[at], kinds[at])
                slot = seen.add(key)
                if not places[slot]:
                    places[slot] = count
                    count += 1
                keys[places[slot]], sizes[places[slot]] = key, offsets[at + 1] - offsets[at]
        if rank < _HOME_RANKS:
            count = _with_marked_repeated(keys, count)
        elif rank not in pages and self._is_copy(keys, sizes, count):
            return False
        packed = to_bytes(keys, 8 * count)
        if pages.get(rank) == packed:
            return False
        self._drop(rank if rank in pages or len(pages) < SAMPLE_PAGES else self._last)
        if self._table.room < count:
            self._recount(count)
        pages[rank] = packed
        self._count(rank, packed, 1)
        self._last = max(pages)
        self._judge(keys + 1, count - 1)
        return True

    def remove(self, rank: int) -> bool:
        if is_there := self._drop(rank):
            self._judge(cython.NULL, 0)
        return is_there

    def _drop(self, rank: int) -> bool:
        packed = self.stored.pages.pop(rank, b"")
        self._count(rank, packed, -1)
        return bool(packed)

    def _recount(self, spare: Size) -> None:
        """A key keeps its slot when its count falls to 0, so a full table is made anew."""
        stored = self.stored
        self._table = KeyCounts(sum(map(len, stored.pages.values())) // 8 + 2 * spare)
        for rank, packed in stored.pages.items():
            self._count(rank, packed, 1)

    def _list_spreads(self) -> None:
        """Every block of every page is looked up here, so the table is small enough for the processor's cache."""
        self._spreads = KeyCounts(4 * len(self.stored.repeated) + 32)
        for key, spread in self.stored.repeated.items():
            self._spreads.counts[self._spreads.add(key)] = spread

    def _count(self, rank: int, packed: bytes, change: cython.int) -> None:
        keys = cython.cast(Longs, cython.cast(Bytes, packed))
        is_home: cython.bint = rank < _HOME_RANKS
        for at in range(len(packed) // 8):
            slot = self._table.add(keys[at])
            self._table.counts[slot] += change
            self._table.at_home[slot] += change * is_home

    def _is_copy(self, keys: Longs, sizes: Numbers, count: Size) -> bool:
        has_known_title: cython.bint = self._table.counts[self._table.find(keys[0])] != 0
        has_prose: cython.bint = False
        new: Size = 0
        unmarked: Size = 0
        for at in range(1, count):
            if not keys[at] & LINK:
                has_prose = True
                new += 0 if self._table.counts[self._table.find(keys[at])] else sizes[at]
                unmarked += 0 if keys[at] & MARKED else sizes[at]
        return (has_prose and new <= MIN_NEW_SHARE * unmarked) or (has_known_title and new < MIN_NEW_BYTES)

    def _judge(self, keys: Longs, count: Size) -> None:
        for key in list(self.stored.repeated):
            self._judge_block(key)
        for at in range(count):
            if self._table.counts[self._table.find(keys[at])] > 1:
                self._judge_block(keys[at])

    def _judge_block(self, key: u64) -> None:
        """A block stays template until it is half as common as it had to be, so that none flickers."""
        table, slot = self._table, self._table.find(key)
        before, count = self._spreads.counts[self._spreads.find(key)], table.counts[slot]
        pages: cython.double = len(self.stored.pages)
        site, section = max(MIN_PAGES, SITE_SHARE * pages), max(MIN_PAGES, SECTION_SHARE * pages)
        part, whole = max(MIN_PART_PAGES, site), max(MIN_WHOLE_PAGES, WHOLE_SHARE * pages)
        marked = max(2.0, MARKED_SHARE * pages)
        for_site = (marked if key & MARKED else site) if key & LINK or table.at_home[slot] else whole
        spread: u8 = 0
        if count * (2 if before == SITE else 1) >= for_site:
            spread = SITE
        elif count * (2 if before else 1) >= (section if key & LINK else marked if key & MARKED else part):
            spread = SECTION if key & LINK else PART
        if spread != before and (before or len(self.stored.repeated) < MAX_REPEATED):
            self.stored.is_applied, self._has_news = False, True
            self.stored.repeated[key] = self._spreads.counts[self._spreads.add(key)] = spread
            if not spread:
                del self.stored.repeated[key]
            if not self._spreads.room:
                self._list_spreads()


def _with_marked_repeated(keys: Longs, count: Size) -> Size:
    """What the home page marks as navigation needs no second page, so it counts several times."""
    total: Size = count
    for at in range(1, count):
        for _ in range(HOME_WEIGHT if keys[at] & MARKED else 0):
            keys[total] = keys[at]
            total += 1
    return total
