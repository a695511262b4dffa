# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
# mypy: warn-return-any=False
"""A head's fields, kept as bytes. Most are never read, so only those that are asked for become strings."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import cython

if not cython.compiled:
    from cpython.mem import PyMem_Free, PyMem_Realloc
    from cpython.unicode import PyUnicode_1BYTE_DATA, PyUnicode_1BYTE_KIND, PyUnicode_KIND
    from libc.string import memcmp, memcpy

    from gateway_indexer.traffic.http.strings import StringPool
    from repository.native import Buffer, Bytes, Size, u32, u64

_SIZES_BYTES = 8
"""A record is the sizes of a name and a value, and then those two."""
_LONGEST_CACHED_TYPE = 128
_BLANKS = " \t\r\n"  # Python's own idea of a blank includes two bytes with which a letter in UTF-8 can end.
_NO_NAMES: frozenset[str] = frozenset()

_strings = StringPool()


@cython.no_gc
@cython.freelist(512)
@cython.cclass
class Fields:
    """Lower-case names to values read as Latin-1. Repeated fields are joined with ", ", and cookies with "; "."""

    if not cython.compiled:
        records: Buffer
        size: Size
        capacity: Size
        _last: Size
        """Where the last record starts."""
        _bits: u64
        """Each name sets one, so a name that is absent seldom needs a search."""
        _shared_bits: u64

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        for name, value in pairs:
            self.add_text(name, value)

    def __dealloc__(self) -> None:
        PyMem_Free(self.records)

    @staticmethod
    def of_records(records: cython.p_const_uchar, size: Size) -> Fields:
        """A copy of another's `records`."""
        fields: Fields = Fields.__new__(Fields)
        fields.reserve(size)
        memcpy(fields.records, records, size)
        while fields.size < size:
            fields._take_record()
        return fields

    def reserve(self, size: Size) -> None:
        """Make room for so many more bytes of records."""
        if self.size + size > self.capacity or not self.records:
            capacity: Size = max(self.size + size, 2 * self.size)
            records = cython.cast(Buffer, PyMem_Realloc(self.records, capacity))
            if not records:
                raise MemoryError
            self.records, self.capacity = records, capacity

    def add(self, name: cython.p_const_uchar, name_size: u32, value: cython.p_const_uchar, value_size: u32) -> None:
        self.reserve(cython.cast(Size, name_size) + value_size + _SIZES_BYTES)
        record = self.records + self.size
        memcpy(record, cython.address(name_size), 4)
        memcpy(record + 4, cython.address(value_size), 4)
        memcpy(record + _SIZES_BYTES, name, name_size)
        memcpy(record + _SIZES_BYTES + name_size, value, value_size)
        self._take_record()

    def add_text(self, name: str, value: str) -> None:
        name_bytes, value_bytes = name.lower().encode("latin-1"), value.encode("latin-1")
        self.add(name_bytes, len(name_bytes), value_bytes, len(value_bytes))

    def unfold(self, line: cython.p_const_uchar, size: Size) -> None:
        """Add a folded line to the value that was added last."""
        self.reserve(1 + size)
        value_size: u32 = _number(self.records + self._last + 4)
        space: Size = value_size > 0 and size > 0
        self.records[self.size] = ord(" ")
        memcpy(self.records + self.size + space, line, size)
        self.size += space + size
        value_size += space + size
        memcpy(self.records + self._last + 4, cython.address(value_size), 4)

    def has(self, name: str) -> cython.bint:
        return self._bits & _bit_of(name) != 0 and self._find(name, 0) < self.size

    def get(self, name: str) -> str:
        """Empty if there is no such field."""
        bit: u64 = _bit_of(name)
        at: Size = self._find(name, 0) if self._bits & bit else self.size
        if at == self.size:
            return ""
        if not self._shared_bits & bit or self._find(name, self._next(at)) == self.size:
            return self._value(at)
        values = []
        while at < self.size:
            values.append(self._value(at))
            at = self._find(name, self._next(at))
        return _joined(name, values)

    def equals(self, name: str, text: str, prefix: str = "") -> cython.bint:
        """Whether `get` would give `prefix + text`, without making either string."""
        at: Size = self._find(name, 0)
        if at == self.size or self._shared_bits & _bit_of(name) or not (_is_latin1(text) and _is_latin1(prefix)):
            return self.get(name) == prefix + text
        value = self.records + at + _SIZES_BYTES + len(name)
        return (
            _number(self.records + at + 4) == len(prefix) + len(text)
            and not memcmp(value, PyUnicode_1BYTE_DATA(prefix), len(prefix))
            and not memcmp(value + len(prefix), PyUnicode_1BYTE_DATA(text), len(text))
        )

    def names_outside(self, known: frozenset[str]) -> frozenset[str]:
        names: list[str] | None = None
        at: Size = 0
        while at < self.size:
            if (name := self._name(at)) not in known:
                names = names or []
                names.append(name)
            at = self._next(at)
        return _NO_NAMES if names is None else frozenset(names)

    def has_any(self, names: frozenset[str]) -> cython.bint:
        at: Size = 0
        while at < self.size and self._name(at) not in names:
            at = self._next(at)
        return at < self.size

    def as_dict(self) -> dict[str, str]:
        values: dict[str, list[str]] = {}
        at: Size = 0
        while at < self.size:
            values.setdefault(self._name(at), []).append(self._value(at))
            at = self._next(at)
        return {name: _joined(name, repeats) for name, repeats in values.items()}

    def replacing(self, changes: dict[str, str]) -> Fields:
        return Fields((self.as_dict() | changes).items())

    def _take_record(self) -> None:
        """It has been written after the last."""
        bit: u64 = _bit(self.records + self.size + _SIZES_BYTES, _number(self.records + self.size))
        self._shared_bits |= self._bits & bit
        self._bits |= bit
        self._last, self.size = self.size, self._next(self.size)

    def _find(self, name: str, at: Size) -> Size:
        """The first record with this name from `at` on, or `size`."""
        while at < self.size and (
            _number(self.records + at) != len(name)
            or memcmp(self.records + at + _SIZES_BYTES, PyUnicode_1BYTE_DATA(name), len(name))
        ):
            at = self._next(at)
        return at

    def _next(self, at: Size) -> Size:
        return at + _SIZES_BYTES + _number(self.records + at) + _number(self.records + at + 4)

    def _name(self, at: Size) -> str:
        return _strings.text(self.records + at + _SIZES_BYTES, _number(self.records + at))

    def _value(self, at: Size) -> str:
        record = self.records + at
        return _strings.text(record + _SIZES_BYTES + _number(record), _number(record + 4))


def _number(data: Bytes) -> Size:
    number: u32 = 0
    memcpy(cython.address(number), data, 4)
    return number


def _bit(name: Bytes, size: Size) -> u64:
    return cython.cast(u64, 1) << ((3 * size + name[0] + 5 * name[size - 1]) & 63) if size else 1


def _bit_of(name: str) -> u64:
    """No field has a name that is not Latin-1."""
    return _bit(PyUnicode_1BYTE_DATA(name), len(name)) if _is_latin1(name) else 0


def _is_latin1(text: str) -> cython.bint:
    return PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND


def _joined(name: str, values: list[str]) -> str:
    return ("; " if name == "cookie" else ", ").join(values)


def trimmed_fields(pairs: Iterable[tuple[str, str]]) -> Fields:
    """For the fields that another parser has read."""
    return Fields((name.strip(_BLANKS), value.strip(_BLANKS)) for name, value in pairs)


def media_type_of(fields: Fields) -> str | None:
    content_type = fields.get("content-type")
    return _cached_media_type(content_type) if len(content_type) <= _LONGEST_CACHED_TYPE else _media_type(content_type)


def _media_type(content_type: str) -> str | None:
    """Of repeated fields, browsers take the last."""
    return content_type.partition(";")[0].rpartition(",")[2].strip().lower() or None


_cached_media_type = lru_cache(256)(_media_type)
