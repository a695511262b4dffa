# cython: infer_types=True, cdivision=True
"""The repository's half of the wire format: from a batch's streams, which are untrusted, to its pages' words."""

from __future__ import annotations

from itertools import accumulate, pairwise

import cython

from repository.segment.outline import STREAMS as OUTLINE_STREAMS

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.codec.interner import Strings
    from repository.codec.memory import Arena, View, to_bytes
    from repository.codec.range_coder import RangeCoder
    from repository.native import Bytes, Size, u64
    from repository.segment.blocks import PostingBlock, Scanner
    from repository.segment.builder import SegmentBuilder
    from repository.segment.outline import OutlineReader
    from repository.text.dictionary import PageWords
    from repository.wire.spelling import SpellingReader
    from repository.wire.word_order import WordOrder

STREAMS = {1: 6 + OUTLINE_STREAMS, 2: 5 + OUTLINE_STREAMS, 3: 5 + OUTLINE_STREAMS}
"""By version. The first had positions in its mixed list and a stream of styles, in place of the word order."""
FOLDING_GROWTH = 8  # No term is this many times the size of its word.


class BatchDecoder:
    """Takes, for each page, the size of its text, that size with its URL's words, and its number of words.

    The caller has checked that these are within the limits. Each stream must have eight spare bytes after it.
    """

    def __init__(
        self, name: str, version: int, streams: list[memoryview], pages: list[tuple[int, int, int]], postings: Size
    ) -> None:
        self._version = version
        self._views = [View(stream) for stream in streams]
        self._readers = [BitReader(name) for _ in streams]
        view: View
        for number, view in enumerate(self._views):
            cython.cast(BitReader, self._readers[number]).open(view.data, view.size)
        self._pages = len(pages)
        self._arena = Arena()
        self._text_sizes = self._arena.numbers(self._pages)
        self._sizes = self._arena.numbers(self._pages)
        self._words = self._arena.numbers(self._pages)
        self._first_tokens = self._arena.numbers(self._pages + 1)
        self._size = 0
        for page in range(self._pages):
            self._text_sizes[page], self._sizes[page], self._words[page] = pages[page]
            self._first_tokens[page + 1] = self._first_tokens[page] + self._words[page] + 1
            self._size += self._sizes[page]
        self._tokens = self._arena.longs(self._first_tokens[self._pages])
        self._page = PageWords()
        self._page.reserve(max([words for _, _, words in pages]))
        self._terms = Strings()
        self._terms.add(cython.cast(Bytes, b""), 0)  # Term 0 stands for none.

        self._block = PostingBlock(self._readers[0], self._readers[1], self._readers[2], self._pages)
        self._scanner = Scanner(self._block, postings)
        if version == 1:
            self._block.words, self._styles = self._words, self._readers[3]
        else:
            self._order = WordOrder(RangeCoder(self._readers[2]), [words for _, _, words in pages], version)
        self._spelling = SpellingReader(
            self._readers[-OUTLINE_STREAMS - 2], self._readers[-OUTLINE_STREAMS - 1], self._terms
        )
        self._outline = OutlineReader(self._readers[-OUTLINE_STREAMS:])

    def run(self) -> tuple[SegmentBuilder, list[bytes]]:
        """The finished builder, and the texts. Raises UnicodeDecodeError unless those are UTF-8."""
        builder, texts = SegmentBuilder(self._terms, self._pages), BitWriter()
        with cython.nogil:
            self._read_postings()
            self._spelling.read_tables(self._size, self._version >= 3)
            texts.reserve(self._size)
            if self._order is not None:
                self._order.start(self._terms.count, self._tokens)
            for page in range(self._pages):
                self._restore_page(page, builder, texts)
            builder.finish()
        for reader in self._readers:
            cython.cast(BitReader, reader).finish()
        self._spelling.check_encoding()
        bounds = accumulate([self._text_sizes[page] for page in range(self._pages)], initial=0)
        return builder, [
            to_bytes(texts.data + cython.cast(Size, start), end - start) for start, end in pairwise(bounds)
        ]

    def _read_postings(self) -> None:
        while self._scanner.next_run():
            if self._scanner.term_is_new:
                self._terms.add(self._block.term, self._block.term_size)
                if self._terms.joined.size > FOLDING_GROWTH * self._size:
                    self._block.letters.fail(b"its terms are larger than its text")
            for i in range(self._scanner.first, self._scanner.last):
                if self._order is None:
                    self._place(i)
                elif not self._order.add_posting(self._terms.count - 1, self._block.pages[i], self._block.counts[i]):
                    self._block.numbers.fail(b"a page has more postings than words")

    def _place(self, posting: Size) -> None:
        """For version 1."""
        tokens, positions = self._tokens + self._first_tokens[self._block.pages[posting]], self._page.starts
        self._block.read_positions(posting, positions)
        for i in range(self._block.counts[posting]):
            if tokens[positions[i]]:
                self._block.places.fail(b"two words have one position")
            tokens[positions[i]] = cython.cast(u64, self._terms.count - 1) << 32

    def _restore_page(self, page: Size, builder: SegmentBuilder, texts: BitWriter) -> None:
        tokens, text_size = self._tokens + self._first_tokens[page], self._text_sizes[page]
        if self._order is None:
            for word in range(self._words[page] + 1):
                tokens[word] |= self._styles.varint(1 << 31)
        elif not self._order.code_page(page):
            self._block.numbers.fail(b"a page's counts do not add up to its words")
        text = texts.data + texts.size  # The next page overwrites this one's URL.
        self._page.size, self._page.text_size, self._page.count = self._sizes[page], text_size, self._words[page]
        self._spelling.spell(tokens, text, self._page)
        if text_size < self._sizes[page] and text[text_size] & 0xC0 == 0x80:
            self._block.letters.fail(b"its text is not UTF-8")
        texts.size += text_size
        self._outline.read(text_size)
        spans, span_count = self._outline.spans, self._outline.span_count
        builder.add_page(self._page, spans, span_count, self._outline.links, self._outline.link_count)
