# cython: infer_types=True, binding=False
# mypy: no-warn-return-any
"""A `Counter` of 64-bit keys, for where a Python object a key would cost more than the counting."""

from __future__ import annotations

from array import array

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.interner import Interner
    from repository.codec.memory import View
    from repository.native import Bytes, Longs, Size, load, u64


class KeyCounter:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._keys, self._counts = Interner(), BitWriter()

    def __len__(self) -> int:
        """The keys that have been counted, even if back to 0."""
        return self._keys.strings.count

    def get(self, key: u64) -> Size:
        number = self._keys.number_of(cython.cast(Bytes, cython.address(key)), 8)
        return self._count(number)[0] if number >= 0 else 0

    def add(self, key: u64, change: Size) -> Size:
        """Gives the count from before."""
        number = self._keys.intern(cython.cast(Bytes, cython.address(key)), 8)
        if 8 * number == self._counts.size:
            self._counts.long(0)
        self._count(number)[0] += change
        return self._count(number)[0] - change

    def add_all(self, keys: array[int], change: Size) -> list[int]:
        """Gives the keys whose count was not above 0 before."""
        view = View(keys)
        numbers = cython.cast(Longs, view.data)
        return [numbers[at] for at in range(view.size // 8) if self.add(numbers[at], change) <= 0]

    def items(self) -> list[tuple[int, int]]:
        keys = self._keys.strings
        return [(load(keys.data(number)), self._count(number)[0]) for number in range(keys.count)]

    def _count(self, number: Size) -> cython.pointer[Size]:
        return cython.cast(cython.pointer[Size], self._counts.data) + number
