# cython: infer_types=True
"""The gateway's half of the wire format: from pages' texts to postings and spellings."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.format.bits import Writer
    from repository.format.blocks import ListWriter
    from repository.format.interner import LOT
    from repository.format.memory import Arena, View
    from repository.format.spelling import SpellingWriter
    from repository.native import Bytes, Longs, Numbers, Size, u32, u64
    from repository.text.tokeniser import next_words

    Lot = Numbers


def invert(texts: list[bytes]) -> tuple[list[int], int, list[bytes]]:
    """Each text's number of words, the number of postings, and the six streams that `Restorer` reads."""
    joined = View(b"".join([*texts, bytes(8)]))
    letters, numbers, places = Writer(), Writer(), Writer()
    inverter = _Inverter(ListWriter(letters, numbers, places, len(texts)), len(texts), joined.size)
    sizes = inverter.arena.numbers(inverter.pages)
    for page in range(inverter.pages):
        sizes[page] = len(texts[page])
    with cython.nogil:
        text = joined.data
        for page in range(inverter.pages):
            inverter.tokenise(page, text, sizes[page])
            text += sizes[page]
        inverter.spelling.fold_spellings()
        inverter.write_styles()
        inverter.write_postings()
    streams = letters, numbers, places, inverter.spelling.styles, inverter.spelling.choices, inverter.spelling.tables
    words = [inverter.words[page] for page in range(inverter.pages)]
    return words, inverter.postings.total, [stream.take() for stream in streams]


class _Inverter:
    def __init__(self, postings: ListWriter, pages: Size, text_size: Size) -> None:
        self.arena = Arena()
        self.spelling = SpellingWriter()
        self.postings = postings
        self.pages = pages
        self.words = self.arena.numbers(pages)
        self.last_separators = self.arena.numbers(pages)
        # For each word of the batch: how it is spelt, and what stands before it.
        self.total = 0
        self.spellings = self.arena.numbers(text_size)
        self.separators = self.arena.numbers(text_size)

    def tokenise(self, page: Size, text: Bytes, size: Size) -> None:
        starts = cython.declare(Lot)
        ends = cython.declare(Lot)
        at: Size = 0
        count = LOT
        while count == LOT:
            count = next_words(text, at, size, starts, ends, LOT)
            self.spelling.spellings.intern_all(text, starts, ends, count, self.spellings + self.total)
            for i in range(count):
                self.separators[self.total + i] = self.spelling.separator(text + at, starts[i] - at)
                at = ends[i]
            self.total += count
            self.words[page] += count
        self.last_separators[page] = self.spelling.separator(text + at, size - at)

    def write_styles(self) -> None:
        word: Size = 0
        for page in range(self.pages):
            for _ in range(self.words[page]):
                self.spelling.write_word(self.separators[word], self.spellings[word])
                word += 1
            self.spelling.write_end(self.last_separators[page])

    def write_postings(self) -> None:
        """Sort the words' places by term, with a counting sort, and write them."""
        terms = self.spelling.terms.strings.count
        term_of = self.spelling.term_of
        ends = self.arena.numbers(terms)
        for word in range(self.total):
            ends[term_of[self.spellings[word]]] += 1
        start: u32 = 0
        for rank in range(terms):
            term = self.spelling.order[rank]
            ends[term], start = start, start + ends[term]

        places = self.arena.longs(self.total)
        spellings = self.spellings
        for page in range(self.pages):
            for position in range(self.words[page]):
                term = term_of[spellings[position]]
                places[ends[term]] = cython.cast(u64, page) << 32 | position
                ends[term] += 1
            spellings += self.words[page]

        start = 0
        for rank in range(terms):
            term = self.spelling.order[rank]
            self.write_term(term, places + start, ends[term] - start, self.separators)  # Those are written by now.
            start = ends[term]
        self.postings.finish()

    def write_term(self, term: Size, places: Longs, count: Size, positions: Numbers) -> None:
        self.postings.start_term(self.spelling.terms.strings.data(term), self.spelling.terms.strings.size(term))
        found: u32 = 0
        for i in range(count):
            page: u32 = places[i] >> 32
            positions[found] = cython.cast(u32, places[i])
            found += 1
            if i + 1 == count or places[i + 1] >> 32 != page:
                self.postings.positions.positions(positions, found, self.words[page])
                self.postings.add(page, found, 0)
                found = 0
