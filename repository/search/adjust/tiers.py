"""The list of results, with pinned pages first and the best pages reordered by meaning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from repository.search.adjust import fusion
from repository.search.adjust.curation import CurationTables
from repository.search.candidate import Candidate
from repository.search.model import Hit, ScorePart, SearchRequest
from repository.search.parse.syntax import Query, Word, all_of, parts_of
from repository.search.plan.corrections import respelt
from repository.search.plan.planner import binding
from repository.search.protocol import RERANKED, NodeSearcher, Selected
from repository.search.rank.tiers import Tiers
from repository.search.settings import SearchSettings

_ABOVE = 1.01


class AdjustedTiers(Tiers):
    """Only the first RERANKED pages and those that are added change places, so the order does not depend on depth."""

    def __init__(
        self, nodes: Sequence[NodeSearcher], query: Query, request: SearchRequest, depth: int, settings: SearchSettings
    ) -> None:
        tables = CurationTables.of(settings.curation)
        widened = tables.with_synonyms(query)
        texts, pinned = [request.query], tables.pinned(query)
        super().__init__(nodes, widened, request, depth, keeps_order=not (pinned or settings.by_meaning))
        starred = [part for part in parts_of(query) if isinstance(part, Word) and part.form == "prefix"]
        self._binding = all_of(parts) if (parts := [*binding(widened), *starred]) else None
        if self.is_corrected:
            texts.append(respelt(request.query, self.meant))
            pinned = pinned or tables.pinned(self._query)

        self._best = self.candidates[:RERANKED]
        self._similarities = self._compare(texts) if settings.by_meaning else {}
        nearest = fusion.nearest(self._similarities, self._stats.pages)
        self._selected = self._select([*pinned, *nearest])
        found = {page.key for page in self._best} | self._selected.keys()
        self._pinned = [key for key in pinned if key in found]
        self._parts: dict[int, list[ScorePart]] = {}
        self._head = self._order() if request.sort == "relevance" else []
        self._by_meaning = self._promoted(nearest)
        self._adjust()

    def deepen(self, depth: int) -> None:
        super().deepen(depth)
        self._adjust()

    def is_complete(self, page: Candidate) -> bool:
        selected = self._selected.get(page.key)
        return page.key in self._pinned or (super().is_complete(page) and (selected is None or selected.matches))

    def annotate(self, hit: Hit, page: Candidate) -> None:
        hit.pinned, hit.by_meaning = page.key in self._pinned, page.key in self._by_meaning
        parts = self._parts.get(page.key, [])
        hit.score += sum(part.value for part in parts)
        if self._request.explain:
            hit.explanation += [part for part in parts if part.value]

    def _compare(self, typed: list[str]) -> dict[int, float]:
        if not (texts := list(filter(None, map(fusion.prose_of, typed)))):
            return {}
        keys = [page.key for page in self._best]
        answers = [node.neighbours(texts, self._binding, fusion.NEIGHBOURS, keys) for node in self._nodes]
        return dict(chain.from_iterable(answer.items() for answer in answers))

    def _select(self, keys: list[int]) -> dict[int, Selected]:
        """Those that are not among the best already."""
        if not (keys := sorted(set(keys) - {page.key for page in self._best})):
            return {}
        plan, nodes = self.ranking.plan, enumerate(self._nodes)
        return {each.page.key: each for at, node in nodes for each in node.select(plan, self._binding, keys, at)}

    def _order(self) -> list[Candidate]:
        """The pages that go before all others, whose scores are no greater than `floor`."""
        pages = [*self._best, *(each.page for each in self._selected.values())]
        floor = min(map(self.score, self._best)) if len(self._best) == RERANKED else 0.0
        scores = {page.key: self.score(page) for page in pages}

        def add(key: int, part: ScorePart) -> None:
            scores[key] += part.value
            self._parts.setdefault(key, []).append(part)

        if self._similarities:
            weight = fusion.BESIDE_ALL_WORDS if any(map(super().is_complete, self._best)) else 1.0
            for key, bonus in fusion.bonuses(pages, scores, self._similarities, weight).items():
                detail = f"similarity {self._similarities[key]:.2f}" if key in self._similarities else "no vectors yet"
                add(key, ScorePart("meaning", bonus, detail))
        top = max(scores.values(), default=0) or 1.0
        for key in reversed(self._pinned):
            top *= _ABOVE
            add(key, ScorePart("pinned", top - scores[key]))
        self._parts = {key: parts for key, parts in self._parts.items() if scores[key] >= floor}
        head = [page for page in pages if scores[page.key] >= floor]
        return sorted(head, key=lambda page: -scores[page.key]) if self._parts else self._best

    def _promoted(self, nearest: list[int]) -> set[int]:
        """The pages that lack words and stand before the last that has all, or follow it and are near in meaning."""
        end = max((at + 1 for at, page in enumerate(self._head) if self.is_complete(page)), default=0)
        while end < len(self._head) and self._head[end].key in nearest:
            end += 1
        return {page.key for page in self._head[:end] if not self.is_complete(page)}

    def _adjust(self) -> None:
        """Change what `Tiers` has just set."""
        ranking, placed = self.ranking, {page.key for page in self._head}
        extra = [each for each in self._selected.values() if not each.matches]
        rest = [page for page in self.candidates if page.key not in placed]
        unplaced = sorted(each.page for each in extra if each.page.key not in placed)
        # Under another order than relevance, a pinned page stands among those with all the words.
        pinned = [page for page in unplaced if page.key in self._pinned]
        if pinned:
            rest = sorted([*rest, *pinned], key=lambda page: (not self.is_complete(page), page))
        if len(ranking.candidates) < self.depth:
            rest += [page for page in unplaced if page.key not in self._pinned]
        self.candidates, self.is_plain = self._head + rest, False
        self.added = sum(each.page.key not in self._pinned for each in extra)
        facets = Counter(ranking.facets) + Counter(facet for each in extra for facet in each.facets)
        self.ranking = ranking._replace(total=ranking.total + len(extra), facets=facets)
