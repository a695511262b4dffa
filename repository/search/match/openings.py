# cython: infer_types=True
# mypy: no-warn-return-any
"""The places of a phrase's opening: all its words but the last. A completion tries a hundred endings on one."""

from __future__ import annotations

import cython

from repository.search.parse.syntax import Field, Phrase, Variant

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.native import Numbers, Size, count_ones, low_bits, memcpy, u32, u64
    from repository.search.match.checker import Checker
    from repository.search.match.conditions import HasPhrase
    from repository.search.match.cursors import END, Cursor, Occurrences
    from repository.search.match.lexicon import UNSCORED, Lexicon
    from repository.search.match.peaks import count_ranges
    from repository.search.match.sequences import SequenceCursor
    from repository.search.match.window import Window
    from repository.search.match.words import QueryWords

MAX_PLACES = 1 << 20  # In one segment. An opening with more is read from the postings each time.
MOST_SOUGHT = 3000  # Postings. A phrase of commoner words is left to the matcher, which is faster for each.


def opening_of(phrase: Phrase, lexicon: Lexicon, known: QueryWords) -> Opening:
    words = phrase.words[:-1]
    opening: Opening | None = known.openings.get(key := (lexicon.number, words))
    if opening is None:
        terms = tuple([word.term for word in words])
        opening = known.openings[key] = Opening(lexicon, terms, words[0].field, known.checker)
    return opening


def may_have_phrase(phrase: Phrase, lexicon: Lexicon, known: QueryWords) -> bool:
    """False if a short search shows that no page of the segment has a quoted phrase."""
    last = phrase.words[-1]
    if not lexicon.find(known.get(last).term).forms:
        return False
    opening = opening_of(phrase, lexicon, known)
    cursor: SequenceCursor | None
    if (lead := opening.cursor()) is None:
        cursor = lexicon.sequence(tuple([word.term for word in phrase.words]), last.field, UNSCORED, known.checker)
    else:
        cursors = [lead, lexicon.exact(last.term, last.field)]
        test = HasPhrase(lexicon.state.table, cursors, last.field, len(phrase.words) - 1)
        cursor = SequenceCursor(test, None, lexicon.postings, UNSCORED, 1, known.checker)
    if cursor is None:
        return False
    if cursor.cost > MOST_SOUGHT or cursor.occurs():
        return True
    opening.spent += cursor.cost
    return False


class Opening:
    """In one segment, for one request. It is recorded once the endings that were tried have cost as much as that."""

    def __init__(self, lexicon: Lexicon, terms: Variant, field: Field, checker: Checker) -> None:
        source = lexicon.sequence(terms, field, UNSCORED, checker) if len(terms) > 1 else lexicon.exact(terms[0], field)
        self._source, self._checker = Cursor() if source is None else source, checker
        self._pages, self._ends, self._places = BitWriter(), BitWriter(), BitWriter()
        self._is_tried, self._ranges = False, count_ranges(lexicon.postings.pages)
        self.spent: Size = 0
        """The postings that have driven counts through the whole segment."""
        self.pages: Size = -1

    def cursor(self) -> Cursor | None:
        if not self._is_tried and self.spent >= self._source.cost:
            self._is_tried = True
            self._record(Occurrences())
        return None if self.pages < 0 else OpeningCursor(self)

    def _record(self, occurrences: Occurrences) -> None:
        with cython.nogil:
            end: u32 = 0
            self._ends.raw(cython.address(end), 4)
            page: u32 = self._source.seek(0)
            while page != END and end <= MAX_PLACES:
                self._checker.step()
                count = self._source.read_positions(occurrences)
                end += count
                self._places.raw(occurrences.positions, 4 * count)
                self._pages.raw(cython.address(page), 4)
                self._ends.raw(cython.address(end), 4)
                page = self._source.seek(page + 1)
        if page == END:
            self.pages = self._pages.size // 4
            self._pages.raw(cython.address(page), 4)
            self._index_pages()

    def _index_pages(self) -> None:
        """For each range of 64 pages: a bit for each that has the opening, and how many earlier pages have it."""
        self._arena = Arena()
        self._bits, self._before = self._arena.longs(self._ranges), self._arena.numbers(self._ranges)
        pages = cython.cast(Numbers, self._pages.data)
        for i in range(self.pages):
            self._bits[pages[i] >> 6] |= cython.cast(u64, 1) << (pages[i] & 63)
        for at in range(1, self._ranges):
            self._before[at] = self._before[at - 1] + count_ones(self._bits[at - 1])


class OpeningCursor(Cursor):
    """Its positions are those of the opening's first word. It adds nothing to a score."""

    def __init__(self, opening: Opening) -> None:
        self._opening, self.cost = opening, opening.pages
        self._pages = cython.cast(Numbers, opening._pages.data)
        self.rewind()

    def seek(self, target: Size) -> Size:
        at = target >> 6
        if at < self._opening._ranges:
            self._at = self._opening._before[at] + count_ones(low_bits(self._opening._bits[at], target & 63))
        else:
            self._at = self.cost
        self.page = self._pages[self._at]
        return self.page

    def mark(self, window: Window) -> None:
        window.mark_ranges(self._opening._bits + (window.start >> 6))

    def read_positions(self, occurrences: Occurrences) -> Size:
        ends = cython.cast(Numbers, self._opening._ends.data) + self._at
        count: Size = ends[1] - ends[0]
        memcpy(occurrences.room_for(count), self._opening._places.data + 4 * ends[0], 4 * count)
        return count
