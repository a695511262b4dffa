# cython: infer_types=True
"""One node's side of a request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

import cython

from repository.search import spellings
from repository.search.match.edits import EditDistanceFilter
from repository.search.model import Hit, LinkingPage, PageInfo, SearchRequest
from repository.search.parse.syntax import Phrase, Query, Variant, Word
from repository.search.present.prose import read_prose
from repository.search.protocol import Matches, QueryPlan, ResultPage, Selected, Statistics
from repository.search.snapshot import Snapshot
from repository.search.visits import recent_visits
from repository.text.tokeniser import terms

if TYPE_CHECKING:
    from repository.model import Page

if not cython.compiled:
    from repository.native import Size
    from repository.search.candidate import Candidate
    from repository.search.hit_writer import HitWriter
    from repository.search.match.checker import Checker
    from repository.search.match.frequencies import count_forms
    from repository.search.match.lexicon import Lexicon
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.openings import may_have_phrase
    from repository.search.match.words import QueryWords
    from repository.search.node_search import NodeSearch
    from repository.search.node_state import state_of
    from repository.search.result_lister import ResultLister
    from repository.search.segment_search import SegmentSearch


_OPENING_WORDS = 512
_TWO_EDITS_FROM = 7  # Characters.
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Searcher:
    """The `NodeSearcher` protocol over a snapshot. It is cheap: make one for each request.

    `check` is called between the steps of a request, and now and then within a long one. It may raise to end it.
    """

    def __init__(self, snapshot: Snapshot, check: Callable[[], object] = lambda: None) -> None:
        self._check, self._checker = check, Checker(check)
        self._snapshot = snapshot
        self.settings = snapshot.settings
        self._state = state_of(snapshot)
        self._lexicons, self._words = self._state.lexicons, QueryWords(self._state.terms, self._checker)
        self._plan: NodePlan | None = None
        self._searches: list[SegmentSearch | None] = []
        self._focus: dict[tuple[int, int], int] = {}
        """For the pages that were compared by meaning, the offset of the nearest section."""

    def statistics(self, words: Sequence[Word]) -> Statistics:
        frequencies = []
        for word in words:
            self._check()
            frequencies.append(count_forms(self._lexicons, self._words.get(word)))
        return Statistics(self._state.pages, self._state.length, self._snapshot.time, frequencies)

    def top(self, plan: QueryPlan, depth: int, facets: bool, node: int) -> Matches:
        return self._run(plan, depth, facets, None).matches(node, True)

    def top_hits(self, plan: QueryPlan, depth: int, request: SearchRequest) -> tuple[Matches, ResultPage | None]:
        lister = ResultLister(request, self._checker)
        search = self._run(plan, depth, request.facets, lister)
        matches = search.matches(0, request.facets or not lister.is_listed)
        return matches, lister.result_page() if lister.is_listed else None

    def weigh(self, plan: QueryPlan, pages: Sequence[Candidate]) -> list[float]:
        self._prepare(plan, True)
        scores = {}
        page: Candidate
        for page in sorted(pages, key=attrgetter("segment", "page")):
            self._check()
            scores[page] = self._search(page.segment).weigh(page.page)
        return [scores[each] for each in pages]

    def hits(self, plan: QueryPlan, pages: Sequence[Candidate], snippets: bool, explain: bool) -> list[Hit]:
        self._prepare(plan, True)
        self._check()
        writer = HitWriter(len(pages), snippets, self._checker)
        page: Candidate
        for page in pages:
            focus: Size = self._focus.get((page.segment, page.page), 0) if self._focus else 0
            writer.add(self._search(page.segment), page.page, focus)
        if snippets:
            with cython.nogil:
                writer.write()
        else:  # Titles take less time than handing the GIL over.
            writer.write()
        hits = [writer.hit(number, page.score) for number, page in enumerate(pages)]
        for hit, page in zip(hits, pages, strict=True) if explain else ():
            self._checker.poll()
            hit.explanation = self._search(page.segment).explain(page.page, page.reranked)
        return hits

    def term_counts(self, pages: Sequence[Candidate]) -> list[dict[str, int]]:
        texts = (read_prose(self._lexicons[page.segment].segment, page.page, _OPENING_WORDS) for page in pages)
        return [Counter(terms(text)) for text in texts]

    def completions(self, prefix: str, count: int) -> set[str]:
        return {term for lexicon in self._lexicons for term in lexicon.commonest(prefix, count)}

    def may_have_phrases(self, phrases: Sequence[Phrase]) -> list[bool]:
        found = [False] * len(phrases)
        for lexicon in self._lexicons:
            for at, phrase in enumerate(phrases):
                self._checker.poll()
                found[at] = found[at] or may_have_phrase(phrase, lexicon, self._words)
        return found

    def respellings(self, term: str) -> dict[str, int]:
        """Terms with the same first letter are all compared. A slip in that letter must be the only one."""
        near = EditDistanceFilter(term.encode(), 2 if len(term) >= _TWO_EDITS_FROM else 1)
        prefixes = {term[0], term[1:], term[1] + term[0] + term[2:]}
        prefixes.update(letter + rest for letter in _LETTERS for rest in (term, term[1:]))
        starts = [prefix.encode() for prefix in prefixes]
        lists = [spellings.term_list(lexicon.segment) for lexicon in self._lexicons]
        found = {each for listed in lists for start in starts for each in listed.starting(start, near)}
        return {each.decode(errors="replace"): near.distance(each) for each in found}

    def variants(self, terms: Sequence[str], in_names: bool) -> list[set[Variant]]:
        found = []
        for term in terms:
            self._check()
            found.append({variant for lexicon in self._lexicons for variant in self._variants(lexicon, term, in_names)})
        return found

    def option_votes(self, pairs: Sequence[tuple[str, str]]) -> list[int]:
        votes = [0] * len(pairs)
        for lexicon in self._lexicons:
            self._check()
            for at, (command, option) in enumerate(pairs):
                votes[at] += spellings.option_votes(lexicon, command, option)
        return votes

    def neighbours(
        self, texts: Sequence[str], binding: Query | None, count: int, keys: Sequence[int]
    ) -> dict[int, float]:
        from repository.search.selecting import neighbours  # A search starts sooner without it.

        self._check()
        vectors = self._snapshot.vectors(texts) if self._snapshot.vectors else None
        return neighbours(self._lexicons, self._words, vectors, binding, count, keys, self._focus) if vectors else {}

    def select(self, plan: QueryPlan, binding: Query | None, keys: Sequence[int], node: int) -> list[Selected]:
        from repository.search.selecting import select

        self._check()
        return select(self._state.segments, self._words, plan, binding, keys, node)

    def page(self, key: int) -> PageInfo | None:
        if (found := self._snapshot.find(key)) is None:
            return None
        pages, number = found
        page = pages.segment.page(number)
        title, body = title_and_body(page)
        total, sources = self._snapshot.links.incoming(key) if self._snapshot.links else (0, [])
        linking = [
            LinkingPage(source.segment.url(at), source.segment.title(at))
            for source, at in filter(None, map(self._snapshot.find, sources))
        ]
        return PageInfo(
            url=page.url,
            title=title,
            text=body,
            site=pages.segment.site(number),
            language=page.language,
            media_type=page.media_type,
            date=pages.segment.table.date(number),
            seen_at=page.seen_at,
            visits=recent_visits(pages.visit_rates[number], self._snapshot.time),
            linked_from=sorted(linking, key=attrgetter("url")),
            linked_from_total=total - (len(sources) - len(linking)),
        )

    def _variants(self, lexicon: Lexicon, term: str, in_names: bool) -> list[Variant]:
        return spellings.names_with(lexicon, term) if in_names else spellings.variants(lexicon, term, self._checker)

    def _run(self, plan: QueryPlan, depth: Size, facets: bool, lister: ResultLister | None) -> NodeSearch:
        prepared = self._prepare(plan, depth > 0)
        search = NodeSearch(prepared, len(self._lexicons), depth, facets, self._checker)
        for lexicon in self._lexicons:
            if _may_match(lexicon, prepared):
                self._check()
                search.add(self._search(lexicon.number), lexicon.number)
        search.run(lister)
        return search

    def _prepare(self, plan: QueryPlan, is_scored: bool) -> NodePlan:
        if self._plan is None or self._plan.plan is not plan or self._plan.is_scored != is_scored:
            self._plan, self._searches = NodePlan(plan, self._words, is_scored), [None] * len(self._lexicons)
        return self._plan

    def _search(self, number: Size) -> SegmentSearch:
        """For the plan that was prepared last."""
        search: SegmentSearch | None = self._searches[number]
        if search is None:
            search = self._searches[number] = SegmentSearch(
                self._state.segments[number], cython.cast(NodePlan, self._plan)
            )
        return search


def _may_match(lexicon: Lexicon, plan: NodePlan) -> bool:
    for i in range(plan.count):  # noqa: SIM110
        if plan.states[i].required and not lexicon.may_have(plan.words[i]):
            return False
    return True


def title_and_body(page: Page) -> tuple[str, str]:
    """The body lacks what the page marks `nosnippet`."""
    from repository.model import SpanKind

    text, spans, hidden = bytearray(page.text), page.spans, SpanKind.NOSNIPPET.value
    body = text.find(b"\n") + 1 or len(text)
    for at in range(len(spans) - 4, -1, -4):
        if spans[at] == hidden:
            del text[max(spans[at + 1], body) : spans[at + 2]]
    return text[:body].decode(errors="replace").removesuffix("\n"), text[body:].decode(errors="replace")
