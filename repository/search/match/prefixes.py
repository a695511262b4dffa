# cython: infer_types=True
"""The pages that have any word with a given start."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.codec.memory import Arena
    from repository.native import Size, u32
    from repository.search.match.checker import Checker
    from repository.search.match.cursors import END, Cursor, Occurrences
    from repository.search.match.window import Floats, Window
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, NAVIGATION_THIRDS, PostingBlock, strength
    from repository.segment.postings import COUNTS, MixedList


class Expansion:
    """All terms with a prefix as if they were one. They lie side by side in the list, so none has to be left out."""

    def __init__(self, postings: MixedList, start: Size, end: Size, field: u32, checker: Checker) -> None:
        self.postings = postings
        self.size = end - start
        self._arena = Arena()
        self.counts = self._arena.numbers(postings.pages)
        self.fields = self._arena.buffer(postings.pages)
        self.examples = self._arena.longs(postings.pages)  # The posting with the highest count, for its positions.
        self._most = self._arena.numbers(postings.pages)
        block = postings.new_block()
        with cython.nogil:
            for posting in range(start, end):
                index = posting & (BLOCK_POSTINGS - 1)
                if posting == start or not index:
                    checker.poll()
                    postings.decode(block, posting >> BLOCK_BITS, COUNTS)
                if block.fields[index] & field == field:
                    self._add(block, index, posting)

    def count(self, live: bytes) -> int:
        flags = live_bytes(live, self.postings.pages)
        count: Size = 0
        for page in range(self.postings.pages):
            count += (flags[page] != 0) & (self.counts[page] != 0)
        return count

    def _add(self, block: PostingBlock, index: Size, posting: Size) -> None:
        page = block.pages[index]
        navigation = block.fields[index] & NAVIGATION_THIRDS
        if self.counts[page]:
            navigation = min(navigation, self.fields[page] & NAVIGATION_THIRDS)
        self.fields[page] = (self.fields[page] | block.fields[index]) & ~NAVIGATION_THIRDS | navigation
        self.counts[page] += block.counts[index]
        if block.counts[index] > self._most[page]:
            self._most[page] = block.counts[index]
            self.examples[page] = posting


class PrefixCursor(Cursor):
    def __init__(self, expansion: Expansion, average: float) -> None:
        self.cost = expansion.size
        self.page = -1
        self._expansion, self._average = expansion, average or expansion.postings.average
        self._block = expansion.postings.new_block()

    def seek(self, target: Size) -> Size:
        if self.page < target:
            while target < self._expansion.postings.pages and not self._expansion.counts[target]:
                target += 1
            self.page = target if target < self._expansion.postings.pages else END
        return self.page

    def bound(self, bounds: Floats) -> None:
        for page in range(self._expansion.postings.pages):
            if self._expansion.counts[page]:
                bounds[page >> 6] = max(bounds[page >> 6], self._strength(page))

    def mark(self, window: Window) -> None:
        for page in range(window.start, window.end):
            if self._expansion.counts[page]:
                window.mark(page)

    def strongest(self, page: Size) -> float:
        return self._strength(page) if self.page == page else 0

    def _strength(self, page: Size) -> float:
        length = self._expansion.postings.lengths[page]
        return strength(self._expansion.counts[page], self._expansion.fields[page], length, self._average)

    def fields(self, page: Size) -> Size:
        return self._expansion.fields[page] if self.page == page else 0

    def add_occurrences(self, page: Size, word: Size, occurrences: Occurrences) -> None:
        if self.page == page:
            posting: Size = self._expansion.examples[page]
            self._expansion.postings.decode(self._block, posting >> BLOCK_BITS, COUNTS)
            occurrences.add(self._block, posting & (BLOCK_POSTINGS - 1), word)
