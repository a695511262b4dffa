# cython: infer_types=True
# mypy: no-warn-return-any
"""Writes the hits of some pages. All of it but `hit`, which makes the object, runs without the GIL."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeAlias
from urllib.parse import quote

import cython

from repository.search.model import Hit
from repository.text.stems import stem, stemming_language
from repository.text.tokeniser import located

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.native import Size, prefetch
    from repository.search.match.checker import Checker
    from repository.search.present.excerpt import Excerpt
    from repository.search.present.passages import Passages
    from repository.search.present.snippets import Highlighter
    from repository.search.present.texts import TextReader
    from repository.search.segment_search import SegmentSearch
    from repository.segment.fragments import copy_fragment
    from repository.segment.table import Blobs

    Draft: TypeAlias = cython.struct
    """A hit before it is an object. The text of its `place` lies at `text_at` in the reader."""

HITS_AT_ONCE = 16  # Their texts are fetched together.
TEXT_AT_ONCE = 1 << 18  # Bytes, past which no more hits join them. A passage can be as long as its page.
_SAFE_IN_FRAGMENTS = "!$&()*+,;=:@/?"


class HitWriter:
    """`add` up to `room` pages, and then `write` once."""

    def __init__(self, room: Size, snippets: cython.bint, checker: Checker) -> None:
        self._arena, self._snippets, self._checker, self.count = Arena(), snippets, checker, 0
        self._drafts = cython.cast(cython.pointer[Draft], self._arena.allocate(room * cython.sizeof(Draft)))
        self._highlighter = Highlighter()
        if snippets:
            self._prose, self._reader, self._excerpt = Passages(), TextReader(), Excerpt()

    def add(self, search: SegmentSearch, page: Size, focus: Size) -> None:
        """The caller keeps `search` alive. `focus` is the offset of the section that is nearest in meaning, or 0."""
        draft = self._drafts + self.count
        draft.search, draft.page, draft.focus = cython.cast(cython.p_void, search), page, focus
        self.count += 1
        search.table.fetch_ahead(page)

    def write(self) -> None:
        first: Size = 0
        while first < self.count:
            self._checker.poll()
            first += self._write_some(self._drafts + first, min(HITS_AT_ONCE, self.count - first))

    def hit(self, number: Size, score: float) -> Hit:
        draft = self._drafts + number
        search, page, highlighter = cython.cast(SegmentSearch, draft.search), draft.page, self._highlighter
        url, profile = search.table.urls.text(page), search.profile(page)
        snippet, highlights = highlighter.text(draft.snippet.text), highlighter.highlights(draft.snippet.highlights)
        if draft.is_described:
            snippet = search.table.descriptions.text(page)
            highlights = _highlights_by_stem(snippet, profile.language, search)
        fragment = highlighter.text(draft.fragment)
        return Hit(
            url,
            highlighter.text(draft.title.text),
            snippet,
            score,
            highlighter.highlights(draft.title.highlights),
            highlights,
            profile.site,
            profile.language,
            profile.media_type,
            search.table.date(page),
            search.boosts.visits(page),
            True,
            [],
            [],
            url + _quoted(fragment) if fragment else url,
        )

    def _write_some(self, drafts: cython.pointer[Draft], most: Size) -> Size:
        """Return how many it has written."""
        for i in range(most):
            self._prefetch(cython.cast(SegmentSearch, drafts[i].search), drafts[i].page)
        count = most
        for i in range(most):
            self._write_title(cython.cast(SegmentSearch, drafts[i].search), drafts + i)
            if self._snippets:
                self._place_snippet(cython.cast(SegmentSearch, drafts[i].search), drafts + i)
                if self._reader.text.size > TEXT_AT_ONCE:
                    count = i + 1
                    break
        if self._snippets:
            self._reader.fetch()
            for i in range(count):
                if drafts[i].has_place:
                    self._write_snippet(cython.cast(SegmentSearch, drafts[i].search), drafts + i)
            self._reader.text.clear()
        return count

    def _prefetch(self, search: SegmentSearch, page: Size) -> None:
        """So that the waits for many pages' strings overlap."""
        _prefetch_string(search.table.urls, page)
        _prefetch_string(search.table.titles, page)
        if self._snippets:
            _prefetch_string(search.table.passages, page)
            _prefetch_string(search.table.fragments, page)

    def _write_title(self, search: SegmentSearch, draft: cython.pointer[Draft]) -> None:
        search.move_to(draft.page)
        search.scorer.find_occurrences(draft.page, self._snippets, self._snippets)
        size: Size = 0
        title = search.table.titles.locate(draft.page, cython.address(size))
        self._highlighter.show_title(title, size, search.scorer, cython.address(draft.title))

    def _place_snippet(self, search: SegmentSearch, draft: cython.pointer[Draft]) -> None:
        """At the query's words, or else at the focus. Without either, a description goes before the opening."""
        self._prose.open(search.stream, search.table, search.texts, draft.page)
        position = self._prose.best_position(search.scorer)
        if position < 0 and draft.focus:
            position = self._position_at(search, draft.focus)
        description_size: Size = 0
        if position < 0:
            search.table.descriptions.locate(draft.page, cython.address(description_size))
        draft.is_described, draft.is_opening = description_size != 0, position < 0
        draft.has_place = self._prose.count != 0 and not draft.is_described
        if draft.has_place:
            place = draft.place = self._prose.place(position)
            self._highlighter.mark(search.scorer, place.first_word, place.end_word, cython.address(draft.marks))
            start = self._prose.text_start
            draft.text_at = self._reader.add(search.texts, start + place.start, start + place.end)

    def _position_at(self, search: SegmentSearch, offset: Size) -> Size:
        """The position of the first word from a byte of the text on. It is -1 for the opening, or if there is none."""
        for at in range(self._prose.count):
            passage = self._prose.passages + at
            if offset < passage.end:
                start, size = self._prose.text_start + passage.start, max(0, offset - passage.start)
                self._excerpt.open(self._reader.read(search.texts, start, start + size), size, size)
                position: Size = passage.first_word + self._excerpt.words
                return min(position, passage.end_word - 1) if position > self._prose.passages[0].first_word else -1
        return -1

    def _write_snippet(self, search: SegmentSearch, draft: cython.pointer[Draft]) -> None:
        text = self._reader.text.data + draft.text_at
        offset = self._highlighter.show_snippet(text, draft.place, draft.marks, cython.address(draft.snippet))
        if offset >= 0 and not draft.is_opening:
            draft.fragment.start = self._highlighter.out.size
            copy_fragment(search.stream, search.table.fragments, draft.page, offset, self._highlighter.out)
            draft.fragment.end = self._highlighter.out.size


def _prefetch_string(strings: Blobs, page: Size) -> None:
    size: Size = 0
    prefetch(strings.locate(page, cython.address(size)))


def _highlights_by_stem(description: str, language: str, search: SegmentSearch) -> list[tuple[int, int]]:
    """A description has no positions."""
    stemmer = stemming_language(language)
    wanted = {stem(stemmer, clause.word.term) for clause in search.plan.plan.clauses if clause.weight}
    return [(start, end) for start, end, term in located(description) if stem(stemmer, term) in wanted]


@lru_cache(1024)
def _quoted(fragment: str) -> str:
    return "#" + quote(fragment, _SAFE_IN_FRAGMENTS)
