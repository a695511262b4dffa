# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""What postings leave out of a text: case, accents and whatever stands between the words.

A word's *style* is the separator before it and its case. `word_order` codes those. Two streams have the rest:

choices  for each word whose case is LISTED, which of its term's listed spellings it has
tables   the separators, and the listed spellings as edits to their terms
"""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.codec.interner import Interner, Strings
    from repository.codec.memory import Arena, to_bytes
    from repository.codec.sorting import Sortable, sort
    from repository.native import (
        Buffer,
        Bytes,
        Longs,
        Numbers,
        Size,
        TermBuffer,
        low_bits,
        memcmp,
        memcpy,
        prefetch,
        u8,
        u32,
        u64,
    )
    from repository.text.dictionary import PageWords, TermDictionary
    from repository.text.tokeniser import fold

    Table: TypeAlias = cython.struct
    """The pointers of some Strings, copied out so that a loop can keep them in registers."""

LOWER = cython.declare(cython.const[u32], 0)
CAPITALISED = cython.declare(cython.const[u32], 1)
UPPER = cython.declare(cython.const[u32], 2)
LISTED = cython.declare(cython.const[u32], 3)
CASE_BITS = 2
# The edits that make a listed spelling of its term.
KEEP_REST = cython.declare(cython.const[Size], 0)
CAPITALISE = cython.declare(cython.const[Size], 1)
REPLACE = cython.declare(cython.const[Size], 2)

IMPLIED_SEPARATORS = 2  # Nothing, and a space. The table's are numbered after these.


class SpellingWriter:
    """Add every page, and `finish`. `tokens` are then as `WordOrder` takes them."""

    def __init__(self, dictionary: TermDictionary) -> None:
        self.tokens, self.choices, self.tables = BitWriter(), BitWriter(), BitWriter()
        self._dictionary, self.spellings, self.terms = dictionary, dictionary.spellings, dictionary.terms
        self.separators = Interner()
        self._arena = Arena()
        space = self._arena.buffer(1)
        space[0] = ord(" ")
        for size in range(IMPLIED_SEPARATORS):
            self.separators.intern(space, size)

    def add_page(self, words: PageWords) -> None:
        """Until `finish`, a token has its word's spelling plus one, and no case."""
        tokens = cython.cast(Longs, self.tokens.extend(8 * (words.count + 1)))
        words.starts[words.count] = words.size
        end: Size = 0
        for word in range(words.count + 1):
            gap: Size = words.starts[word] - end
            is_space: cython.bint = gap == 1 and words.text[end] == ord(" ")
            tokens[word] = (1 if is_space else self.separators.intern(words.text + end, gap)) << CASE_BITS
            if word < words.count:
                tokens[word] |= cython.cast(u64, words.spellings[word] + 1) << 32
                end = words.ends[word]

    def finish(self, ranks: Numbers) -> None:
        """`ranks` are the terms' places in the mixed list."""
        self.term_of = self._dictionary.term_of()
        self._case_of = self._arena.numbers(self.spellings.count)
        for spelling in range(self.spellings.count):
            term = self.term_of[spelling]
            word, size = self.spellings.data(spelling), self.spellings.size(spelling)
            self._case_of[spelling] = _case(word, size, self.terms.data(term), self.terms.size(term))
        self._write_separators()
        self._write_listed(ranks)
        tokens = cython.cast(Longs, self.tokens.data)
        for i in range(self.tokens.size // 8):
            if spelling := tokens[i] >> 32:
                case = self._case_of[spelling - 1]
                number: u64 = ranks[self.term_of[spelling - 1]] + 1
                tokens[i] = number << 32 | cython.cast(u32, tokens[i]) | min(case, LISTED)
                if case >= LISTED:
                    self.choices.varint(case - LISTED)

    def _write_separators(self) -> None:
        self.tables.varint(self.separators.strings.count - IMPLIED_SEPARATORS)
        for i in range(IMPLIED_SEPARATORS, self.separators.strings.count):
            self.tables.varint(self.separators.strings.size(i))
            self.tables.raw(self.separators.strings.data(i), self.separators.strings.size(i))

    def _write_listed(self, ranks: Numbers) -> None:
        """By term, and each term's in order of first use."""
        room = 2 * self.spellings.count * cython.sizeof(Sortable)
        listed = cython.cast(cython.pointer[Sortable], self._arena.allocate(room))
        count: Size = 0
        for spelling in range(self.spellings.count):
            if self._case_of[spelling] == LISTED:
                listed[count] = Sortable(ranks[self.term_of[spelling]], spelling)
                count += 1
        sort(listed, listed + count, count)
        self.tables.varint(count)
        last_rank: u64 = 0
        choice: u32 = 0
        for i in range(count):
            choice = choice if listed[i].key == last_rank else 0
            self._case_of[listed[i].number] += choice
            self.tables.varint(listed[i].key - last_rank)
            self._write_edits(listed[i].number)
            last_rank = listed[i].key
            choice += 1

    def _write_edits(self, spelling: Size) -> None:
        """Each says how many of the term's bytes to keep first, and whether it capitalises one or replaces some."""
        word, size = self.spellings.data(spelling), self.spellings.size(spelling)
        term, term_size = self.terms.data(self.term_of[spelling]), self.terms.size(self.term_of[spelling])
        folded = cython.declare(TermBuffer)
        at: Size = 0
        term_at: Size = 0
        while True:
            kept = term_at
            while length := _shared_character(word + at, size - at, term + term_at, term_size - term_at):
                at, term_at = at + length, term_at + length
            if at == size and term_at == term_size:
                break
            if at < size and term_at < term_size and word[at] == _upper(term[term_at]) != term[term_at]:
                self.tables.varint(2 * (term_at - kept) + CAPITALISE)
                at, term_at = at + 1, term_at + 1
                continue
            self.tables.varint(2 * (term_at - kept) + REPLACE)
            start, replaced = at, term_at
            while at < size and not _shared_character(word + at, size - at, term + term_at, term_size - term_at):
                length = _character_size(word + at, size - at)
                at, term_at = at + length, min(term_at + fold(word + at, length, folded), term_size)
            term_at = term_size if at == size else term_at
            self.tables.varint(term_at - replaced)
            self.tables.varint(at - start)
            self.tables.raw(word + start, at - start)
        self.tables.varint(KEEP_REST)


class SpellingReader:
    """Gives back the exact text of each page in turn. `terms`, sorted and numbered from 1, must be whole by then."""

    def __init__(self, choices: BitReader, tables: BitReader, terms: Strings) -> None:
        self._choices, self._tables = choices, tables
        self._terms, self._separators, self._listed = terms, Strings(), Strings()
        self._separators.add(cython.cast(Bytes, b""), 0)
        self._separators.add(cython.cast(Bytes, b" "), 1)
        self._arena = Arena()
        self._scratch = BitWriter()

    def read_tables(self, text_size: Size, has_edits: bool) -> None:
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
            self._scratch.clear()
            if has_edits:
                self._read_edits(term, unused)
            else:
                self._read_difference(term, unused)
            self._listed.add(self._scratch.data, self._scratch.size)
            self._first_listed[term + 1] += 1
            unused -= self._scratch.size
        for term in range(self._terms.count):
            self._first_listed[term + 1] += self._first_listed[term]

    def check_encoding(self) -> None:
        """Raise UnicodeDecodeError unless all that texts are made of is UTF-8, as they then are themselves."""
        strings: Strings
        for strings in self._terms, self._separators, self._listed:
            to_bytes(strings.joined.data, strings.joined.size).decode()

    def spell(self, tokens: Longs, text: Buffer, words: PageWords) -> None:
        """Write a page's text, and fill `words`, which have its size and count. `text` needs sixteen spare bytes."""
        words.text, size, count = text, words.size, words.count
        terms, starts, ends = words.terms, words.starts, words.ends
        separators, plain, listed = _table(self._separators), _table(self._terms), _table(self._listed)
        at: Size = 0
        for word in range(count):
            term: u32 = tokens[word] >> 32
            prefetch(plain.starts + (tokens[min(word + 8, count)] >> 32))
            prefetch(plain.joined + plain.starts[tokens[min(word + 4, count)] >> 32])
            if not term:
                self._tables.fail(b"a position has no word")
            start = self._copy(separators, self._separator(tokens[word]), text, at, size)
            case: u32 = low_bits(tokens[word], CASE_BITS)
            if case == LISTED:
                first: Size = self._first_listed[term]
                choice = self._choices.varint(self._first_listed[term + 1] - first - 1)
                at = self._copy(listed, first + choice, text, start, size)
            else:
                at = self._copy(plain, term, text, start, size)
                if case == UPPER:
                    for i in range(start, at):
                        text[i] = _upper(text[i])
                else:
                    initial = plain.joined[plain.starts[term]]
                    text[start] = initial - (initial - _upper(initial)) * case  # A branch would mispredict.
            terms[word], starts[word], ends[word] = term, start, at
        if self._copy(separators, self._separator(tokens[count]), text, at, size) != size:
            self._tables.fail(b"a page's text is shorter than it says")

    def _separator(self, token: u64) -> Size:
        number: Size = cython.cast(u32, token) >> CASE_BITS
        if number >= self._separators.count:
            self._tables.fail(b"a number is out of range")
        return number

    def _read_edits(self, number: Size, limit: Size) -> None:
        term, left = self._terms.data(number), self._terms.size(number)
        while (edit := self._tables.varint(2 * left + REPLACE)) != KEEP_REST:
            kept = (edit - CAPITALISE) >> 1
            self._scratch.raw(term, kept)
            if edit - 2 * kept == REPLACE:
                passed = kept + self._tables.varint(left - kept)
                size = self._tables.varint(limit - self._scratch.size)
                self._scratch.raw(self._tables.raw(size), size)
            elif kept < left:
                passed = kept + 1
                self._scratch.extend(1)[0] = _upper(term[kept])
            else:
                self._tables.fail(b"a spelling has a letter that its term lacks")
            term, left = term + passed, left - passed
        self._scratch.raw(term, left)
        if self._scratch.size > limit:
            self._tables.fail(b"its spellings are larger than its text")

    def _read_difference(self, term: Size, limit: Size) -> None:
        """Before version 3: how much of the term's start and end is kept, and what stands between them."""
        size = self._terms.size(term)
        head = self._tables.varint(min(size, limit))
        tail = self._tables.varint(min(size, limit) - head)
        middle = self._tables.varint(limit - head - tail)
        self._scratch.raw(self._terms.data(term), head)
        self._scratch.raw(self._tables.raw(middle), middle)
        self._scratch.raw(self._terms.data(term) + (size - tail), tail)

    def _copy(self, table: Table, number: Size, text: Buffer, at: Size, end: Size) -> Size:
        bounds = table.starts + number
        size: Size = bounds[1] - bounds[0] - 1
        if size > end - at:
            self._tables.fail(b"a page's text is longer than it says")
        if size <= 16:  # One move, into the spare bytes if need be.
            memcpy(text + at, table.joined + bounds[0], 16)
        else:
            memcpy(text + at, table.joined + bounds[0], size)
        return at + size


def _character_size(text: Bytes, size: Size) -> Size:
    length: Size = 1
    while length < size and text[length] & 0xC0 == 0x80:
        length += 1
    return length


def _shared_character(word: Bytes, size: Size, term: Bytes, term_size: Size) -> Size:
    """The size of the first character if both start with it, or else 0."""
    length = _character_size(word, size)
    return length if length <= min(size, term_size) and not memcmp(word, term, length) else 0


def _table(strings: Strings) -> Table:
    return Table(strings.joined.data, cython.cast(Longs, strings.starts.data))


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
    return byte - 0x20 * (cython.cast(u8, byte - ord("a")) < 26)
