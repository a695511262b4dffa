# cython: infer_types=True
"""From a query's words to their cursors in one segment."""

from __future__ import annotations

from heapq import nlargest
from typing import TYPE_CHECKING

import cython

from repository.search.match.prefixes import Expansion, PrefixCursor
from repository.search.parse.syntax import Field, Variant
from repository.search.snapshot import LiveSegment

if TYPE_CHECKING:
    from repository.segment.links import LinkIndex

if not cython.compiled:
    from repository.codec.memory import View
    from repository.native import Size
    from repository.search.match.checker import Checker
    from repository.search.match.conditions import HasPhrase
    from repository.search.match.cursors import Cursor, TermCursor, UnionCursor, union
    from repository.search.match.forms import SegmentWord, WordForm
    from repository.search.match.memo import remember
    from repository.search.match.merged import OTHER_FORM, MergedList, longest_merged, merged_cursor, start_merging
    from repository.search.match.segment_state import SegmentState
    from repository.search.match.sequences import SequenceCursor
    from repository.search.match.words import NodeTerm, QueryWord, TermTable

VARIANT = 0.5  # The strength of "Wi-Fi" when "wifi" was asked for.
UNSCORED = 0  # In place of the average length, for a cursor that is asked for no strength.
_VARIANT_ENDING = 2


class Lexicon:
    """Serves all queries of a snapshot, in which its segment has the place `number`."""

    def __init__(self, pages: LiveSegment, number: Size, terms: TermTable, links: LinkIndex | None) -> None:
        self.pages, self.segment, self.number, self.terms, self.links = pages, pages.segment, number, terms, links
        self.state: SegmentState = pages.memo.get("state") or pages.memo.setdefault("state", SegmentState(pages))
        self.postings = self.state.vocabulary.postings

    def find(self, term: NodeTerm) -> SegmentWord:
        found: SegmentWord | None = term.found[self.number]
        if found is None:
            found = term.found[self.number] = self.state.vocabulary.word(term.term, term.is_stem, term.field_name)
        return found

    def may_have(self, word: QueryWord) -> bool:
        if word.has_variants:
            return True
        if word.is_prefix:
            return self.expansion(word).size != 0
        return len(self.find(word.term).forms) != 0 or self.cursor(word, UNSCORED, True, 1).cost != 0

    def cursor(self, word: QueryWord, average: float, broad: cython.bint, kept: Size) -> Cursor:
        """Unless `broad`, it leaves out the word's variants and the text of links."""
        if word.is_prefix:
            return PrefixCursor(self.expansion(word), average)
        own = self._forms_cursor(word.term, average, broad, kept)
        if broad and word.has_variants and (others := self.variant_cursors(word, average)):
            return UnionCursor(union(others), own, False)  # A variant may overlap with a form.
        return own

    def exact(self, term: str, field: Field) -> Cursor:
        return self._forms_cursor(self.terms.get(term, False, field), UNSCORED, True, 1)

    def sequence(self, terms: Variant, field: Field, average: float, checker: Checker) -> SequenceCursor | None:
        """None if the segment lacks one of the terms."""
        exact: list[NodeTerm] = []
        for term in terms:
            exact.append(self.terms.get(term, False, field))
            if not self.find(exact[-1]).forms:
                return None
        cursors = [self._forms_cursor(each, average, True, 1) for each in exact]
        return SequenceCursor(
            HasPhrase(self.state.table, cursors, field), (terms, field), self.postings, average, VARIANT, checker
        )

    def forms(self, term: str) -> list[str]:
        return [cython.cast(WordForm, form).term for form in self.find(self.terms.get(term, True, "")).forms]

    def commonest(self, prefix: str, count: int) -> list[str]:
        if (found := self.segment.memo.get(key := ("commonest", prefix, count))) is None:
            terms = nlargest(count, self.postings.terms(prefix.encode()), key=lambda term: term[2] - term[1])
            found = remember(self.segment.memo, key, [term.decode(errors="replace") for term, _, _ in terms])
        return list(found)

    def variant_forms(self, word: QueryWord) -> list[WordForm]:
        """The forms of the variants of one term, without those that the word has anyway."""
        found: dict[str, WordForm] = {}
        form: WordForm
        for variant in word.variants:
            for form in self._close_forms(variant):
                if not self._is_own(form.term, word.term):
                    found[form.term] = form
        return list(found.values()) if found else []

    def variant_cursors(self, word: QueryWord, average: float) -> list[Cursor]:
        cursors: list[Cursor] = []
        for form in self.variant_forms(word):
            cursors.append(self.form_cursor(form, word.term, average, VARIANT, 1))
        for terms in word.sequences:
            if (sequence := self.sequence(terms, word.term.field_name, average, word.checker)) is not None:
                cursors.append(sequence)
        return cursors

    def form_cursor(self, form: WordForm, term: NodeTerm, average: float, scale: float, kept: Size) -> TermCursor:
        return TermCursor(self.postings, form.start, form.end, average, scale, term.field, form.admitted, kept)

    def expansion(self, word: QueryWord) -> Expansion:
        if (found := word.expansions[self.number]) is None:
            prefix = word.term.term.encode()
            start, end = self.postings.between(prefix, prefix + b"\xff")
            found = word.expansions[self.number] = Expansion(self.postings, start, end, word.term.field, word.checker)
        return found

    def _forms_cursor(self, term: NodeTerm, average: float, broad: cython.bint, kept: Size) -> Cursor:
        found = self.find(term)
        cursors: list[Cursor] = []
        if broad:
            merged = merged_cursor(self._merged(term, found), self.postings, average)
            if merged is not None:
                cursors.append(merged)
        form: WordForm
        for form in found.forms:
            if not broad or form.end - form.start > longest_merged(self.postings):
                cursors.append(self.form_cursor(form, term, average, 1.0 if form.is_typed else OTHER_FORM, kept))
        return union(cursors)

    def _merged(self, term: NodeTerm, found: SegmentWord) -> MergedList:
        """The word's rarer forms, and the pages that links describe with it."""
        if term.anchors is None and term.is_stem and not term.field and (links := self.links) is not None:
            term.anchors = links.memo.get(term.term) or remember(links.memo, term.term, links.anchors(term.term))
        merged, anchors = found.merged, term.anchors
        if (
            merged is not None
            and merged.postings is not None
            and (found.anchors is anchors or found.anchors == anchors)
        ):
            found.anchors = anchors  # So that the next comparison is by identity.
            return merged
        merger = start_merging(self.postings)
        if anchors is not None:
            merger.add_anchors(View(anchors[0]), View(anchors[1]), self.state.keys)
        form: WordForm
        for form in found.forms:
            if form.end - form.start <= longest_merged(self.postings):
                merger.add_form(form.start, form.end, not form.is_typed, term.field, form.admitted)
        merged = merger.finish()
        found.merged, found.anchors = merged, anchors
        return merged

    def _close_forms(self, variant: NodeTerm) -> tuple[WordForm, ...]:
        """The forms that differ only in their last few letters. Most variants have none, which this finds quickly."""
        forms = variant.close_forms[self.number]
        if forms is None:
            term, close = variant.term, []
            start = term[:-_VARIANT_ENDING] if len(term) > 3 * _VARIANT_ENDING and term.isascii() else ""
            if not start or self.postings.has_start(start.encode()):
                close = [
                    form for form in self.find(variant).forms if cython.cast(WordForm, form).term.startswith(start)
                ]
            forms = variant.close_forms[self.number] = tuple(close)
        return forms

    def _is_own(self, other: str, term: NodeTerm) -> bool:
        return other == term.term or (term.is_stem and self.state.vocabulary.may_be_form(term.term, other))
