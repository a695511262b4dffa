# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""How a page's score is made. docs/search.md gives the same in prose.

first score   the sum over the words of BM25F for each one's strongest form, times the boosts for visits, errors, paths
second score  the same with all forms added up, plus bonuses for proximity, title and headings, times a boost for links

The first is cheap and can be bounded range by range, so it picks the pages that get the second, which is never less.
"""

from __future__ import annotations

from array import array

import cython

from repository.segment.links import RANK_STEPS

if not cython.compiled:
    from repository.codec.columns import Column
    from repository.codec.memory import Arena, View
    from repository.native import INFINITY, Bytes, Doubles, Size, exp2, log2, low_bits, prefetch, u64
    from repository.search.match.cursors import WORD_BITS, Cursor, ProfileSet
    from repository.search.match.node_plan import NodePlan, WordState
    from repository.search.match.path_boosts import PathFactors
    from repository.search.match.peaks import FLOAT_ROUNDING, count_ranges
    from repository.search.match.window import Floats, saturate
    from repository.segment.blocks import IN_HEADING, IN_TITLE
    from repository.segment.table import PageTable

NEAR = 7  # Positions.
# Bonuses are in units of the words' weights. A word itself earns up to 1 + SATURATION.
PROXIMITY_BONUS = 0.4
TITLE_BONUS = 0.5
HEADING_BONUS = 0.5
WHOLE_TITLE_BONUS = 1.0
# The most that popularity can add, as a share of the score.
VISIT_BOOST = 0.25
LINK_BOOST = 0.3
ERROR_PAGE_BOOST = 0.1
_RANK_STEPS = cython.declare(cython.double, RANK_STEPS)


def _boost(amount: float, most: float) -> float:
    """Grows with every step, but reaches half of `most` only at an amount of 63."""
    doublings = log2(1 + amount)
    return 1 + most * doublings / (doublings + 6)


class LinkBoosts:
    """Those of a segment's pages that have been looked up in the link index which `token` names. The others are 0."""

    def __init__(self, token: object, pages: Size) -> None:
        self.token, self._arena = token, Arena()
        self.known = cython.cast(Doubles, self._arena.longs(pages))


class Boosts:
    """The factors of a page's score that do not depend on the query. Each request has its own, from `at`."""

    if not cython.compiled:
        _now: float
        _last_rate: float
        bounds: Floats
        """For each range, at least the boosts of its pages' first scores."""

    def __init__(
        self,
        visit_rates: array[float],
        pages: Size,
        errors: ProfileSet | None,
        paths: PathFactors | None,
        links: LinkBoosts | None,
        ranks: tuple[Column, Column] | tuple[None, None],
    ) -> None:
        self._visit_rates, self._links = View(visit_rates), links
        if self._visit_rates.size != 8 * pages:
            raise ValueError(f"the visit rates of {len(visit_rates)} pages are given for a segment of {pages}")
        self._linked_keys: Column | None
        self._ranks: Column | None
        self._linked_keys, self._ranks = ranks
        self._errors, self._paths = errors, paths
        self._owned_bounds: bytes | None = None

    def at(self, now: float) -> Boosts:
        """A copy for a time, in half lives."""
        own: Boosts = Boosts.__new__(Boosts)
        own._visit_rates, own._errors, own._paths = self._visit_rates, self._errors, self._paths
        own._links, own._linked_keys, own._ranks = self._links, self._linked_keys, self._ranks
        own._now, own._last_rate, own._last_boost = now, -INFINITY, 1.0
        own._owned_bounds = self._owned_bounds
        if own._owned_bounds is None or self._now != now:
            own._owned_bounds = own._bound_ranges()
            self._owned_bounds, self._now = own._owned_bounds, now
        own.bounds = cython.cast(Floats, cython.cast(Bytes, own._owned_bounds))
        return own

    def _bound_ranges(self) -> bytes:
        pages: Size = self._visit_rates.size // 8
        owned = bytes(4 * count_ranges(pages))
        bounds = cython.cast(Floats, cython.cast(Bytes, owned))
        factor = (1 + FLOAT_ROUNDING) * (1 if self._paths is None else self._paths.greatest)
        for at in range((pages + 63) >> 6):
            most: float = -INFINITY
            for page in range(at << 6, min((at + 1) << 6, pages)):
                most = max(most, self.visit_rate(page))
            bounds[at] = factor * self.visit_boost(most)
        return owned

    def fetch_ahead(self, page: Size) -> None:
        prefetch(cython.cast(Doubles, self._visit_rates.data) + page)

    def visits(self, page: Size) -> float:
        return exp2(min(self.visit_rate(page) - self._now, 64.0))

    def visit_rate(self, page: Size) -> float:
        return cython.cast(Doubles, self._visit_rates.data)[page]

    def visit_boost(self, visit_rate: float) -> float:
        if visit_rate != self._last_rate:  # Neighbouring pages often have the same rate.
            self._last_rate = visit_rate
            self._last_boost = _boost(exp2(min(visit_rate - self._now, 64.0)), VISIT_BOOST)
        return self._last_boost

    def most_boost(self, page: Size) -> float:
        """At least the boosts of the page's first score, found without a logarithm."""
        doublings = max(0.0, self.visit_rate(page) - self._now) + 1.001
        return (1 + VISIT_BOOST * doublings / (doublings + 6)) * self.path_boost(page)

    def link_boost(self, page: Size, key: u64) -> float:
        if self._links is None:
            return 1
        if not self._links.known[page]:
            self._links.known[page] = _boost(self.popularity(key), LINK_BOOST)
        return self._links.known[page]

    def popularity(self, key: u64) -> float:
        if self._linked_keys is None or self._ranks is None:
            return 0
        number = self._linked_keys.search(key, None)
        if number == self._linked_keys.count or self._linked_keys.get(number) != key:
            return 0
        rank: float = self._ranks.get(number)
        return rank / _RANK_STEPS

    def error_boost(self, page: Size) -> float:
        return ERROR_PAGE_BOOST if self._errors is not None and self._errors.holds(page) else 1

    def path_boost(self, page: Size) -> float:
        return 1 if self._paths is None else self._paths.factor(page)


class Scorer:
    """Scores single pages of one segment, which must come in ascending order between rewinds."""

    def __init__(self, table: PageTable, plan: NodePlan, cursors: list[Cursor]) -> None:
        self.cursors, self._table, self._arena = cursors, table, Arena()
        self._title_hash, self.occurrences, self.count = plan.title_hash, plan.occurrences, plan.count
        self.words = cython.cast(cython.pointer[WordState], self._arena.allocate(self.count * cython.sizeof(WordState)))
        for i in range(self.count):
            self.words[i] = plan.states[i]
            self.words[i].cursor = cython.cast(cython.p_void, cursors[i])

    def rewind(self) -> None:
        for i in range(self.count):
            cython.cast(Cursor, self.words[i].cursor).rewind()

    def weigh(self, page: Size, all_forms: cython.bint) -> None:
        self.text = self.proximity = self.title = self.heading = 0.0
        for i in range(self.count):
            word = self.words + i
            cython.cast(Cursor, word.cursor).seek(page)
            if all_forms:
                word.score = saturate(word.weight, cython.cast(Cursor, word.cursor).total(page))
            else:
                word.score = saturate(word.weight, cython.cast(Cursor, word.cursor).strongest(page))
            self.text += word.score

    def rescore(self, page: Size) -> None:
        self.weigh(page, True)
        self.find_occurrences(page, True, False)
        self.proximity = self._proximity()
        self.title = self._title(page)
        self.heading = self._heading()

    def find_occurrences(self, page: Size, near: cython.bint, everywhere: cython.bint) -> None:
        """Find the occurrences of the words in the title, and of those that may earn for being `near`, or of all."""
        self.occurrences.count = 0
        self.title_words: Size = self._table.title_words.get(page)
        for i in range(self.count):
            word = self.words + i
            cython.cast(Cursor, word.cursor).seek(page)
            fields = cython.cast(Cursor, word.cursor).fields(page)
            word.in_title, word.in_heading = fields & IN_TITLE != 0, fields & IN_HEADING != 0
            if word.in_title or (near and word.near) or (everywhere and word.weight):
                cython.cast(Cursor, word.cursor).add_occurrences(page, i, self.occurrences)

    def _proximity(self) -> float:
        """Neighbours in the query earn for each time they are near, more when closer, and most in the same order."""
        for i in range(self.count):
            self.words[i].last_position = -NEAR - 1
            self.words[i].closeness = 0  # To the word before.
        for i in range(self.occurrences.count):
            position: Size = self.occurrences.items[i] >> WORD_BITS
            word = self.words + low_bits(self.occurrences.items[i], WORD_BITS)
            if word.before >= 0 and 0 < position - self.words[word.before].last_position <= NEAR:
                word.closeness += 1.0 / (position - self.words[word.before].last_position)
            if word.after >= 0 and 0 < position - self.words[word.after].last_position <= NEAR:
                self.words[word.after].closeness += 0.5 / (position - self.words[word.after].last_position)
            word.last_position = position
        bonus = 0.0
        for i in range(self.count):
            word = self.words + i
            if word.closeness:
                bonus += (word.weight + self.words[word.before].weight) / 2 * word.closeness / (word.closeness + 1)
        return PROXIMITY_BONUS * bonus

    def _heading(self) -> float:
        """Earned as far as the query is found in the page's headings, however long the page is."""
        found: float = 0
        weight: float = 0
        for i in range(self.count):
            weight += self.words[i].weight
            found += self.words[i].weight * self.words[i].in_heading
        return HEADING_BONUS * found * found / weight if found else 0

    def _title(self, page: Size) -> float:
        """Earned as far as the title is made of the query, and the query is found in the title."""
        covered: Size = 0
        last: Size = -1
        for i in range(self.occurrences.count):
            position: Size = self.occurrences.items[i] >> WORD_BITS
            if position >= self.title_words:
                break
            covered += position != last
            last = position
        if not covered:
            return 0
        weight = 0.0
        found = 0.0
        for i in range(self.count):
            weight += self.words[i].weight * self.words[i].in_title
            found += self.words[i].in_title
        bonus = TITLE_BONUS * (found / self.count) ** 2 * covered / self.title_words
        if self._table.title_hashes.get(page) == self._title_hash:
            bonus += WHOLE_TITLE_BONUS
        return weight * bonus
