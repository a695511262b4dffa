# cython: infer_types=True
"""The gateway's half of the wire format: from pages' texts to postings, the order of their words, and spellings."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.memory import Arena
    from repository.codec.range_coder import RangeCoder
    from repository.native import Longs, Size
    from repository.segment.blocks import ListWriter
    from repository.segment.inversion import Inverter
    from repository.text.dictionary import PageWords, TermDictionary
    from repository.wire.spelling import SpellingWriter
    from repository.wire.word_order import WordOrder


def encode_texts(texts: list[bytes], paths: list[bytes], version: int) -> tuple[list[int], int, list[bytes]]:
    """From each page's text and path: its number of words, the number of postings, and the first five streams."""
    pages: Size = len(texts)
    arena, dictionary, words = Arena(), TermDictionary(texts, paths), PageWords()
    inverter, spelling = Inverter(dictionary.terms), SpellingWriter(dictionary)
    letters, numbers, order = BitWriter(), BitWriter(), BitWriter()
    postings = ListWriter(letters, numbers, BitWriter(), pages)
    counts = arena.numbers(pages)
    with cython.nogil:
        for page in range(pages):
            dictionary.read(page, words)
            inverter.add_page(words.terms, cython.NULL, words.count)
            spelling.add_page(words)
            counts[page] = words.count
        inverter.sort()
        inverter.write(postings)
        spelling.finish(inverter.ranks)

    word_counts = [counts[page] for page in range(pages)]
    coder = RangeCoder(order)
    model = WordOrder(coder, word_counts, version)
    with cython.nogil:
        for number in range(inverter.count):
            posting = inverter.posting(number)
            model.add_posting(inverter.ranks[posting.term] + 1, posting.page, posting.count)
        model.start(dictionary.terms.count + 1, cython.cast(Longs, spelling.tokens.data))
        for page in range(pages):
            model.code_page(page)
        coder.finish()
    streams = letters, numbers, order, spelling.choices, spelling.tables
    return word_counts, postings.total, [stream.take() for stream in streams]
