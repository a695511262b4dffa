"""Finds a query's matches among the pages that one state of the index has and an earlier one lacked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import xor

from repository.model import page_key
from repository.search.model import Hit, QueryError
from repository.search.parse.parser import parse
from repository.search.parse.related import split_related
from repository.search.parse.syntax import words_of
from repository.search.plan.options import with_options_as_words
from repository.search.plan.planner import make_plan
from repository.search.plan.rewriting import shortened
from repository.search.plan.statistics import GlobalStats
from repository.search.searcher import Searcher, title_and_body
from repository.search.snapshot import LiveSegment, Snapshot

HITS_AT_ONCE = 100


class Watch:
    """Capture times cannot say what is new, since batches arrive in any order. Segments can."""

    def __init__(self, text: str, snapshots: Sequence[Snapshot]) -> None:
        nodes = list(map(Searcher, snapshots))
        if split_related(text):
            raise QueryError("related: cannot be watched")
        if (query := parse(with_options_as_words(nodes, text))) is None:
            raise QueryError("the query has nothing to watch for")
        self._query = shortened(nodes, query) or query
        self._segments = _by_name(snapshots)

    def advance(self, latest: Callable[[], Sequence[Snapshot]]) -> Iterator[list[Hit]]:
        """The versions that have come since the last call, and have all that the query asks for."""
        snapshots = latest()
        before, self._segments = self._segments, _by_name(snapshots)
        if self._segments.keys() <= before.keys():
            return
        # A merge also makes a segment, but only from the pages of those that are gone.
        moved = {mark for name in before.keys() - self._segments.keys() for mark in _marks(before[name])}
        stats = GlobalStats(list(map(Searcher, snapshots)), words_of(self._query))
        plan = make_plan(self._query, self._query, stats, "relevance")
        for snapshot in snapshots:
            new = tuple(_without(moved, pages) for pages in snapshot.segments if pages.segment.name not in before)
            if count := sum(pages.live.count(1) for pages in new):
                searcher = Searcher(replace(snapshot, segments=new))
                found = sorted(searcher.top(plan, count, False, 0).candidates)
                for start in range(0, len(found), HITS_AT_ONCE):
                    # The caller may have taken long over the last group, and text may have been withdrawn meanwhile.
                    hits, now = searcher.hits(plan, found[start : start + HITS_AT_ONCE], True, False), latest()
                    if hits := [hit for hit in hits if _is_unchanged(page_key(hit.url), snapshot, now)]:
                        yield hits


def _is_unchanged(key: int, then: Snapshot, now: Sequence[Snapshot]) -> bool:
    """Whether the index still has the page with the same text. A merge may have moved it."""
    old, new = then.find(key), next(filter(None, (node.find(key) for node in now)), None)
    if not (old and new):
        return False
    return old[0].segment.name == new[0].segment.name or _text(*old) == _text(*new)


def _text(pages: LiveSegment, number: int) -> tuple[str, str, str]:
    """All that a hit may show."""
    page = pages.segment.page(number)
    return *title_and_body(page), page.description


def _by_name(snapshots: Sequence[Snapshot]) -> dict[str, LiveSegment]:
    return {pages.segment.name: pages for snapshot in snapshots for pages in snapshot.segments}


def _marks(pages: LiveSegment) -> Iterator[int]:
    """A number for each live page, which another version of it would not have."""
    return map(xor, *(pages.segment.column(name).select(pages.live) for name in ("key", "seen_at")))


def _without(marks: set[int], pages: LiveSegment) -> LiveSegment:
    own = _marks(pages)
    return LiveSegment(
        pages.segment, bytes(is_live and next(own) not in marks for is_live in pages.live), pages.visit_rates
    )
