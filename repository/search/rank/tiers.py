"""The list of results, in tiers. While a tier has few pages, a broader query adds the next one.

1. The pages with all the words.
2. Those with a rare word split, or inside a longer one. This query also replaces a first tier that has many pages.
3. Those with a correction in a word's place.
4. Those with only some of the words.
"""

from __future__ import annotations

from collections.abc import Sequence

from repository.search.candidate import Candidate, by_score
from repository.search.model import Hit, SearchRequest
from repository.search.parse.syntax import Query, Word, words_of
from repository.search.plan import corrections
from repository.search.plan.planner import make_plan, relaxed, unjoined
from repository.search.plan.rewriting import with_names, with_spellings
from repository.search.plan.statistics import GlobalStats
from repository.search.protocol import FEW, NodeSearcher, QueryPlan
from repository.search.rank.ranking import Ranking, rank, rank_and_list

_COUNTED_WITH_FACETS = 3000  # Among fewer matches than this, the copies are counted.
_BELOW = 0.99


class Tiers:
    added = 0
    """How many pages that lack words `AdjustedTiers` has added to `ranking`."""

    def __init__(
        self, nodes: Sequence[NodeSearcher], query: Query, request: SearchRequest, depth: int, keeps_order: bool = True
    ) -> None:
        self._nodes, self._request, self.depth = nodes, request, depth
        self._earlier: list[list[Candidate]] = []
        self.meant: dict[Word, Word] = {}
        """The corrections that find more."""
        self.is_corrected = False
        """Whether their pages are in the list."""
        self.has_partial_tier = False
        self._query, self._stats = query, GlobalStats(nodes, words_of(query))
        plan = self._plan(query)
        if wider := with_spellings(nodes, query, self._stats):
            if plan.known_total < FEW and (first := rank(nodes, plan, FEW, request.facets)).total < FEW:
                self._earlier.append(first.candidates)
            self._use(wider)
            plan = self._plan(wider)
        is_final = keeps_order and not any(self._earlier)
        self.ranking = (
            rank_and_list(nodes, plan, depth, request) if is_final else rank(nodes, plan, depth, request.facets)
        )
        """Of the broadest query, whose matches include those of the earlier tiers."""
        if self.ranking.total < FEW:
            self._broaden()
        self._join()

    def deepen(self, depth: int) -> None:
        self.depth = depth
        self.ranking = rank(self._nodes, self.ranking.plan, depth, self._request.facets)
        self._join()

    def is_complete(self, page: Candidate) -> bool:
        """Whether it has all the words."""
        return not self.has_partial_tier or page.key in self._tier_of

    def score(self, page: Candidate) -> float:
        """Scaled, so that each tier's scores lie below those of the tier before."""
        return page.score * self._factors[self._tier_of.get(page.key, -1)]

    def annotate(self, hit: Hit, page: Candidate) -> None:
        """For `AdjustedTiers`, to say why it has moved a page."""

    def _broaden(self) -> None:
        if wider := with_names(self._nodes, self._query, self._stats, FEW):
            self._use(wider)
            self._add(self._rank(wider))
        if self.ranking.total <= corrections.SHARED_TYPO_PAGES:
            self._correct()
        loose = relaxed(self._query) or (None if self.ranking.total else unjoined(self._query))
        if loose and self.ranking.total < FEW:
            self._add(self._rank(loose))
            self.has_partial_tier = True

    def _correct(self) -> None:
        if not (meant := corrections.corrections(self._nodes, self._query, self._stats)):
            return
        typed, stats = self._query, self._stats
        self._use(corrections.corrected(typed, meant))
        ranking = self._rank(self._query)
        helps = ranking.total > self.ranking.total
        likely = corrections.likely(meant)
        if not helps and likely and not any(map(stats.frequency, likely)):
            # No page has all the words either way, so nothing bears out an unlikely correction.
            if likely != meant:
                meant = likely
                self._use(corrections.corrected(typed, meant))
                ranking = self._rank(self._query)
            helps = bool((loose := relaxed(self._query)) and self._rank(loose).total)
        self.meant = meant if helps else {}
        may_correct = self._request.correct and likely == meant and all(word.form == "stem" for word in meant)
        self.is_corrected = helps and may_correct
        if self.is_corrected:
            self._add(ranking)
        else:
            self._query, self._stats = typed, stats

    def _use(self, query: Query) -> None:
        self._query, self._stats = query, GlobalStats(self._nodes, words_of(query))

    def _rank(self, query: Query) -> Ranking:
        return rank(self._nodes, self._plan(query), self.depth, self._request.facets)

    def _plan(self, query: Query) -> QueryPlan:
        request = self._request
        plan = make_plan(query, self._query, self._stats, request.sort, request.query, request.collapse)
        if request.facets:  # Every match is visited anyway.
            plan = plan._replace(count_to=_COUNTED_WITH_FACETS * (plan.known_total < _COUNTED_WITH_FACETS))
        return plan

    def _add(self, ranking: Ranking) -> None:
        if self.ranking.total < FEW:
            self._earlier.append(self.ranking.candidates)
        self.ranking = ranking

    def _join(self) -> None:
        """Set `candidates`. A page of an earlier tier takes its score from the last ranking, if it has one there."""
        self.candidates = self.ranking.candidates
        self._tier_of: dict[int, int] = {}
        self._factors = [1.0]
        self.is_plain = not (self.has_partial_tier or any(self._earlier))
        """Whether each page is complete and keeps its own score."""
        if not any(self._earlier):
            return
        by_relevance = self._request.sort == "relevance"
        rescored = {page.key: page for page in self.candidates if page.reranked}
        tiers = []
        for number, pages in enumerate(self._earlier):
            new = [rescored.get(page.key, page) for page in pages if page.key not in self._tier_of]
            self._tier_of.update((page.key, number) for page in new)
            tiers.append(by_score(new) if by_relevance else new)
        tiers.append([page for page in self.candidates if page.key not in self._tier_of])
        self.candidates, self._factors, ceiling = [], [], float("inf")
        for pages in tiers:
            factor = min(1.0, _BELOW * ceiling / pages[0].score) if pages and by_relevance and pages[0].score else 1.0
            ceiling = factor * pages[-1].score if pages else ceiling
            self._factors.append(factor)
            self.candidates += pages
