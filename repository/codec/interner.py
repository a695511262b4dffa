# cython: infer_types=True
# mypy: no-warn-return-any
"""Numbers for strings. Every string that is hashed here needs eight spare bytes after it."""

from __future__ import annotations

import os

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.codec.sorting import Sortable, sort
    from repository.native import (
        Bytes,
        Longs,
        Numbers,
        Size,
        bit_length,
        load,
        low_bits,
        memcmp,
        memcpy,
        prefetch,
        swap_bytes,
        u32,
        u64,
    )

    Slot = Hashes = cython.struct

FIRST_SLOTS = 1024
GROUP_SIZE = 64
SEED = int.from_bytes(os.urandom(8))  # Random, so that a page cannot be crafted to make its words collide.


class Strings:
    """A list of strings, kept end to end with a zero byte after each. Zero bytes at the end do not sort."""

    def __init__(self) -> None:
        self.count = 0
        self.joined = BitWriter()
        self.starts = BitWriter()
        self.starts.long(0)

    def add(self, data: Bytes, size: Size) -> None:
        copy = self.joined.extend(size + 1)
        memcpy(copy, data, size)
        copy[size] = 0
        self.starts.long(self.joined.size)
        self.count += 1

    def data(self, number: Size) -> Bytes:
        return self.joined.data + cython.cast(Longs, self.starts.data)[number]

    def size(self, number: Size) -> Size:
        starts = cython.cast(Longs, self.starts.data)
        return starts[number + 1] - starts[number] - 1

    def equal(self, one: Size, other: Size) -> bool:
        return self.size(one) == self.size(other) and not memcmp(self.data(one), self.data(other), self.size(one))

    def order(self, arena: Arena) -> Numbers:
        """The strings' numbers, in the order of the strings. Equal ones keep their order."""
        entries = cython.cast(cython.pointer[Sortable], arena.allocate(2 * self.count * cython.sizeof(Sortable)))
        for i in range(self.count):
            entries[i].number = i
        self._sort(entries, entries + self.count, self.count, 0)
        order = arena.numbers(self.count)
        for i in range(self.count):
            order[i] = entries[i].number
        return order

    def _sort(
        self, entries: cython.pointer[Sortable], spare: cython.pointer[Sortable], count: Size, depth: Size
    ) -> None:
        """Sort strings that agree up to `depth`, by their next eight bytes and then by the rest."""
        longest: Size = 0
        for i in range(count):
            size = self.size(entries[i].number) - depth
            entries[i].key = swap_bytes(_head(self.data(entries[i].number) + depth, size)) if size > 0 else 0
            longest = max(longest, size)
        sort(entries, spare, count)
        first: Size = 0
        for i in range(1, count + 1 if longest > 8 else 0):
            if i == count or entries[i].key != entries[first].key:
                if i - first > 1:
                    self._sort(entries + first, spare, i - first, depth + 8)
                first = i


class Interner:
    """Numbers distinct strings in order of first use.

    Strings are told apart by size and hash. That is exact up to eight bytes, which hash one to one. Among a million
    longer ones, two agree once in thirty million tables, and a page cannot be written to that end without SEED.
    """

    def __init__(self, expected: Size = 0) -> None:
        self.strings = Strings()
        self._arena = Arena()
        slots: Size = max(FIRST_SLOTS, 2 << bit_length(expected))
        self._mask = slots - 1
        self._slots = cython.cast(cython.pointer[Slot], self._arena.allocate(slots * cython.sizeof(Slot)))

    def intern(self, data: Bytes, size: Size) -> Size:
        return self._intern(data, size, hash_bytes(data, size, SEED))

    def number_of(self, data: Bytes, size: Size) -> Size:
        """-1 for a string that has none."""
        return cython.cast(Size, self._find(hash_bytes(data, size, SEED), size).ordinal) - 1

    def intern_all(self, text: Bytes, starts: Numbers, ends: Numbers, count: Size, numbers: Numbers) -> None:
        """`intern` for up to GROUP_SIZE pieces of a text, with their slots prefetched."""
        hashes = cython.declare(Hashes)
        for i in range(count):
            hashes[i] = hash_bytes(text + starts[i], ends[i] - starts[i], SEED)
            prefetch(self._slots + (hashes[i] & self._mask))
        for i in range(count):
            numbers[i] = self._intern(text + starts[i], ends[i] - starts[i], hashes[i])

    def _intern(self, data: Bytes, size: Size, digest: u64) -> Size:
        slot = self._find(digest, size)
        return slot.ordinal - 1 if slot.ordinal else self._add(data, size, digest, slot)

    def _add(self, data: Bytes, size: Size, digest: u64, slot: cython.pointer[Slot]) -> Size:
        self.strings.add(data, size)
        slot[0] = Slot(digest, size, self.strings.count)
        if cython.cast(u64, 2 * self.strings.count) > self._mask:
            self._grow()
        return self.strings.count - 1

    def _find(self, digest: u64, size: u32) -> cython.pointer[Slot]:
        """The string's slot, or the empty one where it belongs."""
        index = digest
        while True:
            slot = self._slots + (index & self._mask)
            if (slot.digest == digest and slot.size == size) or not slot.ordinal:
                return slot
            index += 1

    def _grow(self) -> None:
        old = self._slots
        count = self._mask + 1
        self._mask = 4 * count - 1
        self._slots = cython.cast(cython.pointer[Slot], self._arena.allocate(4 * count * cython.sizeof(Slot)))
        for i in range(count):
            if old[i].ordinal:
                self._find(old[i].digest, old[i].size)[0] = old[i]


def hash_term(term: str) -> int:
    encoded: bytes = term.encode() + bytes(8)
    return hash_bytes(cython.cast(Bytes, encoded), len(encoded) - 8, 0)


def hash_title(term_hashes: list[int]) -> int:
    digest: u64 = 0
    for term_hash in term_hashes:
        digest = extend_title_hash(digest, term_hash)
    return digest


def extend_title_hash(digest: u64, term_hash: u64) -> u64:
    return low_bits(mix(digest ^ term_hash), 24)


def hash_bytes(data: Bytes, size: Size, seed: u64) -> u64:
    """Signatures and link indexes store these hashes, so this function is part of their formats."""
    digest = seed
    at: Size = 0
    while size - at > 8:
        digest = mix((digest ^ load(data + at)) * (seed | 1))
        at += 8
    return mix(digest ^ _head(data + at, size - at))


def mix(value: u64) -> u64:
    """Spread every bit over all 64, by way of the golden ratio."""
    golden: u64 = cython.cast(u64, 0x9E3779B97F4A7C15)
    value = (value ^ value >> 32) * golden
    value = (value ^ value >> 29) * golden
    return value ^ value >> 32


def _head(data: Bytes, size: Size) -> u64:
    half: Size = 4 * min(size, 8)  # One shift by 64 bits would be undefined.
    return load(data) & ~(~cython.cast(u64, 0) << half << half)
