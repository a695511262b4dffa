# cython: infer_types=True
"""How one segment's pages spell a query's word otherwise: split, with umlauts, inside a longer word, or as an option.

Postings hold folded terms. Where case or accents matter, a term's first few occurrences are read from the text.
"""

from __future__ import annotations

import re
from itertools import accumulate, islice, product

import cython

from repository.search.match.pairs import places_after
from repository.search.match.term_list import TermList
from repository.search.parse.syntax import Variant
from repository.search.parse.variants import arabic_forms, with_digraphs
from repository.search.present.prose import written_at
from repository.segment.segment import Segment
from repository.text.names import name_parts
from repository.text.stems import stem, stemming_language
from repository.text.tokeniser import terms

if not cython.compiled:
    from repository.search.match.checker import Checker
    from repository.search.match.lexicon import UNSCORED, Lexicon
    from repository.search.match.memo import cached, remember

MAX_CHECKED = 32  # Of the longer words that contain a term, the shortest.
SHORTEST_PART = 4
_SHORTEST_REST = 3
_LONGEST_SPLIT = 24
_LONGEST_INITIALS = 4  # As in U.S.A.
_SAMPLED_PAGES = 3
_COMPOUNDING = frozenset({"af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv"})
_DIGRAPH = re.compile("(ae|oe|ue|aa)")
_MOST_DIGRAPHS = 3
_NON_JOINER = "\u200c"
_OPTION_REACH, _OPTION_PLACES = 8, 64  # Words after a command; places read.
_OPTION_SIGN = re.compile(r"[\s\[][-\u2010\u2011\u2212]\Z")  # Typeset manuals have other hyphens.


def variants(lexicon: Lexicon, term: str, checker: Checker) -> list[Variant]:
    memo, key = lexicon.segment.memo, ("variants", term)
    found: list[Variant] | None = memo.get(key)
    if found is None:
        found = [
            *_splits(lexicon, term, checker),
            *_umlauts(lexicon, term),
            *_compounds(lexicon, term),
            *_suffixed(lexicon, term),
        ]
        remember(memo, key, found)
    return found


def names_with(lexicon: Lexicon, term: str) -> list[Variant]:
    """The camelCase names of which the term is one part, or several in a row."""
    memo, key = lexicon.segment.memo, ("names", term)
    found: list[Variant] | None = memo.get(key)
    if found is None:
        longer = _containing(lexicon.segment, term)[:MAX_CHECKED]
        found = [(name,) for name in longer if _has_part(_written(lexicon, name), term)]
        remember(memo, key, found)
    return found


def option_votes(lexicon: Lexicon, command: str, option: str) -> int:
    """How often `option` has a hyphen soon after `command`, less how often it follows it at once without one."""

    def count() -> int:
        first, second = lexicon.exact(command, ""), lexicon.exact(option, "")
        votes = 0
        for page, position, distance in places_after(first, second, lexicon.pages.live, _OPTION_REACH, _OPTION_PLACES):
            gap, _ = written_at(lexicon.segment, page, position)
            votes += 1 if _OPTION_SIGN.search(gap) else -(distance == 1 and gap == " ")
        return votes

    return cached(lexicon.pages.memo, (command, option), count)


def term_list(segment: Segment) -> TermList:
    return cached(segment.derived, "terms", lambda: TermList(segment.postings))


def _splits(lexicon: Lexicon, term: str, checker: Checker) -> list[Variant]:
    if len(term) > _LONGEST_SPLIT:
        return []
    splits: list[Variant] = lexicon.postings.splits(term)
    if splits and splits[-1][1] == "s" and splits[-1][0] in lexicon.forms(term):
        splits.pop()  # A possessive, which the word's forms find anyway.
    if 2 < len(term) <= _LONGEST_INITIALS:
        splits.append(tuple(term))
    return [split for split in splits if (cursor := lexicon.sequence(split, "", UNSCORED, checker)) and cursor.occurs()]


def _has_part(written: str, term: str) -> bool:
    cuts = set(accumulate(map(len, name_parts(written)), initial=0))
    return any(written.lower().startswith(term, cut) and cut + len(term) in cuts for cut in cuts)


def _umlauts(lexicon: Lexicon, term: str) -> list[Variant]:
    """`gebuehren` is `Gebühren` and a part of `Studiengebühren`, but `poet` is not `pot`."""
    found: list[Variant] = []
    pieces = _DIGRAPH.split(term, _MOST_DIGRAPHS)
    if len(pieces) > 1:
        choices = [(piece, piece[0]) if index % 2 else (piece,) for index, piece in enumerate(pieces)]
        for folded in islice(map("".join, product(*choices)), 1, None):
            if any(not _written(lexicon, form).isascii() for form in lexicon.forms(folded)):
                found.append((folded,))
            found += [word for word in _compounds(lexicon, folded) if term in with_digraphs(_written(lexicon, *word))]
    return found


def _compounds(lexicon: Lexicon, term: str) -> list[Variant]:
    """The words that start or end with the term, in languages that write compounds as one word."""
    segment = lexicon.segment
    if (languages := segment.derived.get("compounding")) is None:
        languages = segment.derived["compounding"] = _COMPOUNDING & {each.language for each in segment.profiles}
    if not languages:
        return []
    found: list[Variant] = []
    longer = [word for word in _containing(segment, term) if len(word) >= len(term) + _SHORTEST_REST]
    for word in longer[: 4 * MAX_CHECKED]:
        spoken = languages & {segment.profile(page).language for page, _ in _first_occurrences(lexicon, word)}
        ending = word[word.rindex(term) :]
        is_last_part = len(word) - len(ending) >= _SHORTEST_REST and any(
            _is_form(each, ending, term) for each in spoken
        )
        if is_last_part or (spoken and word.startswith(term)):
            found.append((word,))
    return found


def _suffixed(lexicon: Lexicon, term: str) -> list[Variant]:
    """Persian sets a suffix off with a zero-width non-joiner, which terms leave out."""
    if not "\u0600" <= term[0] <= "\u06ff" or len(term) == 1:
        return []
    found: list[Variant] = []
    for base in dict.fromkeys(arabic_forms(term)):
        longer = [word.decode(errors="replace") for word, _, _ in lexicon.postings.terms(base.encode())]
        for word in sorted(longer, key=len)[: 4 * MAX_CHECKED]:
            if word != base and terms(_written(lexicon, word).partition(_NON_JOINER)[0]) == [base]:
                found.append((word,))
    return found


def _is_form(language: str, word: str, term: str) -> bool:
    stemmer = stemming_language(language)
    return stem(stemmer, word) == stem(stemmer, term)


def _containing(segment: Segment, term: str) -> list[str]:
    if len(term) < SHORTEST_PART:
        return []
    return sorted(term_list(segment).containing(term.encode()), key=len)


def _written(lexicon: Lexicon, term: str) -> str:
    def find() -> str:
        found = (written_at(lexicon.segment, *place)[1] for place in _first_occurrences(lexicon, term))
        return next(filter(None, found), "")

    return cached(lexicon.segment.memo, ("written", term), find)


def _first_occurrences(lexicon: Lexicon, term: str) -> list[tuple[int, int]]:
    return lexicon.exact(term, "").sample(_SAMPLED_PAGES)
