# cython: infer_types=True, cdivision=True
"""One plan at work in one segment: matching, the second scores, and the hits."""

from __future__ import annotations

import cython

from repository.format.links import RANK_STEPS
from repository.query.best import Best
from repository.query.lexicon import NEVER, Lexicon
from repository.query.matcher import Matcher
from repository.query.model import Hit, ScorePart
from repository.query.protocol import RERANKED, Candidate, Plan

if not cython.compiled:
    from repository.format.columns import Column
    from repository.native import Size, u64
    from repository.query.cursors import END, Cursor
    from repository.query.scoring import Evidence, link_lift
    from repository.query.snippets import Prose, show_snippet, show_title


class Inquiry:
    """Every step rewinds the same cursors. Lists of candidates come in ascending order of page."""

    def __init__(self, lexicon: Lexicon, plan: Plan) -> None:
        self.plan, self._lexicon, self._segment = plan, lexicon, lexicon.segment
        self._table = self._segment.table
        cursors = [lexicon.cursor(clause.word, plan.average_length) for clause in plan.clauses]
        self._evidence = Evidence(self._table, plan, cursors)
        self._standing = lexicon.standing(plan.now)
        self._linked_keys: Column | None
        self._ranks: Column | None
        self._linked_keys, self._ranks = lexicon.links.ranks() if lexicon.links else (None, None)

    def match(self, best: Best, number: int, facets: bool) -> list[tuple[tuple[str, str], int]]:
        """Offer the matches to `best`. With `facets`, return counts, each for a facet's name and value."""
        for i in range(self._evidence.count):
            if self._evidence.words[i].required and not cython.cast(Cursor, self._evidence.words[i].cursor).cost:
                return []
        test = None
        if self.plan.condition is not None:
            cursors = zip(self.plan.clauses, self._evidence.cursors, strict=True)
            ready = {clause.word: cursor for clause, cursor in cursors if clause.required}
            test = self._lexicon.condition(self.plan.condition, ready)
        if test is NEVER:
            return []
        self._evidence.rewind()
        matcher = Matcher(self.plan, self._table, self._lexicon.pages.live, self._evidence, self._standing, test)
        profiles = self._segment.profiles if facets else []
        return [
            (facet, count)
            for profile, count in zip(profiles, matcher.run(best, number, len(profiles)), strict=True)
            for facet in (("site", profile.site), ("lang", profile.language), ("type", profile.media_type))
        ]

    def candidates(self, entries: list[tuple[int, int, float, str, float]], node: int, number: int) -> list[Candidate]:
        """From this segment's entries in `Best`."""
        reranked: Size = RERANKED if self.plan.sort == "relevance" else 0
        base: float = 0 if self.plan.needs_word else 1
        page: Size
        rank: Size
        self._evidence.rewind()
        candidates = []
        for page, rank, order, url, first_score in sorted(entries):
            key = self._table.keys.get(page)
            score: float = first_score
            lift = 1.0
            if rank < reranked:
                self._evidence.examine(page)
                lift = self._standing.visit_lift(self._standing.heat(page)) * self._standing.error_lift(page)
                lift *= link_lift(self._popularity(key))
                score = (base + self._evidence.text + self._evidence.proximity + self._evidence.title) * lift
            fields = (
                -order,
                url,
                first_score,
                score,
                rank < reranked,
                lift,
                node,
                number,
                page,
                key,
                self._table.canonicals.get(page),
                self._table.title_hashes.get(page),
                self._table.signature(page),
                tuple(self._lacking(page)),
            )
            candidates.append(tuple.__new__(Candidate, fields))  # Three times as fast as the class's own call.
        return candidates

    def weigh(self, candidates: list[Candidate]) -> list[float]:
        self._evidence.rewind()
        scores = []
        for candidate in candidates:
            self._evidence.weigh(candidate.page, True)
            scores.append(self._evidence.text)
        return scores

    def hits(self, candidates: list[Candidate], snippets: bool, explain: bool) -> list[Hit]:
        self._evidence.rewind()
        hits = []
        for candidate in candidates:
            page: Size = candidate.page
            self._evidence.find_places(page, snippets)
            title, in_title = show_title(self._table.titles.get(page), self._evidence)
            hit = Hit(candidate.url, title, "", candidate.score, in_title)
            if snippets:
                prose = Prose(self._table, self._segment.texts, page, self._segment.name)
                hit.snippet, hit.snippet_highlights = show_snippet(prose, self._evidence)
            _, hit.site, hit.language, hit.media_type, _, _ = self._segment.profile(page)
            hit.date = self._table.date(page)
            hit.visits = self._standing.visits(page)
            if explain:
                hit.explanation = self._explain(page, candidate.reranked)
            hits.append(hit)
        return hits

    def _lacking(self, page: Size) -> list[int]:
        lacking = []
        for i in range(self._evidence.count):
            word = self._evidence.words + i
            if word.weight and not word.required and cython.cast(Cursor, word.cursor).seek(page, END, 0) != page:
                lacking.append(i)
        return lacking

    def _popularity(self, key: u64) -> float:
        if self._linked_keys is None or self._ranks is None:
            return 0
        number = self._linked_keys.search(key, None)
        if number == self._linked_keys.count or self._linked_keys.get(number) != key:
            return 0
        rank: float = self._ranks.get(number)
        return rank / RANK_STEPS

    def _explain(self, page: Size, reranked: cython.bint) -> list[ScorePart]:
        """Parts that add up to the page's score."""
        if reranked:
            self._evidence.examine(page)
        else:
            self._evidence.weigh(page, False)
        parts = [ScorePart("filters", 0 if self.plan.needs_word else 1)]
        for i, (word, weight, *_) in enumerate(self.plan.clauses):
            typed = f"{word.term}*" if word.form == "prefix" else word.term
            parts.append(ScorePart("word", self._evidence.words[i].score, f"{typed}, of weight {weight:.2f}"))
        parts += [ScorePart("proximity", self._evidence.proximity), ScorePart("title", self._evidence.title)]
        popularity = self._popularity(self._table.keys.get(page)) if reranked else 0.0
        lifts = [
            (
                "visits",
                self._standing.visit_lift(self._standing.heat(page)),
                f"{self._standing.visits(page):.1f} lately",
            ),
            ("links", link_lift(popularity), f"PageRank {1 + popularity:.1f} times that of a page without links"),
            ("error page", self._standing.error_lift(page), ""),
        ]
        for name, lift, detail in lifts:
            parts.append(ScorePart(name, sum([part.value for part in parts]) * (lift - 1), detail))
        return [part for part in parts if part.value]
