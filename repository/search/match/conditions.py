# cython: infer_types=True
# mypy: no-warn-return-any
"""Tests of single pages. The matcher tests only pages that would rank, and always in ascending order."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.native import Bytes, Numbers, Size, memcmp, u32, u64
    from repository.search.match.cursors import Cursor, Occurrences, ProfileSet
    from repository.search.match.sections import path_start
    from repository.segment.table import PageTable


class Condition:
    """The base class, which no page meets."""

    def holds(self, page: Size) -> bool:
        return False


class AndCondition(Condition):
    def __init__(self, first: Condition, second: Condition) -> None:
        self._first, self._second = first, second

    def holds(self, page: Size) -> bool:
        return self._first.holds(page) and self._second.holds(page)


class OrCondition(Condition):
    def __init__(self, first: Condition, second: Condition) -> None:
        self._first, self._second = first, second

    def holds(self, page: Size) -> bool:
        return self._first.holds(page) or self._second.holds(page)


class NotCondition(Condition):
    def __init__(self, inner: Condition) -> None:
        self._inner = inner

    def holds(self, page: Size) -> bool:
        return not self._inner.holds(page)


class HasWord(Condition):
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def holds(self, page: Size) -> bool:
        return self._cursor.seek(page) == page


class HasProfile(Condition):
    def __init__(self, profiles: ProfileSet) -> None:
        self._profiles = profiles

    def holds(self, page: Size) -> bool:
        return self._profiles.holds(page)


class IsDated(Condition):
    def __init__(self, table: PageTable, start: u64, end: u64) -> None:
        self._table, self._start, self._end = table, start, end

    def holds(self, page: Size) -> bool:
        return self._start <= self._table.date(page) < self._end


class InSection(Condition):
    def __init__(self, table: PageTable, path: bytes) -> None:
        self._table, self._owned = table, path
        self._path, self._size = cython.cast(Bytes, path), len(path)

    def holds(self, page: Size) -> bool:
        size: Size = 0
        url = self._table.urls.locate(page, cython.address(size))
        start = path_start(url, size)
        return size - start >= self._size and not memcmp(url + start, self._path, self._size)


class HasPhrase(Condition):
    """The cursors' terms follow each other, within the title, the body or the URL, or else within the given field.

    After it has held for a page, `starts` has the `count` positions at which they do.
    """

    def __init__(self, table: PageTable, cursors: list[Cursor], field: str, first_words: Size = 1) -> None:
        """The first cursor stands for `first_words` words."""
        self._owned = cursors
        self._length, self._words = len(cursors), len(cursors) + first_words - 1
        self._arena = Arena()
        self._cursors = cython.cast(cython.pp_void, self._arena.longs(self._length))
        self._offsets = self._arena.numbers(self._length)
        rarest_first = sorted([(cursor.cost, offset) for offset, cursor in enumerate(cursors)])
        for i, (_, offset) in enumerate(rarest_first):
            self._cursors[i] = cython.cast(cython.p_void, cursors[offset])
            self._offsets[i] = offset + first_words - 1 if offset else 0
        self._table = table
        self._in_title, self._in_body, self._in_url = field != "url", not field, field != "title"
        self._occurrences, self.starts = Occurrences(), BitWriter()

    def holds(self, page: Size) -> bool:
        count: Size = -1
        for i in range(self._length):
            # Positions cost more than pages, so the first word's are not read until the second is known to be there.
            if not self._has(i, page) or not self._has(max(i, 1), page):
                return False
            count = self._narrow(cython.cast(Cursor, self._cursors[i]), self._offsets[i], count)
            if not count:
                return False
        self.count = count
        return self._is_in_field(page, count)

    def _has(self, word: Size, page: Size) -> bool:
        return word >= self._length or cython.cast(Cursor, self._cursors[word]).seek(page) == page

    def _narrow(self, cursor: Cursor, offset: u32, count: Size) -> Size:
        """Keep those of the `count` possible starts that have this term at its offset. At first, any is possible."""
        occurrences = cursor.read_positions(self._occurrences)
        positions = self._occurrences.positions
        self.starts.reserve(4 * occurrences)
        starts = cython.cast(Numbers, self.starts.data)
        kept: Size = 0
        next_start: Size = 0
        for i in range(occurrences):
            start: Size = cython.cast(Size, positions[i]) - offset
            while next_start < count and starts[next_start] < start:
                next_start += 1
            if start >= 0 and (count < 0 or (next_start < count and starts[next_start] == start)):
                starts[kept] = start
                kept += 1
        return kept

    def _is_in_field(self, page: Size, count: Size) -> bool:
        title_words: Size = self._table.title_words.get(page)
        text_words: Size = self._table.text_words.get(page)
        for i in range(count):
            start: Size = cython.cast(Numbers, self.starts.data)[i]
            end = start + self._words
            if (
                (self._in_title and end <= title_words)
                or (self._in_body and start >= title_words and end <= text_words)
                or (self._in_url and start >= text_words)
            ):
                return True
        return False
