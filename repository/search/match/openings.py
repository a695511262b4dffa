# cython: infer_types=True
# mypy: no-warn-return-any
"""The places of a phrase's opening: all its words but the last. A completion tries a hundred endings on one."""

from __future__ import annotations

import cython

from repository.search.parse.syntax import Field, Variant

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.native import Numbers, Size, memcpy, u32
    from repository.search.match.cursors import END, Cursor, Occurrences
    from repository.search.match.lexicon import UNSCORED, Lexicon
    from repository.search.match.window import Window, first_soon

MAX_PLACES = 1 << 20  # In one segment. An opening with more is read from the postings each time.


class Opening:
    """In one segment, for one request. It is recorded once the endings that were tried have cost as much as that."""

    def __init__(self, lexicon: Lexicon, terms: Variant, field: Field) -> None:
        source = lexicon.sequence(terms, field, UNSCORED) if len(terms) > 1 else lexicon.exact(terms[0], field)
        self._source = Cursor() if source is None else source
        self._pages, self._ends, self._places = BitWriter(), BitWriter(), BitWriter()
        self._is_tried = False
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
                count = self._source.read_positions(occurrences)
                end += count
                self._places.raw(occurrences.positions, 4 * count)
                self._pages.raw(cython.address(page), 4)
                self._ends.raw(cython.address(end), 4)
                page = self._source.seek(page + 1)
        if page == END:
            self.pages = self._pages.size // 4
            self._pages.raw(cython.address(page), 4)


class OpeningCursor(Cursor):
    """Its positions are those of the opening's first word. It adds nothing to a score."""

    def __init__(self, opening: Opening) -> None:
        self._opening, self.cost = opening, opening.pages
        self._pages = cython.cast(Numbers, opening._pages.data)
        self.rewind()

    def rewind(self) -> None:
        self.page, self._at, self._in_window = -1, 0, 0

    def seek(self, target: Size) -> Size:
        self._at = self._from(self._at, target)
        self.page = self._pages[self._at]
        return self.page

    def mark(self, window: Window) -> None:
        self._in_window = window.mark_listed(self._pages, self._in_window, self.cost)

    def read_positions(self, occurrences: Occurrences) -> Size:
        ends = cython.cast(Numbers, self._opening._ends.data) + self._at
        count: Size = ends[1] - ends[0]
        memcpy(occurrences.room_for(count), self._opening._places.data + 4 * ends[0], 4 * count)
        return count

    def _from(self, at: Size, page: Size) -> Size:
        """Each page is greater than the one before, which bounds the search."""
        return first_soon(self._pages, at, min(self.cost, at + max(0, page - cython.cast(Size, self._pages[at]))), page)
