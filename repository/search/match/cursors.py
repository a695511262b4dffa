# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Cursors: each walks forward through the pages of one segment that have a query word."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.columns import Column, live_bytes
    from repository.codec.memory import Arena, to_bytes
    from repository.native import Bytes, Longs, Numbers, Size, bit_length, ceil, memchr, u32, u64
    from repository.search.match.memo import remember
    from repository.search.match.peaks import STEPS, count_ranges, find_peaks, raise_bounds
    from repository.search.match.window import GATHERED, WINDOW, Floats, Window, first_soon
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, PostingBlock
    from repository.segment.postings import COUNTS, PAGES, MixedList, recycle

END = (1 << 31) - 1  # Past every page.
WORD_BITS = 8
LONGEST_CHAIN = 16
LONG_WORK = 30_000  # From so many postings on, releasing the GIL is worth its cost.
SHORT_LIST = 8  # A list of so many blocks stays decoded for a whole query. A power of two.
STRENGTH_STEPS = 2.0**24


class Occurrences:
    """Where query words stand in a page, in order. An item is a position, shifted by WORD_BITS, and a word's number."""

    def __init__(self) -> None:
        self._occurrences, self._positions = BitWriter(), BitWriter()
        self.count = 0

    def room_for(self, count: Size) -> Numbers:
        """Make `positions` ready for a posting's, which stay until the next call."""
        self._positions.reserve(4 * count)
        self.positions = cython.cast(Numbers, self._positions.data)
        return self.positions

    def read(self, block: PostingBlock, index: Size) -> Size:
        """Put a posting's positions in `positions`, and return how many there are."""
        block.locate_positions(index + 1)
        block.read_positions(index, self.room_for(block.counts[index]))
        return block.counts[index]

    def add(self, block: PostingBlock, index: Size, word: Size) -> None:
        added = self.read(block, index)
        self.merge(self.positions, added, 0, word)

    def merge(self, positions: Numbers, added: Size, offset: u32, word: Size) -> None:
        """Merge in ascending positions, each moved on by `offset`, from the back."""
        old: Size = self.count
        self.count += added
        self._occurrences.reserve(8 * self.count)
        items = self.items = cython.cast(Longs, self._occurrences.data)
        for new in range(added, 0, -1):
            item: u64 = cython.cast(u64, positions[new - 1] + offset) << WORD_BITS | word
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
    """The base class, which is an empty cursor. A method that takes a page returns 0 unless `seek` stopped there.

    The matcher goes through the pages by windows instead, with `mark` and `fill`.
    """

    def __init__(self, cost: Size = 0) -> None:
        self.cost = cost  # About how many pages it has.
        self.page = -1

    def sample(self, pages: Size) -> list[tuple[int, int]]:
        """The first few pages, each with the word's first position and with its middle one."""
        occurrences = Occurrences()
        found = []
        for _ in range(pages):
            if (page := self.seek(self.page + 1)) == END:
                break
            occurrences.count = 0
            self.add_occurrences(page, 0, occurrences)
            found += [(page, occurrences.items[at] >> WORD_BITS) for at in (0, occurrences.count // 2)]
        return found

    def rewind(self) -> None:
        self.page = -1

    def seek(self, target: Size) -> Size:
        """The first page from `target` on, or END."""
        return END

    def bound(self, bounds: Floats) -> None:
        """Raise the bound for each of the segment's ranges to at least the strength of any page in it."""

    def mark(self, window: Window) -> None:
        """Mark at least those pages that the window wants and that have the word. `fill` may follow."""

    def fill(self, window: Window) -> None:
        """Note the strengths of the pages that the window wants. Windows ascend between rewinds."""
        page = window.next_wanted(window.ranges, window.start)
        while page < window.end:
            found = self.seek(page)
            if found == page:
                window.note(page, self.strongest(page))
            page = window.next_wanted(window.ranges, max(found, page + 1))

    def strongest(self, page: Size) -> float:
        """The strength of the word's strongest form."""
        return 0

    def total(self, page: Size) -> float:
        """The strength of all its forms together. Each is rounded, so that the order of adding does not matter."""
        return ceil(self.strongest(page) * STRENGTH_STEPS) / STRENGTH_STEPS

    def fields(self, page: Size) -> Size:
        return 0

    def add_occurrences(self, page: Size, word: Size, occurrences: Occurrences) -> None:
        pass

    def read_positions(self, occurrences: Occurrences) -> Size:
        """For a cursor of one term: its positions in the page where `seek` stopped. See `Occurrences.read`."""
        return 0


class TermCursor(Cursor):
    """One term's range of the mixed list: of its postings, those with the given field, in admitted pages.

    Blocks are numbered from the term's first. `mark` and `fill` do not move `seek`, so a phrase can be tested on a
    window's pages between them. Up to `most_kept` blocks stay decoded for that, and all those of a short list.
    """

    def __init__(
        self,
        postings: MixedList,
        start: Size,
        end: Size,
        average: float,
        scale: float,
        field: u32,
        admitted: ProfileSet | None,
        most_kept: Size,
    ) -> None:
        self.cost, self._is_scored, average = end - start, average != 0, average or postings.average
        self._list, self._average, self._scale, self._field, self._admitted = postings, average, scale, field, admitted
        self._is_filtered = field != 0 or admitted is not None
        self._base = start >> BLOCK_BITS
        self._start, self._end = start - (self._base << BLOCK_BITS), end - (self._base << BLOCK_BITS)
        self._blocks = (self._end + BLOCK_POSTINGS - 1) >> BLOCK_BITS
        # The peaks assume the segment's own average length. A greater average raises a strength by at most their ratio.
        self._peak_step = scale * max(1.0, average / postings.average) / STEPS
        in_window: Size = self._blocks * WINDOW // max(WINDOW, postings.pages) + 2
        self._mask = (
            SHORT_LIST - 1 if self._blocks <= SHORT_LIST else (1 << bit_length(min(in_window, most_kept >> 1))) - 1
        )
        kept = min(self._mask + 1, self._blocks)
        self._owned = [postings.new_block() for _ in range(kept)]
        self._arena = Arena()
        self._kept = cython.cast(cython.pp_void, self._arena.longs(kept + self._blocks // 2 + 1))
        for i in range(kept):
            self._kept[i] = cython.cast(cython.p_void, self._owned[i])
        # Each block's first page, which also bounds the block before.
        self._firsts = cython.cast(Numbers, self._kept + kept)
        postings.first_pages.unpack(self._base, self._blocks, self._firsts)
        self._firsts[0], self._firsts[self._blocks] = 0, END
        self._known_peaks: bytes | None = postings.memo.get(start) if self._is_scored else None
        self._peaks: Bytes = cython.NULL if self._known_peaks is None else cython.cast(Bytes, self._known_peaks)
        self.rewind()

    def __del__(self) -> None:
        """Leave blocks and peaks to later queries. By `__dealloc__` the garbage collector may have cleared them."""
        if self._peaks and self._known_peaks is None:
            peaks = to_bytes(self._peaks, count_ranges(self._list.pages))
            remember(self._list.memo, (self._base << BLOCK_BITS) + self._start, peaks)
        if self._owned is not None:  # `__init__` may have failed.
            recycle(self._owned)

    def count(self, live: bytes) -> Size:
        """The number of live pages."""
        flags = live_bytes(live, self._list.pages)
        if self.cost < LONG_WORK:
            count = self._count(flags)
        else:
            with cython.nogil:
                count = self._count(flags)
        return count

    def rewind(self) -> None:
        self.page, self._number, self._index, self._window_number = -1, 0, self._start, 0

    def seek(self, target: Size) -> Size:
        while self.page < target:
            if self._firsts[self._number + 1] <= target < END:
                self._number, self._index = self._holding(self._number + 1, target), 0
            if self._seek_in(cython.cast(PostingBlock, self._block(self._number, PAGES)), target):
                break
            if self._number + 1 < self._blocks:
                self._number, self._index = self._number + 1, 0
            else:
                self.page = END
        return self.page

    def bound(self, bounds: Floats) -> None:
        if not self._peaks:
            self._find_peaks()
        raise_bounds(self._peaks, self._peak_step, bounds, count_ranges(self._list.pages))

    def mark(self, window: Window) -> None:
        self._read_window(window, window.ranges, True)

    def fill(self, window: Window) -> None:
        ranges = window.ranges
        if window.is_pruned and self._peaks:
            ranges = window.reached(self._peaks + (window.start >> 6), self._peak_step)
        self._read_window(window, ranges, False)

    def _read_window(self, window: Window, ranges: u64, marks: cython.bint) -> None:
        number = self._window_number = self._holding(self._window_number, window.start)
        page = window.next_wanted(ranges, window.start)
        while page < window.end:
            number = self._holding(number, page)
            block = self._block(number, PAGES)
            count = self._choose(cython.cast(PostingBlock, block), number, window, ranges, page)
            if marks:
                window.mark_chosen(cython.cast(PostingBlock, block).pages, count)
            elif not self._is_scored:
                window.note_chosen(cython.cast(PostingBlock, block).pages, count)
            elif count:
                self._block(number, COUNTS)
                if window.is_pruned:
                    count = window.keep_promising(cython.cast(PostingBlock, block), count, self._scale)
                cython.cast(PostingBlock, block).copy_out(window.chosen, count, cython.address(window.gathered))
            page = window.next_wanted(ranges, max(page + 1, cython.cast(Size, self._firsts[number + 1])))
            if window.gathered.count >= (GATHERED if page < window.end else 1):
                window.note_gathered(self._list.lengths, self._average, self._scale)

    def strongest(self, page: Size) -> float:
        if self.page != page:
            return 0
        return self._scale * cython.cast(PostingBlock, self._block(self._number, COUNTS)).strength(
            self._index, self._average
        )

    def fields(self, page: Size) -> Size:
        return (
            cython.cast(PostingBlock, self._block(self._number, COUNTS)).fields[self._index] if self.page == page else 0
        )

    def add_occurrences(self, page: Size, word: Size, occurrences: Occurrences) -> None:
        if self.page == page:
            occurrences.add(cython.cast(PostingBlock, self._block(self._number, COUNTS)), self._index, word)

    def read_positions(self, occurrences: Occurrences) -> Size:
        return occurrences.read(cython.cast(PostingBlock, self._block(self._number, COUNTS)), self._index)

    def _block(self, number: Size, stage: Size) -> cython.p_void:
        block = self._kept[number & self._mask]
        if (
            cython.cast(PostingBlock, block).number != self._base + number
            or cython.cast(PostingBlock, block).stage < stage
        ):
            self._list.decode(cython.cast(PostingBlock, block), self._base + number, stage)
        return block

    def _first(self, number: Size) -> Size:
        """Where the term's postings start in a block."""
        return 0 if number else self._start

    def _last(self, number: Size) -> Size:
        return min(BLOCK_POSTINGS, self._end - (number << BLOCK_BITS))

    def _holding(self, number: Size, page: Size) -> Size:
        """The last block, from this one on, that starts no later than the page."""
        return first_soon(self._firsts, number + 1, self._blocks, page + 1) - 1

    def _find_peaks(self) -> None:
        base: Size = self._base << BLOCK_BITS
        peaks = self._arena.buffer(count_ranges(self._list.pages))
        find_peaks(self._list, base + self._start, base + self._end, cython.cast(PostingBlock, self._kept[0]), peaks)
        self._peaks = peaks

    def _seek_in(self, block: PostingBlock, target: Size) -> bool:
        last = self._last(self._number)
        for index in range(first_soon(block.pages, self._index, last, target), last):
            if self._admits(block, index):
                self._index, self.page = index, block.pages[index]
                return True
        return False

    def _choose(self, block: PostingBlock, number: Size, window: Window, ranges: u64, page: Size) -> Size:
        count = window.choose(ranges, page, block.pages, self._first(number), self._last(number))
        return self._keep_admitted(block, window.chosen, count) if self._is_filtered else count

    def _keep_admitted(self, block: PostingBlock, indexes: Numbers, count: Size) -> Size:
        kept: Size = 0
        for i in range(count):
            indexes[kept] = indexes[i]
            kept += self._admits(block, indexes[i])
        return kept

    def _count(self, flags: Bytes) -> Size:
        count: Size = 0
        for number in range(self._blocks):
            first: Size = min(self._firsts[number], self._list.pages)
            size = max(0, min(self._firsts[number + 1], self._list.pages) - first)
            if self._is_filtered or memchr(flags + first, 0, size):
                count += self._count_in(cython.cast(PostingBlock, self._block(number, PAGES)), number, flags)
            else:
                count += self._last(number) - self._first(number)
        return count

    def _count_in(self, block: PostingBlock, number: Size, flags: Bytes) -> Size:
        count: Size = 0
        for index in range(self._first(number), self._last(number)):
            count += (flags[block.pages[index]] != 0) & (not self._is_filtered or self._admits(block, index))
        return count

    def _admits(self, block: PostingBlock, index: Size) -> bool:
        if self._field:
            self._list.decode(block, block.number, COUNTS)
            if not block.fields[index] & self._field:
                return False
        return self._admitted is None or self._admitted.holds(block.pages[index])


class UnionCursor(Cursor):
    """Two forms of one word. Unless it `adds` them, only the stronger counts for the total too."""

    def __init__(self, first: Cursor, second: Cursor, adds: cython.bint = True) -> None:
        self._adds = adds
        self.cost = first.cost + second.cost
        self.page = -1
        self._first, self._second = first, second

    def rewind(self) -> None:
        self.page = -1
        self._first.rewind()
        self._second.rewind()

    def seek(self, target: Size) -> Size:
        if self.page < target:
            self.page = min(self._first.seek(target), self._second.seek(target))
        return self.page

    def bound(self, bounds: Floats) -> None:
        self._first.bound(bounds)
        self._second.bound(bounds)

    def mark(self, window: Window) -> None:
        self._first.mark(window)
        self._second.mark(window)

    def fill(self, window: Window) -> None:
        self._first.fill(window)
        self._second.fill(window)

    def strongest(self, page: Size) -> float:
        return max(self._first.strongest(page), self._second.strongest(page)) if self.page == page else 0

    def total(self, page: Size) -> float:
        if self.page != page:
            return 0
        first, second = self._first.total(page), self._second.total(page)
        return first + second if self._adds else max(first, second)

    def fields(self, page: Size) -> Size:
        return self._first.fields(page) | self._second.fields(page) if self.page == page else 0

    def add_occurrences(self, page: Size, word: Size, occurrences: Occurrences) -> None:
        if self.page == page:
            self._first.add_occurrences(page, word, occurrences)
            self._second.add_occurrences(page, word, occurrences)


def union(cursors: list[Cursor]) -> Cursor:
    """Pass the rarest cursor first. It ends up deepest in the tree, where it is called least."""
    if len(cursors) > LONGEST_CHAIN:
        return UnionCursor(union(cursors[: len(cursors) // 2]), union(cursors[len(cursors) // 2 :]))
    joined = cursors[0] if cursors else Cursor()
    for cursor in cursors[1:]:
        joined = UnionCursor(joined, cursor)
    return joined
