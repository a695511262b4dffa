# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Cursors: each walks forward through the pages of one segment that have a query word."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.columns import Column, live_bytes
    from repository.codec.memory import Arena
    from repository.native import Bytes, Longs, Numbers, Size, bit_length, ceil, memchr, u32, u64
    from repository.search.match.window import GATHERED, TESTED_WINDOW, Window, first_from, first_soon
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, PEAK_STEPS, PostingBlock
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

    The matcher goes through the pages by windows instead, with `bound` and `fill`.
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

    def bound(self, start: Size, end: Size) -> float:
        """At least the strength of any page in the range. No later call may name an earlier page than `start`."""
        return 0

    def fill(self, window: Window, floor: float) -> None:
        """Note the strengths of the pages that the window wants. Those below `floor` may be left out."""
        page = self.seek(window.start)
        while page < window.end:
            if window.wants(page):
                window.note(page, self.strongest(page))
            page = self.seek(page + 1)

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

    Blocks are numbered from the term's first. `fill` does not move `seek`, so a phrase can be tested on a window's
    pages afterwards. Up to `most_kept` blocks stay decoded for that, and all the blocks of a short list.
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
        self._peak_scale = scale * max(1.0, average / postings.average) / PEAK_STEPS
        in_window: Size = self._blocks * TESTED_WINDOW // max(TESTED_WINDOW, postings.pages) + 2
        self._mask = (
            SHORT_LIST - 1 if self._blocks <= SHORT_LIST else (1 << bit_length(min(in_window, most_kept >> 1))) - 1
        )
        kept = min(self._mask + 1, self._blocks)
        self._owned = [postings.new_block() for _ in range(kept)]
        self._arena = Arena()
        self._kept = cython.cast(cython.pp_void, self._arena.longs(kept + self._blocks + 1))
        for i in range(kept):
            self._kept[i] = cython.cast(cython.p_void, self._owned[i])
        self._peaks = cython.cast(Numbers, self._kept + kept)
        self._firsts = self._peaks + self._blocks  # Each block's first page, which also bounds the block before.
        postings.peaks.unpack(self._base, self._blocks, self._peaks)
        postings.first_pages.unpack(self._base, self._blocks, self._firsts)
        self._firsts[0], self._firsts[self._blocks] = 0, END
        self.rewind()

    def __del__(self) -> None:
        """Not `__dealloc__`: by then the garbage collector may have cleared the blocks."""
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

    def bound(self, start: Size, end: Size) -> float:
        number = self._window_number = self._holding(self._window_number, start)
        peak = self._peaks[number]
        if self._firsts[number + 1] >= end and self._is_known_absent(number, start, end):
            return 0
        while self._firsts[number + 1] < end:
            number += 1
            peak = max(peak, self._peaks[number])
        return peak * self._peak_scale

    def fill(self, window: Window, floor: float) -> None:
        number = self._window_number = self._holding(self._window_number, window.start)
        while self._firsts[number] < window.end:
            is_strong: cython.bint = self._peaks[number] * self._peak_scale >= floor
            if is_strong and window.wants_any(self._firsts[number], self._firsts[number + 1]):
                self._fill_from(cython.cast(PostingBlock, self._block(number, PAGES)), number, window, floor)
            number += 1
            if window.gathered.count >= GATHERED or self._firsts[number] >= window.end:
                window.note_gathered(self._list.lengths, self._average, self._scale, floor)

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

    def _is_known_absent(self, number: Size, start: Size, end: Size) -> bool:
        """Whether a block is already decoded, and has none of these pages. A rare word's block spans many windows."""
        block = self._kept[number & self._mask]
        if (
            cython.cast(PostingBlock, block).number != self._base + number
            or cython.cast(PostingBlock, block).stage < PAGES
        ):
            return False
        pages: Numbers = cython.cast(PostingBlock, block).pages
        at = first_from(pages, self._first(number), self._last(number), start)
        return at == self._last(number) or pages[at] >= end

    def _seek_in(self, block: PostingBlock, target: Size) -> bool:
        last = self._last(self._number)
        for index in range(first_soon(block.pages, self._index, last, target), last):
            if self._admits(block, index):
                self._index, self.page = index, block.pages[index]
                return True
        return False

    def _fill_from(self, block: PostingBlock, number: Size, window: Window, floor: float) -> None:
        count = window.choose(block.pages, self._first(number), self._last(number))
        if not self._is_scored:
            kept = self._keep_admitted(block, window.chosen, count) if self._is_filtered else count
            window.note_chosen(block.pages, kept)
        elif count:
            self._block(number, COUNTS)
            if floor:
                count = block.keep_promising(window.chosen, count, floor / self._scale)
            if self._is_filtered:
                count = self._keep_admitted(block, window.chosen, count)
            block.copy_out(window.chosen, count, cython.address(window.gathered))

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

    def bound(self, start: Size, end: Size) -> float:
        return max(self._first.bound(start, end), self._second.bound(start, end))

    def fill(self, window: Window, floor: float) -> None:
        self._first.fill(window, floor)
        self._second.fill(window, floor)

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
