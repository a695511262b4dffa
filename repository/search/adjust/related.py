"""`related:URL`: the pages most like one, by its telling words, by links, and by meaning where that is on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

from repository.model import page_key
from repository.search.adjust import fusion
from repository.search.candidate import Candidate
from repository.search.model import PageInfo, Results, ScorePart, SearchRequest
from repository.search.parse.syntax import Label, Query, Word, all_of, parts_of
from repository.search.plan.planner import make_plan
from repository.search.plan.statistics import GlobalStats
from repository.search.present.totals import facets
from repository.search.protocol import RERANKED, Clause, NodeSearcher, QueryPlan, Selected, ask_owners
from repository.search.rank.collapse import collapse
from repository.search.rank.ranking import Ranking
from repository.text.function_words import FUNCTION_WORDS
from repository.text.stems import stem, stemming_language

TELLING_WORDS = 25
LEAST_SHARE = 0.1
"""Of what the page itself scores for its telling words. A page with less is not related by words."""
COMPARED_BY_LINKS = 20
LINK_WEIGHT = MEANING_WEIGHT = 0.5
_MOST_WEIGHED = 256


class _RelatedPage(NamedTuple):
    selected: Selected
    parts: list[ScorePart]

    @property
    def score(self) -> float:
        return sum(part.value for part in self.parts)


def add_related(
    results: Results, nodes: Sequence[NodeSearcher], source: PageInfo, rest: Query | None, request: SearchRequest
) -> None:
    """Fill in `results`. `rest` is the remainder of the query with the filters, which every hit must satisfy."""
    search = _RelatedSearch(nodes, source, rest, request)
    found = search.pages()
    pages = [each.selected.page for each in found.values()]
    if request.sort != "relevance":
        pages.sort()
    # The page itself goes first, so that its copies leave with it.
    groups = collapse([search.own, *pages], len(pages) + 1, request.collapse)[1:]
    end = request.offset + request.limit
    listed = groups[request.offset : end]
    shown = [group.shown for group in listed]
    results.hits = ask_owners(nodes, shown, lambda node, own: node.hits(search.plan, own, request.snippets, False))
    for hit, (group, page) in zip(results.hits, listed, strict=True):
        best = found[group[0].key]
        hit.score, hit.copies = best.score, [copy.url for copy in group if copy is not page]
        hit.explanation = [part for part in best.parts if part.value and request.explain]
    results.total = results.complete_total = len(groups)
    results.more = len(groups) > end
    if request.facets:
        counts = Counter(facet for group in groups for facet in found[group.pages[0].key].selected.facets)
        # No node is asked for deeper sections, since it would count every page that has a telling word.
        results.facets = facets((), Ranking(search.plan, pages, len(groups), False, counts), len(groups))


class _RelatedSearch:
    def __init__(
        self, nodes: Sequence[NodeSearcher], source: PageInfo, rest: Query | None, request: SearchRequest
    ) -> None:
        self._nodes, self._source, self._key = nodes, source, page_key(source.url)
        parts = parts_of(rest) if rest else ()
        needed = [part for part in parts if not (isinstance(part, Word) and part.form == "minor")]
        self._binding = all_of(needed) if needed else None
        filters = all_of([part for part in needed if isinstance(part, Label)] or [Label("host", source.site)])
        self.plan: QueryPlan = make_plan(filters, filters, GlobalStats(nodes, []), request.sort)
        clauses = self._telling_words(self._select([self._key], None)[0].page)
        self.plan = self.plan._replace(clauses=clauses, condition=self._binding, needs_word=bool(clauses))
        self.own = self._select([self._key], None)[0].page

    def pages(self) -> dict[int, _RelatedPage]:
        """By key, best first."""
        keys = self._best_by_words()
        similarities = self._similarities(keys)
        nearest = fusion.nearest(similarities, GlobalStats(self._nodes, []).pages)
        selected = self._select(sorted({*keys, *nearest} - {self._key}), self._binding)
        pages = [self.own, *(each.page for each in selected)]
        most, *scores = ask_owners(self._nodes, pages, lambda node, own: node.weigh(self.plan, own))
        words = " ".join(clause.word.term for clause in self.plan.clauses)
        found = []
        for each, score in zip(selected, scores, strict=True):
            share, similarity = score / (most or 1), max(0.0, similarities.get(each.page.key, 0.0))
            if share >= LEAST_SHARE or each.page.key in nearest:
                parts = [ScorePart("telling words", share, words), ScorePart("meaning", MEANING_WEIGHT * similarity)]
                found.append(_RelatedPage(each, parts))
        for page in _best_first(found)[:COMPARED_BY_LINKS]:
            page.parts.append(ScorePart("links", LINK_WEIGHT * self._shared_links(page.selected.page)))
        for page in found:
            page.parts.append(ScorePart("boosts", page.score * (page.selected.page.boost - 1)))
        return {page.selected.page.key: page for page in _best_first(found)[:RERANKED]}

    def _telling_words(self, own: Candidate) -> tuple[Clause, ...]:
        """Those that the page repeats and few others have. A word that no other page has finds nothing."""
        counts, first_forms = Counter[Word](), dict[str, str]()
        language = stemming_language(self._source.language)
        for term, count in sorted(self._nodes[own.node].term_counts([own])[0].items()):
            if term not in FUNCTION_WORDS and not term.isdecimal():
                form = first_forms.setdefault(stem(language, term), term)
                counts[Word(form)] += count
        words = sorted(counts, key=lambda word: (-counts[word], -len(word.term)))[:_MOST_WEIGHED]
        stats = GlobalStats(self._nodes, words)
        shared = [word for word in words if stats.frequency(word) > 1]
        clauses = [Clause(word, stats.weight(word) * (1 + log(counts[word]))) for word in shared]
        return tuple(sorted(clauses, key=lambda clause: -clause.weight)[:TELLING_WORDS])

    def _best_by_words(self) -> list[int]:
        if not self.plan.clauses:
            return []
        plan = self.plan._replace(sort="relevance", count_to=0)
        answers = [node.top(plan, RERANKED + 1, False, number) for number, node in enumerate(self._nodes)]
        return [page.key for page in sorted(page for answer in answers for page in answer.candidates)[: RERANKED + 1]]

    def _similarities(self, keys: list[int]) -> dict[int, float]:
        """The page's title and its most telling passage stand for its meaning."""
        owner = self._nodes[self.own.node]
        if not (owner.settings and owner.settings.by_meaning):
            return {}
        hit = owner.hits(self.plan, [self.own], True, False)[0]
        if not (text := f"{hit.title}\n{hit.snippet}".strip()):
            return {}
        answers = [node.neighbours([text], self._binding, fusion.NEIGHBOURS, keys) for node in self._nodes]
        return {key: value for answer in answers for key, value in answer.items()}

    def _shared_links(self, page: Candidate) -> float:
        """The cosine of two sets, each of a page and those that link to it. A page in every menu earns little."""
        ours, theirs = self._source, self._nodes[page.node].page(page.key)
        assert theirs
        first, second = ({each.url, *(link.url for link in each.linked_from)} for each in (ours, theirs))
        return len(first & second) / sqrt((1 + ours.linked_from_total) * (1 + theirs.linked_from_total))

    def _select(self, keys: list[int], binding: Query | None) -> list[Selected]:
        nodes = enumerate(self._nodes)
        return [each for number, node in nodes for each in node.select(self.plan, binding, keys, number)]


def _best_first(pages: list[_RelatedPage]) -> list[_RelatedPage]:
    return sorted(pages, key=lambda page: (-page.score, page.selected.page.url))
