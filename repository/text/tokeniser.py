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
    from repository.native import (
        Buffer,
        Bytes,
        Numbers,
        Pointer,
        Size,
        TermBuffer,
        load,
        memcpy,
        trailing_zeros,
        u8,
        u32,
        u64,
    )

    _tables: Pointer[Bytes] = cython.NULL

MAX_TERM_BYTES = 64
ENTRY_BYTES = characters.ENTRY_BYTES
LETTER = characters.Kind.LETTER
MARK = characters.Kind.MARK
SOLO = characters.Kind.SOLO
REPLACEMENT = 0xFFFD
WINDOW_BYTES = cython.declare(cython.const[Size], 56)
EACH_BYTE = cython.declare(cython.const[u64], 0x0101010101010101)
# A product with this has the low bit of each byte in its top byte.
GATHER = cython.declare(cython.const[u64], 0x0102040810204080)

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


def located(text: str) -> list[tuple[int, int, str]]:
    """Each word's start and end in `text`, and its term."""
    words = []
    end = 0
    for written, term in split(text):
        start = text.index(written, end)
        end = start + len(written)
        words.append((start, end, term))
    return words


def next_words(text: Bytes, at: Size, end: Size, starts: Numbers, ends: Numbers, most: Size) -> Size:
    """Find the bounds of up to `most` words between `at` and `end`, and return how many there are."""
    start: Size = 0
    count: Size = 0
    while count < most:
        if found := _ascii_words(text, at, end, starts + count, ends + count, most - count):
            count += found
            at = ends[count - 1]
            continue
        at = _next_word(text, at, end, cython.address(start))
        if start == at:
            break
        starts[count], ends[count] = start, at
        count += 1
    return count


def _ascii_words(text: Bytes, at: Size, end: Size, starts: Numbers, ends: Numbers, most: Size) -> Size:
    """A short cut with no branch a byte: the words within a window of ASCII, up to one that may have a sign."""
    letters: u64 = 0  # A bit a byte.
    size: Size = 0
    while size < WINDOW_BYTES and at + size + 8 <= end and not load(text + at + size) & 0x80 * EACH_BYTE:
        letters |= _letter_bits(load(text + at + size)) << size
        size += 8
    firsts: u64 = letters & ~(letters << 1)
    stops: u64 = ~letters & letters << 1 & ~(cython.cast(u64, 1) << size)
    count: Size = 0
    while stops and count < most:
        stop = at + trailing_zeros(stops)
        if text[stop] == ord("+") or text[stop] == ord("#"):
            break
        starts[count], ends[count] = at + trailing_zeros(firsts), stop
        firsts &= firsts - 1
        stops &= stops - 1
        count += 1
    return count


def _letter_bits(eight: u64) -> u64:
    """`_is_ascii_letter` of eight ASCII bytes at once."""
    tops = _within(eight | 0x20 * EACH_BYTE, ord("a"), ord("z")) | _within(eight, ord("0"), ord("9"))
    return (tops >> 7 & EACH_BYTE) * GATHER >> 56


def _within(eight: u64, low: u8, high: u8) -> u64:
    """The top bit of each byte says whether it is from `low` to `high`."""
    return (eight + (0x80 - low) * EACH_BYTE) & ~(eight + (0x7F - high) * EACH_BYTE)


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


def fold_in_text(word: Bytes, size: Size, readable: Size, term: Buffer) -> Size:
    """The same where `readable` bytes start at the word. Most words are short and ASCII, and need no loop."""
    if size > 8 or readable < 8 or load(word) << 64 - 8 * size & 0x80 * EACH_BYTE:
        return fold(word, size, term)
    folded: u64 = load(word) | 0x20 * EACH_BYTE
    memcpy(term, cython.address(folded), 8)
    return size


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
