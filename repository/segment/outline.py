# cython: infer_types=True, cdivision=True
"""A page's outline, which is its links and spans, in five streams. A batch keeps them apart; a segment has one."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

import cython

from repository import model
from repository.errors import Error

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitReader, BitWriter
    from repository.codec.memory import View, to_bytes
    from repository.codec.records import Records
    from repository.native import Bytes, Longs, Size, memcpy, memset, u32, u64

    Span = KindEnds = cython.struct

# Links keep the top 40 bits of their keys. Among a million pages, one link in a million then finds a wrong one.
LINK_BYTES = 5
LINK_SHIFT = 64 - 8 * LINK_BYTES
STREAMS = 5

MAX_SPANS = model.MAX_SPANS
HEADING = model.SpanKind.HEADING
NAVIGATION = model.SpanKind.NAVIGATION
NOSNIPPET = model.SpanKind.NOSNIPPET
ANCHOR = model.SpanKind.ANCHOR  # This kind and the later ones have a link.
KINDS = len(model.SpanKind)

# The *place* of an anchor with text. The earlier it is, the likelier a quotation is there. Segments store them.
IN_HEADING, IN_BODY, IN_NAVIGATION, ELSEWHERE = range(4)


def link_key(key: int) -> int:
    """A page's key as the links to it come back from a segment."""
    return key >> LINK_SHIFT << LINK_SHIFT


def encode_outlines(pages: list[model.Page]) -> list[bytes]:
    streams = [BitWriter() for _ in range(STREAMS)]
    writer = OutlineWriter(streams)
    for page in pages:
        spans, links = View(page.spans), View(page.links)
        writer.write(
            cython.cast(cython.pointer[Span], spans.data),
            spans.size // cython.sizeof(Span),
            cython.cast(Longs, links.data),
            links.size // 8,
            len(page.text),
        )
    return [stream.take() for stream in streams]


def decode_outline(record: bytes, text_size: Size, name: str) -> tuple[array[int], array[int]]:
    """The spans and links in a segment's record."""
    stream = BitReader(name)
    stream.open(cython.cast(Bytes, record), len(record))
    reader = OutlineReader([stream] * STREAMS)
    reader.read(text_size)
    spans = to_bytes(reader.spans, reader.span_count * cython.sizeof(Span))
    return array("I", spans), array("Q", to_bytes(reader.links, 8 * reader.link_count))


class OutlineWriter:
    def __init__(self, streams: list[BitWriter]) -> None:
        self._links, self._kinds, self._gaps, self._lengths, self._targets = streams

    def write(
        self, spans: cython.pointer[Span], span_count: Size, links: Longs, link_count: Size, text_size: Size
    ) -> None:
        if max(span_count, link_count) > MAX_SPANS or not _is_sound(spans, span_count, link_count, text_size):
            raise Error("a page has too many spans or links, or spans that do not fit it")
        self._lengths.varint(link_count)
        self._lengths.varint(span_count)
        for i in range(link_count):
            self._links.bits(links[i] >> LINK_SHIFT, 8 * LINK_BYTES)
        start: u32 = 0
        end: u32 = 0
        unused_link: u32 = 0
        for i in range(span_count):
            span = spans[i]
            nested: cython.bint = span.start < end
            self._kinds.varint(2 * span.kind + nested)
            self._gaps.varint(span.start - (start if nested else end))
            self._lengths.varint(span.end - span.start)
            if span.kind >= ANCHOR:
                self._targets.varint(0 if span.link == unused_link else span.link + 1)
                unused_link += span.link == unused_link
            start, end = span.start, span.end


class OutlineReader:
    """Each `read` replaces `spans` and `links` with the next page's."""

    def __init__(self, streams: list[BitReader]) -> None:
        self._links, self._kinds, self._gaps, self._lengths, self._targets = streams
        self._memory = BitWriter()

    def read_links(self) -> None:
        """The first half of `read`. In a segment's record, the rest may be left."""
        self.link_count = self._lengths.varint(MAX_SPANS)
        self.span_count = self._lengths.varint(MAX_SPANS)
        self._memory.reserve(8 * self.link_count + cython.sizeof(Span) * self.span_count)
        self.links: Longs = cython.cast(Longs, self._memory.data)
        self.spans = cython.cast(cython.pointer[Span], self.links + self.link_count)
        for i in range(self.link_count):
            link: u64 = 0
            memcpy(cython.address(link), self._links.raw(LINK_BYTES), LINK_BYTES)
            self.links[i] = link << LINK_SHIFT

    def read(self, text_size: Size) -> None:
        self.read_links()
        start: u32 = 0
        end: u32 = 0
        unused_link: u32 = 0
        for i in range(self.span_count):
            kind = self._kinds.varint(2 * KINDS - 1)
            start = (start if kind & 1 else end) + self._gaps.varint(text_size)
            end = start + self._lengths.varint(text_size)
            link: u64 = 0
            if kind >> 1 >= ANCHOR:
                target = self._targets.varint(self.link_count)
                link = target - 1 if target else unused_link
                unused_link += not target
            self.spans[i] = Span(kind >> 1, start, end, link)
        if not _is_sound(self.spans, self.span_count, self.link_count, text_size):
            self._kinds.fail(b"a page's spans do not fit it")


class StoredOutlines:
    """A segment's. Each read replaces what `reader` has with another page's."""

    def __init__(self, segment: Segment) -> None:
        self._stream, self._places = BitReader(segment.name), BitWriter()
        self._records: Records = segment.outlines
        self.texts: Records = segment.texts
        self.reader = OutlineReader([self._stream] * STREAMS)

    def read_links(self, page: Size) -> None:
        self._open(page)
        self.reader.read_links()

    def read(self, page: Size) -> None:
        """Also finds each span's place, and where the page starts in `texts`."""
        self._open(page)
        self.text_start, text_end = self.texts.bounds(page)
        self.reader.read(text_end - self.text_start)
        self._places.reserve(self.reader.span_count)
        self.places = self._places.data
        heading_end: u32 = 0
        navigation_end: u32 = 0
        for i in range(self.reader.span_count):
            span = self.reader.spans[i]
            self.places[i] = ELSEWHERE
            if span.kind == HEADING:
                heading_end = span.end
            elif span.kind == NAVIGATION:
                navigation_end = span.end
            elif span.kind >= ANCHOR and span.start < span.end:
                in_text = IN_HEADING if span.start < heading_end else IN_BODY
                self.places[i] = IN_NAVIGATION if span.start < navigation_end else in_text

    def _open(self, page: Size) -> None:
        self._record: bytes = self._records.record(page)
        self._stream.open(cython.cast(Bytes, self._record), len(self._record))


def _is_sound(spans: cython.pointer[Span], span_count: Size, link_count: Size, text_size: Size) -> bool:
    """Whether the spans are in order and within the text, and those of a kind apart."""
    ends = cython.declare(KindEnds)
    memset(ends, 0, cython.sizeof(ends))
    start: u32 = 0
    for i in range(span_count):
        span = spans[i]
        if span.kind >= KINDS or not start <= span.start <= span.end <= text_size:
            return False
        if span.start < min(ends[span.kind], span.end):
            return False
        if span.kind >= ANCHOR and span.link >= link_count:
            return False
        start = span.start
        ends[span.kind] = max(ends[span.kind], span.end)
    return True
