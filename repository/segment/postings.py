# cython: infer_types=True, cdivision=True
"""A segment's mixed list: finding terms in it, and merging it with others.

Postings are numbered through the whole list. Every block but the last is full, so a term is just a range of numbers,
whose length is the number of pages that have it.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import cython

from repository.codec.file import WRITE_BYTES

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.codec.columns import Column
    from repository.codec.file import SectionFile
    from repository.codec.memory import Arena, View, to_bytes
    from repository.native import Bytes, Numbers, Size, compare, prefetch, u64
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, ListWriter, PostingBlock, Scanner

# How far a block has been decoded.
PAGES = 1
COUNTS = 2
MAX_SPARE_BLOCKS = 1024
HEAD_LINES, LINE_BYTES = 4, 64  # Cache lines to prefetch: about a block without its positions.

_spare_blocks: list[PostingBlock] = []


def recycle(blocks: Sequence[PostingBlock]) -> None:
    """Keep blocks for reuse. A query needs dozens, and allocating one costs more than decoding it."""
    if len(_spare_blocks) < MAX_SPARE_BLOCKS:
        _spare_blocks.extend(blocks)


class TermFilter:
    """Picks terms before they become Python objects. This one takes those of at most `longest` bytes."""

    def __init__(self, longest: Size) -> None:
        self.longest = longest

    def accepts(self, term: Bytes, size: Size) -> bool:
        return size <= self.longest


class TermScan:
    """Goes through the terms with a prefix. After `next`, `block.term` has the postings from `start` up to `end`."""

    def __init__(self, postings: MixedList) -> None:
        self._list, self.block, self.spare = postings, postings.new_block(), postings.new_block()

    def close(self) -> None:
        recycle((self.block, self.spare))

    def open(self, prefix: bytes) -> None:
        self._prefix = prefix
        self.end: Size = self._list._seek(self.block, prefix, 0, self._list._blocks)
        self._run: Size = 0
        while self.end & (BLOCK_POSTINGS - 1) > self.block.run_starts[self._run]:
            self._run += 1

    def next(self) -> bool:
        postings, block = self._list, self.block
        self.start: Size = self.end
        if self.start >= postings._total:
            return False
        number, index = self.start >> BLOCK_BITS, self.start & (BLOCK_POSTINGS - 1)
        if block.number != number or not index:
            postings._load(block, number)
            self._run = 0
        while block.run_starts[self._run + 1] <= index:
            self._run += 1
            block.next_term(self._run)
        size: Size = len(self._prefix)
        if compare(block.term, min(block.term_size, size), cython.cast(Bytes, self._prefix), size):
            return False
        self.end = (number << BLOCK_BITS) + block.run_starts[self._run + 1]
        if self._run + 1 == block.runs and postings._continues(number + 1, block):
            following = to_bytes(block.term, block.term_size) + b"\0"
            self.end = max(self.end, postings._seek_near(self.spare, following, number + 1))
        return True

    def find(self, term: bytes) -> bool:
        """Move to this very term, if the list has it."""
        self.open(term)
        return self.next() and self.block.term_size == len(term)


class MixedList:
    def __init__(self, file: SectionFile, pages: Size) -> None:
        self.file = file
        self.pages = pages
        self._total = file.count("postings")
        self.average = max(1, file.count("length")) / cython.cast(cython.double, max(1, pages))
        self._blocks = (self._total + BLOCK_POSTINGS - 1) >> BLOCK_BITS
        self._offset: Size = file.section("postings")[0]
        self._offsets = Column(file, "postings.offsets", self._blocks + 1)
        self.first_pages = Column(file, "postings.first_pages", self._blocks)
        self.peaks = Column(file, "postings.peaks", self._blocks)
        self.words = Column(file, "words", pages).numbers()
        self.lengths = Column(file, "length", pages).numbers()
        self.memo: dict[object, Any] = {}
        """Where queries keep lists' peaks and rare sequences' pages: at most a byte for 64 pages each."""
        self._arena = Arena()
        self._heads = self._arena.longs(self._blocks)  # How each block's first term starts, once it has been read.

    def between(self, low: bytes, high: bytes) -> tuple[int, int]:
        """The range of the postings whose terms are at least `low` and below `high`."""
        block = self.new_block()
        start = self._seek(block, low, 0, self._blocks)
        end = self._seek_near(block, high, start >> BLOCK_BITS)
        recycle([block])
        return start, end

    def splits(self, term: str) -> list[tuple[str, ...]]:
        """The ways to cut a term into two that are both in the list."""
        scan = TermScan(self)
        found: list[tuple[str, ...]] = []
        for cut in range(1, len(term)):
            first, second = term[:cut], term[cut:]
            longer, shorter = (first, second) if len(first) > len(second) else (second, first)
            if scan.find(longer.encode()) and scan.find(shorter.encode()):
                found.append((first, second))
        scan.close()
        return found

    def has_start(self, start: bytes) -> bool:
        """Whether some term starts so."""
        scan = TermScan(self)
        scan.open(start)
        found = scan.next()
        scan.close()
        return found

    def terms(self, prefix: bytes, wanted: TermFilter | None = None) -> list[tuple[bytes, int, int]]:
        """The wanted terms that start with `prefix`, each with its range of postings."""
        scan = TermScan(self)
        scan.open(prefix)
        found = []
        while scan.next():
            if wanted is None or wanted.accepts(scan.block.term, scan.block.term_size):
                found.append((to_bytes(scan.block.term, scan.block.term_size), scan.start, scan.end))
        scan.close()
        return found

    def new_block(self) -> PostingBlock:
        """It may be given to `recycle` afterwards."""
        block: PostingBlock
        if _spare_blocks:
            block = _spare_blocks.pop()
        else:
            reader = BitReader("")
            block = PostingBlock(reader, reader, reader, 0)
        block.stage = block.runs = block.term_size = 0
        block.letters.name, block.page_count = self.file.name, self.pages
        block.words, block.lengths = self.words, self.lengths
        return block

    def decode(self, block: PostingBlock, number: Size, stage: Size) -> None:
        """Make `block` hold the block of this number, as far as `stage`. What it already holds is not decoded again."""
        if block.number != number or block.stage < PAGES:
            self._load(block, number)
            block.read_pages()
            block.stage = PAGES
        if block.stage < stage:
            block.read_counts()
            block.stage = COUNTS

    def _load(self, block: PostingBlock, number: Size) -> None:
        block.number, block.stage = number, 0
        start: Size = self._offsets.get(number)
        size: Size = self._offsets.get(number + 1) - start
        data = self.file.read(self._offset + start, size)
        for line in range(HEAD_LINES):
            prefetch(data + LINE_BYTES * line)
            prefetch(data + size + LINE_BYTES * line)
        block.letters.open(data, size)
        block.read_terms(min(BLOCK_POSTINGS, self._total - (number << BLOCK_BITS)))

    def scan(self) -> Scanner:
        block = self.new_block()
        size: Size = self._offsets.get(self._blocks)
        block.letters.open(self.file.read(self._offset, size), size)
        return Scanner(block, self._total)

    def _seek_near(self, block: PostingBlock, term: bytes, low: Size) -> Size:
        """The same as `_seek`, for a term that is likely to lie soon after the start of block `low`."""
        step: Size = 1
        while low + step < self._blocks and self._compare_key(low + step, cython.cast(Bytes, term), len(term)) < 0:
            low += step
            step *= 4
        return self._seek(block, term, low, min(low + step, self._blocks))

    def _seek(self, block: PostingBlock, term: bytes, low: Size, high: Size) -> Size:
        """The number of postings whose terms are below `term`. The first block with none is in the range."""
        data = cython.cast(Bytes, term)
        head = _head(data, len(term))
        while low < high:
            middle = (low + high) >> 1
            known = self._heads[middle]
            if known < head if known and known != head else self._compare_key(middle, data, len(term)) < 0:
                low = middle + 1
            else:
                high = middle
        if not low:
            return 0
        self._load(block, low - 1)
        run: Size = 1
        while run < block.runs:
            block.next_term(run)
            if compare(block.term, block.term_size, data, len(term)) >= 0:
                break
            run += 1
        return ((low - 1) << BLOCK_BITS) + block.run_starts[run]

    def _continues(self, number: Size, before: PostingBlock) -> bool:
        return number < self._blocks and not self._compare_key(number, before.term, before.term_size)

    def _compare_key(self, number: Size, term: Bytes, size: Size) -> cython.int:
        start: Size = self._offset + self._offsets.get(number)
        key_size = self.file.read(start, 1)[0]
        key = self.file.read(start + 1, key_size)
        self._heads[number] = _head(key, key_size)
        return compare(key, key_size, term, size)


def _head(term: Bytes, size: Size) -> u64:
    """The first eight bytes, as a number that sorts as they do."""
    head: u64 = 0
    for i in range(8):
        head = head << 8 | (term[i] if i < size else 0)
    return head


def merge_lists(
    sources: list[tuple[MixedList, array[int]]], lengths: array[int], average: float, write: Callable[[bytes], object]
) -> ListWriter:
    """Stream the sources' postings to `write`, under their pages' new numbers. `lengths` has 64 bits a new page."""
    arena, blocks = Arena(), BitWriter()
    pages: Size = len(lengths)
    view = View(lengths)
    narrow: Numbers = arena.numbers(pages)
    for page in range(pages):
        narrow[page] = cython.cast(cython.p_ulonglong, view.data)[page]
    out = ListWriter(blocks, blocks, blocks, pages)
    out.keep_directory(narrow, average)

    readers = [_MergeInput(postings, numbers, order) for order, (postings, numbers) in enumerate(sources)]
    queue = cython.cast(cython.pp_void, arena.longs(len(readers)))  # In order of term, and then of source.
    waiting: Size = 0
    source: _MergeInput
    for source in readers:
        if source.scanner.next_run():
            for i in range(waiting, 0, -1):
                queue[i] = queue[i - 1]
            queue[0] = cython.cast(cython.p_void, source)
            waiting += 1
            _sink(queue, waiting)

    limit: Size = WRITE_BYTES
    while waiting:
        with cython.nogil:
            waiting = _merge_some(queue, waiting, out, blocks, limit)
        out.flushed += blocks.size
        write(blocks.take())
    out.finish()
    write(blocks.take())
    return out


class _MergeInput:
    def __init__(self, postings: MixedList, numbers: array[int], order: Size) -> None:
        self.scanner = postings.scan()
        self.numbers = View(numbers)
        self.order = order

    def follows(self, other: _MergeInput) -> bool:
        ours, theirs = self.scanner.block.term, other.scanner.block.term
        order = compare(ours, self.scanner.block.term_size, theirs, other.scanner.block.term_size)
        return order > 0 if order else self.order > other.order

    def copy_run(self, out: ListWriter) -> None:
        numbers = cython.cast(cython.p_int, self.numbers.data)
        out.start_term(self.scanner.block.term, self.scanner.block.term_size)
        for i in range(self.scanner.first, self.scanner.last):
            page = numbers[self.scanner.block.pages[i]]
            if page >= 0:
                out.copy(self.scanner.block, i, page, self.scanner.block.fields[i])


def _merge_some(queue: cython.pp_void, waiting: Size, out: ListWriter, blocks: BitWriter, limit: Size) -> Size:
    """Copy runs until `blocks` holds `limit` bytes, and return how many sources are still waiting."""
    while waiting and blocks.size < limit:
        cython.cast(_MergeInput, queue[0]).copy_run(out)
        if cython.cast(_MergeInput, queue[0]).scanner.next_run():
            _sink(queue, waiting)
        else:
            waiting -= 1
            for i in range(waiting):
                queue[i] = queue[i + 1]
    return waiting


def _sink(queue: cython.pp_void, waiting: Size) -> None:
    """Move the first source back to its place."""
    for i in range(1, waiting):
        if not cython.cast(_MergeInput, queue[i - 1]).follows(cython.cast(_MergeInput, queue[i])):
            break
        queue[i - 1], queue[i] = queue[i], queue[i - 1]
