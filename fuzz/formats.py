"""Targets for the batches that a repository receives, and the segments that it stores."""

from array import array
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from unittest.mock import patch

import zstandard

from repository.errors import Error
from repository.model import Batch, Page, SpanKind
from repository.search.coordinator import search
from repository.search.model import SearchRequest
from repository.search.searcher import Searcher
from repository.search.snapshot import LiveSegment, Snapshot
from repository.search.visits import NEVER_VISITED
from repository.segment.backlinks import backlinks_of
from repository.segment.links import LinkIndex, build_link_index
from repository.segment.merge import merge_segments
from repository.segment.segment import Segment
from repository.segment.votes import cut_votes, page_votes
from repository.text.lost_text import lost_text
from repository.text.quotes import cut_quotes
from repository.wire.batch import MAGIC, VERSION, decode_batch, encode_batch
from rigs.segments import build_segment

_QUERIES = ('"water lilies" OR pond*', "water -ete")
_LINK = 1 << 63
_FRAME_START = len(MAGIC) + 1


def without_checksums() -> AbstractContextManager[object]:
    return patch("repository.codec.file.xxh3_64_intdigest", lambda data: 0)


def batches() -> Iterator[bytes]:
    for pages in _page_sets():
        batch = Batch(bytes(16), 1, "campus", "trial", 9, pages, {1: 2}, {3: 4})
        yield zstandard.decompress(encode_batch(batch)[_FRAME_START:])


def segments() -> Iterator[bytes]:
    """Only a merge stores backlinks."""
    for pages in _page_sets():
        yield (built := build_segment(pages))
        pieces: list[bytes] = []
        merge_segments([(Segment(built), b"\x01" * len(pages))], pieces.append)
        yield b"".join(pieces)


def read_batch(content: bytes) -> list[Page]:
    """`content` is what a batch decompresses to. What is accepted must become a segment with no fault in it."""
    try:
        batch = decode_batch(MAGIC + bytes([VERSION]) + zstandard.compress(content, 1))
    except Error:
        return []
    return _use(Segment(batch.segment)) if batch.segment else []


def read_segment(data: bytes) -> list[Page]:
    with suppress(Error):
        return _use(Segment(data))
    return []


def _use(segment: Segment) -> list[Page]:
    pages = [segment.page(number) for number in range(len(segment))]
    for number in range(len(segment)):
        segment.find(segment.key(number))
    segment.verify()
    if pages:
        live = b"\x01" * len(pages)
        merge_segments([(segment, live)], lambda data: None)
        for number, page in enumerate(pages):
            page_votes(segment, number)
            cut_votes(segment, number, segment, 0)
            if lost := lost_text(page, pages[:1] if number else []):
                cut_quotes(pages[0], 0, dict.fromkeys(pages[0].links, lost))
        backlinks_of(segment).sources(_LINK, live, 8)
        backlinks_of(segment).linking([_LINK], live)
        links = LinkIndex(build_link_index([(segment, live)]), "links")
        snapshot = Snapshot((LiveSegment(segment, live, array("d", [NEVER_VISITED]) * len(pages)),), links=links)
        for query in _QUERIES:
            search([Searcher(snapshot)], SearchRequest(query))
    return pages


def _page_sets() -> Iterator[list[Page]]:
    text = "Water Lilies\nÉté, ΟΔΟΣ and 睡蓮: McDonald's 3.14 ponds, ponds, PONDS.".encode()
    spans = array("I", [SpanKind.TITLE, 0, 12, SpanKind.ANCHOR, 13, 18])
    rich = Page("http://a.test/lilies", 5, text, spans, array("Q", [_LINK]), language="en", fragments=[(13, "top")])
    yield [rich]
    yield [rich, *(Page(f"https://b.test/{number}", number, b"water pond%d" % (number % 7)) for number in range(40))]
