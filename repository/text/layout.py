# cython: infer_types=True
# mypy: no-warn-return-any
"""What a page's spans and punctuation say about each of its text blocks."""

from __future__ import annotations

from array import array
from enum import IntEnum

import cython
from xxhash import xxh3_64_intdigest

from repository.model import SpanKind

if not cython.compiled:
    from repository.codec.interner import mix
    from repository.codec.memory import Arena, View, to_bytes
    from repository.native import Bytes, Longs, Numbers, Size, memchr, u8, u32, u64


class Trait(IntEnum):
    """Bits."""

    HEADING = 1
    LINK = 2
    """At least half of it is the text of links."""
    MARKED = 4
    """Markup says that all of it is navigation."""
    IN_MENU = 8
    """It is marked, and either it or the navigation around it is mostly links."""
    CUT_SHORT = 16
    """It has an ellipsis at its end, or before a link."""
    WORDLESS = 32
    LONG = 64
    """It could be a sentence."""


# As C numbers, for the loops.
HEADING, NAVIGATION, ANCHOR = SpanKind.HEADING, SpanKind.NAVIGATION, SpanKind.ANCHOR
IS_HEADING, IS_LINK, IS_MARKED, IN_MENU, IS_CUT_SHORT, IS_WORDLESS, IS_LONG = Trait
LONG_BYTES = 40

block_hash = xxh3_64_intdigest
"""Gateways store and send these hashes, so the function is part of the formats."""


class Layout:
    """For each of the text's `count` lines: its `traits`, and in `targets` its first link with words, or 0.

    In `item_traits` a block is a link only if one link is two thirds of it, as in a listing's title.
    `anchor_blocks` and `anchor_targets` have the first line and the key of each of the `anchor_count` links with words.
    `digests` stand for the lines' spans and links. `starts` has one more entry, which lies a byte past the text.
    """

    def __init__(self, text: bytes, spans: array[int], links: array[int]) -> None:
        self._arena = Arena()
        self._owner, self.text = text, cython.cast(Bytes, text)
        self.count = count_lines(text)
        self.starts = self._arena.numbers(self.count + 1)
        self.targets, self.digests = self._arena.longs(self.count), self._arena.numbers(self.count)
        self.traits, self.item_traits = self._arena.buffer(self.count), self._arena.buffer(self.count)
        self._marked, self._linked = self._arena.numbers(self.count), self._arena.numbers(self.count)
        self._longest_link = self._arena.numbers(self.count)
        for block in range(1, self.count):
            self.starts[block] = _line_end(self.text, self.starts[block - 1], len(text)) + 1
        self.starts[self.count] = len(text) + 1

        span_view, link_view = View(spans), View(links)
        numbers = cython.cast(Numbers, span_view.data)
        self._read_spans(numbers, span_view.size // 16, cython.cast(Longs, link_view.data), link_view.size // 8)
        for block in range(self.count):
            start: Size = self.starts[block]
            end: Size = self.starts[block + 1] - 1
            self.traits[block] |= IS_LONG * (end - start >= LONG_BYTES)
            if _ends_in_ellipsis(self.text, start, end):
                self.traits[block] |= IS_CUT_SHORT
            while start < end and not _is_letter(self.text[start]):
                start += 1
            if start == end:
                self.traits[block] |= IS_WORDLESS
            elif self._marked[block] or self._linked[block]:
                letters = _letters(self.text, start, end)
                self.traits[block] |= IS_LINK * (2 * self._linked[block] >= letters)
                self.traits[block] |= IS_MARKED * (self._marked[block] >= letters)
                self.item_traits[block] = IS_LINK * (3 * self._longest_link[block] >= 2 * letters)
            self.item_traits[block] |= self.traits[block] & ~IS_LINK
        self._find_menus(numbers, span_view.size // 16)

    def hashes(self) -> bytes:
        """Each line's `block_hash`, in eight bytes."""
        hashes, starts, hash_of = self._arena.longs(self.count), self.starts, block_hash
        for block in range(self.count):
            hashes[block] = hash_of(self.text[starts[block] : starts[block + 1] - 1])
        return to_bytes(hashes, 8 * self.count)

    def _read_spans(self, spans: Numbers, count: Size, links: Longs, link_count: Size) -> None:
        self.anchor_blocks, self.anchor_targets = self._arena.numbers(count), self._arena.longs(count)
        self.anchor_count = 0
        first: Size = 0
        for i in range(count):
            span = spans + 4 * i
            if span[2] >= self.starts[self.count] or (span[0] >= ANCHOR and span[3] >= link_count):
                raise ValueError("a span does not fit its page")
            block = first = self._block_at(span[1], first)
            link: u64 = links[span[3]] if span[0] >= ANCHOR else 0
            while block < self.count and (block == first or self.starts[block] < span[2]):
                start, end = max(span[1], self.starts[block]), min(span[2], self.starts[block + 1] - 1)
                if span[0] != NAVIGATION:
                    place: u64 = cython.cast(u64, start - self.starts[block]) << 32 | (end - start) << 3 | span[0]
                    self.digests[block] += cython.cast(u32, mix(mix(place) ^ link))
                if span[0] == HEADING:
                    self.traits[block] |= IS_HEADING
                elif span[0] == NAVIGATION:
                    self._marked[block] += _letters(self.text, start, end)
                elif span[0] >= ANCHOR and (letters := _letters(self.text, start, end)):
                    self._linked[block] += letters
                    self._longest_link[block] = max(self._longest_link[block], cython.cast(u32, letters))
                    self.targets[block] = self.targets[block] or link
                    if _ends_in_ellipsis(self.text, self.starts[block], start):
                        self.traits[block] |= IS_CUT_SHORT
                    if not self.anchor_targets[self.anchor_count]:
                        self.anchor_blocks[self.anchor_count], self.anchor_targets[self.anchor_count] = block, link
                block += 1
            self.anchor_count += self.anchor_targets[self.anchor_count] != 0

    def _find_menus(self, spans: Numbers, count: Size) -> None:
        first: Size = 0
        for i in range(count):
            span = spans + 4 * i
            if span[0] != NAVIGATION or span[1] >= span[2]:
                continue
            first = self._block_at(span[1], first)
            end = self._block_at(span[2] - 1, first) + 1
            balance: Size = 0
            for block in range(first, end):
                balance += 2 * cython.cast(Size, min(self._linked[block], self._marked[block])) - self._marked[block]
            for block in range(first, end):
                if self.traits[block] & IS_MARKED and (balance >= 0 or self.traits[block] & IS_LINK):
                    self.traits[block] |= IN_MENU

    def _block_at(self, offset: Size, first: Size) -> Size:
        while first + 1 < self.count and self.starts[first + 1] <= offset:
            first += 1
        return first


def count_lines(text: bytes) -> Size:
    data = cython.cast(Bytes, text)
    count: u32 = 1
    for at in range(len(text)):
        count += data[at] == ord("\n")
    return count


def _line_end(text: Bytes, start: Size, size: Size) -> Size:
    found: Size = cython.cast(Size, memchr(text + start, ord("\n"), size - start))
    return found - cython.cast(Size, text) if found else size


def _letters(text: Bytes, start: Size, end: Size) -> Size:
    count: Size = 0
    for at in range(start, end):
        count += _is_letter(text[at])
    return count


def _is_letter(byte: u8) -> bool:
    """Digits count, and so does the first byte of a character beyond ASCII, but for those of marks such as » and →."""
    is_ascii: cython.bint = (cython.cast(u8, (byte | 0x20) - ord("a")) < 26) | (cython.cast(u8, byte - ord("0")) < 10)
    return is_ascii | ((byte > 0xC2) & (byte != 0xE2))


def _ends_in_ellipsis(text: Bytes, start: Size, end: Size) -> bool:
    while end > start and (text[end - 1] == ord(" ") or text[end - 1] == ord("]") or text[end - 1] == ord(")")):
        end -= 1
    if end - start < 3:
        return False
    last: Size = text[end - 3] << 16 | text[end - 2] << 8 | text[end - 1]
    return last == 0x2E2E2E or last == 0xE280A6
