# cython: infer_types=True
# mypy: no-warn-return-any
"""The hashes by which a quotation is known: of runs of words, and of names. Each `bytes` of them has 32 bits a hash."""

from __future__ import annotations

import os
import re
from array import array
from collections.abc import Collection, Set

import cython

from repository.text.function_words import FUNCTION_WORDS
from repository.text.layout import block_hash
from repository.text.shingles import word_hashes

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena, View
    from repository.native import Bytes, Longs, Numbers, Size, bit_length, memmem, u32, u64
    from repository.text.shingles import hash_words, shingle

    NameWords = cython.struct

RUN_WORDS = 8  # So many in a row make a quotation. A shorter block must be quoted whole, or up to an ellipsis.
MIN_WORDS = 3
MAX_WORDS = 8192
"""Of a page's lost blocks. Excerpts come from the start."""
MAX_NAME_WORDS = 64
_SHORTENED_BLOCKS = 3
_SIEVE_SPARSENESS = 8  # So that nearly every link meets an empty slot, which the processor predicts.
_SCATTER = int.from_bytes(os.urandom(8)) | 1  # Random, so that no page can be written to crowd a table.
_WORD = re.compile(r"\w+")
_FUNCTION_WORDS = frozenset(word_hashes(" ".join(FUNCTION_WORDS).encode(), len(FUNCTION_WORDS)))


class HashSet:
    def __init__(self, room: Size) -> None:
        self.count = 0
        self._mask = (2 << bit_length(room)) - 1
        self._arena = Arena()
        self._slots = self._arena.numbers(self._mask + 1)

    def add(self, digest: u32) -> bool:
        """Whether it is new."""
        slot = self._slot(digest)
        is_new: cython.bint = not slot[0]
        slot[0] = digest or 1
        self.count += is_new
        return is_new

    def has(self, digest: u32) -> bool:
        return self._slot(digest)[0] != 0

    def has_any(self, hashes: Numbers, count: Size) -> bool:
        for i in range(count):  # noqa: SIM110 - a C function can have no generator.
            if self.has(hashes[i]):
                return True
        return False

    def meets(self, packed: bytes) -> bool:
        return self.has_any(cython.cast(Numbers, cython.cast(Bytes, packed)), len(packed) // 4)

    def _slot(self, digest: u32) -> Numbers:
        digest = digest or 1  # Zero marks an empty slot.
        at: u32 = digest * _SCATTER >> 32 & self._mask
        while self._slots[at] and self._slots[at] != digest:
            at = (at + 1) & self._mask
        return self._slots + at


class LinkSet:
    """Picks a few links out of a page's many, and makes no object for the rest."""

    def __init__(self, links: Collection[int]) -> None:
        self._links, self._sieve = links, HashSet(_SIEVE_SPARSENESS * len(links))
        link: u64
        for link in links:
            self._sieve.add(link >> 32)

    def has(self, link: u64) -> bool:
        return self._sieve.has(link >> 32) and link in self._links

    def among(self, links: array[int]) -> list[int]:
        view = View(links)
        keys = cython.cast(Longs, view.data)
        return [keys[i] for i in range(view.size // 8) if self.has(keys[i])]


def hash_set(packed: bytes) -> HashSet:
    found = HashSet(len(packed) // 4)
    for i in range(len(packed) // 4):
        found.add(cython.cast(Numbers, cython.cast(Bytes, packed))[i])
    return found


def distinct(packed: bytes) -> bytes:
    seen, out, hashes = HashSet(len(packed) // 4), BitWriter(), cython.cast(Numbers, cython.cast(Bytes, packed))
    for i in range(len(packed) // 4):
        if seen.add(hashes[i]):
            _put(out, hashes[i])
    return out.take()


def add_runs(block: Bytes, size: Size, out: BitWriter) -> None:
    """What a block may share with the text that it quotes."""
    arena, most = Arena(), min(size, cython.cast(Size, MAX_WORDS))
    hashes = arena.longs(most)
    count = hash_words(block, size, hashes, most)
    run = min(count, RUN_WORDS)
    runs = cython.cast(Numbers, out.extend(4 * (count - run + 1)))
    for first in range(count - run + 1):
        runs[first] = shingle(hashes + first, run)
    end = _before(block, _before(block, size, b"..."), b"\xe2\x80\xa6")
    if end < size:
        opening = cython.declare(NameWords)
        count = hash_words(block, end, opening, RUN_WORDS + 1)
        for whole in range(max(count - 1, MIN_WORDS), min(count + 1, RUN_WORDS)):  # The last word may be cut short too.
            _put(out, shingle(hashes, whole))


def _before(text: Bytes, size: Size, ellipsis: bytes) -> Size:
    found = cython.cast(Bytes, memmem(text, size, cython.cast(Bytes, ellipsis), len(ellipsis)))
    return found - text if found else size


def add_whole_name(block: Bytes, size: Size, out: BitWriter) -> None:
    """The block as a name, if it has words. It is told apart from a pair."""
    words = cython.declare(NameWords)
    if count := hash_words(block, size, words, MAX_NAME_WORDS):
        _put(out, shingle(words, count) ^ 1)


def lost_runs(blocks: list[bytes], kept: set[bytes], changed: array[int]) -> bytes:
    """The runs that hold a lost word, those that open a block first. They cross blocks, as an excerpt does.

    `changed` are the words of the `kept` blocks that are new.
    """
    openings, others = BitWriter(), BitWriter()
    kept_words, kept_triples = _runs_of(changed, 1), _runs_of(changed, MIN_WORDS)
    room: Size = MAX_WORDS
    start: Size
    end: Size
    for at in range(len(blocks)):
        if room <= 0 or blocks[at] in kept or not (words := word_hashes(blocks[at], room)):
            continue
        count: Size = len(words)
        room -= count
        if not (lost := _lost_words(View(words), kept_words, kept_triples)):
            continue
        before = word_hashes(blocks[at - 1], MAX_WORDS)[1 - RUN_WORDS :] if at > 1 else array("Q")
        after = word_hashes(blocks[at + 1], RUN_WORDS - 1) if 0 < at < len(blocks) - 1 else array("Q")
        view = View(before + words + after)
        hashes = cython.cast(Longs, view.data)
        shift: Size = len(before)
        start = lost[0][0]
        if count >= RUN_WORDS:
            _put(openings, shingle(hashes + shift + max(0, start - RUN_WORDS + 1), RUN_WORDS))
        shortest = MIN_WORDS if openings.size // 4 <= _SHORTENED_BLOCKS else max(count, MIN_WORDS)
        for size in range(max(shortest, start + 1), min(count + 1, RUN_WORDS)):
            _put(openings, shingle(hashes + shift, size))
        for start, end in lost:
            for first in range(max(0, shift + start - RUN_WORDS + 1), min(shift + end, view.size // 8 - RUN_WORDS + 1)):
                _put(others, shingle(hashes + first, RUN_WORDS))
    return distinct(openings.take() + others.take())


def _runs_of(words: array[int], size: Size) -> HashSet:
    view, runs = View(words), HashSet(len(words))
    for first in range(view.size // 8 - size + 1):
        runs.add(shingle(cython.cast(Longs, view.data) + first, size))
    return runs


def _lost_words(words: View, kept_words: HashSet, kept_triples: HashSet) -> list[tuple[int, int]]:
    """The ranges of words that lie in no kept triple."""
    hashes, count = cython.cast(Longs, words.data), words.size // 8
    if not kept_words.count:
        return [(0, count)]
    gaps = []
    start: Size = 0
    for end in range(count + 1):
        if end < count and (end + MIN_WORDS > count or not kept_triples.has(shingle(hashes + end, MIN_WORDS))):
            continue
        # A word that is added near a block's edge leaves too few there to make a triple.
        is_kept: cython.bint = end - start < MIN_WORDS and (not start or end == count)
        for word in range(start, end):
            is_kept = is_kept and kept_words.has(shingle(hashes + word, 1))
        if start < end and not is_kept:
            gaps.append((start, end))
        start = end + MIN_WORDS
    return gaps


def name_words(name: str) -> array[int]:
    return word_hashes(name.encode(), MAX_NAME_WORDS)


def name_hashes(names: list[str], kept: Set[int] = frozenset(), in_anchor: bool = False) -> bytes:
    """What shows that a text gives one of these names, leaving out what has only `kept` words.

    That is a pair of its words. A name of one word may be a common one, so it counts only as it is written.
    """
    out, words = BitWriter(), cython.declare(NameWords)
    for name in names:
        encoded = name.encode()
        count = hash_words(cython.cast(Bytes, encoded), len(encoded), words, MAX_NAME_WORDS)
        last_telling: Size = -2
        for at in range(count):
            word: object = words[at]
            if word not in _FUNCTION_WORDS and word not in kept:
                last_telling = at
            if at and last_telling >= at - 1:
                _put(out, shingle(words + at - 1, 2))
        if last_telling < 0:
            continue
        if in_anchor or count == 1:
            for written in _WORD.findall(name)[:MAX_NAME_WORDS]:
                _put(out, block_hash(written.encode()) >> 32)
        if not in_anchor:
            add_whole_name(cython.cast(Bytes, encoded), len(encoded), out)
    return out.take()


def _put(out: BitWriter, digest: u32) -> None:
    out.raw(cython.address(digest), 4)
