# cython: infer_types=True
"""What a query's words and filters mean in one segment: their cursors, counts and conditions."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from functools import reduce
from heapq import nlargest
from typing import TYPE_CHECKING, Any, TypeVar

import cython

from repository.media_types import MEDIA_TYPES
from repository.search.match.conditions import (
    AndCondition,
    Condition,
    HasPhrase,
    HasProfile,
    HasWord,
    InSection,
    IsDated,
    NotCondition,
    OrCondition,
)
from repository.search.match.path_boosts import PathFactors
from repository.search.match.prefixes import Expansion, PrefixCursor
from repository.search.match.scoring import max_visit_rate
from repository.search.match.sections import Sections
from repository.search.match.sequences import SequenceCursor
from repository.search.parse.syntax import AllOf, AnyOf, Dates, Field, Label, Not, Phrase, Query, Variant, Word
from repository.search.snapshot import LiveSegment
from repository.segment.blocks import FIELDS
from repository.segment.segment import Profile, Segment

if TYPE_CHECKING:
    from repository.search.settings import PathBoost
    from repository.segment.links import LinkIndex

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.codec.memory import View
    from repository.native import Size
    from repository.search.match.cursors import Cursor, ProfileSet, TermCursor, UnionCursor, union
    from repository.search.match.forms import SegmentWord, Vocabulary, WordForm
    from repository.search.match.merged import OTHER_FORM, ListMerger, MergedList, longest_merged, merged_cursor
    from repository.search.match.page_keys import PageKeys
    from repository.search.match.scoring import Boosts, LinkBoosts
    from repository.segment.blocks import BLOCK_BITS

VARIANT = 0.5  # The strength of "Wi-Fi" when "wifi" was asked for.
UNSCORED = 0  # In place of the average length, for a cursor that is asked for no strength.
MAX_MEMO_ENTRIES = 4096
NEVER = Condition()
_NO_LINKS = object()
_TYPE_NAMES = MEDIA_TYPES | {"text": "text/plain"}

_T = TypeVar("_T")
FormCounts = dict[str, int]


class SegmentStats:
    """Counts of a segment's live pages. They are cached until a page is removed, and outlast visits."""

    def __init__(self, segment: Segment, live: bytes, earlier: SegmentStats | None) -> None:
        self.live = live
        self.pages = live.count(1)
        self.length = segment.column("length").live_total(live)
        self.frequencies: dict[object, object] = {}
        self.removals: list[int] = []
        """Pages in the order of their removal. Later statistics add to the list, so only `removed` count here."""
        if earlier is not None:
            before, now = live_bytes(earlier.live, len(live)), live_bytes(live, len(live))
            gone = [page for page in range(len(live)) if before[page] > now[page]]
            only_removes: cython.bint = earlier.pages - len(gone) == self.pages  # An older view brings pages back.
            # Tested last: making `gone` may start a garbage collection, in which another thread may add to the list.
            if only_removes and earlier.removed == len(earlier.removals):
                self.removals = earlier.removals
                self.removals += gone
        self.removed: Size = len(self.removals)


class SegmentState:
    """What all queries need of a `LiveSegment`. Each part is worked out again only when it changes."""

    def __init__(self, pages: LiveSegment) -> None:
        segment, derived = pages.segment, pages.segment.derived
        stats: SegmentStats | None = derived.get("stats")
        if stats is None or stats.live != pages.live:
            stats = derived["stats"] = SegmentStats(segment, pages.live, stats)
        self.stats, self.table = stats, segment.table
        self.vocabulary = cached(derived, "vocabulary", lambda: Vocabulary(segment))
        self.keys = cached(derived, "keys", lambda: PageKeys(segment.table.keys, segment.column("by_key")))
        self.errors = cached(derived, "errors", lambda: _pages_with(segment, lambda profile: profile.is_error))
        self.visit_rates, self.max_rate = View(pages.visit_rates), max_visit_rate(pages.visit_rates, len(segment))


class Lexicon:
    """Serves one request. What outlasts a request is cached in the segment."""

    def __init__(self, pages: LiveSegment, links: LinkIndex | None, boosts: tuple[PathBoost, ...] = ()) -> None:
        self.pages, self.segment, self.links = pages, pages.segment, links
        self._path_boosts, self._links_token = boosts, _NO_LINKS if links is None else links.token
        self.focus: dict[int, int] = {}
        """For the pages that were compared by meaning, the offset of the nearest section."""
        self._expansions: dict[Word, Expansion] = {}
        self._variants: dict[tuple[str, str, str], list[WordForm]] = {}
        memo: dict[object, SegmentState] = pages.memo
        if "state" not in memo:
            memo["state"] = SegmentState(pages)
        self.state = memo["state"]
        self._vocabulary = self.state.vocabulary

    def add_frequencies(self, word: Word, totals: FormCounts) -> None:
        """For each of the word's forms, add the number of live pages that have it."""
        if word.form == "prefix":
            totals[word.term] = totals.get(word.term, 0) + self._count_prefix(word)
        else:
            self._add_counts(word, self._word(word).forms, totals)
        if word.variants:
            self._add_counts(word, self._variant_forms(word), totals)
            for terms in word.variants:
                if len(terms) > 1:
                    totals[" ".join(terms)] = totals.get(" ".join(terms), 0) + self._count_sequence(terms, word.field)

    def has_all(self, words: Sequence[Word]) -> cython.bint:
        """False if no page can have them all."""
        for word in words:
            if not (
                word.variants or (word.form != "prefix" and self._word(word).forms) or self.cursor(word, UNSCORED).cost
            ):
                return False
        return True

    def boosts(self, now: Size) -> Boosts:
        state, derived = self.state, self.segment.derived
        paths = derived.get("path factors") if self._path_boosts else None
        if self._path_boosts and (paths is None or paths.boosts != self._path_boosts):
            paths = derived["path factors"] = PathFactors(state.table, self._path_boosts)
        if self.links is None:
            return Boosts(state.visit_rates, state.max_rate, state.errors, paths, None, (None, None), now)
        links: LinkBoosts | None = derived.get("link boosts")
        if links is None or links.token is not self._links_token:
            links = derived["link boosts"] = LinkBoosts(self._links_token, state.table.keys.count)
        return Boosts(state.visit_rates, state.max_rate, state.errors, paths, links, self.links.ranks, now)

    def cursor(self, word: Word, average: float, broad: cython.bint = True, kept: Size = 1) -> Cursor:
        """Unless `broad`, it leaves out the word's variants and the text of links."""
        if word.form == "prefix":
            return PrefixCursor(self._expansion(word), average)
        found = self._word(word)
        cursors: list[Cursor] = []
        if broad:
            merged = merged_cursor(self._merged(word, found), self._vocabulary.postings, average)
            if merged.cost:
                cursors.append(merged)
        for form in found.forms:
            if not broad or form.end - form.start > longest_merged(self._vocabulary.postings):
                cursors.append(self._term_cursor(word, form, average, kept))
        if broad and word.variants and (others := self._variant_cursors(word, average)):
            return UnionCursor(union(others), union(cursors), False)  # A variant may overlap with a form.
        return union(cursors)

    def sequence(self, terms: Variant, field: Field, average: float = UNSCORED) -> SequenceCursor | None:
        """None if the segment lacks one of the terms."""
        words = [Word(term, "exact", field) for term in terms]
        if not self.has_all(words):
            return None
        phrase = HasPhrase(self.state.table, [self.cursor(word, average) for word in words], field)
        return SequenceCursor(phrase, self._vocabulary.postings, average, VARIANT)

    def forms(self, term: str) -> list[str]:
        return [form.term for form in self._vocabulary.word(term, True, "").forms]

    def sections(self, depth: int) -> Sections:
        return cached(self.segment.derived, ("sections", depth), lambda: Sections(self.segment.table, depth))

    def condition(self, query: Query, ready: dict[Word, Cursor], broad: bool = True) -> Condition:
        """NEVER, if it is plain that no page meets it. `ready` has cursors whose blocks the matcher decodes."""
        match query:
            case Word():
                cursor = self.cursor(query, UNSCORED, broad)
                return HasWord(cursor) if cursor.cost else NEVER
            case Phrase():
                words = query.words
                exact = words if query.quoted else [Word(word.term, "exact", word.field) for word in words]
                terms = [ready.get(word) or self.cursor(word, UNSCORED) for word in exact]
                found = [cursor for cursor in terms if cursor.cost]
                typed = HasPhrase(self.segment.table, found, words[0].field) if len(found) == len(words) else NEVER
                others = self._variant_cursors(words[0], UNSCORED) if broad and words[0].variants else None
                return OrCondition(typed, HasWord(union(others))) if others else typed
            case Label("section", path):
                return InSection(self.segment.table, path.encode())
            case Label():
                segment = self.segment
                pages = cached(segment.memo, query, lambda: _pages_with(segment, lambda each: _has(each, query)))
                return NEVER if pages is None else HasProfile(pages)
            case Dates(start, end):
                return IsDated(self.segment.table, start, end)
            case Not(part):  # Only what a page itself says, as it was typed, can exclude it.
                return NotCondition(self.condition(part, ready, broad=False))
            case AllOf(parts):
                tests = [
                    self.condition(part, ready, broad) for part in sorted(parts, key=lambda p: isinstance(p, Phrase))
                ]
                return NEVER if NEVER in tests else reduce(AndCondition, tests)
            case AnyOf(parts):
                tests = [test for part in parts if (test := self.condition(part, ready, broad)) is not NEVER]
                return reduce(OrCondition, tests) if tests else NEVER

    def commonest(self, prefix: str, count: int) -> list[str]:
        def find() -> list[str]:
            terms = nlargest(count, self.segment.postings.terms(prefix.encode()), key=lambda term: term[2] - term[1])
            return [term.decode(errors="replace") for term, _, _ in terms]

        return cached(self.segment.memo, ("commonest", prefix, count), find)

    def _word(self, word: Word) -> SegmentWord:
        return self._vocabulary.word(word.term, word.form == "stem", word.field)

    def _merged(self, word: Word, found: SegmentWord) -> MergedList:
        """The word's rarer forms, and the pages that links describe with it."""
        merged, links = found.merged, self.links
        anchors = _anchors(links, word.term) if links is not None and word.form == "stem" and not word.field else None
        if merged is not None and merged.postings is not None and found.anchors == anchors:
            found.anchors = anchors  # So that the next comparison is by identity.
            return merged
        merger = ListMerger(self._vocabulary.postings)
        if anchors is not None:
            merger.add_anchors(View(anchors[0]), View(anchors[1]), self.state.keys)
        for form in found.forms:
            if form.end - form.start <= longest_merged(self._vocabulary.postings):
                merger.add_form(form.start, form.end, form.term != word.term, FIELDS[word.field], form.admitted)
        merged = merger.finish()
        found.merged, found.anchors = merged, anchors
        return merged

    def _add_counts(self, word: Word, forms: list[WordForm], totals: FormCounts) -> None:
        is_whole: cython.bint = self.state.stats.pages == self._vocabulary.postings.pages and not word.field
        for form in forms:
            count: Size = form.end - form.start if is_whole and form.admitted is None else self._count(word, form)
            totals[form.term] = cython.cast(Size, totals.get(form.term, 0)) + count

    def _count(self, word: Word, form: WordForm) -> Size:
        """The live pages that have a form. After a few removals, only those pages are looked for in its list."""
        stats, count = self.state.stats, form.count
        since: Size = stats.removed - form.removed if form.removals is stats.removals else -1
        if since:
            cursor = self._term_cursor(word, form, UNSCORED, 1)
            if 0 < since <= cursor.cost >> BLOCK_BITS:
                page: Size
                for page in sorted(stats.removals[stats.removed - since : stats.removed]):
                    count -= cursor.seek(page) == page
            else:
                count = cursor.count(stats.live)
            form.removals, form.removed, form.count = stats.removals, stats.removed, count
        return count

    def _count_prefix(self, word: Word) -> int:
        return cached(self.state.stats.frequencies, word, lambda: self._expansion(word).count(self.state.stats.live))

    def _count_sequence(self, terms: Variant, field: Field) -> int:
        def count() -> int:
            cursor = self.sequence(terms, field)
            return cursor.count(self.state.stats.live) if cursor else 0

        return cached(self.state.stats.frequencies, (terms, field), count)

    def _variant_forms(self, word: Word) -> list[WordForm]:
        """The forms of the variants of one term, without those that the word has anyway."""
        found: list[WordForm] = []
        for terms in word.variants:
            if len(terms) == 1:
                key = terms[0], word.form, word.field
                if (forms := self._variants.get(key)) is None:
                    forms = self._variants[key] = self._vocabulary.variant_forms(key[0], key[1] == "stem", key[2])
                found += forms
        if not found:
            return found
        others = {}
        for form in found:
            if form.term != word.term and not (
                word.form == "stem" and self._vocabulary.may_be_form(word.term, form.term)
            ):
                others[form.term] = form
        return list(others.values())

    def _variant_cursors(self, word: Word, average: float) -> list[Cursor]:
        postings, field = self._vocabulary.postings, FIELDS[word.field]
        cursors: list[Cursor] = []
        for form in self._variant_forms(word):
            cursors.append(TermCursor(postings, form.start, form.end, average, VARIANT, field, form.admitted, 1))
        for terms in word.variants:
            if len(terms) > 1 and (sequence := self.sequence(terms, word.field, average)):
                cursors.append(sequence)
        return cursors

    def _term_cursor(self, word: Word, form: WordForm, average: float, kept: Size) -> TermCursor:
        scale = 1.0 if form.term == word.term else OTHER_FORM
        postings, field = self._vocabulary.postings, FIELDS[word.field]
        return TermCursor(postings, form.start, form.end, average, scale, field, form.admitted, kept)

    def _expansion(self, word: Word) -> Expansion:
        if word not in self._expansions:
            prefix = word.term.encode()
            start, end = self.segment.postings.between(prefix, prefix + b"\xff")
            self._expansions[word] = Expansion(self.segment.postings, start, end, FIELDS[word.field])
        return self._expansions[word]


def _anchors(links: LinkIndex, term: str) -> tuple[array[int], array[float]]:
    return cached(links.memo, term, lambda: links.anchors(term))


def _pages_with(segment: Segment, belongs: Callable[[Profile], bool]) -> ProfileSet | None:
    members = bytes(map(belongs, segment.profiles))
    return ProfileSet(segment.column("profile"), members) if any(members) else None


def _has(profile: Profile, label: Label) -> bool:
    name, value = label
    if name == "site":
        return any(f".{site}".endswith(f".{value}") for site in (profile.site, profile.site.rpartition(":")[0]) if site)
    if name == "host":
        return profile.site == value
    if name == "tag":
        return value in profile.tags
    if name == "lang":
        return profile.language == value
    return _TYPE_NAMES.get(value, value) in (profile.media_type, profile.media_type.partition("/")[2])


def cached(memo: dict[object, Any], key: object, compute: Callable[[], _T]) -> _T:
    value: _T = memo.get(key, memo)
    if value is memo:
        if len(memo) >= MAX_MEMO_ENTRIES:
            memo.clear()
        value = memo[key] = compute()
    return value
