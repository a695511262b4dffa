# cython: infer_types=True, cdivision=True
"""What postings leave out of a text: case, accents and whatever stands between the words.

styles   for each word, the separator before it and its case; then the separator that ends the page
choices  for each word whose case is LISTED, which of its term's listed spellings it has
tables   the separators, and the listed spellings as differences from their terms
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.format.bits import Reader, Writer
    from repository.format.interner import Interner, Strings
    from repository.format.memory import Arena
    from repository.native import Buffer, Bytes, Longs, Numbers, Size, low_bits, memcmp, memcpy, u8, u32
    from repository.text.tokeniser import fold

LOWER = 0
CAPITALISED = 1
UPPER = 2
LISTED = 3
CASE_BITS = 2

NO_SEPARATOR = 0
SPACE = 1  # The table's separators are numbered after this one.


class SpellingWriter:
    """Intern every word in `spellings` and number every separator, then fold, then write the words in order."""

    def __init__(self) -> None:
        self.styles, self.choices, self.tables = Writer(), Writer(), Writer()
        self.spellings, self.terms, self._separators = Interner(), Interner(), Interner()
        self._arena = Arena()
        self._single_bytes = self._arena.numbers(256)
        self._single_bytes[ord(" ")] = SPACE

    def separator(self, text: Bytes, size: Size) -> Size:
        if size == 1 and self._single_bytes[text[0]]:
            return self._single_bytes[text[0]]
        number: Size = SPACE + 1 + self._separators.intern(text, size) if size else NO_SEPARATOR
        if size == 1:
            self._single_bytes[text[0]] = number
        return number

    def fold_spellings(self) -> None:
        """Fill `terms`, their sorted `order`, and `term_of` each spelling."""
        term = self._arena.buffer(64)
        self.term_of = self._arena.numbers(self.spellings.strings.count)
        self._case_of = self._arena.numbers(self.spellings.strings.count)
        for spelling in range(self.spellings.strings.count):
            word = self.spellings.strings.data(spelling)
            size = self.spellings.strings.size(spelling)
            term_size = fold(word, size, term)
            self.term_of[spelling] = self.terms.intern(term, term_size)
            self._case_of[spelling] = _case(word, size, term, term_size)
        self.order = self.terms.strings.order(self._arena)
        self._write_tables()

    def write_word(self, separator: u32, spelling: u32) -> None:
        case = self._case_of[spelling]
        self.styles.varint(separator << CASE_BITS | min(case, LISTED))
        if case >= LISTED:
            self.choices.varint(case - LISTED)

    def write_end(self, separator: u32) -> None:
        self.styles.varint(separator << CASE_BITS)

    def _write_tables(self) -> None:
        self.tables.varint(self._separators.strings.count)
        for i in range(self._separators.strings.count):
            self.tables.varint(self._separators.strings.size(i))
            self.tables.raw(self._separators.strings.data(i), self._separators.strings.size(i))

        # Chain each term's listed spellings, earliest first. A link is a spelling's number plus one.
        first = self._arena.numbers(self.terms.strings.count)
        following = self._arena.numbers(self.spellings.strings.count)
        listed: Size = 0
        for i in range(self.spellings.strings.count - 1, -1, -1):
            if self._case_of[i] == LISTED:
                following[i] = first[self.term_of[i]]
                first[self.term_of[i]] = i + 1
                listed += 1
        self.tables.varint(listed)
        last_rank: Size = 0
        for rank in range(self.terms.strings.count):
            link = first[self.order[rank]]
            choice: u32 = 0
            while link:
                self._case_of[link - 1] = LISTED + choice
                self.tables.varint(rank - last_rank)
                self._write_difference(link - 1)
                last_rank = rank
                link = following[link - 1]
                choice += 1

    def _write_difference(self, spelling: Size) -> None:
        """How much of the term's start and end the spelling keeps, and what it has between them."""
        word = self.spellings.strings.data(spelling)
        size = self.spellings.strings.size(spelling)
        term = self.terms.strings.data(self.term_of[spelling])
        term_size = self.terms.strings.size(self.term_of[spelling])
        head: Size = 0
        tail: Size = 0
        while head < min(size, term_size) and word[head] == term[head]:
            head += 1
        while head + tail < min(size, term_size) and word[size - 1 - tail] == term[term_size - 1 - tail]:
            tail += 1
        self.tables.varint(head)
        self.tables.varint(tail)
        self.tables.varint(size - head - tail)
        self.tables.raw(word + head, size - head - tail)


class SpellingReader:
    """Gives back the exact text of each page in turn. `terms`, sorted and numbered from 1, must be whole by then."""

    def __init__(self, styles: Reader, choices: Reader, tables: Reader, terms: Strings) -> None:
        self._styles, self._choices, self._tables = styles, choices, tables
        self._terms, self._separators, self._listed = terms, Strings(), Strings()
        self._separators.add(cython.cast(Bytes, b""), 0)
        self._separators.add(cython.cast(Bytes, b" "), 1)
        self._arena = Arena()
        self._scratch = Writer()

    def read_tables(self, text_size: Size) -> None:
        """Every entry is used somewhere in the text, so together they are no larger than it."""
        unused = text_size
        for _ in range(self._tables.varint(text_size)):
            size = self._tables.varint(unused)
            self._separators.add(self._tables.raw(size), size)
            unused -= size
        self._first_listed = self._arena.numbers(self._terms.count + 1)
        term: Size = 1
        for _ in range(self._tables.varint(unused)):
            term += self._tables.varint(self._terms.count - 1 - term)
            self._read_difference(term, unused)
            self._listed.add(self._scratch.data, self._scratch.size)
            self._first_listed[term + 1] += 1
            unused -= self._scratch.size
        for term in range(self._terms.count):
            self._first_listed[term + 1] += self._first_listed[term]

    def spell(self, terms: Numbers, words: Size, text: Buffer, size: Size, starts: Numbers, ends: Numbers) -> None:
        """Write the `size` bytes of the page whose words have these terms, and where each word starts and ends.

        `text` needs sixteen spare bytes.
        """
        last_style = (self._separators.count << CASE_BITS) - 1
        at: Size = 0
        for word in range(words):
            term = terms[word]
            style = self._styles.varint(last_style)
            start = self._copy(self._separators, style >> CASE_BITS, text, at, size)
            case: u32 = low_bits(style, CASE_BITS)
            if case == LISTED:
                first: Size = self._first_listed[term]
                choice = self._choices.varint(self._first_listed[term + 1] - first - 1)
                at = self._copy(self._listed, first + choice, text, start, size)
            else:
                at = self._copy(self._terms, term, text, start, size)
                for i in range(start, at if case == UPPER else start + case):
                    text[i] = _upper(text[i])
            starts[word] = start
            ends[word] = at
        if self._copy(self._separators, self._styles.varint(last_style) >> CASE_BITS, text, at, size) != size:
            self._styles.fail(b"a page's text is shorter than it says")

    def _read_difference(self, term: Size, limit: Size) -> None:
        size = self._terms.size(term)
        head = self._tables.varint(min(size, limit))
        tail = self._tables.varint(min(size, limit) - head)
        middle = self._tables.varint(limit - head - tail)
        self._scratch.clear()
        self._scratch.raw(self._terms.data(term), head)
        self._scratch.raw(self._tables.raw(middle), middle)
        self._scratch.raw(self._terms.data(term) + (size - tail), tail)

    def _copy(self, strings: Strings, number: Size, text: Buffer, at: Size, end: Size) -> Size:
        bounds = cython.cast(Longs, strings.starts.data) + number
        size: Size = bounds[1] - bounds[0] - 1
        if size > end - at:
            self._styles.fail(b"a page's text is longer than it says")
        if size <= 16:  # One move, into the spare bytes if need be.
            memcpy(text + at, strings.joined.data + bounds[0], 16)
        else:
            memcpy(text + at, strings.joined.data + bounds[0], size)
        return at + size


def _case(word: Bytes, size: Size, term: Bytes, term_size: Size) -> u32:
    if size != term_size:
        return LISTED
    if not memcmp(word + 1, term + 1, size - 1):
        return LOWER if word[0] == term[0] else CAPITALISED if word[0] == _upper(term[0]) else LISTED
    for i in range(size):
        if word[i] != _upper(term[i]):
            return LISTED
    return UPPER


def _upper(byte: u8) -> u8:
    return byte - 0x20 if ord("a") <= byte <= ord("z") else byte
