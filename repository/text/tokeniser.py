# cython: infer_types=True
# mypy: no-warn-return-any
"""Cuts UTF-8 into words, and folds each word into its term.

A word is a run of letters and digits, or one character of a script without spaces, with any marks that follow.
A single letter keeps a ++ or # after it.
"""

from __future__ import annotations

import cython

from repository.text import characters

if not cython.compiled:
    from repository.native import Buffer, Bytes, Numbers, Pointer, Size, TermBuffer, memcpy, u8, u32

    _tables: Pointer[Bytes] = cython.NULL

MAX_TERM_BYTES = 64
ENTRY_BYTES = characters.ENTRY_BYTES
LETTER = characters.Kind.LETTER
MARK = characters.Kind.MARK
SOLO = characters.Kind.SOLO
REPLACEMENT = 0xFFFD

# Describing all of Unicode would take seconds, so a table of 256 code points is made when one of them first shows.
_table_owners: dict[int, bytes] = {}


def split(text: str) -> list[tuple[str, str]]:
    """Each word of `text`: as written, and as a term."""
    encoded = text.encode(errors="replace")
    data = cython.cast(Bytes, encoded)
    term = cython.declare(TermBuffer)
    start: Size = 0
    end: Size = 0
    words: list[tuple[str, str]] = []
    while True:
        end = _next_word(data, end, len(encoded), cython.address(start))
        if start == end:
            return words
        size = fold(data + start, end - start, term)
        words.append((data[start:end].decode("utf-8"), term[:size].decode("utf-8")))


def terms(text: str) -> list[str]:
    return [term for _, term in split(text)]


def next_words(text: Bytes, at: Size, end: Size, starts: Numbers, ends: Numbers, most: Size) -> Size:
    """Find the bounds of up to `most` words between `at` and `end`, and return how many there are."""
    start: Size = 0
    for count in range(most):
        at = _next_word(text, at, end, cython.address(start))
        if start == at:
            return count
        starts[count], ends[count] = start, at
    return most


def _next_word(text: Bytes, at: Size, end: Size, start: Pointer[Size]) -> Size:
    """Find the first word from `at` on: set its start and return its end. Both are `end` if there is none."""
    kind: u8 = 0
    while kind != LETTER and kind != SOLO:
        start[0] = at
        if at == end:
            return end
        if text[at] < 0x80:
            kind = LETTER if _is_ascii_letter(text[at]) else 0
            at += 1
        else:
            kind = _read_character(text, cython.address(at), end)[0]
    stop = at
    while stop < end:
        if text[stop] < 0x80:
            if kind == SOLO or not _is_ascii_letter(text[stop]):
                break
            stop += 1
        else:
            at = stop
            following = _read_character(text, cython.address(at), end)[0]
            if following != MARK and (following != LETTER or kind == SOLO):
                break
            stop = at
    return stop + _sign_size(text, stop, end) if stop == start[0] + 1 and text[start[0]] >= ord("A") else stop


def _sign_size(text: Bytes, at: Size, end: Size) -> Size:
    """The size of a ++ or # that ends a name such as C++ or F#, or 0. A version may follow, as in C++20."""
    if at + 2 <= end and text[at] == ord("+") and text[at + 1] == ord("+"):
        return 2
    return 1 if at < end and text[at] == ord("#") and not (at + 1 < end and _is_ascii_letter(text[at + 1])) else 0


def fold(word: Bytes, size: Size, term: Buffer) -> Size:
    """Write the word's term, cut to MAX_TERM_BYTES, and return its size."""
    at: Size = 0
    written: Size = 0
    while at < size and written < MAX_TERM_BYTES:
        if word[at] < 0x80:
            term[written] = word[at] | 0x20
            written += 1
            at += 1
        else:
            entry = _read_character(word, cython.address(at), size)
            if written + entry[1] > MAX_TERM_BYTES:
                break
            memcpy(term + written, entry + 2, entry[1])
            written += entry[1]
    return written


def _is_ascii_letter(byte: u8) -> bool:
    """Digits count as letters."""
    return cython.cast(u8, (byte | 0x20) - ord("a")) < 26 or cython.cast(u8, byte - ord("0")) < 10


def _read_character(text: Bytes, at: Pointer[Size], end: Size) -> Bytes:
    """Step over a character beyond ASCII and return its entry. Bytes that are not UTF-8 separate words."""
    lead = text[at[0]]
    size: Size = 4 if lead >= 0xF0 else 3 if lead >= 0xE0 else 2
    code: u32 = lead & (0x7F >> size)
    taken: Size = 1
    while taken < size and at[0] + taken < end and text[at[0] + taken] & 0xC0 == 0x80:
        code = code << 6 | text[at[0] + taken] & 0x3F
        taken += 1
    if taken < size or lead < 0xC2 or code > 0x10FFFF:
        code = REPLACEMENT
    at[0] += taken
    if not _tables[code >> 8]:
        _load_table(code >> 8)
    return _tables[code >> 8] + (code & 0xFF) * ENTRY_BYTES


def _load_table(number: u32) -> None:
    table: bytes = _table_owners.setdefault(number, characters.table(number << 8, 256))
    _tables[number] = cython.cast(Bytes, table)
