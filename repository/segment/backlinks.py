# cython: infer_types=True
# mypy: no-warn-return-any
"""Which pages of a segment link to a page. Unlike the link index, this is complete, and the same on every replica.

A merge stores them. For a batch's segment, which is small and may never be asked, they are read from the outlines.
Each page is also filed under its title's hash, as if it linked to that.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import cython

from repository.codec.columns import pack
from repository.codec.file import SectionWriter

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.codec.columns import Column, live_bytes
    from repository.codec.file import SectionFile
    from repository.codec.memory import Arena, View
    from repository.codec.sorting import Sortable, sort
    from repository.native import Bytes, Size, memset, u32, u64
    from repository.segment.outline import ELSEWHERE, StoredOutlines

# A *source* is a page's number above the earliest place of its link.
PLACE_BITS = cython.declare(cython.const[cython.int], 2)
PLACE_MASK = cython.declare(cython.const[u32], 3)
_MAGIC = b"GIBL"
_SLICE_BYTES = 1 << 18  # Of its sources' lists, which a merge sorts at a time.


def backlinks_of(segment: Segment) -> Backlinks:
    if "backlinks" not in segment.derived:
        segment.derived["backlinks"] = Backlinks(segment)
    return segment.derived["backlinks"]


class Backlinks:
    """The top halves of the linked keys in order, and for each a list of sources, whose pages are written as gaps."""

    def __init__(self, segment: Segment) -> None:
        self._file: SectionFile = segment.file if segment.file.has("backlinks") else _from_outlines(segment)
        self._offset, self.size = self._file.section("backlinks")
        self._targets = Column(self._file, "backlinks.targets")
        self._starts = Column(self._file, "backlinks.starts", self._targets.count + 1)
        self._keys: Column = segment.column("key")
        self._pages = len(segment)

    def sources(self, target: u64, wanted: bytes | bytearray, most: Size) -> list[tuple[int, int, int]]:
        """The place, key and number of pages that link to the target: of those flagged in `wanted`, the first few."""
        if len(wanted) != self._pages:
            raise ValueError("the flags are of another segment")
        flags, links = cython.cast(Bytes, wanted), BitWriter()
        self._find(target, links)
        links.reserve(links.size)
        found = cython.cast(cython.pointer[Sortable], links.data)
        count: Size = 0
        for i in range(links.size // cython.sizeof(Sortable)):
            source: u64 = found[i].number
            page: u32 = source >> PLACE_BITS
            if flags[page]:
                found[count] = Sortable(source << (64 - PLACE_BITS) | self._keys.get(page) >> PLACE_BITS, page)
                count += 1
        sort(found, found + count, count)
        return [
            (found[i].key >> (64 - PLACE_BITS), self._keys.get(found[i].number), found[i].number)
            for i in range(min(count, most))
        ]

    def linking(self, targets: Iterable[int], wanted: bytes) -> list[int]:
        """The numbers of all the pages that are flagged in `wanted` and link to any of the targets, in order."""
        scratch, links = Arena(), BitWriter()
        flags, is_linking = live_bytes(wanted, self._pages), scratch.buffer(self._pages)
        for target in targets:
            links.clear()
            self._find(target, links)
            for i in range(links.size // cython.sizeof(Sortable)):
                is_linking[cython.cast(cython.pointer[Sortable], links.data)[i].number >> PLACE_BITS] = True
        return [page for page in range(self._pages) if is_linking[page] and flags[page]]

    def _find(self, target: u64, out: BitWriter) -> None:
        number = self._targets.search(target >> 32, None)
        if number < self._targets.count and self._targets.get(number) == target >> 32:
            self.read(number, number + 1, out)

    def read(self, first: Size, end: Size, out: BitWriter) -> None:
        """Add a Sortable of target and source for each link in a range of the lists."""
        stream = BitReader(self._file.name)
        for number in range(first, end):
            target = self._targets.get(number)
            start: Size = self._starts.get(number)
            size: Size = self._starts.get(number + 1) - start
            stream.open(self._file.read(self._offset + start, size), size)
            page: Size = 0
            while stream.at < stream.end:
                source = (page << PLACE_BITS) + stream.varint(((self._pages - page) << PLACE_BITS) - 1)
                page = source >> PLACE_BITS
                _add(out, target, source)


def merge_backlinks(out: SectionWriter, sources: Sequence[tuple[Segment, array[int]]]) -> None:
    """Each segment comes with its pages' new numbers, or -1."""
    olds = [(backlinks_of(segment), View(numbers)) for segment, numbers in sources]
    slices = sum([cython.cast(Backlinks, old).size for old, _ in olds]) // _SLICE_BYTES + 1
    lists: _ListWriter
    with _writing(out) as lists:
        for part in range(slices):
            for old, numbers in olds:
                _add_kept(old, numbers, (part << 32) // slices, ((part + 1) << 32) // slices, lists.links)
            lists.flush()


def _add_kept(old: Backlinks, numbers: View, low: u64, high: u64, out: BitWriter) -> None:
    """The links to a range of targets, from the pages that have a new number."""
    if numbers.size != 4 * old._pages:
        raise ValueError("the numbers are of another segment")
    kept: Size = out.size // cython.sizeof(Sortable)
    old.read(old._targets.search(low, None), old._targets.search(high, None), out)
    links = cython.cast(cython.pointer[Sortable], out.data)
    for i in range(kept, out.size // cython.sizeof(Sortable)):
        page: Size = cython.cast(cython.p_int, numbers.data)[links[i].number >> PLACE_BITS]
        if page >= 0:
            links[kept] = Sortable(links[i].key, page << PLACE_BITS | links[i].number & PLACE_MASK)
            kept += 1
    out.size = kept * cython.sizeof(Sortable)


def _from_outlines(segment: Segment) -> SectionFile:
    pieces: list[bytes] = []
    out, outlines, places = SectionWriter(pieces.append, _MAGIC, 1), StoredOutlines(segment), BitWriter()
    titles: Column = segment.column("title_hash")
    lists: _ListWriter
    page: u32
    with _writing(out) as lists:
        for page in range(len(segment)):
            outlines.read(page)
            _add_links(outlines, page, places, lists.links)
            _add(lists.links, titles.get(page) >> 32, page << PLACE_BITS | ELSEWHERE)
        lists.flush()
    out.finish({})
    return SectionFile(b"".join(pieces), segment.name, _MAGIC, 1)


@contextmanager
def _writing(out: SectionWriter) -> Iterator[_ListWriter]:
    lists = _ListWriter(out)
    with out.section("backlinks"):
        yield lists
    lists._starts.long(lists._size)
    out.add("backlinks.targets", pack(lists._targets.take()))
    out.add("backlinks.starts", pack(lists._starts.take()))


class _ListWriter:
    """Add to `links` in order of page, and `flush`. Each flush has greater targets than the last."""

    def __init__(self, out: SectionWriter) -> None:
        self._out, self._size = out, 0
        self.links, self._targets, self._starts, self._lists = BitWriter(), BitWriter(), BitWriter(), BitWriter()

    def flush(self) -> None:
        self.links.reserve(self.links.size)
        links = cython.cast(cython.pointer[Sortable], self.links.data)
        count: Size = self.links.size // cython.sizeof(Sortable)
        last: u32 = 0
        with cython.nogil:
            sort(links, links + count, count)
            for i in range(count):
                if not i or links[i].key != links[i - 1].key:
                    self._targets.long(links[i].key)
                    self._starts.long(self._size + self._lists.size)
                    last = 0
                self._lists.varint(links[i].number - last)
                last = links[i].number & ~PLACE_MASK
        self.links.clear()
        self._size += self._lists.size
        self._out.write(self._lists.take())


def _add(links: BitWriter, target: u64, source: u32) -> None:
    cython.cast(cython.pointer[Sortable], links.extend(cython.sizeof(Sortable)))[0] = Sortable(target, source)


def _add_links(stored: StoredOutlines, page: u32, places: BitWriter, out: BitWriter) -> None:
    outline = stored.reader
    places.reserve(outline.link_count)
    memset(places.data, ELSEWHERE, outline.link_count)
    for i in range(outline.span_count):
        if stored.places[i] != ELSEWHERE:
            link = outline.spans[i].link
            places.data[link] = min(places.data[link], stored.places[i])
    for i in range(outline.link_count):
        _add(out, outline.links[i] >> 32, page << PLACE_BITS | places.data[i])
