# cython: infer_types=True
"""Numbers for strings. Every string that is hashed here needs eight spare bytes after it."""

from __future__ import annotations

import os

import cython

if not cython.compiled:
    from repository.format.bits import Writer
    from repository.format.memory import Arena
    from repository.native import Bytes, Longs, Numbers, Size, compare, load, low_bits, memcmp, qsort, swap_bytes, u64

    Slot = Sortable = cython.struct

SEED = int.from_bytes(os.urandom(8))  # So that no page can be written to fill one run of slots.


class Strings:
    """A list of strings, kept end to end with a zero byte after each."""

    def __init__(self) -> None:
        self.count = 0
        self.joined = Writer()
        self._starts = Writer()
        self._starts.long(0)

    def add(self, data: Bytes, size: Size) -> None:
        self.joined.raw(data, size)
        self.joined.bits(0, 8)
        self._starts.long(self.joined.size)
        self.count += 1

    def data(self, number: Size) -> Bytes:
        return self.joined.data + cython.cast(Longs, self._starts.data)[number]

    def size(self, number: Size) -> Size:
        starts = cython.cast(Longs, self._starts.data)
        return starts[number + 1] - starts[number] - 1

    def order(self, arena: Arena) -> Numbers:
        """The strings' numbers, in the order of the strings."""
        entries: cython.pointer[Sortable] = cython.cast(
            cython.pointer[Sortable], arena.allocate(self.count * cython.sizeof(Sortable))
        )
        for i in range(self.count):
            entries[i].head = swap_bytes(_head(self.data(i), self.size(i)))
            entries[i].data = self.data(i)
            entries[i].size = self.size(i)
            entries[i].number = i
        qsort(entries, self.count, cython.sizeof(Sortable), _compare)
        order = arena.numbers(self.count)
        for i in range(self.count):
            order[i] = entries[i].number
        return order


class Interner:
    """Numbers distinct strings, none of them empty, in order of first use."""

    def __init__(self) -> None:
        self.strings = Strings()
        self._arena = Arena()
        self._width = 8
        self._grow()

    def intern(self, data: Bytes, size: Size) -> Size:
        slot = self._find(data, size)
        if slot.size:
            return cython.cast(Size, slot.number)
        slot[0] = Slot(_head(data, size), size, self.strings.count)
        self.strings.add(data, size)
        if 2 * self.strings.count >> self._width:
            self._grow()
        return self.strings.count - 1

    def _find(self, data: Bytes, size: Size) -> cython.pointer[Slot]:
        """The string's slot, or the empty one where it belongs. A slot holds all of a string of up to eight bytes."""
        head = _head(data, size)
        index = hash_bytes(data, size, SEED)
        while True:
            slot = self._slots + low_bits(index, self._width)
            if not slot.size or (
                slot.head == head
                and slot.size == size
                and (size <= 8 or not memcmp(self.strings.data(slot.number), data, size))
            ):
                return slot
            index += 1

    def _grow(self) -> None:
        self._width += 1
        self._slots = cython.cast(cython.pointer[Slot], self._arena.allocate(cython.sizeof(Slot) << self._width))
        for i in range(self.strings.count):
            data = self.strings.data(i)
            size = self.strings.size(i)
            self._find(data, size)[0] = Slot(_head(data, size), size, i)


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
    at: Size = 0
    while size - at > 8:
        seed = mix(seed ^ load(data + at))
        at += 8
    return mix(seed ^ _head(data + at, size - at))


def mix(value: u64) -> u64:
    """Spread every bit over all 64, by way of the golden ratio."""
    golden: u64 = cython.cast(u64, 0x9E3779B97F4A7C15)
    value = (value ^ value >> 32) * golden
    value = (value ^ value >> 29) * golden
    return value ^ value >> 32


def _head(data: Bytes, size: Size) -> u64:
    return load(data) if size >= 8 else low_bits(load(data), 8 * size)


def _compare(first: cython.p_const_void, second: cython.p_const_void) -> cython.int:
    a = cython.cast(cython.pointer[Sortable], first)
    b = cython.cast(cython.pointer[Sortable], second)
    if a.head != b.head:
        return -1 if a.head < b.head else 1
    return compare(a.data, a.size, b.data, b.size)
