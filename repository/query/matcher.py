# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Finds the best pages of one segment, by block-max MaxScore.

The pages are taken a window at a time. In each, the blocks' peaks bound what every word can earn. From those bounds
and the score to beat follow the *drivers*, the few words of which a page must have one, and for each word a *floor*,
the strength below which its postings, and often whole blocks, can be passed over.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

if TYPE_CHECKING:
    from repository.query.protocol import Plan

if not cython.compiled:
    from repository.format.columns import live_bytes
    from repository.format.memory import Arena
    from repository.format.table import PageTable
    from repository.native import Numbers, Size, u64
    from repository.query.best import Best, Entry
    from repository.query.conditions import Condition
    from repository.query.cursors import END, Cursor
    from repository.query.scoring import Evidence, Standing, saturate, strength_for

    Scorer = cython.struct

WINDOW = 4096
ROUNDING = 1e-9  # Bounds are summed in another order than scores, and must not shut out a tie.


class Matcher:
    """Uses the evidence's cursors, from their start. `number` names the segment in `best`."""

    if not cython.compiled:
        _facets: Numbers

    def __init__(
        self, plan: Plan, table: PageTable, live: bytes, evidence: Evidence, standing: Standing, test: Condition | None
    ) -> None:
        self._table, self._standing, self._condition = table, standing, test
        self._owned = live, evidence
        self._pages = table.keys.count
        self._live = live_bytes(live, self._pages)
        self._needs_word = plan.needs_word
        self._by_score, self._by_date = plan.sort == "relevance", plan.sort == "date"
        self._count_to = plan.count_to
        self._arena = Arena()
        self._scorers = cython.cast(
            cython.pointer[Scorer], self._arena.allocate(evidence.count * cython.sizeof(Scorer))
        )
        self._order = cython.cast(cython.pointer[cython.pointer[Scorer]], self._arena.longs(evidence.count))
        self._count = 0
        self._has_required = False
        for i in range(evidence.count):
            word = evidence.words + i
            cost = cython.cast(Cursor, word.cursor).cost
            if word.weight and (cost or word.required):
                self._scorers[self._count] = Scorer(word.cursor, word.weight, word.required, cost, 0, 0, 0)
                self._order[self._count] = self._scorers + self._count
                self._count += 1
                self._has_required |= word.required

    def run(self, best: Best, number: Size, profiles: Size) -> list[int]:
        """Given the number of the segment's profiles, visit every match, and return how many have each."""
        self._best, self._segment, self._profiles = best, number, profiles
        if profiles:
            self._facets = self._arena.numbers(profiles + 1)
        with cython.nogil:
            self._run()
        return [self._facets[profile] for profile in range(profiles)]

    def _run(self) -> None:
        page: Size = 0
        while page < self._pages:
            end = min(page + WINDOW, self._pages)
            self._open_window(page, end)
            while page < end and self._bound >= self._needed:
                page = self._next_candidate(page, end)
                if page < end:
                    page = self._try(page, end)
            page = max(page, end)

    def _open_window(self, start: Size, end: Size) -> None:
        """Bound each word, and sort them: the required first, rarest first, and then the most promising."""
        self._bound: float = 0 if self._needs_word else 1
        for i in range(self._count):
            scorer = self._order[i]
            scorer.bound = saturate(scorer.weight, cython.cast(Cursor, scorer.cursor).bound(start, end))
            self._bound += scorer.bound
            at = i
            while at and _goes_before(scorer, self._order[at - 1]):
                self._order[at] = self._order[at - 1]
                at -= 1
            self._order[at] = scorer
        self._choose_drivers()

    def _may_skip(self) -> bool:
        return self._best.total >= self._count_to and not self._facets

    def _score_needed(self) -> float:
        if self._by_score and self._may_skip():
            return max(0.0, self._best.threshold * (1 - ROUNDING) / self._standing.most_lift)
        return 0

    def _choose_drivers(self) -> None:
        self._needed = self._score_needed()
        self._drivers = 0
        rest = self._bound * (1 + ROUNDING)
        for i in range(self._count):
            scorer = self._order[i]
            scorer.floor = strength_for(scorer.weight, self._needed - (self._bound - scorer.bound))
            if not i or (not self._has_required and (rest >= self._needed or not self._needed)):
                self._drivers += 1
            rest -= scorer.bound

    def _next_candidate(self, page: Size, end: Size) -> Size:
        if not self._needs_word:
            return page
        first = END if self._drivers == self._count or self._has_required else end
        for i in range(self._drivers):
            first = min(first, cython.cast(Cursor, self._order[i].cursor).seek(page, end, self._order[i].floor))
        return first

    def _try(self, page: Size, end: Size) -> Size:
        """Score a page for as long as it can still rank. Return the next page worth trying."""
        possible = self._bound
        for i in range(self._count):
            scorer = self._order[i]
            found = cython.cast(Cursor, scorer.cursor).seek(page, end, scorer.floor)
            if found == page:
                scorer.score = saturate(scorer.weight, cython.cast(Cursor, scorer.cursor).strongest(page))
            elif scorer.required:
                return found
            elif scorer.floor:
                return min(found, end)
            else:
                scorer.score = 0
            possible += scorer.score - scorer.bound
            if self._needed and possible < self._needed:
                return page + 1
        if self._live[page]:
            self._collect(page)
        return page + 1

    def _collect(self, page: Size) -> None:
        score: float = 0 if self._needs_word else 1
        for i in range(self._count):
            score += self._scorers[i].score
        key = self._standing.heat(page)
        score *= self._standing.visit_lift(key) * self._standing.error_lift(page)
        if self._by_score:
            key = score
        elif self._by_date:
            key = self._table.date(page)
        ranks: cython.bint = key >= self._best.threshold
        if (ranks or not self._may_skip()) and (self._condition is None or self._condition.holds(page)):
            self._count_match(page)
            if ranks:
                self._offer(page, key, score)
            if self._score_needed() != self._needed:
                self._choose_drivers()

    def _count_match(self, page: Size) -> None:
        self._best.total += 1
        if self._facets:
            self._facets[min(self._table.profiles.get(page), cython.cast(u64, self._profiles))] += 1

    def _offer(self, page: Size, key: float, score: float) -> None:
        size: Size = 0
        url = self._table.urls.locate(page, cython.address(size))
        self._best.offer(Entry(key, score, url, size, self._segment, page))


def _goes_before(a: cython.pointer[Scorer], b: cython.pointer[Scorer]) -> cython.bint:
    if a.required and b.required:
        return cython.cast(cython.bint, a.cost < b.cost)
    return cython.cast(cython.bint, a.required or (not b.required and a.bound > b.bound))
