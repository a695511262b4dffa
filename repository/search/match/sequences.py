# cython: infer_types=True
# mypy: no-warn-return-any
"""The pages in which some terms follow each other, as if they were one word: "Wi-Fi" for "wifi"."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.columns import live_bytes
    from repository.native import Bytes, Numbers, Size, memcpy, u32
    from repository.search.match.checker import Checker
    from repository.search.match.conditions import HasPhrase
    from repository.search.match.cursors import END, LONG_WORK, Cursor, Occurrences
    from repository.search.match.memo import remember
    from repository.search.match.peaks import UNBOUNDED, count_ranges
    from repository.search.match.window import Floats, Window, first_from
    from repository.segment.blocks import strength
    from repository.segment.postings import MixedList


class SequenceCursor(Cursor):
    """`phrase` tests the terms, and owns their cursors. The sequence is never stronger than its weakest term."""

    def __init__(
        self, phrase: HasPhrase, name: object, postings: MixedList, average: float, scale: float, checker: Checker
    ) -> None:
        """Once a rare sequence has been counted, the segment keeps its pages under `name`."""
        self._phrase, self._postings, self._average, self._scale = phrase, postings, average or postings.average, scale
        self._terms, self._length, self._checker = phrase._cursors, phrase._length, checker
        self._name, self._owned = name, postings.memo.get(name)
        self.cost, self.page = cython.cast(Cursor, self._terms[0]).cost, -1
        if self._owned is not None:
            self._pages: Numbers = cython.cast(Numbers, cython.cast(Bytes, self._owned))
            self.cost = len(self._owned) // 4 - 1

    def count(self, live: bytes) -> Size:
        """The number of live pages."""
        flags = live_bytes(live, self._postings.pages)
        owned: bytes = self._owned or self._list_pages()
        pages = cython.cast(Numbers, cython.cast(Bytes, owned))
        count: Size = 0
        for i in range(len(owned) // 4 - 1):
            count += flags[pages[i]] != 0
        if len(owned) <= count_ranges(self._postings.pages):
            remember(self._postings.memo, self._name, owned)
        return count

    def occurs(self) -> bool:
        """In any page, live or not."""
        if self.cost < LONG_WORK:
            page = self.seek(0)
        else:
            with cython.nogil:
                page = self.seek(0)
        return page != END

    def _list_pages(self) -> bytes:
        """With END after them."""
        pages = BitWriter()
        if self.cost < LONG_WORK:
            self._write_pages(pages)
        else:
            with cython.nogil:
                self._write_pages(pages)
        return pages.take()

    def _write_pages(self, pages: BitWriter) -> None:
        page: u32 = 0
        while page != END:
            page = self.seek(self.page + 1)
            pages.raw(cython.address(page), 4)

    def rewind(self) -> None:
        self.page = -1
        for i in range(self._length):
            cython.cast(Cursor, self._terms[i]).rewind()

    def seek(self, target: Size) -> Size:
        while self.page < target:
            self._checker.step()
            if self._pages:
                page = target = self._pages[first_from(self._pages, 0, self.cost, target)]
            else:
                page = cython.cast(Cursor, self._terms[0]).seek(target)
                target = cython.cast(Cursor, self._terms[1]).seek(page)
            if target == END or (target == page and self._phrase.holds(page)):
                self.page = target
            elif target == page:
                target += 1
        return self.page

    def bound(self, bounds: Floats) -> None:
        if self._pages:
            for i in range(self.cost):
                bounds[self._pages[i] >> 6] = UNBOUNDED
        else:
            cython.cast(Cursor, self._terms[0]).bound(bounds)

    def mark(self, window: Window) -> None:
        if self._pages:
            for i in range(first_from(self._pages, 0, self.cost, window.start), self.cost):
                if self._pages[i] >= window.end:
                    break
                window.mark(self._pages[i])
        else:
            cython.cast(Cursor, self._terms[0]).mark(window)

    def strongest(self, page: Size) -> float:
        if self.page != page:
            return 0
        least = strength(self._phrase.count, self.fields(page), self._postings.lengths[page], self._average)
        for i in range(self._length):
            least = min(least, cython.cast(Cursor, self._terms[i]).strongest(page))
        return self._scale * least

    def fields(self, page: Size) -> Size:
        shared: Size = -1 if self.page == page else 0
        for i in range(self._length):
            shared &= cython.cast(Cursor, self._terms[i]).fields(page)
        return shared

    def add_occurrences(self, page: Size, word: Size, occurrences: Occurrences) -> None:
        if self.page == page:
            for offset in range(self._length):
                occurrences.merge(cython.cast(Numbers, self._phrase.starts.data), self._phrase.count, offset, word)

    def read_positions(self, occurrences: Occurrences) -> Size:
        """Those of its first term."""
        memcpy(occurrences.room_for(self._phrase.count), self._phrase.starts.data, 4 * self._phrase.count)
        return self._phrase.count
