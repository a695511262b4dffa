"""A parsed query."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

Field = Literal["", "title", "url"]
Form = Literal["stem", "exact", "prefix", "minor"]
"""How a word matches. A minor word is a function word: it is exact, and no page needs it."""


class Word(NamedTuple):
    term: str
    form: Form = "stem"
    field: Field = ""


class Phrase(NamedTuple):
    """Words whose very terms must follow each other. Unquoted, it is a compound such as `e-mail` or `東京`."""

    words: tuple[Word, ...]
    quoted: bool


class Label(NamedTuple):
    name: Literal["site", "lang", "type", "tag"]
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


def words_of(query: Query, excluded: bool = False, in_phrases: bool = True) -> Iterator[Word]:
    """The words that the query asks for, in order, and if need be also those that it excludes."""
    match query:
        case Word():
            yield query
        case Phrase(words) if in_phrases:
            yield from words
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from words_of(part, excluded, in_phrases)
        case Not(part) if excluded:
            yield from words_of(part, excluded, in_phrases)


def all_of(parts: list[Query]) -> Query:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, AllOf) else [part])]
    return flat[0] if len(flat) == 1 else AllOf(tuple(flat))


def any_of(parts: list[Query]) -> Query:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, AnyOf) else [part])]
    return flat[0] if len(flat) == 1 else AnyOf(tuple(flat))
