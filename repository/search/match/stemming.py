# cython: infer_types=True
# mypy: no-warn-return-any
"""Tells whether two terms share a stem. Each segment asks about much the same terms, so the answers are remembered."""

from __future__ import annotations

import cython

from repository.text.stems import roots, stemmer

if not cython.compiled:
    from repository.codec.interner import mix
    from repository.codec.memory import Arena
    from repository.native import Bytes, Size, u64

    KnownStem = cython.struct

KNOWN_STEMS = cython.declare(cython.const[Size], 1 << 16)

_arena = cython.declare(Arena, Arena())
_known = cython.cast(cython.pointer[KnownStem], _arena.allocate(KNOWN_STEMS * cython.sizeof(KnownStem)))
_languages: dict[str, Language] = {}


def language_for(code: str) -> Language:
    """For a code that `stemming_language` gave."""
    return _languages.get(code) or _languages.setdefault(code, Language(code))


@cython.no_gc
@cython.cclass
class Analysis:
    """A term in one language: the hash of its stem, and what its other forms may start with."""

    if not cython.compiled:
        term: str
        digest: u64
        roots: list[bytes]


class Language:
    def __init__(self, code: str) -> None:
        self._code, self._stem, self._salt = code, stemmer(code), hash(code)
        self._last: Analysis | None = None

    def analyse(self, term: str) -> Analysis:
        found: Analysis | None = self._last  # A word is looked for in one segment after another.
        if found is None or found.term != term:
            found, stem = Analysis.__new__(Analysis), self._stem(term)
            found.term, found.digest, found.roots = term, hash(stem), roots(self._code, term, stem)
            self._last = found
        return found

    def digest(self, term: Bytes, size: Size, term_hash: u64) -> u64:
        """The hash of the term's stem. The cache is direct-mapped, and all languages share it."""
        name = mix(term_hash ^ self._salt)
        known = _known + (name & (KNOWN_STEMS - 1))
        if known.name != name:
            digest: u64 = hash(self._stem(cython.cast(cython.p_const_char, term)[:size].decode("utf-8", "replace")))
            known[0] = KnownStem(name, digest)
        return known.digest
