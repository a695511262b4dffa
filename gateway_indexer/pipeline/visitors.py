# cython: nonecheck=True, auto_pickle=False, binding=False
"""Tells a page's readers from one reader who keeps reloading it."""

import os
from array import array

import cython

from gateway_indexer.traffic.http.dates import DAY

if not cython.compiled:
    from repository.codec.interner import mix
    from repository.native import memcpy

MAX_REMEMBERED = 100_000
_DAY = DAY
_SLOTS = 1 << 17
_IPV6_NETWORK_BYTES = 8


class _Marks:
    """A set of hashes other than 0, in a sixth of the memory that Python's would take. It must never get full."""

    def __init__(self) -> None:
        self._slots = memoryview(array("Q", [0]) * _SLOTS)
        self.count = 0

    def has(self, mark: cython.ulonglong) -> cython.bint:
        return self._slots[self._place(mark)] == mark

    def add(self, mark: cython.ulonglong) -> None:
        self._slots[self._place(mark)] = mark
        self.count += 1

    def _place(self, mark: cython.ulonglong) -> cython.Py_ssize_t:
        place: cython.Py_ssize_t = mark % _SLOTS
        while self._slots[place] and self._slots[place] != mark:
            place = (place + 1) % _SLOTS
        return place


class Visitors:
    """A client counts once a day for each page.

    Remembers salted hashes, in memory only. Past the limit it forgets the older half.
    """

    def __init__(self) -> None:
        self._salt = int.from_bytes(os.urandom(8))
        self._newer, self._older = _Marks(), _Marks()

    def is_first(self, client: bytes, key: cython.ulonglong, time: cython.longlong) -> cython.bint:
        network: cython.ulonglong = 0  # One IPv6 household has a whole /64 to choose addresses from.
        memcpy(cython.address(network), cython.cast(cython.p_const_char, client), min(len(client), _IPV6_NETWORK_BYTES))
        mark: cython.ulonglong = mix(mix(key ^ self._salt ^ time // _DAY) ^ network) or 1
        if self._newer.has(mark) or self._older.has(mark):
            return False
        if 2 * self._newer.count >= cython.cast(cython.Py_ssize_t, MAX_REMEMBERED):
            self._older, self._newer = self._newer, _Marks()
        self._newer.add(mark)
        return True
