"""One node's side of a request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from repository.query.best import Best
from repository.query.candidates import make_candidates
from repository.query.conditions import Calendar
from repository.query.edits import Near
from repository.query.explanation import explain_score
from repository.query.lexicon import NEVER, Lexicon
from repository.query.matcher import Matcher
from repository.query.model import Hit, LinkingPage, PageInfo
from repository.query.protocol import RERANKED, Candidate, Matches, Plan, Statistics
from repository.query.scoring import Evidence
from repository.query.snapshot import Snapshot
from repository.query.snippets import read_prose, read_title, title_and_snippet
from repository.query.syntax import Word
from repository.query.visits import recent_visits
from repository.text.tokeniser import terms

_OPENING_WORDS = 512
_TWO_EDITS_FROM = 7  # Characters.
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Searcher:
    """The `Node` protocol over a snapshot. It is cheap: make one for each request.

    `check` is called before each segment is searched or read, and may raise to end a request whose time is up.
    """

    def __init__(self, snapshot: Snapshot, check: Callable[[], object] = lambda: None) -> None:
        self._check = check
        self._snapshot = snapshot
        self._lexicons = [Lexicon(pages, snapshot.links) for pages in snapshot.segments]

    def statistics(self, words: Sequence[Word]) -> Statistics:
        pages = length = 0
        frequencies: list[dict[str, int]] = [{} for _ in words]
        for lexicon in self._lexicons:
            self._check()
            size = lexicon.size()
            pages += size[0]
            length += size[1]
            for word, forms in zip(words, frequencies, strict=True):
                for form, count in lexicon.frequencies(word).items():
                    forms[form] = forms.get(form, 0) + count
        return Statistics(pages, length, self._snapshot.time, frequencies)

    def top(self, plan: Plan, depth: int, facets: bool, node: int) -> Matches:
        best = Best(depth)
        counts: dict[tuple[str, str], int] = {}
        for number, lexicon in enumerate(self._lexicons):
            self._check()
            matcher = self._matcher(best, number, plan)
            if matcher and facets:
                for profile, count in zip(lexicon.segment.profiles, matcher.run_with_facets(), strict=True):
                    for facet in ("site", profile.site), ("lang", profile.language), ("type", profile.media_type):
                        counts[facet] = counts.get(facet, 0) + count
            elif matcher:
                matcher.run()
        reranked = RERANKED if plan.sort == "relevance" else 0
        return Matches(best.total, make_candidates(best.take(), reranked, self._lexicons, plan, node), counts)

    def weigh(self, plan: Plan, pages: Sequence[Candidate]) -> list[float]:
        scores = {page: evidence.words_score(page.page) for page, _, evidence in self._examined(plan, pages)}
        return [scores[page] for page in pages]

    def hits(self, plan: Plan, pages: Sequence[Candidate], snippets: bool, explain: bool) -> list[Hit]:
        hits = {}
        for candidate, lexicon, evidence in self._examined(plan, pages):
            segment, page = lexicon.segment, candidate.page
            (title, in_title), (snippet, in_snippet) = title_and_snippet(segment, page, evidence, snippets)
            profile = segment.profile(page)
            hits[candidate.key] = Hit(
                url=candidate.url,
                title=title,
                snippet=snippet,
                score=candidate.score,
                title_highlights=in_title,
                snippet_highlights=in_snippet,
                site=profile.site,
                language=profile.language,
                media_type=profile.media_type,
                date=Calendar(segment).date(page),
                visits=recent_visits(lexicon.pages.heat[page], plan.now),
                explanation=explain_score(candidate, lexicon, plan, evidence) if explain else [],
            )
        return [hits[page.key] for page in pages]

    def term_counts(self, pages: Sequence[Candidate]) -> list[dict[str, int]]:
        texts = (read_prose(self._lexicons[page.segment].segment, page.page, _OPENING_WORDS) for page in pages)
        return [Counter(terms(text)) for text in texts]

    def completions(self, prefix: str, count: int) -> set[str]:
        return {term for lexicon in self._lexicons for term in lexicon.commonest(prefix, count)}

    def respellings(self, term: str) -> dict[str, int]:
        """Terms with the same first letter are all compared. A slip in that letter must be the only one."""
        near = Near(term.encode(), 2 if len(term) >= _TWO_EDITS_FROM else 1)
        prefixes = {term[0], term[1:], term[1] + term[0] + term[2:]}
        prefixes.update(letter + rest for letter in _LETTERS for rest in (term, term[1:]))
        return {
            found.decode(errors="replace"): near.distance(found)
            for lexicon in self._lexicons
            for prefix in prefixes
            for found, _, _ in lexicon.segment.postings.terms(prefix.encode(), near)
        }

    def page(self, key: int) -> PageInfo | None:
        from repository.model import SpanKind

        if (found := self._find(key)) is None:
            return None
        lexicon, number = found
        page = lexicon.segment.page(number)
        text = bytearray(page.text)
        body = len(page.text.partition(b"\n")[0]) + 1
        for kind, start, end in zip(page.spans[-4::-4], page.spans[-3::-4], page.spans[-2::-4], strict=True):
            if kind == SpanKind.NOSNIPPET:
                del text[max(start, body) : end]
        total, sources = self._snapshot.links.incoming(key) if self._snapshot.links else (0, [])
        linking = [
            LinkingPage(source.segment.url(at), read_title(source.segment, at).decode(errors="replace"))
            for source, at in filter(None, map(self._find, sources))
        ]
        return PageInfo(
            url=page.url,
            title=text[:body].decode(errors="replace").removesuffix("\n"),
            text=text[body:].decode(errors="replace"),
            site=lexicon.segment.site(number),
            language=page.language,
            media_type=page.media_type,
            date=Calendar(lexicon.segment).date(number),
            seen_at=page.seen_at,
            visits=recent_visits(lexicon.pages.heat[number], self._snapshot.time),
            linked_from=sorted(linking, key=attrgetter("url")),
            linked_from_total=total - (len(sources) - len(linking)),
        )

    def _matcher(self, best: Best, number: int, plan: Plan) -> Matcher | None:
        """None if the segment can have no match."""
        lexicon = self._lexicons[number]
        cursors = []
        for clause in plan.clauses:
            cursors.append(lexicon.cursor(clause.word, plan.average_length))
            if clause.required and not cursors[-1].cost:
                return None
        condition = None if plan.condition is None else lexicon.condition(plan.condition)
        if condition is NEVER:
            return None
        return Matcher(
            best, number, lexicon.pages, plan, cursors, condition, lexicon.standing(plan.now), lexicon.hottest()
        )

    def _examined(self, plan: Plan, pages: Sequence[Candidate]) -> Iterator[tuple[Candidate, Lexicon, Evidence]]:
        """The pages in the order that cursors need."""
        for number, group in groupby(sorted(pages, key=attrgetter("segment", "page")), attrgetter("segment")):
            self._check()
            lexicon = self._lexicons[number]
            evidence = lexicon.evidence(plan)
            for page in group:
                yield page, lexicon, evidence

    def _find(self, key: int) -> tuple[Lexicon, int] | None:
        for lexicon in self._lexicons:
            page = lexicon.segment.find(key)
            if page is not None and lexicon.pages.live[page]:
                return lexicon, page
        return None
