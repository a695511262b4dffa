"""Backlinks are the same whether a merge has stored them or they are read from the outlines."""

from array import array
from random import Random

import pytest

from repository.model import Batch, Page, SpanKind, page_key
from repository.segment import backlinks
from repository.segment.backlinks import backlinks_of
from repository.segment.merge import merge_segments
from repository.segment.segment import Segment
from repository.wire.batch import receive_batch

URLS = [f"https://example.org/{number}" for number in range(300)]


def merged(sources):
    pieces = []
    merge_segments(sources, pieces.append)
    return Segment(b"".join(pieces))


def fresh(pages):
    return Segment(receive_batch(Batch(bytes(16), 1, "campus", "public", 1, pages)).segment)


@pytest.mark.parametrize("slice_bytes", [64, 1 << 20])
def test_merges_keep_the_backlinks_of_live_pages_and_no_others(monkeypatch, slice_bytes):
    monkeypatch.setattr(backlinks, "_SLICE_BYTES", slice_bytes)
    random, pages = Random(1), []
    for url in URLS:
        links = array("Q", map(page_key, random.sample(URLS, random.randrange(6))))
        spans = array("I", random.choice([[], [SpanKind.HEADING, 6, 20, 0], [SpanKind.NAVIGATION, 6, 20, 0]]))
        spans.extend(value for link in range(len(links)) for value in (SpanKind.ANCHOR, 6 + link, 7 + link, link))
        pages.append(Page(url, 1, b"Title\nsome words that link", spans, links))
    live = bytes(random.random() < 0.7 for _ in pages)
    first = merged([(fresh(pages[:100]), live[:100]), (fresh(pages[100:200]), live[100:200])])
    stored = merged([(first, b"\1" * len(first)), (fresh(pages[200:]), live[200:])])
    kept = [page for page, is_live in zip(pages, live, strict=True) if is_live]
    read, flags = fresh(kept), b"\1" * len(kept)
    assert stored.file.has("backlinks")
    for key in map(page_key, URLS):
        assert backlinks_of(stored).sources(key, flags, 99) == backlinks_of(read).sources(key, flags, 99)
        assert backlinks_of(stored).linking([key], flags) == [at for at, page in enumerate(kept) if key in page.links]
