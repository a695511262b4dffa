# cython: infer_types=True
"""Stems, by language. Postings hold whole words, so these serve only to find a query word's other forms."""

from collections.abc import Callable
from functools import cache

import Stemmer

DEFAULT_LANGUAGE = "en"
_ALIASES = {"nb": "no", "nn": "no", "": DEFAULT_LANGUAGE}
_SHORTEST_STEMMED = 3
_CHANGING_ENDS = tuple("aeiouy")
_ARABIC_PARTICLES = ("", "ال", "وال", "بال", "كال", "فال", "لل", "و", "ب", "ل", "ف")  # They join the next word.


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


def stemming_language(language: str) -> str:
    """The language whose stemmer serves pages in `language`, or "" if there is none."""
    language = _ALIASES.get(language, language)
    try:
        return language if language.isascii() and _stemmer(language) else ""
    except KeyError:
        return ""


def stem(language: str, term: str) -> str:
    """`language` is one that `stemming_language` gave."""
    return stemmer(language)(term)


@cache
def stemmer(language: str) -> Callable[[str], str]:
    return _stemmer(language).stemWord if language else str


def roots(language: str, term: str, common: str) -> list[bytes]:
    """What the other forms of a term with the stem `common` may start with: "stud" for "studies"."""
    if not language or len(term) < _SHORTEST_STEMMED:
        return []
    for character in term:
        if character.isdigit():
            return []
    if language == "ar":
        return [(particle + common).encode() for particle in _ARABIC_PARTICLES] if len(common) > 1 else []
    while not term.startswith(common):
        common = common[:-1]
    common = common[:-1] if common.endswith(_CHANGING_ENDS) else common
    return [common.encode()] if len(common) > 1 else []
