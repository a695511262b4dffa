# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Chooses the place of a snippet by the words' positions, so that only the text around it is read."""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.codec.records import Records
    from repository.native import Size, low_bits, u64
    from repository.search.match.cursors import WORD_BITS
    from repository.search.match.scoring import Scorer
    from repository.segment.table import PageTable

    Passage: TypeAlias = cython.struct
    """Its bytes count from the start of the page's text."""
    Place: TypeAlias = cython.struct
    """The passages from which a snippet is cut: their bytes and words, and the `position` that it must show."""

SNIPPET_WORDS = 80
WINDOW_WORDS = 20  # The stretch in which query words are counted.
LEAD_WORDS = 10  # How far before the first of them a sentence's start is sought.
SCRAP_WORDS = 8
SCRAP_FACTOR = 0.4  # For a window that is a scrap between pieces of navigation.


class Passages:
    """The passages of a page that a snippet may show. Those that follow each other without a gap share a `run`."""

    def __init__(self) -> None:
        self._memory = BitWriter()

    def open(self, reader: BitReader, pages: PageTable, texts: Records, page: Size) -> None:
        size: Size = 0
        self.text_start: Size = texts.locate(page, cython.address(size))
        table_size: Size = 0
        table = pages.passages.locate(page, cython.address(table_size))
        reader.open(table, table_size)
        self._memory.reserve((table_size // 4 + 1) * cython.sizeof(Passage))
        self.passages = cython.cast(cython.pointer[Passage], self._memory.data)
        self.count = 0
        last = Passage(0, 0, 0, 0, 0)
        while reader.at < reader.end:
            last.first_word = last.end_word + reader.varint(size - last.end_word)
            last.start = last.end + reader.varint(size - last.end)
            last.run += last.start > last.end
            last.end_word = last.first_word + reader.varint(size - last.first_word)
            last.end = last.start + reader.varint(size - last.start)
            self.passages[self.count] = last
            self.count += 1

    def best_position(self, scorer: Scorer) -> Size:
        """Where the window with the most of the query starts. The earliest wins a tie.

        It is -1 if the prose has nothing of the query, except where it repeats the title.
        `scorer.find_occurrences` has been called for the page.
        """
        best: Size = -1
        best_score = 0.0
        at: Size = 0
        for i in range(scorer.occurrences.count):
            position: Size = scorer.occurrences.items[i] >> WORD_BITS
            while at < self.count and self.passages[at].end_word <= position:
                at += 1
            if at == self.count:
                break
            if position >= self.passages[at].first_word and not _echoes_title(scorer, i, self.passages[0].first_word):
                joined: cython.bint = at + 1 < self.count and self.passages[at + 1].run == self.passages[at].run
                score = _window_score(scorer, i, min(position + WINDOW_WORDS, self.passages[at + joined].end_word))
                if self._is_scrap(at):
                    score *= SCRAP_FACTOR
                if score > best_score:
                    best, best_score = position, score
        return best

    def place(self, position: Size) -> Place:
        """Around a position, or at the opening if that is -1. The page must have passages."""
        position = max(position, self.passages[0].first_word)
        first = last = self.passages + self.find(position)
        if first != self.passages and (first - 1).run == first.run and position - first.first_word < LEAD_WORDS:
            first -= 1
        final = self.passages + self.count - 1
        while last != final and (last + 1).run == last.run and last.end_word < position + SNIPPET_WORDS:
            last += 1
        opens_run: cython.bint = first == self.passages or (first - 1).run != first.run
        ends_run: cython.bint = last == final or (last + 1).run != last.run
        end_word = min(last.end_word, position + SNIPPET_WORDS)
        ends_run &= end_word == last.end_word
        return Place(first.start, last.end, first.first_word, end_word, position, opens_run, ends_run)

    def find(self, position: Size) -> Size:
        at: Size = 0
        while at + 1 < self.count and self.passages[at].end_word <= position:
            at += 1
        return at

    def _is_scrap(self, at: Size) -> bool:
        passage = self.passages + at
        return passage.end_word - passage.first_word < SCRAP_WORDS and not (at and (passage - 1).run == passage.run)


def _window_score(scorer: Scorer, first: Size, end: Size) -> float:
    """The weight of the distinct words from an occurrence up to a position, plus more for pairs as in the query."""
    seen: u64 = 0
    paired: u64 = 0
    score = 0.0
    for i in range(first, scorer.occurrences.count):
        item = scorer.occurrences.items[i]
        if cython.cast(Size, item >> WORD_BITS) >= end:
            break
        word = low_bits(item, WORD_BITS)
        bit: u64 = cython.cast(u64, 1) << (word & 63)
        if not seen & bit:
            score += scorer.words[word].weight
        if i > first and not paired & bit and item == scorer.occurrences.items[i - 1] + (1 << WORD_BITS) + 1:
            score += (scorer.words[word].weight + scorer.words[word - 1].weight) / 2
            paired |= bit
        seen |= bit
    return score


def _echoes_title(scorer: Scorer, index: Size, first_word: Size) -> bool:
    """Whether a word has the same offset in the prose as in the title, as in a heading that repeats the title."""
    echoed: u64 = scorer.occurrences.items[index] - (cython.cast(u64, first_word) << WORD_BITS)
    for i in range(min(index, WINDOW_WORDS)):
        if scorer.occurrences.items[i] == echoed:
            return cython.cast(Size, echoed >> WORD_BITS) < scorer.title_words
    return False
