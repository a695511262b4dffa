# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Scores a stretch of pages a word at a time.

A window has 64 *ranges* of 64 pages, so a set of its ranges, or of a range's pages, is one number with a bit for each.
Whether a page has a word cannot be predicted, so the loops here do not branch on it: each writes its item, and then
moves on by one or by none.
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.native import INFINITY, Bytes, Doubles, Longs, Numbers, Size, bit_length, trailing_zeros, u32, u64
    from repository.segment.blocks import BLOCK_POSTINGS, IN_HEADING, LENGTH_SHARE, PostingBlock, Postings, weigh

    Floats = Doubles

WINDOW = 64 * 64  # Pages.
GATHERED = 384  # Postings are weighed in groups of this size, which gives the prefetch of their lengths time.
MAX_SPARE_WINDOWS = 16
NEAR = cython.declare(cython.const[Size], 8)
ONE = cython.declare(cython.const[u64], 1)
SATURATION = 1.2  # BM25's k1
_COARSE = 8192.0  # More than any sum of words' scores.


def count_windows(pages: Size) -> Size:
    return (pages + WINDOW - 1) // WINDOW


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
    """The pages that are `wanted` can only get fewer.

    A word's cursor notes its strengths in them, and then `narrow` adds what those earn to the pages' scores. Marking
    the pages that have a word costs much less, so required words may first be intersected with `keep_marked`.
    """

    if not cython.compiled:
        wanted: Longs
        """For each of the `ranges`, its pages that may yet match and rank. For the others, none."""
        least: Doubles
        """For each range, what a page must have earned so far. It is set only if the window `is_pruned`."""
        chosen: Numbers
        """Indexes into the block that is being read."""
        candidates: Numbers
        _scored: Longs
        _noted: Longs
        _best: Doubles
        _floors: Doubles
        _found: Numbers
        _strengths: Doubles
        _scores: Doubles

    def __init__(self) -> None:
        self._arena, self._found_count = Arena(), 0
        room = GATHERED + BLOCK_POSTINGS
        self.gathered = Postings(0, self._arena.numbers(room), self._arena.numbers(room), self._arena.numbers(room))
        self._gathered_strengths = cython.cast(Doubles, self._arena.longs(room))

    def open(self, start: Size, end: Size, ranges: u64, is_pruned: cython.bint) -> None:
        """Want all pages of those ranges."""
        self.start, self.end, self.is_pruned = start, end, is_pruned
        last: Size = (end - start - 1) >> 6
        self.ranges = ranges = ranges & _up_to(last)
        for at in range(64):
            self.wanted[at], self._scored[at], self._best[at] = -(ranges >> at & 1), 0, 0
        self.wanted[last] &= _up_to((end - start - 1) & 63)

    def expect(self, weight: float, bounds: Floats) -> None:
        """In a pruned window, the next word is read. It earns at most `bounds` in the ranges."""
        ranges = self.ranges
        while ranges:
            at = trailing_zeros(ranges)
            self.least[at] += bounds[at]
            self._floors[at] = strength_for(weight, self.least[at] - self._best[at])
            ranges &= ranges - 1

    def reached(self, peaks: Bytes, step: float) -> u64:
        """The ranges in which a list is strong enough to keep some page. See `peaks.py` for its `peaks`."""
        ranges = reached = self.ranges
        while ranges:
            at = trailing_zeros(ranges)
            is_weak: u64 = (peaks[at] == 0) | (peaks[at] != 255) & (peaks[at] * step < self._floors[at])
            reached ^= is_weak << at
            ranges &= ranges - 1
        return reached

    def narrow(self, weight: float, required: cython.bint) -> None:
        """Drop the pages that lack a required word, or that have earned too little with it."""
        strengths, scores = self._strengths, self._scores
        for i in range(self._found_count):
            offset = self._found[i]
            earlier = scores[offset] * (self._scored[offset >> 6] >> (offset & 63) & 1)
            scores[offset], strengths[offset] = earlier + saturate(weight, strengths[offset]), 0
            self._noted[offset >> 6] |= ONE << (offset & 63)
        self._found_count = 0
        ranges = self.ranges
        while ranges:
            at = trailing_zeros(ranges)
            self._scored[at] |= self._noted[at]
            self.wanted[at] &= self._noted[at] if required else self.wanted[at]
            self._noted[at] = 0
            if self.is_pruned:
                self._prune(at)
            self.ranges ^= cython.cast(u64, self.wanted[at] == 0) << at
            ranges &= ranges - 1

    def keep_marked(self) -> None:
        """Drop the pages that a required word has not marked."""
        left: u64 = 0
        for at in range(64):
            self.wanted[at] &= self._noted[at]
            self._noted[at] = 0
            left |= self.wanted[at]
        ranges: u64 = 0
        for at in range(64 if left else 0):
            ranges |= cython.cast(u64, self.wanted[at] != 0) << at
        self.ranges = ranges

    def _prune(self, at: Size) -> None:
        pages = self.wanted[at] & self._scored[at]
        wanted, best = pages if self.least[at] > 0 else self.wanted[at], 0.0
        while pages:
            score = self._scores[at << 6 | trailing_zeros(pages)]
            wanted ^= cython.cast(u64, score < self.least[at]) << trailing_zeros(pages)
            best = max(best, score)
            pages &= pages - 1
        self.wanted[at], self._best[at] = wanted, best

    def list_candidates(self, needs_word: cython.bint) -> Size:
        """Put the wanted pages in `candidates`, in order, and return how many there are."""
        ranges = self.ranges
        count: Size = 0
        while ranges:
            at = trailing_zeros(ranges)
            pages = self.wanted[at] & self._scored[at] if needs_word else self.wanted[at]
            while pages:
                self.candidates[count] = self.start + (at << 6 | trailing_zeros(pages))
                count += 1
                pages &= pages - 1
            ranges &= ranges - 1
        return count

    def drop(self, page: Size) -> None:
        at = (page - self.start) >> 6
        self.wanted[at] &= ~(ONE << (page & 63))
        self.ranges &= ~(cython.cast(u64, self.wanted[at] == 0) << at)

    def score(self, page: Size) -> float:
        return self._scores[page - self.start] * (self._scored[(page - self.start) >> 6] >> (page & 63) & 1)

    def next_wanted(self, ranges: u64, page: Size) -> Size:
        """The first wanted page from this one on in some of the `ranges`, or else `end`."""
        if page >= self.end:
            return self.end
        at = (page - self.start) >> 6
        if pages := (self.wanted[at] >> (page & 63)) * (ranges >> at & 1):
            return page + trailing_zeros(pages)
        if not (later := ranges & ~_up_to(at)):
            return self.end
        at = trailing_zeros(later)
        return self.start + (at << 6 | trailing_zeros(self.wanted[at]))

    def choose(self, ranges: u64, page: Size, pages: Numbers, first: Size, last: Size) -> Size:
        """Of the postings from `first` up to `last`, put those that are wanted in `chosen`, and return how many.

        `page` is what `next_wanted` gave for the `ranges`.
        """
        first = first_from(pages, first, last, page)
        if first == last:
            return 0
        start, wanted = self.start, self.wanted
        final: Size = max(page, min(cython.cast(Size, pages[last - 1]), self.end - 1))
        at: Size = bit_length(ranges & _up_to((final - start) >> 6)) - 1
        last = first_from(pages, first, last, start + (at << 6) + bit_length(wanted[at]))
        chosen: Numbers = self.chosen
        count: Size = 0
        for i in range(first, last):
            chosen[count] = i
            count += wanted[pages[i] >> 6 & 63] >> (pages[i] & 63) & 1
        return count

    def keep_promising(self, block: PostingBlock, count: Size, scale: float) -> Size:
        """Of the `chosen` postings, drop those too weak to keep a page, however short it is. Return how many stay."""
        kept: Size = 0
        most = scale / (1 - LENGTH_SHARE)
        plain = IN_HEADING - 1
        for i in range(count):
            index = self.chosen[kept] = self.chosen[i]
            floor = self._floors[block.pages[index] >> 6 & 63]
            kept += (most * block.counts[index] >= floor) | (block.fields[index] > plain)
        return kept

    def mark(self, page: Size) -> None:
        self._noted[page >> 6 & 63] |= ONE << (page & 63)

    def mark_chosen(self, pages: Numbers, count: Size) -> None:
        for i in range(count):
            self.mark(pages[self.chosen[i]])

    def mark_ranges(self, pages: Longs) -> None:
        """Given a set of pages for each of the window's ranges."""
        for at in range(64):
            self._noted[at] |= pages[at]

    def note(self, page: Size, strength: float) -> None:
        """Of a word's forms, the strongest counts. The page must be a wanted one."""
        offset = page & (WINDOW - 1)
        known = self._strengths[offset]
        self._found[self._found_count] = offset
        self._found_count += (known == 0) & (strength > 0)
        self._strengths[offset] = max(known, strength)

    def note_chosen(self, pages: Numbers, count: Size) -> None:
        """For a word that is not scored: note that the `chosen` postings' pages have it."""
        for i in range(count):
            self.note(pages[self.chosen[i]], 1)

    def note_gathered(self, lengths: Numbers, average: float, scale: float) -> None:
        weigh(self.gathered, lengths, average, self._gathered_strengths)
        for i in range(self.gathered.count):
            self.note(self.gathered.pages[i], scale * self._gathered_strengths[i])
        self.gathered.count = 0


def _up_to(bit: Size) -> u64:
    """The set of the bits from 0 to this one."""
    return (ONE << bit << 1) - 1


_spare_windows: list[Window] = []


def borrow_window() -> Window:
    return _spare_windows.pop() if _spare_windows else Window()


def return_window(window: Window) -> None:
    """Keep a window for reuse. Do not return one after a failure, which may have left notes in it."""
    if len(_spare_windows) < MAX_SPARE_WINDOWS:
        _spare_windows.append(window)
