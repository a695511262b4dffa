"""Targets for the batches that a repository receives, and the segments that it stores."""

import struct
from array import array
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from random import Random
from unittest.mock import patch

import zstandard

from repository.errors import Error
from repository.model import MAX_BATCH_PAGES, Batch, Page, SpanKind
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
_PRUNED_QUERIES = ("water", "pond OR reed", "water pond", '"water pond"', "wat* -reed", "waterpond")
_MANY_PAGES = 13_000  # A window for counting, and enough after it for pruning.
_EDIT = struct.Struct("<BHB")  # A section, how far into it, and the new byte.
_EDITED_SECTIONS = ("postings", "postings.offsets", "postings.first_pages", "postings.peaks", "words", "length")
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


def edits() -> Iterator[bytes]:
    """One that does no harm: the high byte of the last page's length is zero already."""
    yield _EDIT.pack(len(_EDITED_SECTIONS) - 1, 0xFFFF, 0)


def search_edited(data: bytes) -> bool:
    """A segment that is large enough to be pruned is too large to be an input, so the input is edits to one."""
    edited = bytearray(_large_segment())
    file = Segment(_large_segment()).file
    for section, place, byte in _EDIT.iter_unpack(data[: len(data) - len(data) % _EDIT.size]):
        offset, size = file.section(_EDITED_SECTIONS[section % len(_EDITED_SECTIONS)])
        edited[offset + (place * size >> 16)] = byte
    with suppress(Error):
        snapshot = Snapshot((_all_live(Segment(bytes(edited))),))
        return all([search([Searcher(snapshot)], SearchRequest(query)).hits for query in _PRUNED_QUERIES])  # noqa: C419
    return False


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
        snapshot = Snapshot((_all_live(segment),), links=links)
        for query in _QUERIES:
            search([Searcher(snapshot)], SearchRequest(query))
    return pages


def _all_live(segment: Segment) -> LiveSegment:
    return LiveSegment(segment, b"\x01" * len(segment), array("d", [NEVER_VISITED]) * len(segment))


@cache
def _large_segment() -> bytes:
    chance, words = Random(1), (b"water", b"waters", b"pond", b"reed", b"frog")
    texts = (b"\n" + b" ".join(chance.choices(words, (9, 1, 5, 1, 4), k=5)) for _ in range(_MANY_PAGES))
    pages = [Page(f"http://a.test/{number}", 1, b"%d%s" % (number, text)) for number, text in enumerate(texts)]
    parts = [Segment(build_segment(pages[at : at + MAX_BATCH_PAGES])) for at in range(0, _MANY_PAGES, MAX_BATCH_PAGES)]
    pieces: list[bytes] = []
    merge_segments([(part, b"\x01" * len(part)) for part in parts], pieces.append)
    return b"".join(pieces)


def _page_sets() -> Iterator[list[Page]]:
    text = "Water Lilies\nÉté, ΟΔΟΣ and 睡蓮: McDonald's 3.14 ponds, ponds, PONDS.".encode()
    spans = array("I", [SpanKind.TITLE, 0, 12, SpanKind.ANCHOR, 13, 18])
    rich = Page("http://a.test/lilies", 5, text, spans, array("Q", [_LINK]), language="en", fragments=[(13, "top")])
    yield [rich]
    yield [rich, *(Page(f"https://b.test/{number}", number, b"water pond%d" % (number % 7)) for number in range(40))]
