# cython: infer_types=True, cdivision=True
"""One plan at work in one segment: matching, and the second scores."""

from __future__ import annotations

import cython

from repository.search.match.filtering import NEVER
from repository.search.match.memo import cached
from repository.search.match.sections import Sections
from repository.search.model import ScorePart
from repository.search.parse.syntax import last_quotation
from repository.segment.segment import Profile, Segment

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.native import Numbers, Size, prefetch, u64
    from repository.search.candidate import Candidate, Fingerprint, ScoredPage, candidate_of
    from repository.search.match.cursors import Cursor
    from repository.search.match.filtering import condition_of
    from repository.search.match.matcher import Matcher
    from repository.search.match.node_plan import NodePlan
    from repository.search.match.openings import Opening, opening_of
    from repository.search.match.scoring import Scorer
    from repository.search.node_state import SegmentReader

KEPT_BLOCKS = 256  # How many decoded blocks the words of a query may keep between them.
_HASH_FACTOR = 0x9E37_79B9_7F4A_7C15


def _sections(segment: Segment, depth: int) -> Sections:
    return cached(segment.derived, ("sections", depth), lambda: Sections(segment.table, depth))


class SegmentSearch:
    """Every step uses the same cursors, so single pages cost least in ascending order."""

    def __init__(self, reader: SegmentReader, plan: NodePlan) -> None:
        self.plan, self._lexicon, self.texts = plan, reader.lexicon, reader.texts
        self.stream = BitReader.__new__(BitReader)  # For the packed strings of a hit.
        self.stream.name = reader.lexicon.postings.file.name
        self.table, self._fingerprints = reader.lexicon.state.table, reader.fingerprints
        kept: Size = KEPT_BLOCKS // max(1, plan.count)
        cursors = []
        for i in range(plan.count):
            is_read_twice: cython.bint = plan.states[i].in_phrase or (plan.states[i].required and plan.count > 1)
            cursors.append(self._lexicon.cursor(plan.words[i], plan.average, True, kept if is_read_twice else 1))
        self.scorer = Scorer(self.table, plan, cursors)
        self.boosts = reader.boosts.at(plan.now)
        self._base: float = 0 if plan.needs_word else 1
        self._page: Size = 0  # No cursor has been moved beyond it.

    def prepare(self, facets: cython.bint, shares_opening: cython.bint) -> Matcher | None:
        """A matcher that is ready to run, or None if no page can match."""
        plan, test, phrase, lead = self.plan, None, None, None
        self._shared: Opening | None = None
        if plan.condition is not None:
            ready: dict[object, Cursor] = {
                plan.words[i]: self.scorer.cursors[i] for i in range(plan.count) if plan.states[i].required
            }
            if shares_opening and (phrase := last_quotation(plan.condition)):
                self._shared = opening_of(phrase, self._lexicon, plan.known)
                if (lead := self._shared.cursor()) is not None:
                    ready[phrase] = lead
                    for i in range(plan.count):
                        self.scorer.words[i].in_opening = plan.words[i].word in phrase.words[:-1]
            test = condition_of(plan.condition, self._lexicon, plan.known, ready, True)
            if test is NEVER:
                return None
        self.move_to(0)
        self._page = self.table.keys.count
        matcher = Matcher(plan, self.table, self._lexicon.state.stats.live, self.scorer, self.boosts, test)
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
        for i in range(self.scorer.count):
            is_choice |= self.scorer.words[i].weight != 0 and not self.scorer.words[i].required
        for i in range(count):
            rows[i] = self._fingerprints.row(pages[i])[0]
            if is_choice:
                self.move_to(pages[i])
                rows[i].lacks = self._lacking(pages[i])

    def prefetch_candidate(self, page: Size) -> None:
        """Start fetching what `describe` reads, so that the waits for many pages overlap."""
        prefetch(self._fingerprints._rows + page)
        prefetch(cython.address(self._fingerprints._rows[page].signature_high))
        self.table.title_words.fetch_ahead(page)
        self.boosts.fetch_ahead(page)
        if self.boosts._links is not None:
            prefetch(self.boosts._links.known + page)

    def describe(self, scored: cython.pointer[ScoredPage]) -> None:
        """Fill in what `TopCollector` did not know."""
        page = scored.page
        self.move_to(page)
        scored.fingerprint = self._fingerprints.row(page)[0]
        scored.fingerprint.lacks = self._lacking(page)
        if scored.reranked:
            self.scorer.rescore(page)
            boost = self.boosts.visit_boost(self.boosts.visit_rate(page)) * self.boosts.error_boost(page)
            scored.boost = boost * self.boosts.path_boost(page) * self.boosts.link_boost(page, scored.fingerprint.key)
            bonuses = self.scorer.proximity + self.scorer.title + self.scorer.heading
            scored.score = (self._base + self.scorer.text + bonuses) * scored.boost

    def select(self, page: Size, order: float, node: Size) -> Candidate:
        """For a page that was chosen by something other than its words. It has only a second score."""
        scored = ScoredPage(order, 0, 0, 1, True, self._lexicon.number, page, Fingerprint(0, 0, 0, 0, 0, 0))
        self.describe(cython.address(scored))
        return candidate_of(cython.address(scored), node, self.table.urls)

    def profile(self, page: Size) -> Profile:
        profiles = self._lexicon.state.profiles
        return profiles[self.table.profile(page, len(profiles))]

    def weigh(self, page: Size) -> float:
        self.move_to(page)
        self.scorer.weigh(page, True)
        return self.scorer.text

    def move_to(self, page: Size) -> None:
        if page < self._page:
            self.scorer.rewind()
        self._page = page

    def _lacking(self, page: Size) -> u64:
        lacking: u64 = 0
        for i in range(self.scorer.count):
            word = self.scorer.words + i
            if word.weight and not word.required and cython.cast(Cursor, word.cursor).seek(page) != page:
                lacking = (lacking + i + 1) * _HASH_FACTOR
        return lacking

    def explain(self, page: Size, reranked: cython.bint) -> list[ScorePart]:
        """Parts that add up to the page's score."""
        self.move_to(page)
        if reranked:
            self.scorer.rescore(page)
        else:
            self.scorer.weigh(page, False)
        parts = [ScorePart("filters", self._base)]
        for i, (word, weight, *_) in enumerate(self.plan.plan.clauses):
            typed = f"{word.term}*" if word.form == "prefix" else word.term
            parts.append(ScorePart("word", self.scorer.words[i].score, f"{typed}, of weight {weight:.2f}"))
        parts += [ScorePart("proximity", self.scorer.proximity), ScorePart("title", self.scorer.title)]
        parts.append(ScorePart("heading", self.scorer.heading))
        key = self.table.keys.get(page)
        popularity, link_boost = self.boosts.popularity(key), self.boosts.link_boost(page, key) if reranked else 1
        boosts = [
            (
                "visits",
                self.boosts.visit_boost(self.boosts.visit_rate(page)),
                f"{self.boosts.visits(page):.1f} lately",
            ),
            ("links", link_boost, f"PageRank {1 + popularity:.1f} times that of a page without links"),
            ("error page", self.boosts.error_boost(page), ""),
            ("path", self.boosts.path_boost(page), "the operator's boost"),
        ]
        for name, boost, detail in boosts:
            parts.append(ScorePart(name, sum([part.value for part in parts]) * (boost - 1), detail))
        return [part for part in parts if part.value]
