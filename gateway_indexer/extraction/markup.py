# cython: boundscheck=False, wraparound=False, binding=False
"""Reads the tags of a parsed page, and says what each means.

The input is the parser's own XML serialisation, in UTF-8, because reading that costs no Python object a node. It is
regular however broken the page was: each `<` starts markup, each element closes, and attributes are `name="value"`.
Every scan also stops at the end of the input, which a `bytes` object marks with a NUL.
"""

from typing import Any

import cython

from gateway_indexer.extraction import vocabulary
from gateway_indexer.extraction.vocabulary import AttributeKind, Effect

if not cython.compiled:
    from libc.string import memchr

# As C numbers, for the loops.
HIDDEN, NOSNIPPET, NOFOLLOW = Effect.HIDDEN, Effect.NOSNIPPET, Effect.NOFOLLOW
CONTAINER, OPENABLE, SELECTED = Effect.CONTAINER, Effect.OPENABLE, Effect.SELECTED
RELATION, ROLE, CLASS, ID = AttributeKind.RELATION, AttributeKind.ROLE, AttributeKind.CLASS, AttributeKind.ID
HIDES, NO_SNIPPET, PART = AttributeKind.HIDES, AttributeKind.NO_SNIPPET, AttributeKind.PART

SPACE = cython.declare(cython.const[cython.uchar], 0x20)


def _hash(data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.ulonglong:
    value: cython.ulonglong = 1
    at: cython.Py_ssize_t
    for at in range(start, end):
        value = _with_byte(value, data[at])
    return value


def _with_byte(value: cython.ulonglong, byte: cython.uchar) -> cython.ulonglong:
    """A step of FNV-1a, blind to the case of ASCII letters."""
    prime: cython.ulonglong = cython.cast(cython.ulonglong, 0x100000001B3)
    return (value ^ (byte | 0x20)) * prime


class _KeywordTable:
    """A small table from words to numbers that is read without making a string."""

    if not cython.compiled:
        hashes: list[int]
        flags: list[int]

    def __init__(self, words_by_flag: dict[Any, bytes]) -> None:
        word: bytes
        for flag, words in words_by_flag.items():
            for word in words.split():
                value: cython.ulonglong = _hash(word, 0, len(word))
                self.flags[self._slot(value)] |= flag
                self.hashes[self._slot(value)] = value

    def _slot(self, value: cython.ulonglong) -> cython.uint:
        slot: cython.uint = (value ^ (value >> 40)) & 255
        while self.hashes[slot] and self.hashes[slot] != value:
            slot = (slot + 1) & 255
        return slot

    def lookup(self, word_hash: cython.ulonglong) -> cython.uint:
        flag: cython.uint = self.flags[self._slot(word_hash)]
        return flag

    def lookup_all(self, data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.uint:
        """The flags of a list of words, together. A line break between them arrives as `&#10;`."""
        found: cython.uint = 0
        at: cython.Py_ssize_t
        for at in range(start, end + 1):
            if at < end and data[at] > ord(";"):
                continue
            if at == end or data[at] == SPACE or data[at] == ord(",") or data[at] == ord("&") or data[at] == ord(";"):
                found |= self.lookup(_hash(data, start, at))
                start = at + 1
        return found


_TAGS = _KeywordTable(vocabulary.TAGS)
_ATTRIBUTES = _KeywordTable(vocabulary.ATTRIBUTES)
_KEYWORDS = _KeywordTable(vocabulary.KEYWORDS)
_META_NAMES = _KeywordTable(vocabulary.META_NAMES)
_ROLES = _KeywordTable(vocabulary.ROLES)
_LABELS = _KeywordTable(vocabulary.LABELS)


class MarkupReader:
    """Each step is given where a piece of markup starts, and gives where it ends. The fields describe the last tag."""

    if not cython.compiled:
        source: cython.p_const_uchar
        effects: int
        is_empty: bool
        present: int  # A bit for each `AttributeKind`.
        value_start: list[int]  # By `AttributeKind`.
        value_end: list[int]

    def __init__(self, markup: bytes) -> None:
        self.markup, self.source, self._size = markup, markup, len(markup)

    def text_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        return self._find(at, ord("<"))

    def skip_comment(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Or a declaration, or a processing instruction."""
        if self.source[at + 1] != ord("!") or self.source[at + 2] != ord("-"):
            return self._after(at, ord(">"))
        end: cython.Py_ssize_t = self.markup.find(b"-->", at + 4)
        return self._size if end < 0 else end + 3

    def read_end_tag(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        end: cython.Py_ssize_t = self._read_name(at + 2)
        self.effects = _TAGS.lookup(self._name_hash)
        return self._after(end, ord(">"))

    def read_start_tag(self, start: cython.Py_ssize_t, reads_labels: cython.bint) -> cython.Py_ssize_t:
        """`reads_labels` unless a class or id that says "navigation" could add nothing."""
        source: cython.p_const_uchar = self.source
        at: cython.Py_ssize_t = self._read_name(start + 1)
        effects: cython.uint = _TAGS.lookup(self._name_hash) & ~(0 if reads_labels else CONTAINER)
        self._tag_hash, self.present = self._name_hash, 0
        while source[at] == SPACE:
            name_end: cython.Py_ssize_t = self._read_name(at + 1)
            purpose: cython.uint = _ATTRIBUTES.lookup(self._name_hash)
            value: cython.Py_ssize_t = self._after(min(name_end + 1, self._size), ord('"'))
            value_end: cython.Py_ssize_t = self._find(value, ord('"'))
            if purpose:
                self.present |= 1 << purpose
                self.value_start[purpose], self.value_end[purpose] = value, value_end
                effects |= _attribute_effects(effects, purpose, source, value, value_end)
            at = self._after(value_end, ord('"'))
        self.effects, self.is_empty = effects, source[at] == ord("/")
        return self._after(at, ord(">"))

    def has(self, purpose: cython.uint) -> cython.bint:
        return self.present >> purpose & 1 != 0

    def value(self, purpose: cython.uint) -> bytes:
        value: bytes = self.source[self.value_start[purpose] : self.value_end[purpose]]
        return value

    def tag_meta(self) -> cython.uint:
        """The `Meta` that the start tag's name stands for."""
        return _META_NAMES.lookup(self._tag_hash)

    def meta(self, purpose: cython.uint) -> cython.uint:
        """Those that the words of an attribute stand for."""
        if not self.has(purpose):
            return 0
        return _META_NAMES.lookup_all(self.source, self.value_start[purpose], self.value_end[purpose])

    def _find(self, at: cython.Py_ssize_t, byte: cython.uchar) -> cython.Py_ssize_t:
        if self.source[at] == byte:  # Often so, and cheaper than a call.
            return at
        found = cython.cast(cython.p_const_uchar, memchr(self.source + at, byte, self._size - at))
        offset: cython.Py_ssize_t = found - self.source if found else self._size
        return offset

    def _after(self, at: cython.Py_ssize_t, byte: cython.uchar) -> cython.Py_ssize_t:
        at = self._find(at, byte)
        return at + 1 if self.source[at] else at

    def _read_name(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Hash the name, and give where it ends."""
        source: cython.p_const_uchar = self.source
        value: cython.ulonglong = 1
        while source[at] > ord(">") or (SPACE < source[at] < ord("=") and source[at] != ord("/")):
            value = _with_byte(value, source[at])
            at += 1
        self._name_hash = value
        return at


def _attribute_effects(
    element: cython.uint,
    purpose: cython.uint,
    source: cython.p_const_uchar,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
) -> cython.uint:
    if purpose == CLASS or purpose == ID:  # noqa: SIM109
        return _LABELS.lookup_all(source, start, end) if element & CONTAINER else 0
    if purpose == ROLE:
        return _ROLES.lookup_all(source, start, end)
    if purpose == RELATION:
        return _KEYWORDS.lookup_all(source, start, end) & NOFOLLOW
    if purpose == HIDES:
        return _KEYWORDS.lookup(_hash(source, start, end)) & OPENABLE
    if purpose == PART:
        return _KEYWORDS.lookup(_hash(source, start, end)) & (SELECTED | HIDDEN)
    return NOSNIPPET if purpose == NO_SNIPPET else 0
