# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Scores a stretch of pages a word at a time.

Whether a page has a word cannot be predicted, so the loops here do not branch on it: each writes its item, and then
moves on by one or by none.
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.native import INFINITY, Doubles, Numbers, Size, memset, trailing_zeros, u32, u64
    from repository.segment.blocks import BLOCK_POSTINGS, Postings, weigh

WINDOW = 16384  # Pages, a power of two.
TESTED_WINDOW = 2048  # Smaller for a query with conditions, so that its blocks are still in the CPU's cache.
GATHERED = 384  # Postings are weighed in groups of this size, which gives the prefetch of their lengths time.
MAX_SPARE_WINDOWS = 16
NEAR = cython.declare(cython.const[Size], 8)
SEARCH_COST = 8  # Looking a page up among postings costs as much as testing so many of them.
SATURATION = 1.2  # BM25's k1
_COARSE = 8192.0  # More than any sum of words' scores.


def saturate(weight: float, strength: float) -> float:
    """What a word earns. It is rounded, so that sums are exact and do not depend on the order of the words."""
    return (weight * (1 + SATURATION) * strength / (strength + SATURATION) + _COARSE) - _COARSE


def strength_for(weight: float, score: float) -> float:
    """The strength at which a word earns `score`."""
    most = weight * (1 + SATURATION)
    return 0 if score <= 0 else SATURATION * score / (most - score) if score < most else INFINITY


def first_soon(pages: Numbers, first: Size, last: Size, page: Size) -> Size:
    """The same as `first_from`, and faster if the answer is among the next few."""
    if first + NEAR >= last or pages[first + NEAR] < page:
        return first_from(pages, first, last, page)
    below: u32 = 0
    for i in range(NEAR):
        below += pages[first + i] < cython.cast(u32, page)
    return first + below


def first_from(pages: Numbers, first: Size, last: Size, page: Size) -> Size:
    """The first index from `first` whose page is at least `page`, or else `last`. The pages ascend."""
    if first >= last or pages[first] >= page:
        return first
    if pages[last - 1] < page:
        return last
    size = last - first
    while size > 1:
        half = size >> 1
        first += half if pages[first + half] < page else 0
        size -= half
    return first + 1


class Window:
    """While it is open, every page that is noted becomes a *candidate*. Once it is closed, they can only get fewer.

    A word's cursor notes its strengths, and then `widen` or `narrow` adds what they earn to the pages' scores.
    """

    if not cython.compiled:
        chosen: Numbers
        """Indexes into the block that is being read."""

    def __init__(self) -> None:
        self._arena = Arena()
        self.candidates = self._arena.numbers(WINDOW + 1)
        self._found = self._arena.numbers(WINDOW + 1)  # The pages that have a strength, as offsets from `start`.
        self._found_count = 0
        self._low = self._high = 0  # The candidates that `wants_any` found.
        room = GATHERED + BLOCK_POSTINGS
        self.gathered = Postings(0, self._arena.numbers(room), self._arena.numbers(room), self._arena.numbers(room))
        self._gathered_strengths = cython.cast(Doubles, self._arena.longs(room))
        self._marks = self._arena.longs(WINDOW >> 6)  # A bit for each candidate.
        self._strengths = cython.cast(Doubles, self._arena.longs(WINDOW))
        self._scores = cython.cast(Doubles, self._arena.longs(WINDOW))

    def open(self, start: Size, end: Size) -> None:
        """The scores of the last candidates must have been taken."""
        self.start, self.end, self.count, self._is_open = start, end, 0, True
        memset(self._marks, 0, 8 * ((end - start + 63) >> 6))

    def take_all(self) -> None:
        for offset in range(self.end - self.start):
            self._marks[offset >> 6] |= cython.cast(u64, 1) << (offset & 63)

    def widen(self, weight: float) -> None:
        strengths, scores, marks = self._strengths, self._scores, self._marks
        for i in range(self._found_count):
            offset = self._found[i]
            scores[offset] += saturate(weight, strengths[offset])
            strengths[offset] = 0
            marks[offset >> 6] |= cython.cast(u64, 1) << (offset & 63)
        self._found_count = 0

    def close(self, least: float) -> None:
        """List the candidates in order, but for those that score less than `least` so far."""
        candidates, scores, start = self.candidates, self._scores, self.start
        count: Size = 0
        for group in range((self.end - start + 63) >> 6):
            marks = kept = self._marks[group]
            while marks:
                offset = group << 6 | trailing_zeros(marks)
                stays: u64 = scores[offset] >= least
                scores[offset] *= stays
                kept ^= (stays ^ 1) << (offset & 63)
                candidates[count] = start + offset
                count += stays
                marks &= marks - 1
            self._marks[group] = kept
        self.count, self._is_open = count, False

    def narrow(self, weight: float, required: cython.bint, least: float) -> None:
        """Drop the candidates that lack a required word, or that score less than `least` with it."""
        candidates, strengths, scores, start = self.candidates, self._strengths, self._scores, self.start
        count: Size = 0
        for i in range(self.count):
            offset: Size = candidates[i] - start
            score = scores[offset] + saturate(weight, strengths[offset])
            stays: u64 = (score >= least) & ((strengths[offset] > 0) | (not required))
            strengths[offset], scores[offset] = 0, score * stays
            self._marks[offset >> 6] ^= (stays ^ 1) << (offset & 63)
            candidates[count] = start + offset
            count += stays
        self.count, self._found_count = count, 0

    def drop(self, page: Size) -> None:
        """It stays in the list until `close` is called again."""
        self._scores[page - self.start] = 0
        self._marks[(page - self.start) >> 6] &= ~(cython.cast(u64, 1) << ((page - self.start) & 63))

    def take_score(self, page: Size) -> float:
        score = self._scores[page - self.start]
        self._scores[page - self.start] = 0
        return score

    def wants(self, page: Size) -> bool:
        offset = (page - self.start) & (WINDOW - 1)
        return self._is_open or self._marks[offset >> 6] >> (offset & 63) & 1 != 0

    def wants_any(self, start: Size, end: Size) -> bool:
        """Whether a block's range of pages has a candidate. Call it before `choose`, best in ascending order."""
        low = self._high
        if low > self.count or (low and self.candidates[low - 1] >= start):
            low = 0
        self._low = first_from(self.candidates, low, self.count, start)
        self._high = first_soon(self.candidates, self._low, self.count, end)
        return self._is_open or self._low < self._high

    def choose(self, pages: Numbers, first: Size, last: Size) -> Size:
        """Of the postings from `first` up to `last`, put those that are wanted in `chosen`, and return how many."""
        first = first_from(pages, first, last, self.start)
        last = first_from(pages, first, last, self.end)
        chosen: Numbers = self.chosen
        if self._is_open or first == last:
            for i in range(first, last):
                chosen[i - first] = i
            return last - first
        candidates, marks, start, mask = self.candidates, self._marks, self.start, WINDOW - 1
        low, high = self._low, self._high
        count: Size = 0
        if (high - low) * SEARCH_COST < last - first:
            for i in range(low, high):
                at = first_from(pages, first, last - 1, candidates[i])
                chosen[count] = at
                count += pages[at] == candidates[i]
        else:
            for i in range(first, last):
                offset = (pages[i] - start) & mask
                chosen[count] = i
                count += marks[offset >> 6] >> (offset & 63) & 1
        return count

    def note(self, page: Size, strength: float) -> None:
        """Of a word's forms, the strongest counts. Only a damaged list names a page outside the window."""
        offset = page - self.start
        if 0 <= offset < self.end - self.start:
            known = self._strengths[offset]
            self._found[self._found_count] = offset
            self._found_count += (known == 0) & (strength > 0)
            self._strengths[offset] = max(known, strength)

    def note_chosen(self, pages: Numbers, count: Size) -> None:
        """For a word that is not scored: note that the `chosen` postings' pages have it."""
        for i in range(count):
            self.note(pages[self.chosen[i]], 1)

    def note_gathered(self, lengths: Numbers, average: float, scale: float, floor: float) -> None:
        pages, strengths = self.gathered.pages, self._gathered_strengths
        weigh(self.gathered, lengths, average, strengths)
        strong: Size = 0
        for i in range(self.gathered.count):
            strength = scale * strengths[i]
            pages[strong], strengths[strong] = pages[i], strength
            strong += strength >= floor
        for i in range(strong):
            self.note(pages[i], strengths[i])
        self.gathered.count = 0


_spare_windows: list[Window] = []


def borrow_window() -> Window:
    return _spare_windows.pop() if _spare_windows else Window()


def return_window(window: Window) -> None:
    """Keep a window for reuse. All its scores must have been taken."""
    if len(_spare_windows) < MAX_SPARE_WINDOWS:
        _spare_windows.append(window)
