# cython: infer_types=True
"""The terms of one segment that are forms of a word."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from repository.text import stems

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.native import Size, trailing_zeros, u64
    from repository.search.match.cursors import ProfileSet
    from repository.search.match.merged import MergedList
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, PostingBlock
    from repository.segment.postings import PAGES, TermFilter, recycle

MAX_CACHED = 4096
_VARIANT_ENDING = 2
_LONGEST_ENDING = 12  # In bytes, after a word's root.
_SAMPLED_POSTINGS = 512  # A term in more pages is taken to be in every language.


class WordForm:
    """A term's range of postings. It is a form of the word only in the `admitted` pages' languages, if not in all."""

    def __init__(self, term: str, start: Size, end: Size, admitted: ProfileSet | None) -> None:
        self.term, self.start, self.end, self.admitted = term, start, end, admitted
        self.removals: list[int] | None = None
        self.removed = self.count = 0
        """It was in `count` live pages when so many of the segment's `removals` had been made."""

    def __lt__(self, other: WordForm) -> bool:
        size, other_size = self.end - self.start, other.end - other.start
        return self.term < other.term if size == other_size else size < other_size


class SegmentWord:
    """What is known of a word in one segment. Its rarest form comes first."""

    def __init__(self, forms: list[WordForm]) -> None:
        self.forms = forms
        self.merged: MergedList | None = None
        self.anchors: object = None
        """The pages that links describe with the word, as `merged` has them."""


class Vocabulary:
    """A set of languages is a number with a bit for each of the segment's stemmers, of which there are under 64."""

    def __init__(self, segment: Segment) -> None:
        self.postings, self._profiles = segment.postings, segment.column("profile")
        stemmers = [stems.stemming_language(profile.language) for profile in segment.profiles]
        self._languages = sorted(set(stemmers))
        self._language_of = bytes(map(self._languages.index, stemmers))
        self._exact: dict[object, SegmentWord] = {}
        self._stemmed: dict[object, SegmentWord] = {}
        self._in_fields: dict[object, SegmentWord] = {}
        self._profile_sets: dict[int, ProfileSet] = {}

    def word(self, term: str, stemmed: bool, field: str) -> SegmentWord:
        """Its forms are the term, and if `stemmed` those that share its stem in the language of some page."""
        known = self._in_fields if field else self._stemmed if stemmed else self._exact
        key: object = term
        if field:
            key = term, stemmed, field
        word = known.get(key)
        if word is None:
            if len(known) >= MAX_CACHED:
                known.clear()
            word = known[key] = SegmentWord(self._find(term, stemmed))
        return word

    def variant_forms(self, term: str, stemmed: bool, field: str) -> list[WordForm]:
        """The forms that differ only in their last few letters. Most variants have none, which this finds quickly."""
        start = term[:-_VARIANT_ENDING] if len(term) > 3 * _VARIANT_ENDING and term.isascii() else ""
        if start and not self.postings.has_start(start.encode()):
            return []
        return [form for form in self.word(term, stemmed, field).forms if form.term.startswith(start)]

    def may_be_form(self, term: str, other: str) -> bool:
        """Whether it is one in any of the segment's languages, even if no page in that language has it."""
        typed, text = term.encode(), other.encode()
        for language in self._languages:
            stem = stems.in_language(language)
            if text.startswith(tuple(stems.roots(language, term))) and stem[text] == stem[typed]:
                return True
        return False

    def _find(self, term: str, stemmed: bool) -> list[WordForm]:
        forms = []
        typed, has_typed = term.encode(), False
        for (text, start, end), (languages, spoken) in (self._relatives(term) if stemmed else {}).items():
            has_typed |= text == typed
            admitted = None if text == typed or languages == spoken else self._admitted(languages)
            forms.append(WordForm(text.decode("utf-8", "replace"), start, end, admitted))
        if not has_typed:
            start, end = self.postings.find(typed)
            if start < end:
                forms.append(WordForm(term, start, end, None))
        forms.sort()
        return forms

    def _relatives(self, term: str) -> dict[tuple[bytes, int, int], tuple[int, int]]:
        """The terms with the same stem, with their ranges. Each has the languages in which that is so, and its own."""
        roots: dict[bytes, int] = {}
        for number, language in enumerate(self._languages):
            for root in stems.roots(language, term):
                roots[root] = roots.get(root, 0) | cython.cast(u64, 1) << cython.cast(Size, number)
        stem_of = [stems.in_language(language) for language in self._languages]
        relatives: dict[tuple[bytes, int, int], tuple[int, int]] = {}
        typed, block = term.encode(), self.postings.new_block()
        wanted = [stem[typed] for stem in stem_of]
        languages: u64
        other: tuple[bytes, int, int]
        for root, languages in roots.items():
            for other in self.postings.terms(root, TermFilter(len(root) + _LONGEST_ENDING)):
                spoken = self._spoken(block, other[1], other[2])
                untried: u64 = languages & spoken
                alike: u64 = 0
                while untried:
                    if stem_of[trailing_zeros(untried)][other[0]] == wanted[trailing_zeros(untried)]:
                        alike |= untried & -untried
                    untried &= untried - 1
                if alike:
                    relatives[other] = (alike | relatives[other][0] if other in relatives else alike), spoken
        recycle([block])
        return relatives

    def _spoken(self, block: PostingBlock, start: Size, end: Size) -> u64:
        """The languages of the pages in a range of postings. Reading those costs less than stemming in all."""
        one: u64 = 1
        if len(self._languages) == 1 or end - start > _SAMPLED_POSTINGS:
            return (one << len(self._languages)) - 1
        spoken: u64 = 0
        for posting in range(start, end):
            self.postings.decode(block, posting >> BLOCK_BITS, PAGES)
            profile = self._profiles.get(block.pages[posting & (BLOCK_POSTINGS - 1)])
            if profile < cython.cast(u64, len(self._language_of)):
                spoken |= one << cython.cast(Size, self._language_of[profile])
        return spoken

    def _admitted(self, languages: u64) -> ProfileSet:
        if languages not in self._profile_sets:
            if len(self._profile_sets) >= MAX_CACHED:
                self._profile_sets.clear()
            members = bytes([languages >> number & 1 for number in self._language_of])
            self._profile_sets[languages] = ProfileSet(self._profiles, members)
        return self._profile_sets[languages]
