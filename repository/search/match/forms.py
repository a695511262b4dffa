# cython: infer_types=True
"""The terms of one segment that are forms of a word."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from repository.text.stems import stemming_language

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.interner import SEED, hash_bytes
    from repository.native import Bytes, Size, TermBuffer, memcmp, memcpy, trailing_zeros, u64
    from repository.search.match.cursors import ProfileSet
    from repository.search.match.memo import remember
    from repository.search.match.merged import MergedList
    from repository.search.match.stemming import Analysis, language_for
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, PostingBlock
    from repository.segment.postings import PAGES, TermScan
    from repository.text.tokeniser import MAX_TERM_BYTES

    Root = Roots = cython.struct

_MOST_ROOTS = 128  # More than all stemmers give together.
_LONGEST_ENDING = 12  # In bytes, after a word's root.
_SAMPLED_POSTINGS = 512  # A term in more pages is taken to be in every language.


@cython.no_gc
@cython.cclass
class WordForm:
    """A term's range of postings. It is a form of the word only in the `admitted` pages' languages, if not in all."""

    if not cython.compiled:
        term: str
        start: Size
        end: Size
        admitted: ProfileSet | None
        is_typed: bool
        removals: list[int] | None
        removed: Size
        count: Size
        """It was in `count` live pages when so many of the segment's `removals` had been made."""


@cython.no_gc
@cython.cclass
class SegmentWord:
    """What is known of a word in one segment. Its rarest form comes first."""

    if not cython.compiled:
        forms: tuple[WordForm, ...]
        merged: MergedList | None
        anchors: object
        """The pages that links describe with the word, as `merged` has them."""


class Vocabulary:
    """A set of languages is a number with a bit for each of the segment's stemmers, of which there are under 64."""

    def __init__(self, segment: Segment) -> None:
        self.postings, self._profiles = segment.postings, segment.column("profile")
        stemmers = [stemming_language(profile.language) for profile in segment.profiles]
        codes = sorted(set(stemmers))
        self._languages = [language_for(code) for code in codes]
        self._language_of = bytes(map(codes.index, stemmers))
        self._mixed_starts: dict[object, bool] = {}
        self._exact: dict[object, SegmentWord] = {}
        self._stemmed: dict[object, SegmentWord] = {}
        self._in_fields: dict[object, SegmentWord] = {}
        self._profile_sets: dict[object, ProfileSet] = {}

    def word(self, term: str, stemmed: bool, field: str) -> SegmentWord:
        """Its forms are the term, and if `stemmed` those that share its stem in the language of some page."""
        known = self._in_fields if field else self._stemmed if stemmed else self._exact
        key: object = term
        if field:
            key = term, stemmed, field
        word: SegmentWord | None = known.get(key)
        if word is None:
            word = SegmentWord.__new__(SegmentWord)
            word.forms = self._find(term, stemmed)
            remember(known, key, word)
        return word

    def may_be_form(self, term: str, other: str) -> bool:
        """Whether it is one in any of the segment's languages, even if no page in that language has it."""
        text, padded = other.encode(), cython.declare(TermBuffer)
        size: Size = min(len(text), MAX_TERM_BYTES)
        memcpy(padded, cython.cast(Bytes, text), size)
        for language in self._languages:
            typed = language.analyse(term)
            is_near = text.startswith(tuple(typed.roots))
            if is_near and language.digest(padded, size, hash_bytes(padded, size, SEED)) == typed.digest:
                return True
        return False

    def _find(self, term: str, stemmed: bool) -> tuple[WordForm, ...]:
        forms: list[WordForm] = []
        scan = TermScan(self.postings)
        if not (stemmed and self._add_relatives(forms, term, scan)) and scan.find(term.encode()):
            _add_form(forms, term, True, scan, None)
        scan.close()
        return tuple(forms)

    def _add_relatives(self, forms: list[WordForm], term: str, scan: TermScan) -> bool:
        """Add the terms with the same stem, and say whether the term itself is among them."""
        analyses = [language.analyse(term) for language in self._languages]
        roots = cython.declare(Roots)
        count = _gather_roots(analyses, roots)
        has_typed: cython.bint = False
        for i in range(count):
            if not self._needs_scan(roots, count, roots + i):
                continue
            scan.open(roots[i].text[: roots[i].size])
            while scan.next():
                text, size = scan.block.term, scan.block.term_size
                untried = _languages_with_root(roots, count, text, size)
                if not untried:
                    continue
                spoken = self._spoken(scan.spare, scan.start, scan.end)
                if alike := self._alike(analyses, untried & spoken, text, size):
                    form = cython.cast(cython.p_const_char, text)[:size].decode("utf-8", "replace")
                    is_typed: cython.bint = form == term
                    has_typed |= is_typed
                    _add_form(
                        forms, form, is_typed, scan, None if is_typed or alike == spoken else self._admitted(alike)
                    )
        return has_typed

    def _needs_scan(self, roots: cython.pointer[Root], count: Size, root: cython.pointer[Root]) -> bool:
        """Not if a shorter root covers it. Nor if it joins two scripts as no term does, as Arabic's particles may."""
        for i in range(count):
            if roots[i].size < root.size and not memcmp(roots[i].text, root.text, roots[i].size):
                return False
        for at in range(root.size if root.text[0] >= 0x80 else 0):
            if root.text[at] < 0x80:
                start = root.text[: at + 1]
                if (found := self._mixed_starts.get(start)) is None:
                    found = remember(self._mixed_starts, start, self.postings.has_start(start))
                return found
        return True

    def _alike(self, analyses: list[Analysis], untried: u64, text: Bytes, size: Size) -> u64:
        """Those of some languages in which a term has the analysed one's stem."""
        alike: u64 = 0
        term_hash = hash_bytes(text, size, SEED)
        while untried:
            number = trailing_zeros(untried)
            if self._languages[number].digest(text, size, term_hash) == analyses[number].digest:
                alike |= untried & -untried
            untried &= untried - 1
        return alike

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
        found: ProfileSet | None = self._profile_sets.get(languages)
        if found is None:
            members = bytes([languages >> number & 1 for number in self._language_of])
            found = remember(self._profile_sets, languages, ProfileSet(self._profiles, members))
        return found


def _gather_roots(analyses: list[Analysis], roots: cython.pointer[Root]) -> Size:
    """List each root once, with the languages that have it, and return how many there are."""
    count: Size = 0
    root: bytes
    for number in range(len(analyses)):
        for root in analyses[number].roots:
            text = cython.cast(Bytes, root)
            at: Size = 0
            while at < count and (roots[at].size != len(root) or memcmp(roots[at].text, text, len(root))):
                at += 1
            if at == count and count < _MOST_ROOTS:
                roots[at] = Root(text, len(root), 0)
                count += 1
            if at < count:
                roots[at].languages |= cython.cast(u64, 1) << number
    return count


def _languages_with_root(roots: cython.pointer[Root], count: Size, text: Bytes, size: Size) -> u64:
    languages: u64 = 0
    for i in range(count):
        if 0 <= size - roots[i].size <= _LONGEST_ENDING and not memcmp(roots[i].text, text, roots[i].size):
            languages |= roots[i].languages
    return languages


def _add_form(forms: list[WordForm], term: str, is_typed: bool, scan: TermScan, admitted: ProfileSet | None) -> None:
    form: WordForm = WordForm.__new__(WordForm)
    form.term, form.is_typed, form.start, form.end, form.admitted = term, is_typed, scan.start, scan.end, admitted
    at = len(forms)
    while at and forms[at - 1].end - forms[at - 1].start > form.end - form.start:
        at -= 1
    forms.insert(at, form)
