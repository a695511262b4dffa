# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""A word's short lists in one segment, decoded, merged into one, and kept for later queries.

Most forms of a word are rare, and so is the text of links. A cursor for each would cost more than its postings do.
"""

from __future__ import annotations

from collections import deque
from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter, positions_size
    from repository.codec.memory import View
    from repository.native import Bytes, Longs, Size, ceil, memcpy, u32, u64
    from repository.search.match.cursors import END, STRENGTH_STEPS, Cursor, Occurrences, ProfileSet
    from repository.search.match.page_keys import PageKeys
    from repository.search.match.window import Floats, Window
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, PostingBlock, strength
    from repository.segment.postings import COUNTS, MixedList, recycle

    Merged: TypeAlias = cython.struct
    """`detail` has the bit of the file at which the positions start, and in its low byte the fields and IS_OTHER.

    For the text of links, `count` is 0 and `detail` holds the strength.
    """

KEPT_BYTES = 32 << 20
SMALL_SEGMENT = 16384  # Pages.
OTHER_FORM = 0.7  # The strength of "indexes" when "index" was asked for.
IS_OTHER = cython.declare(cython.const[u32], 0x80)
_OVERHEAD = cython.declare(cython.const[Size], 128)  # Bytes for a list's objects.
MAX_SPARE_MERGERS, SPARE_BYTES = 4, 512 << 10

_kept: deque[MergedList] = deque()
_kept_bytes = 0


def longest_merged(postings: MixedList) -> Size:
    """A longer list is read by blocks. In a large segment a query skips most, and its lists would crowd others out."""
    return (16 if postings.pages <= SMALL_SEGMENT else 2) * BLOCK_POSTINGS


class MergedList:
    """`postings` becomes None when newer lists need the room. A cursor holds on to them until its query ends."""

    if not cython.compiled:
        postings: bytes | None
        size: Size


class ListMerger:
    """Take one with `start_merging`, and add the shortest list first."""

    if not cython.compiled:
        _postings: MixedList
        _even: PostingBlock
        _odd: PostingBlock

    def __init__(self) -> None:
        self._merged, self._added = BitWriter(), BitWriter()

    def add_anchors(self, keys: View, strengths: View, pages: PageKeys) -> None:
        """Add a posting for each page that links describe with the word, if this segment has the page."""
        for i in range(keys.size // 8):
            page = pages.find(cython.cast(Longs, keys.data)[i])
            if page >= 0:
                anchor = Merged(page, 0, cython.cast(Longs, strengths.data)[i])
                self._merge(cython.address(anchor), 1)

    def add_form(self, start: Size, end: Size, is_other: bool, field: u32, admitted: ProfileSet | None) -> None:
        """Of a range of postings, those with the given field, in admitted pages."""
        self._added.reserve((end - start) * cython.sizeof(Merged))
        added = cython.cast(cython.pointer[Merged], self._added.data)
        count: Size = 0
        while start < end:
            block: PostingBlock = self._odd if start >> BLOCK_BITS & 1 else self._even  # A word's forms lie close.
            self._postings.decode(block, start >> BLOCK_BITS, COUNTS)
            first = start & (BLOCK_POSTINGS - 1)
            last = min(BLOCK_POSTINGS, first + end - start)
            block.locate_positions(last)
            base: Size = 8 * (block.places.data - self._postings.file.data)
            for i in range(first, last):
                fields: u32 = block.fields[i] & (IS_OTHER - 1) | IS_OTHER * is_other
                place: u64 = base + block.position_starts[i]
                added[count] = Merged(block.pages[i], block.counts[i], place << 8 | fields)
                count += fields & field == field and (admitted is None or admitted.holds(block.pages[i]))
            start += last - first
        self._merge(added, count)

    def finish(self) -> MergedList:
        global _kept_bytes
        recycle((self._even, self._odd))
        merged: MergedList = _EMPTY
        if self._merged.size:
            end = Merged(END, 0, 0)
            self._merged.raw(cython.address(end), cython.sizeof(Merged))
            _kept_bytes += self._merged.size + _OVERHEAD
            merged = MergedList.__new__(MergedList)
            merged.size, merged.postings = self._merged.size + _OVERHEAD, self._merged.take()
            while _kept_bytes > KEPT_BYTES and _kept:
                oldest: MergedList = _kept.popleft()
                _kept_bytes -= oldest.size
                oldest.postings = None
            _kept.append(merged)
        self._postings = cython.cast(MixedList, None)
        if len(_spare_mergers) < MAX_SPARE_MERGERS and self._merged._capacity + self._added._capacity <= SPARE_BYTES:
            _spare_mergers.append(self)
        return merged

    def _merge(self, added: cython.pointer[Merged], count: Size) -> None:
        old: Size = self._merged.size // cython.sizeof(Merged)
        self._merged.extend(count * cython.sizeof(Merged))
        merged = cython.cast(cython.pointer[Merged], self._merged.data)
        for new in range(count, 0, -1):
            while old and merged[old - 1].page > added[new - 1].page:
                merged[old + new - 1] = merged[old - 1]
                old -= 1
            merged[old + new - 1] = added[new - 1]


_spare_mergers: list[ListMerger] = []
_EMPTY = cython.declare(MergedList, MergedList())
_EMPTY.postings = b""


def start_merging(postings: MixedList) -> ListMerger:
    merger: ListMerger = _spare_mergers.pop() if _spare_mergers else ListMerger()
    merger._postings, merger._even, merger._odd = postings, postings.new_block(), postings.new_block()
    return merger


def merged_cursor(merged: MergedList, postings: MixedList, average: float) -> MergedCursor | None:
    """None for an empty list. `average` is the pages' average length, or 0 if it will be asked for no strength."""
    # Before any object that the garbage collector tracks is made, since a collection may let another thread run.
    if not (owned := merged.postings):
        return None
    cursor: MergedCursor = MergedCursor.__new__(MergedCursor)
    cursor._owned, cursor._average = owned, average or postings.average
    cursor._list = postings
    cursor.cost = len(cursor._owned) // cython.sizeof(Merged) - 1
    cursor._first = cython.cast(cython.pointer[Merged], cython.cast(Bytes, cursor._owned))
    cursor._last = cursor._first + cursor.cost
    cursor._reader = BitReader.__new__(BitReader)
    cursor._reader.name, cursor._reader.data = postings.file.name, postings.file.data
    cursor.rewind()
    return cursor


class MergedCursor(Cursor):
    """A page has a posting for each of its forms, and these follow each other."""

    if not cython.compiled:
        _owned: bytes
        _list: MixedList
        _reader: BitReader
        _first: cython.pointer[Merged]
        _last: cython.pointer[Merged]
        _average: float

    def rewind(self) -> None:
        self.page, self._at, self._in_window = -1, self._first, self._first

    def seek(self, target: Size) -> Size:
        if self.page < target:
            self._at = self._from(self._at, target)
            self.page = self._at.page
        return self.page

    def bound(self, bounds: Floats) -> None:
        for i in range(self.cost):
            at = self._first[i].page >> 6
            bounds[at] = max(bounds[at], self._strength(self._first + i))

    def mark(self, window: Window) -> None:
        posting = self._in_window = self._from(self._in_window, window.start)
        while posting.page < window.end:
            window.mark(posting.page)
            posting += 1

    def fill(self, window: Window) -> None:
        posting = self._from(self._in_window, window.start)
        while posting.page < window.end:
            if window.wanted[posting.page >> 6 & 63] >> (posting.page & 63) & 1:
                window.note(posting.page, self._strength(posting))
            posting += 1
        self._in_window = posting

    def strongest(self, page: Size) -> float:
        posting, most = self._at, 0.0
        while self.page == page == posting.page:
            most = max(most, self._strength(posting))
            posting += 1
        return most

    def total(self, page: Size) -> float:
        posting, total = self._at, 0.0
        while self.page == page == posting.page:
            total += ceil(self._strength(posting) * STRENGTH_STEPS) / STRENGTH_STEPS
            posting += 1
        return total

    def fields(self, page: Size) -> Size:
        posting = self._at
        fields: Size = 0
        while self.page == page == posting.page:
            fields |= posting.detail & (IS_OTHER - 1) if posting.count else 0
            posting += 1
        return fields

    def add_occurrences(self, page: Size, word: Size, occurrences: Occurrences) -> None:
        posting = self._at
        while self.page == page == posting.page:
            if posting.count:
                added = self._read(posting, occurrences)
                occurrences.merge(occurrences.positions, added, 0, word)
            posting += 1

    def read_positions(self, occurrences: Occurrences) -> Size:
        return self._read(self._at, occurrences)

    def _read(self, posting: cython.pointer[Merged], occurrences: Occurrences) -> Size:
        words = self._list.words[posting.page]
        self._reader.at = posting.detail >> 8
        self._reader.end = self._reader.at + positions_size(posting.count, words)
        self._reader.positions(occurrences.room_for(posting.count), posting.count, words)
        return posting.count

    def _from(self, at: cython.pointer[Merged], page: Size) -> cython.pointer[Merged]:
        """The first posting from this one on whose page is at least `page`."""
        step: Size = 1
        while at + step < self._last and at[step].page < page:
            at += step
            step *= 2
        while step > 1:
            step >>= 1
            at += step if at + step < self._last and at[step].page < page else 0
        while at < self._last and at.page < page:
            at += 1
        return at

    def _strength(self, posting: cython.pointer[Merged]) -> float:
        found: float = 0
        if not posting.count:
            memcpy(cython.address(found), cython.address(posting.detail), 8)
            return found
        found = strength(
            posting.count, posting.detail & (IS_OTHER - 1), self._list.lengths[posting.page], self._average
        )
        return found * (OTHER_FORM if posting.detail & IS_OTHER else 1)
