# cython: annotation_typing=False
"""A parsed query."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

Field = Literal["", "title", "url"]
Form = Literal["stem", "exact", "prefix", "minor"]
"""How a word matches. A minor word is a function word: it is exact, and no page needs it."""
Variant = tuple[str, ...]
"""Another spelling of a word: one term, or several that follow each other."""


class Word(NamedTuple):
    term: str
    form: Form = "stem"
    field: Field = ""
    variants: tuple[Variant, ...] = ()
    """They match in the word's place, and score less. Each word of a compound has those of the whole compound."""


class Phrase(NamedTuple):
    """Words whose very terms must follow each other. Unquoted, it is a compound such as `e-mail` or `東京`."""

    words: tuple[Word, ...]
    quoted: bool


class Label(NamedTuple):
    name: Literal["site", "host", "section", "lang", "type", "tag"]
    value: str


class Dates(NamedTuple):
    """From `start` up to `end`, in microseconds since 1970."""

    start: int
    end: int


class AllOf(NamedTuple):
    parts: tuple[Query, ...]


class AnyOf(NamedTuple):
    parts: tuple[Query, ...]


class Not(NamedTuple):
    part: Query


Query = Word | Phrase | Label | Dates | AllOf | AnyOf | Not


def words_of(query: Query, excluded: bool = False, in_phrases: bool = True) -> list[Word]:
    """The words that the query asks for, in order, and if need be also those that it excludes."""
    if isinstance(query, Word):
        return [query]
    if isinstance(query, Phrase):
        return list(query.words) if in_phrases else []
    if isinstance(query, (AllOf, AnyOf)):
        return [word for part in query.parts for word in words_of(part, excluded, in_phrases)]
    return words_of(query.part, excluded, in_phrases) if excluded and isinstance(query, Not) else []


def parts_of(query: Query) -> tuple[Query, ...]:
    """The parts that a page must all satisfy."""
    return query.parts if isinstance(query, AllOf) else (query,)


def last_quotation(query: Query) -> Phrase | None:
    """Of those that every match must have."""
    phrases = [part for part in parts_of(query) if isinstance(part, Phrase) and part.quoted]
    return phrases[-1] if phrases else None


def map_words(query: Query, change: Callable[[Word], Word], in_phrases: bool = False) -> Query:
    """The query with each word that it asks for changed. Exclusions stay as typed."""
    if isinstance(query, Word):
        return change(query)
    if isinstance(query, Phrase) and in_phrases:
        return Phrase(tuple(map(change, query.words)), query.quoted)
    if isinstance(query, (AllOf, AnyOf)):
        return type(query)(tuple([map_words(part, change, in_phrases) for part in query.parts]))
    return query


def with_variants(word: Word, variants: Iterable[Variant]) -> Word:
    return Word(word.term, word.form, word.field, tuple(dict.fromkeys([*word.variants, *variants])))


def all_of(parts: list[Query]) -> Query:
    return _joined(AllOf, parts)


def any_of(parts: list[Query]) -> Query:
    return _joined(AnyOf, parts)


def _joined(kind: type[AllOf | AnyOf], parts: list[Query]) -> Query:
    if len(parts) == 1:
        return parts[0]
    return kind(tuple([inner for part in parts for inner in (part.parts if isinstance(part, kind) else [part])]))
