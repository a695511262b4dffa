# cython: infer_types=True
# mypy: no-warn-return-any
"""The pages in which some terms follow each other, as if they were one word: "Wi-Fi" for "wifi"."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.native import Numbers, Size, memcpy
    from repository.search.match.conditions import HasPhrase
    from repository.search.match.cursors import END, Cursor, Occurrences
    from repository.segment.blocks import strength
    from repository.segment.postings import MixedList


class SequenceCursor(Cursor):
    """`phrase` tests the terms, and owns their cursors. The sequence is never stronger than its weakest term."""

    def __init__(self, phrase: HasPhrase, postings: MixedList, average: float, scale: float) -> None:
        self._phrase, self._postings, self._average, self._scale = phrase, postings, average or postings.average, scale
        self._terms, self._length = phrase._cursors, phrase._length
        self.cost = cython.cast(Cursor, self._terms[0]).cost
        self.page = -1

    def count(self, live: bytes) -> Size:
        """The number of live pages."""
        flags = live_bytes(live, self._postings.pages)
        count: Size = 0
        while self.seek(self.page + 1) != END:
            count += flags[self.page] != 0
        return count

    def rewind(self) -> None:
        self.page = -1
        for i in range(self._length):
            cython.cast(Cursor, self._terms[i]).rewind()

    def seek(self, target: Size) -> Size:
        while self.page < target:
            page = cython.cast(Cursor, self._terms[0]).seek(target)
            target = cython.cast(Cursor, self._terms[1]).seek(page)
            if target == END or (target == page and self._phrase.holds(page)):
                self.page = target
            elif target == page:
                target += 1
        return self.page

    def bound(self, start: Size, end: Size) -> float:
        least: float = END if self.page < end else 0
        for i in range(self._length):
            least = min(least, cython.cast(Cursor, self._terms[i]).bound(start, end))
        return self._scale * least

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
