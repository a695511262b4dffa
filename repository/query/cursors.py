# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Cursors: each walks forward through the pages of one segment that have a query word."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.format.bits import Writer
    from repository.format.blocks import BLOCK_BITS, BLOCK_POSTINGS, PEAK_STEPS, Block, strength
    from repository.format.columns import Column, live_bytes
    from repository.format.memory import Arena
    from repository.format.postings import MixedList
    from repository.native import Bytes, Doubles, Longs, Numbers, Size, ceil, memchr, u32, u64

END = (1 << 31) - 1  # Past every page.
WORD_BITS = 8
LONGEST_CHAIN = 16
STRENGTH_STEPS = 2.0**24

# How far a block has been decoded.
PAGES = 1
COUNTS = 2


class Places:
    """Where query words stand in a page, in order. An item is a position, shifted by WORD_BITS, and a word's number."""

    def __init__(self) -> None:
        self._places, self._positions = Writer(), Writer()
        self.count = 0

    def read(self, block: Block, index: Size) -> Numbers:
        """A posting's positions, which last until the next call."""
        block.locate_positions(index + 1)
        self._positions.reserve(4 * cython.cast(Size, block.counts[index]))
        block.read_positions(index, cython.cast(Numbers, self._positions.data))
        return cython.cast(Numbers, self._positions.data)

    def add(self, block: Block, index: Size, word: Size) -> None:
        """Merge in a posting's positions, from the back."""
        positions = self.read(block, index)
        old: Size = self.count
        self.count += block.counts[index]
        self._places.reserve(8 * self.count)
        items = self.items = cython.cast(Longs, self._places.data)
        for new in range(cython.cast(Size, block.counts[index]), 0, -1):
            item: u64 = cython.cast(u64, positions[new - 1]) << WORD_BITS | word
            while old and items[old - 1] > item:
                items[old + new - 1] = items[old - 1]
                old -= 1
            items[old + new - 1] = item


class ProfileSet:
    """The pages whose profiles have a byte of 1 in `members`."""

    def __init__(self, profiles: Column, members: bytes) -> None:
        self._profiles = profiles
        self._members = members
        self._flags = cython.cast(Bytes, members)
        self._count = len(members)

    def holds(self, page: Size) -> bool:
        profile = self._profiles.get(page)
        return profile < self._count and self._flags[profile] != 0


class Cursor:
    """The interface, and itself a cursor on no page. What is asked about a page is 0 unless `seek` stopped there."""

    def __init__(self, cost: Size = 0) -> None:
        self.cost = cost  # About how many pages it has.
        self.page = -1

    def rewind(self) -> None:
        self.page = -1

    def seek(self, target: Size, end: Size, floor: float) -> Size:
        """The first page from `target` on. Pages before `end` whose strength is below `floor` may be passed over.

        An answer of `end` or more says only that there is no page before it.
        """
        return END

    def bound(self, start: Size, end: Size) -> float:
        """At least the strength of any page in the range. No later call may name an earlier page than `start`."""
        return 0

    def strongest(self, page: Size) -> float:
        """The strength of the word's strongest form."""
        return 0

    def total(self, page: Size) -> float:
        """The strength of all its forms together. Each is rounded, so that the order of adding does not matter."""
        return ceil(self.strongest(page) * STRENGTH_STEPS) / STRENGTH_STEPS

    def fields(self, page: Size) -> Size:
        return 0

    def add_places(self, page: Size, word: Size, places: Places) -> None:
        pass


class TermCursor(Cursor):
    """One term's range of the mixed list: of its postings, those with the given field, in admitted pages."""

    if not cython.compiled:
        index: Size
        _stop: Size
        _stage: Size
        _number: Size

    def __init__(
        self,
        postings: MixedList,
        start: Size,
        end: Size,
        average: float,
        scale: float = 1,
        field: u32 = 0,
        admitted: ProfileSet | None = None,
    ) -> None:
        self.cost = end - start
        self.page = -1
        self.block = postings.new_block()
        self._list, self._start, self._end = postings, start, end
        self._average, self._scale, self._field, self._admitted = average, scale, field, admitted
        # Peaks were worked out under the segment's own average length. A greater one strengthens by no more than this.
        self._peak_scale = scale * max(1.0, average / postings.average) / PEAK_STEPS
        self._last_number = (end - 1) >> BLOCK_BITS
        self._enter(start >> BLOCK_BITS)

    def count(self, live: bytes) -> int:
        """The number of live pages. This uses the cursor up."""
        flags = live_bytes(live, self._list.pages)
        filtered: cython.bint = self._field != 0 or self._admitted is not None
        count: Size = 0
        with cython.nogil:
            for number in range(self._number, self._last_number + 1):
                self._enter(number)
                first: Size = min(self._list.first_pages.get(number), cython.cast(u64, self._list.pages))
                size = max(0, min(self._next_first, self._list.pages) - first)
                if self.index or filtered or memchr(flags + first, 0, size):
                    self.decode(PAGES)
                    for i in range(self.index, self._stop):
                        if flags[self.block.pages[i]] and self._admits(i):
                            count += 1
                else:
                    count += self._stop
        return count

    def rewind(self) -> None:
        """A short list stays decoded."""
        stage = self._stage if self._number == self._start >> BLOCK_BITS else 0
        self._enter(self._start >> BLOCK_BITS)
        self._stage, self.page = stage, -1

    def seek(self, target: Size, end: Size, floor: float) -> Size:
        if self.page >= target:
            return self.page
        while target < END:
            if self._next_first <= target:
                self._skip_to(target)
            if self._peak >= floor or target >= end:
                if not self._stage:
                    self.decode(PAGES)
                i = self.index
                while i < self._stop and self.block.pages[i] < target:
                    i += 1
                while i < self._stop:
                    if floor and self.block.pages[i] < end:
                        i = self._pass_weak(i, end, floor)
                    if i < self._stop and self._admits(i):
                        self.index = i
                        self.page = self.block.pages[i]
                        return self.page
                    i += 1
                self.index = self._stop
            elif self._next_first >= end:
                return end
            target = self._next_first
        self.page = END
        return END

    def bound(self, start: Size, end: Size) -> float:
        if self.page >= end:
            return 0
        if self._next_first <= start:
            self._skip_to(start)
        peak: u64 = 0
        number = self._number + 1
        while number <= self._last_number and self._list.first_pages.get(number) < cython.cast(u64, end):
            peak = max(peak, self._list.peaks.get(number))
            number += 1
        return max(self._peak, peak * self._peak_scale)

    def strongest(self, page: Size) -> float:
        if self.page != page:
            return 0
        if self._stage < COUNTS:
            self.decode(COUNTS)
        length = self._list.lengths[page]
        return self._scale * strength(
            self.block.counts[self.index], self.block.fields[self.index], length, self._average
        )

    def fields(self, page: Size) -> Size:
        if self.page != page:
            return 0
        self.decode(COUNTS)
        return self.block.fields[self.index]

    def add_places(self, page: Size, word: Size, places: Places) -> None:
        if self.page == page:
            self.decode(COUNTS)
            places.add(self.block, self.index, word)

    def decode(self, stage: Size) -> None:
        if self._stage < PAGES:
            self._list.load(self.block, self._number)
            self.block.read_pages()
        if self._stage < COUNTS <= stage:
            self.block.read_counts()
        self._stage = max(self._stage, stage)

    def _enter(self, number: Size) -> None:
        """Move to a block, without decoding it."""
        self._number = number
        self._stage = 0
        self.index = max(0, self._start - (number << BLOCK_BITS))
        self._stop = min(BLOCK_POSTINGS, self._end - (number << BLOCK_BITS))
        self._peak: float = self._list.peaks.get(number) * self._peak_scale
        self._next_first: Size = END
        if number < self._last_number:
            self._next_first = min(self._list.first_pages.get(number + 1), cython.cast(u64, END))

    def _skip_to(self, target: Size) -> None:
        """Enter the last block that starts no later than `target`, by galloping. The next one is known to."""
        low = self._number + 1
        step: Size = 1
        growing: cython.bint = True
        while step:
            if low + step <= self._last_number and self._list.first_pages.get(low + step) <= cython.cast(u64, target):
                low += step
            else:
                growing = False
            step = step << 1 if growing else step >> 1
        self._enter(low)

    def _pass_weak(self, first: Size, end: Size, floor: float) -> Size:
        if self._stage < COUNTS:
            self.decode(COUNTS)
        return self.block.next_strong(first, self._stop, end, floor / self._scale, self._list.lengths, self._average)

    def _admits(self, index: Size) -> bool:
        if self._field:
            self.decode(COUNTS)
            if not self.block.fields[index] & self._field:
                return False
        return self._admitted is None or self._admitted.holds(self.block.pages[index])


class Union(Cursor):
    """Two forms of one word."""

    def __init__(self, first: Cursor, second: Cursor) -> None:
        self.cost = first.cost + second.cost
        self.page = -1
        self._first, self._second = first, second

    def rewind(self) -> None:
        self.page = -1
        self._first.rewind()
        self._second.rewind()

    def seek(self, target: Size, end: Size, floor: float) -> Size:
        if self.page >= target:
            return self.page
        page = min(self._first.seek(target, end, floor), self._second.seek(target, end, floor))
        if page != end or end == END:  # Otherwise it may be no page at all.
            self.page = page
        return page

    def bound(self, start: Size, end: Size) -> float:
        return max(self._first.bound(start, end), self._second.bound(start, end)) if self.page < end else 0

    def strongest(self, page: Size) -> float:
        return max(self._first.strongest(page), self._second.strongest(page)) if self.page == page else 0

    def total(self, page: Size) -> float:
        return self._first.total(page) + self._second.total(page) if self.page == page else 0

    def fields(self, page: Size) -> Size:
        return self._first.fields(page) | self._second.fields(page) if self.page == page else 0

    def add_places(self, page: Size, word: Size, places: Places) -> None:
        if self.page == page:
            self._first.add_places(page, word, places)
            self._second.add_places(page, word, places)


def union(cursors: list[Cursor]) -> Cursor:
    """Give the rarest first: it goes deepest, where it is seldom asked."""
    if len(cursors) > LONGEST_CHAIN:
        return Union(union(cursors[: len(cursors) // 2]), union(cursors[len(cursors) // 2 :]))
    joined = cursors[0] if cursors else Cursor()
    for cursor in cursors[1:]:
        joined = Union(joined, cursor)
    return joined


class AnchorCursor(Cursor):
    """The pages that links describe with a word: a list of pages, in order, and strengths."""

    def __init__(self, entries: list[tuple[int, float]]) -> None:
        self.cost = len(entries)
        self.page = -1
        self._arena = Arena()
        self._pages = self._arena.numbers(self.cost + 1)
        self._strengths = cython.cast(Doubles, self._arena.longs(self.cost))
        for i in range(self.cost):
            self._pages[i], self._strengths[i] = entries[i]
        self._pages[self.cost] = END
        self._index = 0

    def rewind(self) -> None:
        self.page, self._index = -1, 0

    def seek(self, target: Size, end: Size, floor: float) -> Size:
        while self._pages[self._index] < target:
            self._index += 1
        self.page = self._pages[self._index]
        return self.page

    def bound(self, start: Size, end: Size) -> float:
        self.seek(start, end, 0)
        peak = 0.0
        i = self._index
        while self._pages[i] < end:
            peak = max(peak, self._strengths[i])
            i += 1
        return peak

    def strongest(self, page: Size) -> float:
        return self._strengths[self._index] if self.page == page else 0
