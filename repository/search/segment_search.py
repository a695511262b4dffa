# cython: infer_types=True, cdivision=True
"""One plan at work in one segment: matching, the second scores, and the hits."""

from __future__ import annotations

from functools import lru_cache
from urllib.parse import quote

import cython

from repository.search.match.filtering import NEVER
from repository.search.match.memo import cached
from repository.search.match.sections import Sections
from repository.search.model import Hit, ScorePart
from repository.search.parse.syntax import Phrase, Query, parts_of
from repository.search.present.snippets import show_description
from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.native import Numbers, Size, prefetch, u64
    from repository.search.candidate import Candidate
    from repository.search.match.cursors import Cursor
    from repository.search.match.filtering import condition_of
    from repository.search.match.matcher import Matcher
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.openings import Opening
    from repository.search.match.scoring import Scorer
    from repository.search.node_state import SegmentReader
    from repository.search.present.snippets import Passages, show_snippet, show_title
    from repository.search.rank.collapse import Fingerprint
    from repository.segment.fragments import fragment_at
    from repository.segment.table import Blobs

KEPT_BLOCKS = 256  # How many decoded blocks the words of a query may keep between them.
_SAFE_IN_FRAGMENTS = "!$&()*+,;=:@/?"
_HASH_FACTOR = 0x9E37_79B9_7F4A_7C15


@lru_cache(1024)
def _fragment(name: str) -> str:
    return "#" + quote(name, _SAFE_IN_FRAGMENTS)


def _sections(segment: Segment, depth: int) -> Sections:
    return cached(segment.derived, ("sections", depth), lambda: Sections(segment.table, depth))


def _last_phrase(condition: Query) -> Phrase | None:
    """Of the quotations that every match must have."""
    phrases = [part for part in parts_of(condition) if isinstance(part, Phrase) and part.quoted]
    return phrases[-1] if phrases else None


def _prefetch_string(strings: Blobs, page: Size) -> None:
    size: Size = 0
    prefetch(strings.locate(page, cython.address(size)))


class SegmentSearch:
    """Every step uses the same cursors, so single pages cost least in ascending order."""

    def __init__(self, reader: SegmentReader, plan: NodePlan) -> None:
        self.plan, self._reader, self._lexicon = plan, reader, reader.lexicon
        self._table, self._fingerprints = reader.lexicon.state.table, reader.fingerprints
        kept: Size = KEPT_BLOCKS // max(1, plan.count)
        cursors = []
        for i in range(plan.count):
            is_read_twice: cython.bint = plan.states[i].in_phrase or (plan.states[i].required and plan.count > 1)
            cursors.append(self._lexicon.cursor(plan.words[i], plan.average, True, kept if is_read_twice else 1))
        self._scorer = Scorer(self._table, plan, cursors)
        self._boosts = reader.boosts.at(plan.now)
        self._base: float = 0 if plan.needs_word else 1
        self._page: Size = 0  # No cursor has been moved beyond it.

    def prepare(self, facets: cython.bint, shares_opening: cython.bint) -> Matcher | None:
        """A matcher that is ready to run, or None if no page can match."""
        plan, test, phrase, lead = self.plan, None, None, None
        self._shared: Opening | None = None
        if plan.condition is not None:
            ready: dict[object, Cursor] = {
                plan.words[i]: self._scorer.cursors[i] for i in range(plan.count) if plan.states[i].required
            }
            if shares_opening and (phrase := _last_phrase(plan.condition)):
                self._shared = self._opening(phrase)
                if (lead := self._shared.cursor()) is not None:
                    ready[phrase] = lead
                    for i in range(plan.count):
                        self._scorer.words[i].in_opening = plan.words[i].word in phrase.words[:-1]
            test = condition_of(plan.condition, self._lexicon, plan.known, ready, True)
            if test is NEVER:
                return None
        self._move_to(0)
        self._page = self._table.keys.count
        matcher = Matcher(plan, self._table, self._lexicon.state.stats.live, self._scorer, self._boosts, test)
        if lead is not None:
            matcher.require(lead)
        if facets:
            sections = _sections(self._lexicon.segment, plan.plan.section_depth)
            matcher.count_facets(len(self._lexicon.state.profiles), sections)
        return matcher

    def note_full_count(self, matcher: Matcher) -> None:
        """The matcher has been through the whole segment."""
        if self._shared is not None:
            self._shared.spent += matcher.least_cost()

    def facets(self, matcher: Matcher) -> list[tuple[tuple[str, str], int]]:
        """Counts, each for a facet's name and value."""
        counts: list[int]
        sections: list[tuple[tuple[str, str], int]]
        counts, sections = matcher.facets()
        return sections + [
            (facet, count)
            for profile, count in zip(self._lexicon.state.profiles, counts, strict=True)
            for facet in (("site", profile.site), ("lang", profile.language), ("type", profile.media_type))
        ]

    def add_fingerprints(self, pages: Numbers, count: Size, out: BitWriter) -> None:
        rows = cython.cast(cython.pointer[Fingerprint], out.extend(count * cython.sizeof(Fingerprint)))
        is_choice: cython.bint = False
        for i in range(self._scorer.count):
            is_choice |= self._scorer.words[i].weight != 0 and not self._scorer.words[i].required
        for i in range(count):
            rows[i] = self._fingerprints.row(pages[i])[0]
            if is_choice:
                self._move_to(pages[i])
                rows[i].lacks = self._lacking(pages[i])

    def prefetch_candidate(self, page: Size) -> None:
        """Start fetching what `describe` reads, so that the waits for many pages overlap."""
        prefetch(self._fingerprints._rows + page)
        prefetch(cython.address(self._fingerprints._rows[page].signature_high))
        self._table.title_words.fetch_ahead(page)
        self._boosts.fetch_ahead(page)
        if self._boosts._links is not None:
            prefetch(self._boosts._links.known + page)

    def prefetch_strings(self, page: Size, snippets: bool) -> None:
        """The same for `hit`, once `PageTable.fetch_ahead` has fetched where the strings are."""
        _prefetch_string(self._table.urls, page)
        _prefetch_string(self._table.titles, page)
        if snippets:
            _prefetch_string(self._table.passages, page)
            _prefetch_string(self._table.fragments, page)

    def describe(self, candidate: Candidate) -> None:
        """Fill in what `TopCollector` did not know."""
        page = candidate.page
        row = self._fingerprints.row(page)
        self._move_to(page)
        candidate.key, candidate.canonical, candidate.title_hash = row.key, row.canonical, row.title_hash
        candidate.signature_low, candidate.signature_high = row.signature_low, row.signature_high
        candidate.lacks = self._lacking(page)
        if candidate.reranked:
            self._scorer.rescore(page)
            boost = self._boosts.visit_boost(self._boosts.visit_rate(page)) * self._boosts.error_boost(page)
            candidate.boost = boost * self._boosts.path_boost(page) * self._boosts.link_boost(page, row.key)
            bonuses = self._scorer.proximity + self._scorer.title + self._scorer.heading
            candidate.score = (self._base + self._scorer.text + bonuses) * candidate.boost

    def weigh(self, page: Size) -> float:
        self._move_to(page)
        self._scorer.weigh(page, True)
        return self._scorer.text

    def hit(self, candidate: Candidate, snippets: bool, explain: bool, focus: Size) -> Hit:
        """`focus` is the offset of the section that is nearest in meaning, or 0."""
        page, profiles, url = candidate.page, self._lexicon.state.profiles, candidate.url
        self._move_to(page)
        self._scorer.find_occurrences(page, snippets, snippets)
        title, in_title = show_title(self._table.titles.get(page), self._scorer)
        profile = profiles[self._table.profile(page, len(profiles))]
        snippet, in_snippet, fragment = self._snippet(page, profile.language, focus) if snippets else ("", [], "")
        return Hit(
            url,
            title,
            snippet,
            candidate.score,
            in_title,
            in_snippet,
            profile.site,
            profile.language,
            profile.media_type,
            self._table.date(page),
            self._boosts.visits(page),
            True,
            [],
            self._explain(page, candidate.reranked) if explain else [],
            url + _fragment(fragment) if fragment else url,
        )

    def _opening(self, phrase: Phrase) -> Opening:
        known, words = self.plan.known.openings, phrase.words[:-1]
        opening: Opening | None = known.get(key := (self._lexicon.number, words))
        if opening is None:
            opening = known[key] = Opening(self._lexicon, tuple([word.term for word in words]), words[0].field)
        return opening

    def _move_to(self, page: Size) -> None:
        if page < self._page:
            self._scorer.rewind()
        self._page = page

    def _snippet(self, page: Size, language: str, focus: Size) -> tuple[str, list[tuple[int, int]], str]:
        """With its highlights, and the fragment that leads to it."""
        prose = Passages(self._table, self._reader.texts, page)
        position = prose.best_position(self._scorer)
        if position < 0 and focus:
            position = prose.position_at(focus)
        if position < 0 and (description := self._table.descriptions.text(page)):
            terms = [clause.word.term for clause in self.plan.plan.clauses if clause.weight]
            return *show_description(description, language, terms), ""
        snippet, highlights = show_snippet(prose, position, self._scorer)
        is_placed: cython.bint = position >= 0 and prose.shown_at >= 0
        return snippet, highlights, fragment_at(self._table.fragments, page, prose.shown_at) if is_placed else ""

    def _lacking(self, page: Size) -> u64:
        lacking: u64 = 0
        for i in range(self._scorer.count):
            word = self._scorer.words + i
            if word.weight and not word.required and cython.cast(Cursor, word.cursor).seek(page) != page:
                lacking = (lacking + i + 1) * _HASH_FACTOR
        return lacking

    def _explain(self, page: Size, reranked: cython.bint) -> list[ScorePart]:
        """Parts that add up to the page's score."""
        if reranked:
            self._scorer.rescore(page)
        else:
            self._scorer.weigh(page, False)
        parts = [ScorePart("filters", self._base)]
        for i, (word, weight, *_) in enumerate(self.plan.plan.clauses):
            typed = f"{word.term}*" if word.form == "prefix" else word.term
            parts.append(ScorePart("word", self._scorer.words[i].score, f"{typed}, of weight {weight:.2f}"))
        parts += [ScorePart("proximity", self._scorer.proximity), ScorePart("title", self._scorer.title)]
        parts.append(ScorePart("heading", self._scorer.heading))
        key = self._table.keys.get(page)
        popularity, link_boost = self._boosts.popularity(key), self._boosts.link_boost(page, key) if reranked else 1
        boosts = [
            (
                "visits",
                self._boosts.visit_boost(self._boosts.visit_rate(page)),
                f"{self._boosts.visits(page):.1f} lately",
            ),
            ("links", link_boost, f"PageRank {1 + popularity:.1f} times that of a page without links"),
            ("error page", self._boosts.error_boost(page), ""),
            ("path", self._boosts.path_boost(page), "the operator's boost"),
        ]
        for name, boost, detail in boosts:
            parts.append(ScorePart(name, sum([part.value for part in parts]) * (boost - 1), detail))
        return [part for part in parts if part.value]
