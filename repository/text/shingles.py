# cython: infer_types=True
# mypy: no-warn-return-any
"""Hashes of words and of runs of words, which find a quotation whatever its case and punctuation. They are stored."""

from __future__ import annotations

from array import array

import cython

if not cython.compiled:
    from repository.codec.interner import hash_bytes, mix
    from repository.codec.memory import Arena, to_bytes
    from repository.native import Bytes, Longs, Size, TermBuffer, u32, u64
    from repository.text.tokeniser import fold_in_text, next_words

    Bounds = cython.struct

GROUP_WORDS = cython.declare(cython.const[Size], 64)


def word_hashes(text: bytes, most: Size) -> array[int]:
    """Of the first words."""
    most, arena = min(most, len(text)), Arena()
    hashes = arena.longs(most)
    return array("Q", to_bytes(hashes, 8 * hash_words(cython.cast(Bytes, text), len(text), hashes, most)))


def hash_words(text: Bytes, size: Size, hashes: Longs, most: Size) -> Size:
    """The same into an array. Returns their number."""
    starts, ends, term = cython.declare(Bounds), cython.declare(Bounds), cython.declare(TermBuffer)
    count: Size = 0
    found = GROUP_WORDS
    while found == GROUP_WORDS:
        found = next_words(text, ends[found - 1] if count else 0, size, starts, ends, min(GROUP_WORDS, most - count))
        for i in range(found):
            term_size = fold_in_text(text + starts[i], ends[i] - starts[i], size - starts[i], term)
            hashes[count + i] = hash_bytes(term, term_size, 0)
        count += found
    return count


def shingle(words: Longs, size: Size) -> u32:
    digest: u64 = size
    for i in range(size):
        digest = mix(digest ^ words[i])
    return cython.cast(u32, digest)
