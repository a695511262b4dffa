# cython: infer_types=True
"""From a query's phrases, filters and exclusions to a condition on one segment's pages."""

from __future__ import annotations

from functools import reduce

import cython

from repository.media_types import MEDIA_TYPES
from repository.search.match.segment_state import pages_with
from repository.search.parse.syntax import AllOf, AnyOf, Dates, Label, Not, Phrase, Query, Word
from repository.segment.segment import Profile, Segment

if not cython.compiled:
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
    from repository.search.match.cursors import Cursor, ProfileSet, union
    from repository.search.match.lexicon import UNSCORED, Lexicon
    from repository.search.match.memo import cached
    from repository.search.match.words import QueryWords

NEVER = Condition()
_TYPE_NAMES = MEDIA_TYPES | {"text": "text/plain"}


def condition_of(
    query: Query, lexicon: Lexicon, words: QueryWords, ready: dict[object, Cursor], broad: bool = True
) -> Condition:
    """NEVER, if it is plain that no page meets it.

    `ready` has the matcher's cursors, whose blocks it decodes anyway: by their `QueryWord`, or a phrase's opening.
    """
    if isinstance(query, Phrase):
        return _phrase(query, lexicon, words, ready, broad)
    if isinstance(query, Word):
        cursor = lexicon.cursor(words.get(query), UNSCORED, broad, 1)
        return HasWord(cursor) if cursor.cost else NEVER
    if isinstance(query, Label):
        if query.name == "section":
            return InSection(lexicon.state.table, query.value.encode())
        pages = _labelled(lexicon.segment, query)
        return NEVER if pages is None else HasProfile(pages)
    if isinstance(query, Dates):
        return IsDated(lexicon.state.table, query.start, query.end)
    if isinstance(query, Not):  # Only what a page itself says, as it was typed, can exclude it.
        return NotCondition(condition_of(query.part, lexicon, words, ready, False))
    parts = sorted(query.parts, key=_is_phrase) if isinstance(query, AllOf) else query.parts
    tests = [condition_of(part, lexicon, words, ready, broad) for part in parts]
    if isinstance(query, AnyOf):
        tests = [test for test in tests if test is not NEVER]
        return reduce(OrCondition, tests) if tests else NEVER
    return NEVER if NEVER in tests else reduce(AndCondition, tests)


def _phrase(phrase: Phrase, lexicon: Lexicon, words: QueryWords, ready: dict[object, Cursor], broad: bool) -> Condition:
    first = words.get(phrase.words[0])
    opening = ready.get(phrase)
    cursors: list[Cursor] = [] if opening is None else [opening]
    rest = phrase.words if opening is None else phrase.words[-1:]
    for word in rest:
        exact = words.get(word if phrase.quoted else Word(word.term, "exact", word.field))
        cursor: Cursor = ready.get(exact) or lexicon.cursor(exact, UNSCORED, True, 1)
        cursors.append(cursor)
    typed: Condition = NEVER
    if min([cursor.cost for cursor in cursors]):
        first_words = len(phrase.words) - len(cursors) + 1
        typed = HasPhrase(lexicon.state.table, cursors, first.term.field_name, first_words)
    if broad and first.has_variants and (others := lexicon.variant_cursors(first, UNSCORED)):
        return OrCondition(typed, HasWord(union(others)))
    return typed


def _is_phrase(query: Query) -> bool:
    return isinstance(query, Phrase)


def _labelled(segment: Segment, label: Label) -> ProfileSet | None:
    return cached(segment.memo, label, lambda: pages_with(segment, lambda profile: _has(profile, label)))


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
