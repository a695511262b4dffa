# cython: infer_types=True, cdivision=True
"""The mixed-list codec: postings in order of term and page, cut into blocks of 128 whatever the term boundaries.

The postings of one term within a block are a *run*. A block is written to three streams:

letters    its first term in full, and what each later term does not share with the one before
numbers    the shape of its runs, then their pages, then the postings' counts and fields
places     the postings' positions

A batch keeps the first two apart, so that each compresses in its own way, and has a shorter code for positions. A
segment makes all three one, so that a block is one stretch of the file.
"""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter, rice_width
    from repository.native import (
        Buffer,
        Bytes,
        Doubles,
        Numbers,
        Size,
        TermBuffer,
        bit_length,
        compare,
        memcmp,
        memcpy,
        prefetch,
        u32,
        u64,
    )
    from repository.text.tokeniser import MAX_TERM_BYTES

    Postings: TypeAlias = cython.struct
    """Some postings, copied out of their blocks."""

BLOCK_BITS = 7
BLOCK_POSTINGS = 1 << BLOCK_BITS
SHORT_RUN = 8  # Shorter runs take their Rice width from the number of pages, and do not store it.
LOCATED_AHEAD = 24  # Locate so many postings more than asked, since reading their pages' sizes together is faster.

# A posting's fields say where in the page the term occurs.
NAVIGATION_THIRDS = 0b11  # How many thirds of its occurrences are in navigation.
IN_HEADING = 1 << 2
IN_TITLE = 1 << 3
IN_URL = 1 << 4
FIELDS = {"": 0, "title": IN_TITLE, "url": IN_URL}

# Each block's peak is stored under these weights, so a change to them is a new segment format.
NAVIGATION_WEIGHT = 0.2
_LOSS_A_THIRD = (1 - NAVIGATION_WEIGHT) / 3
HEADING_WEIGHT = 1.0
URL_WEIGHT = 1.0
TITLE_WEIGHT = 0.25
TITLE_FACTOR = 3.0  # A page is about the words of its title, so wherever they occur they count this many times.
LENGTH_SHARE = 0.5  # BM25's b
PEAK_STEPS = 32


def strength(count: u32, fields: u32, length: u32, average: float) -> float:
    """BM25F's weighted term frequency. A long page dilutes the count, but not what the fields add."""
    weighted: float = count * (1 - _LOSS_A_THIRD * (fields & NAVIGATION_THIRDS))
    weighted *= average / ((1 - LENGTH_SHARE) * average + LENGTH_SHARE * length)
    weighted += HEADING_WEIGHT * (fields & IN_HEADING != 0) + URL_WEIGHT * (fields & IN_URL != 0)
    return (weighted + TITLE_WEIGHT) * TITLE_FACTOR if fields & IN_TITLE else weighted


def weigh(postings: Postings, lengths: Numbers, average: float, strengths: Doubles) -> None:
    for i in range(postings.count):
        strengths[i] = strength(postings.counts[i], postings.fields[i], lengths[postings.pages[i]], average)


class ListWriter:
    """Takes postings in order. For each, write its positions to `positions` and then call `add`."""

    if not cython.compiled:
        _size: Size
        _runs: Size
        _term: Buffer
        _last_term: Buffer
        _last_term_size: Size
        _run_lengths: Numbers
        _shared: Numbers
        _suffix_sizes: Numbers
        _pages: Numbers
        _counts: Numbers
        _fields: Numbers

    def __init__(self, letters: BitWriter, numbers: BitWriter, places: BitWriter, page_count: u32) -> None:
        self._letters, self._numbers, self._places = letters, numbers, places
        self._page_count = page_count
        self._suffixes = BitWriter()
        self.positions = BitWriter()
        self._offsets, self._first_pages, self._peaks = BitWriter(), BitWriter(), BitWriter()
        self.total = 0
        self.flushed = 0  # Bytes that the caller has taken out of the streams.

    def keep_directory(self, lengths: Numbers, average: float) -> None:
        """Record each block's offset, first page and peak strength, for a segment whose pages have these lengths."""
        self._lengths = lengths
        self._average = average

    def start_term(self, term: Bytes, size: Size) -> None:
        """Naming the same term again changes nothing, and a term that gets no posting leaves no trace."""
        if size != self._term_size or memcmp(self._term, term, size):
            memcpy(self._term, term, size)
            self._term_size: Size = size
            self._term_is_new = True

    def add(self, page: u32, count: u32, fields: u32) -> None:
        if self._term_is_new or not self._size:
            self._start_run()
        else:
            self._run_lengths[self._runs - 1] += 1
        self._pages[self._size] = page
        self._counts[self._size] = count - 1
        self._fields[self._size] = fields
        self._size += 1
        if self._size == BLOCK_POSTINGS:
            self._write_block()

    def copy(self, block: PostingBlock, index: Size, page: u32, fields: u32) -> None:
        """Add a posting of another list, whose positions need no decoding."""
        start = block.position_starts[index]
        self.positions.copy(block.places.data, start, block.position_starts[index + 1] - start)
        self.add(page, block.counts[index], fields)

    def finish(self) -> None:
        if self._size:
            self._write_block()
        self._offsets.long(self.flushed + self._letters.size)

    def directory(self) -> dict[str, bytes]:
        """The directory's columns, as 64-bit values."""
        return {"offsets": self._offsets.take(), "first_pages": self._first_pages.take(), "peaks": self._peaks.take()}

    def _start_run(self) -> None:
        shared: Size = 0
        if self._runs:
            while shared < min(self._last_term_size, self._term_size) and self._last_term[shared] == self._term[shared]:
                shared += 1
        self._suffixes.raw(self._term + shared, self._term_size - shared)
        self._shared[self._runs] = shared
        self._suffix_sizes[self._runs] = self._term_size - shared - 1
        self._run_lengths[self._runs] = 0
        self._runs += 1
        memcpy(self._last_term, self._term, MAX_TERM_BYTES)
        self._last_term_size = self._term_size
        self._term_is_new = False

    def _enter_in_directory(self) -> None:
        if self._lengths:
            peak = 0.0
            for i in range(self._size):
                length = self._lengths[self._pages[i]]
                peak = max(peak, strength(self._counts[i] + 1, self._fields[i], length, self._average))
            self._offsets.long(self.flushed + self._letters.size)
            self._first_pages.long(self._pages[0])
            self._peaks.long(cython.cast(u64, peak * PEAK_STEPS) + 1)

    def _write_block(self) -> None:
        self._enter_in_directory()
        key_size: Size = self._suffix_sizes[0] + 1
        self._letters.varint(key_size)
        self._letters.raw(self._suffixes.data, key_size)
        self._numbers.bits(self._runs - 1, BLOCK_BITS)
        self._numbers.column(self._run_lengths, self._runs - 1)
        self._numbers.column(self._shared + 1, self._runs - 1)
        self._numbers.column(self._suffix_sizes + 1, self._runs - 1)
        self._numbers.align()
        self._letters.raw(self._suffixes.data + key_size, self._suffixes.size - key_size)

        first: Size = 0
        for run in range(self._runs):
            self._write_pages(self._pages + first, self._run_lengths[run] + 1)
            first += self._run_lengths[run] + 1
        self._write_counts()
        self.positions.align()
        self._places.raw(self.positions.data, self.positions.size)

        self._runs = 0
        self._suffixes.clear()
        self.positions.clear()

    def _write_counts(self) -> None:
        self._numbers.column(self._counts, self._size)
        self._numbers.column(self._fields, self._size)
        self._numbers.align()
        self.total += self._size
        self._size = 0

    def _write_pages(self, pages: Numbers, count: Size) -> None:
        """The first page in full, and the gaps to the others."""
        self._numbers.bits(pages[0], bit_length(self._page_count - 1))
        for i in range(count - 1, 0, -1):
            pages[i] -= pages[i - 1] + 1
        if count >= SHORT_RUN:
            self._numbers.column(pages + 1, count - 1)
        elif count > 1:
            self._numbers.rice(pages + 1, count - 1, rice_width(self._page_count - pages[0], count + 1))


class PostingBlock:
    """Decodes a block in the order of the methods below, as far as the caller needs, and checks what it decodes."""

    if not cython.compiled:
        words: Numbers
        """Each page's number of words. The owner sets it before positions are read."""
        lengths: Numbers
        """The same for their lengths, before postings are weighed."""
        number: Size
        stage: Size
        """Which block of a segment's list this is, and how far it is decoded: see `MixedList.decode`."""
        term: Buffer
        run_starts: Numbers
        _shared: Numbers
        _suffix_sizes: Numbers
        pages: Numbers
        counts: Numbers
        fields: Numbers
        position_starts: Numbers

    def __init__(self, letters: BitReader, numbers: BitReader, places: BitReader, page_count: u32) -> None:
        self.letters, self.numbers, self.places = letters, numbers, places
        self.page_count = page_count

    def read_terms(self, size: Size) -> None:
        """Begin a block of `size` postings: find its runs, and leave the first one's term in `term`."""
        self.size = size
        self.term_size = self.letters.varint(MAX_TERM_BYTES)
        memcpy(self.term, self.letters.raw(self.term_size), self.term_size)
        self.runs = self.numbers.bits(BLOCK_BITS) + 1
        self.numbers.column(self.run_starts + 1, self.runs - 1)
        self.numbers.column(self._shared + 1, self.runs - 1)
        self.numbers.column(self._suffix_sizes + 1, self.runs - 1)
        self.numbers.align()
        start: u64 = 0
        letters: u64 = 0
        longest: u64 = 0
        for run in range(1, self.runs):
            start += cython.cast(u64, self.run_starts[run]) + 1
            self.run_starts[run] = start
            letters += cython.cast(u64, self._suffix_sizes[run]) + 1
            longest = max(longest, cython.cast(u64, self._shared[run]) + self._suffix_sizes[run] + 1)
        if start >= cython.cast(u64, size) or longest > cython.cast(u64, MAX_TERM_BYTES) or not self.term_size:
            self.numbers.fail(b"a block's terms do not fit it")
        self.run_starts[self.runs] = size
        self._suffix = self.letters.raw(letters)

    def next_term(self, run: Size) -> None:
        """Turn `term` from the term of the run before into this run's."""
        shared: Size = self._shared[run]
        size: Size = self._suffix_sizes[run] + 1
        if shared > self.term_size or (shared < self.term_size and self._suffix[0] <= self.term[shared]):
            self.letters.fail(b"its terms are out of order")
        memcpy(self.term + shared, self._suffix, size)
        self.term_size = shared + size
        self._suffix += size

    def read_pages(self) -> None:
        for run in range(self.runs):
            pages = self.pages + self.run_starts[run]
            count: Size = self.run_starts[run + 1] - self.run_starts[run]
            page: u64 = self.numbers.bits(bit_length(self.page_count - 1))
            pages[0] = page
            if count >= SHORT_RUN:
                self.numbers.column(pages + 1, count - 1)
            elif count > 1 and page < self.page_count:
                self.numbers.rice(pages + 1, count - 1, rice_width(self.page_count - page, count + 1))
            for i in range(1, count):
                page += cython.cast(u64, pages[i]) + 1
                pages[i] = page
            if page >= self.page_count:
                self.numbers.fail(b"a posting names no page")

    def read_counts(self) -> None:
        self.numbers.column(self.counts, self.size)
        self.numbers.column(self.fields, self.size)
        self.numbers.align()
        for i in range(self.size):
            self.counts[i] += 1
        self.position_starts[0] = self.places.at
        self._located = 0

    def locate_positions(self, count: Size) -> None:
        """Find the bits between which the positions of the first `count` postings lie."""
        done = self._located
        if count > done:
            self._located = min(self.size, count + LOCATED_AHEAD)
            starts = self.position_starts + done
            self.places.locate(self.counts + done, self.pages + done, self.words, starts, self._located - done)

    def pass_positions(self) -> None:
        """Locate all positions, and leave the streams at the next block."""
        self.locate_positions(self.size)
        self.places.at = self.position_starts[self.size]
        self.places.align()

    def read_positions(self, index: Size, positions: Numbers) -> None:
        """Decode the positions of a posting that `locate_positions` has reached."""
        end = self.places.at
        self.places.at = self.position_starts[index]
        self.places.positions(positions, self.counts[index], self.words[self.pages[index]])
        self.places.at = end

    def copy_out(self, indexes: Numbers, count: Size, out: cython.pointer[Postings]) -> None:
        """Append some postings to `out`, and prefetch their pages' lengths for `weigh`."""
        pages, counts, fields = out.pages + out.count, out.counts + out.count, out.fields + out.count
        for i in range(count):
            index = indexes[i]
            prefetch(self.lengths + self.pages[index])
            pages[i], counts[i], fields[i] = self.pages[index], self.counts[index], self.fields[index]
        out.count += count

    def strength(self, index: Size, average: float) -> float:
        return strength(self.counts[index], self.fields[index], self.lengths[self.pages[index]], average)


class Scanner:
    """Walks a whole list, a run at a time: the postings from `first` up to `last` in `block`.

    If the block has no `words`, the list has no positions.
    """

    def __init__(self, block: PostingBlock, postings: Size) -> None:
        self.block = block
        self._unread = postings
        self._run = 0

    def next_run(self) -> bool:
        """Move on, unless the list is at its end."""
        if self._run + 1 < self.block.runs:
            self._run += 1
            self.block.next_term(self._run)
            self.term_is_new = True
        elif self._unread:
            self._next_block()
        else:
            return False
        self.first = self.block.run_starts[self._run]
        self.last = self.block.run_starts[self._run + 1]
        return True

    def _next_block(self) -> None:
        last_term = cython.declare(TermBuffer)
        last_size = self.block.term_size
        last_page = self.block.pages[BLOCK_POSTINGS - 1]
        memcpy(last_term, self.block.term, last_size)
        self._read_block()
        order = compare(last_term, last_size, self.block.term, self.block.term_size)
        if order > 0 or (order == 0 and self.block.pages[0] <= last_page):
            self.block.letters.fail(b"its blocks are out of order")
        self.term_is_new = order < 0
        self._unread -= self.block.size
        self._run = 0

    def _read_block(self) -> None:
        self.block.read_terms(min(self._unread, BLOCK_POSTINGS))
        self.block.read_pages()
        self.block.read_counts()
        if self.block.words:
            self.block.pass_positions()
