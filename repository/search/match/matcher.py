# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Finds the best pages of one segment, a window at a time.

Every match is visited until enough have been counted: the required words are intersected, and what is left is scored.
From then on, the words' peaks and the boosts bound the score in each range of 64 pages. The ranges with the greatest
bounds go first, which raises the score to beat, so that most of the others are never read. Within a range, each word is
read only for the pages that can still rank.
"""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.codec.memory import Arena
    from repository.native import INFINITY, Numbers, Size, trailing_zeros, u32, u64
    from repository.search.match.checker import Checker
    from repository.search.match.collector import Entry, TopCollector
    from repository.search.match.conditions import Condition
    from repository.search.match.cursors import Cursor
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.peaks import FLOAT_ROUNDING, count_ranges
    from repository.search.match.scoring import Boosts, Scorer
    from repository.search.match.sections import Sections
    from repository.search.match.window import SATURATION, WINDOW, Floats, Window, count_windows
    from repository.segment.table import PageTable

    TermScorer: TypeAlias = cython.struct

WORDS_BEFORE_TEST = 2
FIRST_PASS_FROM = 8  # A first pass takes a range for each page wanted, if there are so many times as many.
PRUNED_FROM = 8192  # Pages. With fewer, next to every range has a page that could rank.


class Matcher:
    """Uses the scorer's cursors, from their start."""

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
        self._count_to = plan.count_to
        self._arena = Arena()
        self._scorers = cython.cast(
            cython.pointer[TermScorer], self._arena.allocate((2 * scorer.count + 1) * cython.sizeof(TermScorer))
        )
        self._required = self._scorers + scorer.count
        self._count = self._required_count = 0
        self.work: Size = 0 if self._needs_word else self._pages
        """About how many postings it may have to read."""
        for i in range(scorer.count):
            word = scorer.words + i
            cost = cython.cast(Cursor, word.cursor).cost
            if word.weight and (cost or word.required):
                _insert(
                    self._scorers, self._count, TermScorer(word.cursor, word.weight, word.required, cost, cython.NULL)
                )
                self._count += 1
                self.work += cost
                if word.required and not word.in_opening:
                    self.require(cython.cast(Cursor, word.cursor))

    def require(self, cursor: Cursor) -> None:
        """Besides the scorer's, one cursor may be required. The condition must own it, and imply it."""
        word = TermScorer(cython.cast(cython.p_void, cursor), 0, True, cursor.cost, cython.NULL)
        _insert(self._required, self._required_count, word)
        self._required_count += 1

    def least_cost(self) -> Size:
        """The postings of the rarest required word."""
        return self._required[0].cost if self._required_count else 0

    def count_facets(self, profiles: Size, sections: Sections) -> None:
        """Have `run` visit every match."""
        self._sections, self._profiles, self._facets = sections, profiles, self._arena.numbers(profiles + 1)
        self._slots, self._in_slot = sections.slots, self._arena.numbers(sections.slot_count)

    def facets(self) -> tuple[list[int], list[tuple[tuple[str, str], int]]]:
        """How many matches have each of the segment's profiles, and each section."""
        return [self._facets[profile] for profile in range(self._profiles)], self._sections.facets(self._in_slot)

    def attach(self, collector: TopCollector, window: Window, checker: Checker, number: Size) -> None:
        """`number` names the segment in `collector`. The segments take turns at the window."""
        self._collector, self._window, self._checker, self._segment = collector, window, checker, number

    def run(self) -> None:
        for number in range(count_windows(self._pages)):
            start = number * WINDOW
            if self._may_skip() and self._collector.threshold == INFINITY:
                break
            if self._may_skip() and self._by_score and self._pages - start >= PRUNED_FROM:
                self._run_pruned(start)
                break
            self._window.open(start, min(start + WINDOW, self._pages), ~cython.cast(u64, 0), False)
            if self._required_count > 1:
                self._intersect()
            self._score_window()

    def _may_skip(self) -> bool:
        return self._collector.total >= self._count_to and not self._facets

    def _run_pruned(self, start: Size) -> None:
        """A condition's cursors cannot go back, so it gets one pass. Counting has given it a score to beat."""
        bounds, first, count = self._bound_ranges(), start >> 6, count_ranges(self._pages)
        taken: Size = self._collector._depth
        if self._condition is None and taken * FIRST_PASS_FROM < count - first:
            self._pass(bounds, start, _cut(bounds + first, count - first, taken))
            for i in range(self._count):
                cython.cast(Cursor, self._scorers[i].cursor).rewind()
        self._pass(bounds, start, 0)

    def _bound_ranges(self) -> Floats:
        """The most that a match can score in each range, or -1 if there is none. It sets each word's bounds too."""
        count = count_ranges(self._pages)
        totals = cython.cast(Floats, self._arena.numbers(count * (self._count + 1)))
        for i in range(self._count):
            self._checker.poll()
            scorer = self._scorers + i
            scorer.bounds = totals + count * (i + 1)
            cython.cast(Cursor, scorer.cursor).bound(scorer.bounds)
            _add_earnings(scorer[0], totals, count)
        base: cython.float = 0 if self._needs_word else 1
        none: cython.float = -1
        boosts = self._boosts.bounds
        for at in range(count):
            total: cython.float = (base + totals[at]) * boosts[at]
            totals[at] = total if total > 0 else none
        return totals

    def _pass(self, bounds: Floats, start: Size, cut: float) -> None:
        """Search the ranges whose bounds reach `cut` and the score to beat, and strike them out."""
        for number in range(start // WINDOW, count_windows(self._pages)):
            window = number * WINDOW
            first, threshold = window >> 6, self._collector.threshold
            ranges = _reaching(bounds + first, max(cut, threshold))
            if not ranges:
                continue
            self._window.open(window, min(window + WINDOW, self._pages), ranges, True)
            while ranges:
                at = trailing_zeros(ranges)
                least = threshold / self._boosts.bounds[first + at] - (0 if self._needs_word else 1)
                for i in range(self._count):
                    least -= self._scorers[i].bounds[first + at]
                self._window.least[at], bounds[first + at] = least, -1
                ranges &= ranges - 1
            self._score_window()

    def _intersect(self) -> None:
        for i in range(self._required_count):
            if self._window.ranges:
                cython.cast(Cursor, self._required[i].cursor).mark(self._window)
                self._window.keep_marked()
                if i + 1 == WORDS_BEFORE_TEST and self._condition is not None:
                    self._test_early()

    def _score_window(self) -> None:
        self._checker.poll()
        for i in range(self._count):
            scorer = self._scorers + i
            if not self._window.ranges:
                break
            if self._window.is_pruned:
                self._window.expect(scorer.weight, scorer.bounds + (self._window.start >> 6))
            cython.cast(Cursor, scorer.cursor).fill(self._window)
            self._window.narrow(scorer.weight, scorer.required)
        count = self._window.list_candidates(self._needs_word)
        for i in range(count):
            self._boosts.fetch_ahead(self._window.candidates[i])
        for i in range(count):
            self._collect(self._window.candidates[i])

    def _test_early(self) -> None:
        """Test the pages that must be counted now, so that fewer are scored, or looked for in commoner words."""
        uncounted: Size = WINDOW if self._facets else self._count_to - self._collector.total
        for i in range(self._window.list_candidates(False) if uncounted > 0 else 0):
            page: Size = self._window.candidates[i]
            if uncounted <= 0:
                break
            if self._passes(page):
                uncounted -= 1
            else:
                self._window.drop(page)
            self._tested_until: Size = page + 1

    def _collect(self, page: Size) -> None:
        """Once the matches are counted, only a page that would rank is tested."""
        score = self._window.score(page) + (0 if self._needs_word else 1)
        is_counted: cython.bint = not self._may_skip()
        needed = self._collector.threshold
        may_rank: cython.bint = not self._by_score or (
            score * self._boosts.bounds[page >> 6] >= needed and score * self._boosts.most_boost(page) >= needed
        )
        if (not is_counted or self._count_if_match(page)) and may_rank:
            urls = cython.cast(cython.p_void, self._table.urls)
            entry = Entry(0, score, urls, self._segment, page, cython.NULL, 0, 0)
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


def _insert(scorers: cython.pointer[TermScorer], at: Size, scorer: TermScorer) -> None:
    """Into the first `at` of them, which are in order."""
    while at and _goes_before(cython.address(scorer), scorers + at - 1):
        scorers[at] = scorers[at - 1]
        at -= 1
    scorers[at] = scorer


def _goes_before(a: cython.pointer[TermScorer], b: cython.pointer[TermScorer]) -> cython.bint:
    """The required words come first, by rarity, and then the others by weight."""
    if a.required and b.required:
        return cython.cast(cython.bint, a.cost < b.cost)
    return cython.cast(cython.bint, a.required or (not b.required and a.weight > b.weight))


def _add_earnings(scorer: TermScorer, totals: Floats, count: Size) -> None:
    """Turn a word's bounds from strengths into what they earn, and add them up. A required word must be there."""
    most: cython.float = scorer.weight * (1 + SATURATION) * (1 + FLOAT_ROUNDING)
    saturation: cython.float = SATURATION
    slack: cython.float = 1e-9  # `saturate` may round up.
    if_absent: cython.float = -INFINITY if scorer.required else 0
    for at in range(count):
        strength: cython.float = scorer.bounds[at]
        earned: cython.float = most * strength / (strength + saturation) + slack
        scorer.bounds[at] = earned
        totals[at] += earned if strength else if_absent


def _reaching(bounds: Floats, least: float) -> u64:
    """Those of a window's ranges."""
    ranges: u64 = 0
    if _count_reaching(bounds, 64, least):
        for at in range(64):
            ranges |= cython.cast(u64, bounds[at] >= least) << at
    return ranges


def _count_reaching(bounds: Floats, count: Size, least: cython.float) -> u32:
    reaching: u32 = 0
    for at in range(count):
        reaching += bounds[at] >= least
    return reaching


def _cut(bounds: Floats, count: Size, wanted: Size) -> float:
    """A bound that `wanted` ranges reach, and if possible not half as many again."""
    low, high = 0.0, 16.0
    while _count_reaching(bounds, count, high) >= wanted and high < INFINITY:
        low, high = high, 2 * high
    for _ in range(12):
        middle = (low + high) / 2
        reaching: Size = _count_reaching(bounds, count, middle)
        if reaching < wanted:
            high = middle
        elif 2 * reaching > 3 * wanted:
            low = middle
        else:
            return middle
    return low
