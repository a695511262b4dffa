# cython: infer_types=True
"""Matches and rescores in all of a node's segments, in one call that needs no GIL.

Given a `ResultLister`, the same call collapses copies and cuts the snippets. Whatever makes an object happens before
or after it. It takes the GIL back to ask whether the request goes on, and for what only a library can do: to check a
part of a file that is read for the first time, and to decompress text that is not cached. What it fills in for later
queries, any thread would fill in alike.
"""

from __future__ import annotations

import cython

from repository.search import protocol
from repository.search.protocol import Matches

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.codec.sorting import Sortable, sort
    from repository.native import Size
    from repository.search.candidate import Candidate, ScoredPage, candidate_of
    from repository.search.match.checker import Checker
    from repository.search.match.collector import TopCollector
    from repository.search.match.matcher import Matcher
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.window import borrow_window, return_window
    from repository.search.result_lister import ResultLister
    from repository.search.segment_search import SegmentSearch

    SegmentRun = cython.struct

NOGIL_WORK = 3000  # Postings. With fewer, handing the GIL over costs as much as the search.


class NodeSearch:
    """One `top`: `add` the segments that may have matches, and then `run` once."""

    def __init__(self, plan: NodePlan, segments: Size, depth: Size, facets: bool, checker: Checker) -> None:
        self._plan, self._segments, self._depth, self._facets = plan, segments, depth, facets
        self._checker = checker
        self._listed: Size = plan.count_to if plan.plan.fingerprints else 0
        self._reranked: Size = protocol.RERANKED if plan.by_score else 0
        self._few: Size = protocol.FEW
        self._collector, self._window = TopCollector(depth, self._listed), borrow_window()
        self._arena, self._fingerprints = Arena(), BitWriter()
        self._runs = cython.cast(cython.pointer[SegmentRun], self._arena.allocate(segments * cython.sizeof(SegmentRun)))
        self._searches = cython.cast(cython.pp_void, self._arena.longs(segments))
        self._added: list[tuple[SegmentSearch, Matcher]] = []
        self._work: Size = 0

    def add(self, search: SegmentSearch, number: Size) -> None:
        # Only a completion asks for so few pages, and it asks about many phrases that open alike.
        matcher = search.prepare(self._facets, self._depth <= 1)
        if matcher is not None:
            matcher.attach(self._collector, self._window, self._checker, number)
            self._added.append((search, matcher))
            self._searches[number] = cython.cast(cython.p_void, search)
            self._runs[number].matcher = cython.cast(cython.p_void, matcher)
            self._work += matcher.work

    def run(self, lister: ResultLister | None) -> None:
        if self._work < NOGIL_WORK and lister is None:
            self._search(lister)
        else:
            with cython.nogil:
                self._search(lister)
        return_window(self._window)

    def matches(self, node: Size, with_candidates: cython.bint) -> Matches:
        candidates: list[Candidate] = []
        for i in range(self._count if with_candidates else 0):
            urls = cython.cast(SegmentSearch, self._searches[self._pages[i].segment]).table.urls
            candidates.append(candidate_of(self._pages + i, node, urls))
        counts: dict[tuple[str, str], int] = {}
        search: SegmentSearch
        matcher: Matcher
        for search, matcher in self._added:
            if self._facets:
                for facet, matches in search.facets(matcher):
                    counts[facet] = counts.get(facet, 0) + matches
            elif self._collector.total < self._plan.count_to:
                search.note_full_count(matcher)
        return Matches(self._collector.total, candidates, counts, self._fingerprints.take())

    def _search(self, lister: ResultLister | None) -> None:
        self._match()
        self._count: Size = self._collector.sort()
        self._pages = self._describe()
        self._add_fingerprints()
        if lister is not None and self._collector.total >= self._few:
            self._reorder()
            lister.write(self._pages, self._count, self._count < self._depth, self._searches)
            if self._fingerprints.size:
                lister.count_copies(self._fingerprints)

    def _match(self) -> None:
        for number in range(self._segments):
            run = self._runs + number
            if run.matcher:
                run.first = self._collector.total
                cython.cast(Matcher, run.matcher).run()
                run.count = self._collector.total - run.first

    def _describe(self) -> cython.pointer[ScoredPage]:
        """The collected pages, by their first scores. They are visited in the order of the cursors."""
        count = self._count
        pages = cython.cast(cython.pointer[ScoredPage], self._arena.allocate(count * cython.sizeof(ScoredPage)))
        order = cython.cast(cython.pointer[Sortable], self._arena.allocate(2 * count * cython.sizeof(Sortable)))
        for i in range(count):
            entry, page = self._collector.entries + i, pages + i
            cython.cast(SegmentSearch, self._searches[entry.segment]).prefetch_candidate(entry.page)
            page.order, page.first_score, page.score, page.boost = -entry.key, entry.score, entry.score, 1
            page.segment, page.page, page.reranked = entry.segment, entry.page, i < self._reranked
            order[i] = Sortable(entry.segment << 32 | entry.page, i)
        sort(order, order + count, count)
        for i in range(count):
            self._checker.poll()
            cython.cast(SegmentSearch, self._searches[order[i].key >> 32]).describe(pages + order[i].number)
        return pages

    def _add_fingerprints(self) -> None:
        for number in range(self._segments if self._collector.total < self._listed else 0):
            run = self._runs[number]
            if run.count:
                pages = self._collector.pages + run.first
                cython.cast(SegmentSearch, self._searches[number]).add_fingerprints(
                    pages, run.count, self._fingerprints
                )

    def _reorder(self) -> None:
        """Put the rescored pages in the order of their second scores."""
        entries, reranked = self._collector.entries, min(self._count, self._reranked)
        for i in range(reranked):
            entries[i].key = self._pages[i].score
        self._collector.resort(reranked)
        pages = cython.cast(cython.pointer[ScoredPage], self._arena.allocate(self._count * cython.sizeof(ScoredPage)))
        for i in range(self._count):
            pages[i] = self._pages[entries[i].rank]
        self._pages = pages
