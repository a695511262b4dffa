# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""Reads a request's `Cookie` header. Most real visitors send one, so its values become strings only on demand."""

from __future__ import annotations

import re

import cython

from gateway_indexer.config.cookies import HarmlessCookies

if not cython.compiled:
    from cpython.unicode import PyUnicode_1BYTE_DATA, PyUnicode_1BYTE_KIND, PyUnicode_KIND

    from gateway_indexer.traffic.http.heads import find_byte
    from gateway_indexer.traffic.http.strings import StringPool
    from repository.native import Bytes, Size

# Some servers also split at commas and spaces, and would find a second cookie inside a harmless one.
_INNER_COOKIE = re.compile(r"[,\s]([\w.-]+)=(?=[^=])")
_names = StringPool()


@cython.no_gc
@cython.freelist(2)
@cython.cclass
class _Cursor:
    """A cookie with no `=` is a value without a name."""

    if not cython.compiled:
        header: str
        _data: Bytes
        _start: Size
        _value: Size
        _end: Size

    @staticmethod
    def before(header: str) -> _Cursor:
        if PyUnicode_KIND(header) != PyUnicode_1BYTE_KIND:
            raise ValueError("a header is Latin-1")
        cursor: _Cursor = _Cursor.__new__(_Cursor)
        cursor.header, cursor._data, cursor._end = header, PyUnicode_1BYTE_DATA(header), -1
        return cursor

    def advance(self) -> cython.bint:
        size: Size = len(self.header)
        start: Size = self._end + 1
        while start < size and (self._data[start] == ord(";") or _is_blank(self._data[start])):
            start += 1
        if start >= size:
            return False
        self._start, self._end = start, find_byte(self._data, start, size, ord(";"))
        equals: Size = find_byte(self._data, start, self._end, ord("="))
        self._value = equals + 1 if equals < self._end else start
        return True

    def name(self) -> str:
        end: Size = max(self._value - 1, self._start)
        while end > self._start and _is_blank(self._data[end - 1]):
            end -= 1
        return _names.text(self._data + self._start, end - self._start)

    def value(self) -> str:
        return self.header[self._value : self._end].strip()

    def has_inner_equals(self) -> cython.bint:
        return find_byte(self._data, self._value, self._end, ord("=")) < self._end


def _is_blank(byte: cython.uchar) -> cython.bint:
    """As `str.strip` has it."""
    return byte in b" \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0"


def split_cookies(header: str) -> list[tuple[str, str]]:
    """Names and values."""
    cookies, cursor = [], _Cursor.before(header)
    while cursor.advance():
        cookies.append((cursor.name(), cursor.value()))
    return cookies


def telling_cookie(header: str, harmless: HarmlessCookies) -> str | None:
    """The name of the first cookie that may change what a page shows."""
    cursor = _Cursor.before(header)
    while cursor.advance():
        name = cursor.name()
        if not harmless[name]:
            return name or "(unnamed)"
        if cursor.has_inner_equals() and not all(map(harmless.__getitem__, _INNER_COOKIE.findall(cursor.value()))):
            return name  # The inner name is part of a value, so it is not ours to repeat.
    return None
