# cython: infer_types=True
"""Matches and rescores in all of a node's segments, in one call that needs no GIL.

Whatever makes an object happens before that call or after it. The call takes the GIL back only to ask whether the
request goes on, and for a list's peaks. What it fills in for later queries, any thread would fill in alike.
"""

from __future__ import annotations

from collections.abc import Callable

import cython

from repository.search import protocol
from repository.search.protocol import Matches

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.codec.sorting import Sortable, sort
    from repository.native import Size
    from repository.search.candidate import Candidate
    from repository.search.match.checker import Checker
    from repository.search.match.collector import Entry, TopCollector
    from repository.search.match.matcher import Matcher
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.window import borrow_window, return_window
    from repository.search.segment_search import SegmentSearch
    from repository.segment.table import Blobs

    SegmentRun = cython.struct

NOGIL_WORK = 3000  # Postings. With fewer, handing the GIL over costs as much as the search.


class NodeSearch:
    """One `top`: `add` the segments that may have matches, and then `run` once."""

    def __init__(self, plan: NodePlan, segments: Size, depth: Size, facets: bool, check: Callable[[], object]) -> None:
        self._plan, self._segments, self._depth, self._facets = plan, segments, depth, facets
        self._checker = Checker(check)
        self._listed: Size = plan.count_to if plan.plan.fingerprints else 0
        self._reranked: Size = protocol.RERANKED if plan.by_score else 0
        self._collector, self._window = TopCollector(depth, self._listed), borrow_window()
        self._arena, self._fingerprints = Arena(), BitWriter()
        self._runs = cython.cast(cython.pointer[SegmentRun], self._arena.allocate(segments * cython.sizeof(SegmentRun)))
        self._added: list[tuple[SegmentSearch, Matcher]] = []
        self._work: Size = 0

    def add(self, search: SegmentSearch, number: Size) -> None:
        # Only a completion asks for so few pages, and it asks about many phrases that open alike.
        matcher = search.prepare(self._facets, self._depth <= 1)
        if matcher is not None:
            matcher.attach(self._collector, self._window, self._checker, number)
            self._added.append((search, matcher))
            self._runs[number].search = cython.cast(cython.p_void, search)
            self._runs[number].matcher = cython.cast(cython.p_void, matcher)
            self._work += matcher.work

    def run(self, node: Size) -> Matches:
        """The candidates are best first by their first scores."""
        room: Size = min(self._depth, self._work)
        candidates: list[Candidate] = [Candidate.__new__(Candidate) for _ in range(room)]
        blank = cython.cast(cython.pp_void, self._arena.longs(room))
        for i in range(room):
            blank[i] = cython.cast(cython.p_void, candidates[i])
        if self._work < NOGIL_WORK:
            count = self._search(blank, room)
        else:
            with cython.nogil:
                count = self._search(blank, room)
        return_window(self._window)
        del candidates[count:]
        for i in range(count):
            page: Candidate = candidates[i]
            page.node, page.urls = node, cython.cast(Blobs, self._collector.entries[i].urls)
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

    def _search(self, candidates: cython.pp_void, room: Size) -> Size:
        """Return how many of the candidates it has filled in."""
        self._match()
        count: Size = min(room, self._collector.sort())
        self._describe(candidates, count)
        for number in range(self._segments if self._collector.total < self._listed else 0):
            run = self._runs[number]
            if run.count:
                pages = self._collector.pages + run.first
                cython.cast(SegmentSearch, run.search).add_fingerprints(pages, run.count, self._fingerprints)
        return count

    def _match(self) -> None:
        for number in range(self._segments):
            run = self._runs + number
            if run.matcher:
                run.first = self._collector.total
                cython.cast(Matcher, run.matcher).run()
                run.count = self._collector.total - run.first

    def _describe(self, candidates: cython.pp_void, count: Size) -> None:
        """In the order of the pages, which is that of the cursors."""
        order = cython.cast(cython.pointer[Sortable], self._arena.allocate(2 * count * cython.sizeof(Sortable)))
        for i in range(count):
            entry = self._collector.entries + i
            cython.cast(SegmentSearch, self._runs[entry.segment].search).prefetch_candidate(entry.page)
            _start_candidate(cython.cast(Candidate, candidates[i]), entry, i < self._reranked)
            order[i] = Sortable(entry.segment << 32 | entry.page, i)
        sort(order, order + count, count)
        for i in range(count):
            self._checker.poll()
            search = self._runs[order[i].key >> 32].search
            cython.cast(SegmentSearch, search).describe(cython.cast(Candidate, candidates[order[i].number]))


def _start_candidate(page: Candidate, entry: cython.pointer[Entry], reranked: cython.bint) -> None:
    page.order, page.first_score, page.score, page.boost = -entry.key, entry.score, entry.score, 1
    page.segment, page.page, page.reranked = entry.segment, entry.page, reranked
