# cython: infer_types=True, cdivision=True
"""The repository's half of the wire format: from a batch's streams, which nobody vouches for, to a segment's parts."""

from __future__ import annotations

from array import array

import cython

from repository.format.outline import STREAMS as OUTLINE_STREAMS

if not cython.compiled:
    from repository.format.bits import Reader, Writer
    from repository.format.blocks import NAVIGATION_THIRDS, Block, ListWriter, Scanner
    from repository.format.interner import Strings, hash_bytes
    from repository.format.memory import Arena, View, to_bytes
    from repository.format.outline import OutlineReader, OutlineWriter
    from repository.format.spelling import SpellingReader
    from repository.format.survey import Survey
    from repository.native import Size, u32, u64

STREAMS = 6 + OUTLINE_STREAMS
FOLDING_GROWTH = 8  # No term is this many times the size of its word.
_ROW = (
    "texts.starts",
    "outlines.starts",
    "passages.starts",
    "words",
    "length",
    "title_words",
    "text_words",
    "title_hash",
    "signature_low",
    "signature_high",
    "prose_start",
)


class Restorer:
    """Takes, for each page, the size of its text, that size with its URL's words, and its number of words.

    The caller has checked that these are within the limits. Each stream must have eight spare bytes after it.
    """

    def __init__(self, name: str, streams: list[memoryview], pages: list[tuple[int, int, int]], postings: Size) -> None:
        self._views = [View(stream) for stream in streams]
        self._readers = [Reader(name) for _ in streams]
        self._posting_count = postings
        self._pages = len(pages)
        self._arena = Arena()
        self._text_sizes = self._arena.numbers(self._pages)
        self._sizes = self._arena.numbers(self._pages)
        self._words = self._arena.numbers(self._pages)
        self._lengths = self._arena.numbers(self._pages)
        self._first_words = self._arena.numbers(self._pages + 1)
        self._size = 0
        for page in range(self._pages):
            self._text_sizes[page], self._sizes[page], self._words[page] = pages[page]
            self._first_words[page + 1] = self._first_words[page] + self._words[page]
            self._size += self._sizes[page]
        most_words = max([words for _, _, words in pages])
        self._survey = Survey(max([size for _, size, _ in pages]), most_words)
        self._positions = self._arena.numbers(most_words)
        self._term_at = self._arena.numbers(self._first_words[self._pages])
        self._fields_at = self._arena.buffer(self._first_words[self._pages])
        self._terms = Strings()
        self._terms.add(self._fields_at, 0)  # Term 0 stands for none.
        self.texts, self.outlines, self.passages = Writer(), Writer(), Writer()
        self.blocks, self._rows = Writer(), Writer()
        self.postings = ListWriter(self.blocks, self.blocks, self.blocks, self._pages)

    def run(self) -> dict[str, array[int]]:
        """Fill `texts`, `outlines`, `passages` and `blocks`, and return the pages' columns."""
        scanner = self._scan()
        spelling = SpellingReader(self._readers[3], self._readers[4], self._readers[5], self._terms)
        outline = OutlineReader(self._readers[6:])
        copy = OutlineWriter([self.outlines] * OUTLINE_STREAMS)
        with cython.nogil:
            self._place_terms(scanner)
            spelling.read_tables(self._size)
            self._restore_pages(spelling, outline, copy)
        for reader in self._readers:
            cython.cast(Reader, reader).finish()
        to_bytes(self._terms.joined.data, self._terms.joined.size).decode()

        scanner = self._scan()
        with cython.nogil:
            self._write_postings(scanner)
        rows = array("Q", self._rows.take())
        columns = {name: rows[number :: len(_ROW)] for number, name in enumerate(_ROW)}
        columns["texts.starts"].append(self.texts.size)
        columns["outlines.starts"].append(self.outlines.size)
        columns["passages.starts"].append(self.passages.size)
        return columns

    def _scan(self) -> Scanner:
        view: View
        for number, view in enumerate(self._views):
            cython.cast(Reader, self._readers[number]).open(view.data, view.size)
        block = Block(self._readers[0], self._readers[1], self._readers[2], self._pages)
        block.words = self._words
        return Scanner(block, self._posting_count)

    def _place_terms(self, scanner: Scanner) -> None:
        """Find the term of every word. Each position must be claimed exactly once."""
        placed: Size = 0
        while scanner.next_run():
            if scanner.term_is_new:
                self._terms.add(scanner.block.term, scanner.block.term_size)
                if self._terms.joined.size > FOLDING_GROWTH * self._size:
                    scanner.block.letters.fail(b"its terms are larger than its text")
            for i in range(scanner.first, scanner.last):
                term_at = self._term_at + self._first_words[scanner.block.pages[i]]
                scanner.block.read_positions(i, self._positions)
                for occurrence in range(scanner.block.counts[i]):
                    if term_at[self._positions[occurrence]]:
                        scanner.block.places.fail(b"two words have one position")
                    term_at[self._positions[occurrence]] = self._terms.count - 1
                placed += scanner.block.counts[i]
        if placed != self._first_words[self._pages]:
            scanner.block.places.fail(b"a position has no word")

    def _restore_pages(self, spelling: SpellingReader, outline: OutlineReader, copy: OutlineWriter) -> None:
        hashes = self._arena.longs(self._terms.count)
        for term in range(1, self._terms.count):
            hashes[term] = hash_bytes(self._terms.data(term), self._terms.size(term), 0)
        self.texts.reserve(self._size)
        for page in range(self._pages):
            terms = self._term_at + self._first_words[page]
            fields = self._fields_at + self._first_words[page]
            words = self._words[page]
            text_size = self._text_sizes[page]
            spelling.spell(terms, words, self._survey.text, self._sizes[page], self._survey.starts, self._survey.ends)
            outline.read(text_size)
            self._survey.mark(words, text_size, outline, fields)
            self._survey.sign(terms, hashes, fields)
            self._lengths[page] = self._survey.length

            self._rows.long(self.texts.size)  # A row has the values of _ROW, in its order.
            self._rows.long(self.outlines.size)
            self._rows.long(self.passages.size)
            self._rows.long(words)
            self._rows.long(self._survey.length)
            self._rows.long(self._survey.title_words)
            self._rows.long(self._survey.text_words)
            self._rows.long(self._survey.title_hash)
            self._rows.raw(self._survey.signature, 16)
            self._survey.write_passages(outline, self.passages)
            self._rows.long(self._survey.prose_start)
            self.texts.raw(self._survey.text, text_size)
            copy.write(outline.spans, outline.span_count, outline.links, outline.link_count, text_size)

    def _write_postings(self, scanner: Scanner) -> None:
        """Write the same postings again, now with their fields."""
        total: u64 = 0
        for page in range(self._pages):
            total += self._lengths[page]
        self.postings.keep_directory(self._lengths, cython.cast(cython.double, total) / self._pages)
        while scanner.next_run():
            self.postings.start_term(scanner.block.term, scanner.block.term_size)
            for i in range(scanner.first, scanner.last):
                scanner.block.read_positions(i, self._positions)
                fields = self._fields(scanner.block.pages[i], scanner.block.counts[i])
                self.postings.copy(scanner.block, i, scanner.block.pages[i], fields)
        self.postings.finish()

    def _fields(self, page: u32, count: u32) -> u32:
        fields_at = self._fields_at + self._first_words[page]
        fields: u32 = 0
        in_navigation: u32 = 0
        for occurrence in range(count):
            fields |= fields_at[self._positions[occurrence]]
            in_navigation += fields_at[self._positions[occurrence]] & 1
        return fields & ~NAVIGATION_THIRDS | (3 * in_navigation + count // 2) // count
