# cython: infer_types=True, cdivision=True
"""From a node's pages in their final order to a page of results, in the call that found them."""

from __future__ import annotations

import cython

from repository.search.model import SearchRequest
from repository.search.protocol import ResultPage

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.native import Size
    from repository.search.candidate import Fingerprint, ScoredPage
    from repository.search.hit_writer import HitWriter
    from repository.search.match.checker import Checker
    from repository.search.rank.collapse import CopyGroups
    from repository.search.rank.copies import count_copies_in
    from repository.search.segment_search import SegmentSearch


class ResultLister:
    def __init__(self, request: SearchRequest, checker: Checker) -> None:
        self._offset: Size = request.offset
        self._end: Size = request.offset + request.limit
        self._joins, self._groups, self._all_groups, self._arena = request.collapse, CopyGroups(), CopyGroups(), Arena()
        self._writer = HitWriter(request.limit, request.snippets, checker)
        self.is_listed, self._copies = False, -1

    def write(
        self, pages: cython.pointer[ScoredPage], count: Size, are_all: cython.bint, searches: cython.pp_void
    ) -> None:
        """Nothing is listed if copies leave too few results, unless the pages `are_all` the matches.

        `searches` has each segment's, by its number.
        """
        self._pages, self._searches = pages, searches
        self._groups.open(count, self._end + 1, self._joins)
        for i in range(count):
            self._groups.add(pages[i].fingerprint)
        if self._groups.count > self._end or are_all:
            for group in range(self._offset, min(self._end, self._groups.count)):
                shown = pages + self._groups.members[group].shown
                self._writer.add(cython.cast(SegmentSearch, searches[shown.segment]), shown.page, 0)
            self._writer.write()
            self.is_listed = True

    def count_copies(self, fingerprints: BitWriter) -> None:
        """Given those of all matches."""
        if self._groups.count > self._end:
            rows = cython.cast(cython.pointer[Fingerprint], fingerprints.data)
            count: Size = fingerprints.size // cython.sizeof(Fingerprint)
            self._copies = count_copies_in(rows, count, self._arena, self._all_groups)

    def result_page(self) -> ResultPage:
        hits = []
        for number in range(self._writer.count):
            members = self._groups.members[self._offset + number]
            hits.append(hit := self._writer.hit(number, self._pages[members.best].score))
            if members.size > 1:
                hit.copies = [self._url(at) for at in self._groups.pages(self._offset + number) if at != members.shown]
        sizes = [self._groups.members[group].size for group in range(self._groups.count)]
        return ResultPage(hits, sizes, None if self._copies < 0 else self._copies)

    def _url(self, at: Size) -> str:
        search: SegmentSearch = cython.cast(SegmentSearch, self._searches[self._pages[at].segment])
        return search.table.urls.text(self._pages[at].page)
