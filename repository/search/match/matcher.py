# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Finds the best pages of one segment, by block-max MaxScore.

The pages are taken a window at a time. In each, the blocks' peaks bound what every word can earn. From those bounds
and the score to beat follow the *drivers*, the few words of which a page must have one, and for each word a *floor*,
the strength below which its postings, and often whole blocks, can be passed over. The drivers' pages are the
window's candidates, and each other word is read only where candidates are left.
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.codec.memory import Arena
    from repository.native import INFINITY, Numbers, Size, u64
    from repository.search.match.collector import Entry, TopCollector
    from repository.search.match.conditions import Condition
    from repository.search.match.cursors import LONG_WORK, Cursor
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.scoring import Boosts, Scorer
    from repository.search.match.sections import Sections
    from repository.search.match.window import (
        TESTED_WINDOW,
        WINDOW,
        borrow_window,
        return_window,
        saturate,
        strength_for,
    )
    from repository.segment.table import PageTable

    TermScorer = cython.struct

WORDS_BEFORE_TEST = 2
ROUNDING = 1e-9  # Slack for bounds, which round differently from scores and must not drop a tie.


class Matcher:
    """Uses the scorer's cursors, from their start. `number` names the segment in `collector`."""

    if not cython.compiled:
        _facets: Numbers

    def __init__(
        self, plan: NodePlan, table: PageTable, live: bytes, scorer: Scorer, boosts: Boosts, test: Condition | None
    ) -> None:
        self._table, self._boosts, self._condition = table, boosts, test
        self._owned = live, scorer
        self._pages = table.keys.count
        self._live = live_bytes(live, self._pages)
        self._needs_word = plan.needs_word
        self._by_score, self._by_date = plan.by_score, plan.by_date
        self._max_boost = boosts.max_boost * (1 + ROUNDING)
        self._count_to = plan.count_to
        self._arena = Arena()
        self._scorers = cython.cast(
            cython.pointer[TermScorer], self._arena.allocate((scorer.count + 1) * cython.sizeof(TermScorer))
        )
        self._count = 0
        self._work: Size = 0 if self._needs_word else self._pages
        for i in range(scorer.count):
            word = scorer.words + i
            cost = cython.cast(Cursor, word.cursor).cost
            if word.weight and (cost or word.required):
                self._scorers[self._count] = TermScorer(word.cursor, word.weight, word.required, cost, 0)
                self._count += 1
                self._work += cost

    def require(self, cursor: Cursor) -> None:
        """Add a word that the scorer lacks. The condition must own its cursor."""
        self._scorers[self._count] = TermScorer(cython.cast(cython.p_void, cursor), 1, True, cursor.cost, 0)
        self._count += 1

    def least_cost(self) -> Size:
        """After a run, the postings of the word that drove it."""
        return self._scorers[0].cost if self._count else 0

    def run(self, collector: TopCollector, number: Size) -> None:
        self._collector, self._segment, self._tested_until = collector, number, 0
        self._window = borrow_window()
        if self._work < LONG_WORK:
            self._run()
        else:
            with cython.nogil:
                self._run()
        return_window(self._window)

    def count_facets(
        self, collector: TopCollector, number: Size, profiles: Size, sections: Sections
    ) -> tuple[list[int], list[tuple[tuple[str, str], int]]]:
        """Run, and visit every match. Return how many have each of the segment's `profiles`, and each section."""
        self._profiles, self._facets = profiles, self._arena.numbers(profiles + 1)
        self._slots, self._in_slot = sections.slots, self._arena.numbers(sections.slot_count)
        self.run(collector, number)
        return [self._facets[profile] for profile in range(profiles)], sections.facets(self._in_slot)

    def _run(self) -> None:
        start: Size = 0
        while start < self._pages and not (self._collector.threshold == INFINITY and self._may_skip()):
            end = min(start + (WINDOW if self._condition is None else TESTED_WINDOW), self._pages)
            needed = self._score_needed()
            bound = self._bound_words(start, end)
            if bound >= needed:
                self._window.open(start, end)
                self._score_window(bound, needed)
                for i in range(self._window.count):
                    self._boosts.fetch_ahead(self._window.candidates[i])
                for i in range(self._window.count):
                    self._collect(self._window.candidates[i])
            start = end

    def _may_skip(self) -> bool:
        return self._collector.total >= self._count_to and not self._facets

    def _score_needed(self) -> float:
        """What the words must earn for a page to rank, or -1 while every match must be visited."""
        if self._by_score and self._may_skip():
            needed: float = self._collector.threshold / self._max_boost - ROUNDING
            return needed if self._needs_word else needed - 1
        return -1

    def _bound_words(self, start: Size, end: Size) -> float:
        """The most that a match can earn in a window. Also sorts them: required by rarity, the rest by bound."""
        total = 0.0
        for i in range(self._count):
            scorer = self._scorers[i]
            strength = cython.cast(Cursor, scorer.cursor).bound(start, end)
            scorer.bound = saturate(scorer.weight, strength)
            total += scorer.bound if strength or not scorer.required else -INFINITY
            at = i
            while at and _goes_before(cython.address(scorer), self._scorers + at - 1):
                self._scorers[at] = self._scorers[at - 1]
                at -= 1
            self._scorers[at] = scorer
        return total

    def _score_window(self, bound: float, needed: float) -> None:
        rest = bound  # The most that the words not yet read can earn.
        drivers: Size = 0
        if not self._needs_word:
            self._window.take_all()
        while drivers < self._count and rest >= needed and not (drivers and self._scorers[0].required):
            rest -= self._read(self._scorers + drivers, bound, needed)
            self._window.widen(self._scorers[drivers].weight)
            drivers += 1
        self._window.close(needed - rest)
        for i in range(drivers, self._count):
            if i == WORDS_BEFORE_TEST and self._condition is not None:
                self._test_early()
            if self._window.count:
                rest -= self._read(self._scorers + i, bound, needed)
                self._window.narrow(self._scorers[i].weight, self._scorers[i].required, needed - rest)

    def _test_early(self) -> None:
        """Test the pages that must be counted now, so that a phrase's commoner words are read for fewer pages."""
        uncounted: Size = self._window.count if self._facets else self._count_to - self._collector.total
        for i in range(self._window.count):
            page: Size = self._window.candidates[i]
            if uncounted <= 0:
                break
            if self._passes(page):
                uncounted -= 1
            else:
                self._window.drop(page)
            self._tested_until = page + 1
        self._window.close(0)

    def _read(self, scorer: cython.pointer[TermScorer], bound: float, needed: float) -> float:
        """Note a word's strengths in the window, and return its bound."""
        floor = strength_for(scorer.weight, needed - (bound - scorer.bound))
        cython.cast(Cursor, scorer.cursor).fill(self._window, floor)
        return cython.cast(cython.double, scorer.bound)

    def _collect(self, page: Size) -> None:
        """Once the matches are counted, only a page that would rank is tested."""
        score = self._window.take_score(page) + (0 if self._needs_word else 1)
        is_counted: cython.bint = not self._may_skip()
        needed = self._collector.threshold
        may_rank: cython.bint = not self._by_score or (
            score * self._max_boost >= needed and score * self._boosts.most_boost(page) >= needed
        )
        if (not is_counted or self._count_if_match(page)) and may_rank:
            entry = Entry(0, score, cython.cast(cython.p_void, self._table.urls), self._segment, page, cython.NULL, 0)
            self._rate(cython.address(entry))
            if entry.key >= self._collector.threshold and (is_counted or self._count_if_match(page)):
                self._collector.offer(entry)

    def _rate(self, entry: cython.pointer[Entry]) -> None:
        """Boost what the words earned, and set what is sorted by."""
        visit_rate = self._boosts.visit_rate(entry.page)
        entry.score *= self._boosts.visit_boost(visit_rate) * self._boosts.error_boost(entry.page)
        entry.score *= self._boosts.path_boost(entry.page)
        entry.key = entry.score if self._by_score else self._table.date(entry.page) if self._by_date else visit_rate

    def _passes(self, page: Size) -> bool:
        return self._condition is None or page < self._tested_until or self._condition.holds(page)

    def _count_if_match(self, page: Size) -> bool:
        if not self._live[page] or not self._passes(page):
            return False
        self._collector.count(page)
        if self._facets:
            self._in_slot[self._slots[page]] += 1
            self._facets[min(self._table.profiles.get(page), cython.cast(u64, self._profiles))] += 1
        return True


def _goes_before(a: cython.pointer[TermScorer], b: cython.pointer[TermScorer]) -> cython.bint:
    if a.required and b.required:
        return cython.cast(cython.bint, a.cost < b.cost)
    return cython.cast(cython.bint, a.required or (not b.required and a.bound > b.bound))
