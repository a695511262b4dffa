# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Titles and snippets with their highlights. Positions choose the place, so only the text around it is read."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from repository.text.stems import stem, stemming_language
from repository.text.tokeniser import located

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitReader
    from repository.codec.memory import Arena
    from repository.codec.records import BlockCache, Records
    from repository.native import Bytes, Size, low_bits, memcmp, u64
    from repository.search.match.cursors import WORD_BITS
    from repository.search.match.scoring import Scorer
    from repository.segment.table import PageTable
    from repository.text.tokeniser import next_words

    Passage = cython.struct

SNIPPET_CHARACTERS = 200
SNIPPET_WORDS = 80
MOST_CHARACTERS = 600  # However long a word is.
WINDOW_WORDS = 20  # The stretch in which query words are counted.
LEAD_WORDS = 10  # How far before the first of them a sentence's start is sought.
SHORT_LEAD_WORDS = 4
SCRAP_WORDS = 8
SCRAP_FACTOR = 0.4  # For a window that is a scrap between pieces of navigation.
CACHED_BLOCKS = 4096  # Of text, since popular pages are in many results.

_text_cache = BlockCache(CACHED_BLOCKS)

Shown = tuple[str, list[tuple[int, int]]]
"""Text, and the ranges of code points to highlight."""


def read_prose(segment: Segment, page: int, words: Size) -> str:
    """The title, and about so many words from the start of what a snippet could show."""
    prose = Passages(segment.table, segment.texts, page)
    pieces = [segment.table.titles.get(page)]
    for i in range(prose.count):
        if words > 0:
            pieces.append(prose.read(prose.passages[i].start, prose.passages[i].end))
            words -= prose.passages[i].end_word - prose.passages[i].first_word
    return b"\n".join(pieces).decode(errors="replace")


def written_at(segment: Segment, page: Size, position: Size) -> tuple[str, str]:
    """The signs and spaces before the word at a position, and that word, as the page writes them.

    Both are empty unless the word is in the title or a snippet could show it.
    """
    table: PageTable = segment.table
    if position < cython.cast(Size, table.title_words.get(page)):
        excerpt = Excerpt(table.titles.get(page), 0, position + 1)
    else:
        prose = Passages(table, segment.texts, page)
        passage = prose.passages + prose.find(position)
        if not prose.count or not passage.first_word <= position < passage.end_word:
            return "", ""
        excerpt = Excerpt(prose.read(passage.start, passage.end), passage.first_word, position - passage.first_word + 1)
    word = position - excerpt.first_word
    if word >= excerpt.words:
        return "", ""
    gap = excerpt.text[excerpt.ends[word - 1] if word else 0 : excerpt.starts[word]]
    written = excerpt.text[excerpt.starts[word] : excerpt.ends[word]]
    return gap.decode("utf-8", "replace"), written.decode("utf-8", "replace")


def show_description(description: str, language: str, terms: list[str]) -> Shown:
    """A description has no positions, so the words to highlight are found by their stems."""
    stemmer = stemming_language(language)
    wanted = {stem(stemmer, term) for term in terms}
    return description, [(start, end) for start, end, term in located(description) if stem(stemmer, term) in wanted]


def show_title(title: bytes, scorer: Scorer) -> Shown:
    """Here and below, `scorer.find_occurrences` has been called for the page."""
    found = scorer.occurrences
    has_match: cython.bint = found.count > 0 and cython.cast(Size, found.items[0] >> WORD_BITS) < scorer.title_words
    return Excerpt(title, 0, scorer.title_words if has_match else 0).show(0, len(title), scorer, "", "")


def show_snippet(prose: Passages, position: Size, scorer: Scorer) -> Shown:
    """The text around a position, or the opening if that is -1. It sets `prose.shown_at`."""
    if not prose.count:
        return "", []
    position = max(position, prose.passages[0].first_word)
    first = last = prose.passages + prose.find(position)
    if first != prose.passages and (first - 1).run == first.run and position - first.first_word < LEAD_WORDS:
        first -= 1
    final = prose.passages + prose.count - 1
    while last != final and (last + 1).run == last.run and last.end_word < position + SNIPPET_WORDS:
        last += 1
    text = prose.read(first.start, last.end)
    excerpt = Excerpt(text, first.first_word, min(last.end_word, position + SNIPPET_WORDS) - first.first_word)
    if not 0 <= position - first.first_word < excerpt.words:  # Another version of Unicode cut this page into words.
        return "", []

    prose.shown_at = first.start + excerpt.starts[position - first.first_word]
    opens_run: cython.bint = first == prose.passages or (first - 1).run != first.run
    begin = excerpt.lead_in(position - first.first_word, opens_run)
    whole_sentence: cython.bint = begin >= 0
    begin = begin if whole_sentence else max(0, position - first.first_word - SHORT_LEAD_WORDS)
    finish = max(excerpt.last_word(begin), position - first.first_word)
    start: Size = excerpt.starts[begin]
    while start and text[start - 1] in b"\"'([$#@<-":
        start -= 1
    if first.first_word + finish + 1 == last.end_word and (last == final or (last + 1).run != last.run):
        return excerpt.show(start, len(text.rstrip()), scorer, "" if whole_sentence else "… ", "")
    return excerpt.show(start, excerpt.ends[finish], scorer, "" if whole_sentence else "… ", " …")


class Passages:
    """The passages of a page that a snippet may show. Those that follow each other without a gap share a `run`."""

    def __init__(self, pages: PageTable, texts: Records, page: Size) -> None:
        self._texts = texts
        self._start, end = texts.bounds(page)
        size: Size = end - self._start
        table_size: Size = 0
        table = pages.passages.locate(page, cython.address(table_size))
        reader: BitReader = BitReader.__new__(BitReader)
        reader.name = pages._file.name
        reader.open(table, table_size)
        self._arena = Arena()
        self.passages = cython.cast(
            cython.pointer[Passage], self._arena.allocate((table_size // 4 + 1) * cython.sizeof(Passage))
        )
        self.count = 0
        self.shown_at: Size = -1  # The byte of the page's text at which the snippet's first match starts.
        last = Passage(0, 0, 0, 0, 0)
        while reader.at < reader.end:
            last.first_word = last.end_word + reader.varint(size - last.end_word)
            last.start = last.end + reader.varint(size - last.end)
            last.run += last.start > last.end
            last.end_word = last.first_word + reader.varint(size - last.first_word)
            last.end = last.start + reader.varint(size - last.start)
            self.passages[self.count] = last
            self.count += 1

    def read(self, start: Size, end: Size) -> bytes:
        return self._texts.read(self._start + start, self._start + end, _text_cache)

    def best_position(self, scorer: Scorer) -> Size:
        """Where the window with the most of the query starts. The earliest wins a tie.

        It is -1 if the prose has nothing of the query, except where it repeats the title.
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

    def position_at(self, offset: Size) -> Size:
        """The position of the first word from a byte of the text on. It is -1 for the opening, or if there is none."""
        for at in range(self.count):
            passage = self.passages + at
            if offset < passage.end:
                before = self.read(passage.start, offset) if offset > passage.start else b""
                position: Size = passage.first_word + Excerpt(before, 0, len(before)).words
                return min(position, passage.end_word - 1) if position > self.passages[0].first_word else -1
        return -1

    def _is_scrap(self, at: Size) -> bool:
        passage = self.passages + at
        return passage.end_word - passage.first_word < SCRAP_WORDS and not (at and (passage - 1).run == passage.run)

    def find(self, position: Size) -> Size:
        at: Size = 0
        while at + 1 < self.count and self.passages[at].end_word <= position:
            at += 1
        return at


class Excerpt:
    """A piece of a page that starts with the word at `first_word`, and the bounds of up to `most` of its words."""

    def __init__(self, text: bytes, first_word: Size, most: Size) -> None:
        self.text = text
        self.first_word = first_word
        most = max(0, min(most, len(text)))
        self._arena = Arena()
        self.starts = self._arena.numbers(2 * most)
        self.ends = self.starts + most
        self.words = next_words(cython.cast(Bytes, text), 0, len(text), self.starts, self.ends, most)

    def lead_in(self, word: Size, opens_run: cython.bint) -> Size:
        """The word that starts this one's sentence, or -1 if that is too far back."""
        text = cython.cast(Bytes, self.text)
        for first in range(word, max(0, word - LEAD_WORDS), -1):
            if _ends_sentence(text + self.ends[first - 1], self.starts[first] - self.ends[first - 1]):
                return first
        return 0 if opens_run and word <= LEAD_WORDS else -1

    def last_word(self, word: Size) -> Size:
        """The last word of a snippet that starts with this one."""
        text = cython.cast(Bytes, self.text)
        length = _characters(text, self.starts[word], self.ends[word])
        while word + 1 < self.words:
            length += _characters(text, self.ends[word], self.ends[word + 1])
            if length > SNIPPET_CHARACTERS:
                break
            word += 1
        return word

    def show(self, start: Size, end: Size, scorer: Scorer, before: str, after: str) -> Shown:
        text = cython.cast(Bytes, self.text)
        stop: Size = max(start, min(end, start + 4 * MOST_CHARACTERS))
        shown: str = cython.cast(cython.p_const_char, text)[start:stop].decode("utf-8", "replace")[:MOST_CHARACTERS]
        highlights: list[tuple[int, int]] = []
        counted: Size = start  # The byte up to which characters are counted in `length`.
        length: Size = len(before)
        for i in range(scorer.occurrences.count):
            word: Size = (scorer.occurrences.items[i] >> WORD_BITS) - self.first_word
            if word < 0 or not _is_highlighted(scorer, i):
                continue
            if word >= self.words or self.ends[word] > end:
                break
            if self.starts[word] >= counted:
                opening: Size = length + _characters(text, counted, self.starts[word])
                if highlights and opening == length:
                    opening = highlights.pop()[0]
                length += _characters(text, counted, self.ends[word])
                counted = self.ends[word]
                if opening < len(before) + len(shown):
                    highlights.append((opening, min(length, len(before) + len(shown))))
        return before + shown.replace("\n", " ") + after, highlights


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


def _echoes_title(scorer: Scorer, index: Size, first_word: Size) -> bool:
    """Whether a word has the same offset in the prose as in the title, as in a heading that repeats the title."""
    echoed: u64 = scorer.occurrences.items[index] - (cython.cast(u64, first_word) << WORD_BITS)
    for i in range(min(index, WINDOW_WORDS)):
        if scorer.occurrences.items[i] == echoed:
            return cython.cast(Size, echoed >> WORD_BITS) < scorer.title_words
    return False


def _ends_sentence(gap: Bytes, size: Size) -> bool:
    for i in range(size):
        if gap[i] == ord("\n") or (gap[i] in b".!?" and i + 1 < size and gap[i + 1] == ord(" ")):
            return True
        if i + 3 <= size and not memcmp(gap + i, b"\xe3\x80\x82", 3):  # The ideographic full stop
            return True
    return False


def _characters(text: Bytes, start: Size, end: Size) -> Size:
    count: Size = 0
    for i in range(start, end):
        count += text[i] & 0xC0 != 0x80
    return count
