# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Cuts titles and snippets, and finds their highlights, without the GIL."""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.native import Bytes, Numbers, Size, low_bits, memcmp, u32
    from repository.search.match.cursors import WORD_BITS
    from repository.search.match.scoring import Scorer
    from repository.search.present.excerpt import Excerpt
    from repository.search.present.passages import LEAD_WORDS, Place

    Slice: TypeAlias = cython.struct
    """A range of one of a `Highlighter`'s buffers."""
    Shown: TypeAlias = cython.struct
    """Its `text`, and its `highlights`, which are pairs of offsets in code points."""

SNIPPET_CHARACTERS = 200
MOST_CHARACTERS = 600  # However long a word is.
SHORT_LEAD_WORDS = 4


class Highlighter:
    """What it cuts stays in its buffers, from which `text` and `highlights` make objects."""

    def __init__(self) -> None:
        self.out, self._highlights, self._marks = BitWriter(), BitWriter(), BitWriter()
        self._excerpt = Excerpt()

    def mark(self, scorer: Scorer, first_word: Size, end_word: Size, marks: cython.pointer[Slice]) -> None:
        """Note which of some words to highlight. `scorer.find_occurrences` has been called for their page."""
        marks.start = self._marks.size // 4
        for i in range(scorer.occurrences.count):
            position: Size = scorer.occurrences.items[i] >> WORD_BITS
            if position >= end_word:
                break
            if position >= first_word and _is_highlighted(scorer, i):
                word: u32 = position - first_word
                self._marks.raw(cython.address(word), 4)
        marks.end = self._marks.size // 4

    def show_title(self, title: Bytes, size: Size, scorer: Scorer, shown: cython.pointer[Shown]) -> None:
        marks = Slice(0, 0)
        self.mark(scorer, 0, scorer.title_words, cython.address(marks))
        self._excerpt.open(title, size, scorer.title_words if marks.end > marks.start else 0)
        self._show(0, size, marks, False, False, shown)

    def show_snippet(self, text: Bytes, place: Place, marks: Slice, shown: cython.pointer[Shown]) -> Size:
        """`text` is that of the place. Return the byte of the page's text at which its position is, or else -1."""
        size, word = place.end - place.start, place.position - place.first_word
        self._excerpt.open(text, size, place.end_word - place.first_word)
        if not 0 <= word < self._excerpt.words:  # Another version of Unicode cut this page into words.
            return -1
        begin = _lead_in(self._excerpt, word, place.opens_run)
        is_mid_sentence: cython.bint = begin < 0
        begin = max(0, word - SHORT_LEAD_WORDS) if is_mid_sentence else begin
        finish = max(_last_word(self._excerpt, begin), word)
        start: Size = self._excerpt.starts[begin]
        while start and text[start - 1] in b"\"'([$#@<-":
            start -= 1
        goes_on: cython.bint = not place.ends_run or place.first_word + finish + 1 != place.end_word
        while size and text[size - 1] in b" \t\n\r\v\f":
            size -= 1
        self._show(start, self._excerpt.ends[finish] if goes_on else size, marks, is_mid_sentence, goes_on, shown)
        return place.start + self._excerpt.starts[word]

    def text(self, text: Slice) -> str:
        if text.start == text.end:
            return ""
        return cython.cast(cython.p_const_char, self.out.data)[text.start : text.end].decode("utf-8", "replace")

    def highlights(self, highlights: Slice) -> list[tuple[int, int]]:
        offsets = cython.cast(Numbers, self._highlights.data)
        return [(offsets[2 * i], offsets[2 * i + 1]) for i in range(highlights.start, highlights.end)]

    def _show(
        self,
        start: Size,
        end: Size,
        marks: Slice,
        before: cython.bint,
        after: cython.bint,
        shown: cython.pointer[Shown],
    ) -> None:
        """Some bytes of the excerpt, on one line, with an ellipsis `before` and `after` if so told."""
        stop = _within_limit(self._excerpt.text, start, end)
        shown.text.start, shown.highlights.start = self.out.size, self._highlights.size // 8
        self.out.raw(b"\xe2\x80\xa6 ", 4 * before)
        text, line = self._excerpt.text + start, self.out.extend(stop - start)
        for i in range(stop - start):
            line[i] = ord(" ") if text[i] == ord("\n") else text[i]
        self.out.raw(b" \xe2\x80\xa6", 4 * after)
        self._highlight(start, stop, marks, 2 * before)
        shown.text.end, shown.highlights.end = self.out.size, self._highlights.size // 8

    def _highlight(self, start: Size, stop: Size, marks: Slice, length: Size) -> None:
        """`length` counts the characters that are shown before `start`. Words that touch share a highlight."""
        starts, ends = self._excerpt.starts, self._excerpt.ends
        last: Numbers = cython.NULL
        for i in range(marks.start, marks.end):
            word = cython.cast(Numbers, self._marks.data)[i]
            if word >= self._excerpt.words or starts[word] >= stop:
                break
            if starts[word] >= start:
                if not last or starts[word] > start:
                    last = cython.cast(Numbers, self._highlights.extend(8))
                    last[0] = length + self._excerpt.characters(start, starts[word])
                end: Size = min(ends[word], stop)
                length += self._excerpt.characters(start, end)
                start, last[1] = end, length


def _is_highlighted(scorer: Scorer, index: Size) -> bool:
    items = scorer.occurrences.items
    word = scorer.words + low_bits(items[index], WORD_BITS)
    if not word.in_phrase:
        return word.weight > 0
    position = items[index] >> WORD_BITS
    for i in range(max(0, index - 2), min(index + 3, scorer.occurrences.count)):
        distance: Size = cython.cast(Size, items[i] >> WORD_BITS) - cython.cast(Size, position)
        # A joined spelling has all the words of a compound at one position.
        beside: cython.bint = distance == 1 or distance == -1 or (distance == 0 and i != index)
        if beside and scorer.words[low_bits(items[i], WORD_BITS)].in_phrase:
            return True
    return False


def _lead_in(excerpt: Excerpt, word: Size, opens_run: cython.bint) -> Size:
    """The word that starts this one's sentence, or -1 if that is too far back."""
    for first in range(word, max(0, word - LEAD_WORDS), -1):
        if _ends_sentence(excerpt.text + excerpt.ends[first - 1], excerpt.starts[first] - excerpt.ends[first - 1]):
            return first
    return 0 if opens_run and word <= LEAD_WORDS else -1


def _last_word(excerpt: Excerpt, word: Size) -> Size:
    """The last word of a snippet that starts with this one."""
    counted: Size = excerpt.starts[word]
    length: Size = 0
    while word + 1 < excerpt.words:
        if length + excerpt.ends[word + 1] - counted > SNIPPET_CHARACTERS:  # Until then, even the bytes fit.
            length += excerpt.characters(counted, excerpt.ends[word + 1])
            counted = excerpt.ends[word + 1]
            if length > SNIPPET_CHARACTERS:
                break
        word += 1
    return word


def _within_limit(text: Bytes, start: Size, end: Size) -> Size:
    """Where text that starts here must stop, so as to have at most MOST_CHARACTERS."""
    end = max(start, min(end, start + 4 * MOST_CHARACTERS))
    count: Size = 0
    for at in range(start, end if end - start > MOST_CHARACTERS else start):
        count += text[at] & 0xC0 != 0x80
        if count > MOST_CHARACTERS:
            return at
    return end


def _ends_sentence(gap: Bytes, size: Size) -> bool:
    for i in range(size):
        if gap[i] == ord("\n") or (gap[i] in b".!?" and i + 1 < size and gap[i + 1] == ord(" ")):
            return True
        if i + 3 <= size and not memcmp(gap + i, b"\xe3\x80\x82", 3):  # The ideographic full stop
            return True
    return False
