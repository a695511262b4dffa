# cython: infer_types=True, cdivision=True
"""The links among a node's live pages, from which its link index is made.

Pages are numbered in order of key, ranks are integers, and a link counts only within its network, so nothing here
depends on segments or on the node's other networks.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

import cython

from repository.codec.columns import sorted_order
from repository.codec.records import BLOCK_BYTES

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.columns import live_bytes
    from repository.codec.memory import Arena, View, to_bytes
    from repository.native import Longs, Numbers, Size, bit_length, u32, u64
    from repository.segment.anchors import Anchors
    from repository.segment.outline import ANCHOR, LINK_SHIFT, StoredOutlines
    from repository.segment.votes import LinkWord, read_link_words

ITERATIONS = 20
DAMPING_PERCENT = 85
BASE_RANK = 1 << 20
MAX_SOURCES = 20  # Listed for a page; all are counted.


class Graph:
    """Takes the live pages' keys and networks, and then their segments in the same order."""

    def __init__(self, keys: array[int], networks: array[int], term_shift: cython.int) -> None:
        self._arena = Arena()
        self._pages = len(keys)
        self._added = 0
        self._keys = self._arena.longs(self._pages)
        self._networks = self._arena.numbers(self._pages)
        self._numbers = self._arena.numbers(self._pages)
        views = View(keys), View(networks), View(sorted_order(keys))
        given_keys = cython.cast(Longs, cython.cast(View, views[0]).data)
        given_networks = cython.cast(Longs, cython.cast(View, views[1]).data)
        order = cython.cast(Longs, cython.cast(View, views[2]).data)
        # Keys are hashes, so their top bits lead straight to their place.
        self._directory_shift = 63 - bit_length(self._pages)
        self._directory = self._arena.numbers(2 << bit_length(self._pages))
        for page in range(self._pages - 1, -1, -1):
            self._keys[page], self._networks[page] = given_keys[order[page]], given_networks[order[page]]
            self._numbers[order[page]] = page
            self._directory[self._keys[page] >> self._directory_shift] = page + 1
        self._edge_starts = self._arena.longs(self._pages)
        self._degrees = self._arena.numbers(self._pages)
        self._last_edge = self._arena.numbers(self._pages)  # To each page, plus one.
        self._edges, self._resolved, self._words = BitWriter(), BitWriter(), BitWriter()
        self._anchors = Anchors(term_shift)

    def add_segment(self, segment: Segment, live: bytes) -> None:
        outlines, flags = StoredOutlines(segment), live_bytes(live, len(segment))
        for page in range(len(live)):
            if flags[page]:
                outlines.read(page)
                self._add_page(self._numbers[self._added], outlines)
                self._added += 1

    def columns(self, rank_steps: u64) -> list[tuple[str, bytes]]:
        """The link index's columns, as 64-bit values."""
        ranks, counts, source_starts, sources = BitWriter(), BitWriter(), BitWriter(), BitWriter()
        with cython.nogil:
            self._write_ranks(rank_steps, ranks)
            self._write_sources(counts, source_starts, sources)
            self._anchors.count(cython.cast(Numbers, self._edges.data), self._networks, self._pages)
        return [
            ("keys", to_bytes(self._keys, 8 * self._pages)),
            ("ranks", ranks.take()),
            ("source_counts", counts.take()),
            ("sources.starts", source_starts.take()),
            ("sources", sources.take()),
            ("terms", self._anchors.terms.take()),
            ("targets.starts", self._anchors.starts.take()),
            ("targets", self._anchors.targets.take()),
            ("votes", self._anchors.votes.take()),
        ]

    def _resolve(self, link: u64, source: Size) -> Size:
        """The number of the linked page plus one, or 0 if it is no other page of the source's network."""
        page: Size = self._directory[link >> self._directory_shift]
        while 0 < page <= self._pages and self._keys[page - 1] >> LINK_SHIFT <= link >> LINK_SHIFT:
            if self._keys[page - 1] >= link and self._networks[page - 1] == self._networks[source]:
                return page if page - 1 != source else 0
            page += 1
        return 0

    def _add_page(self, source: Size, page: StoredOutlines) -> None:
        outline = page.reader
        self._resolved.reserve(4 * outline.link_count)
        resolved = cython.cast(Numbers, self._resolved.data)
        for i in range(outline.link_count):
            resolved[i] = self._resolve(outline.links[i], source)
        self._edge_starts[source] = self._edges.size // 4
        for i in range(outline.span_count):
            span = outline.spans[i]
            if span.kind == ANCHOR and resolved[span.link]:
                self._edge(source, resolved[span.link] - 1)
        read_link_words(page, resolved, BLOCK_BYTES, self._words)
        words = cython.cast(cython.pointer[LinkWord], self._words.data)
        for i in range(self._words.size // cython.sizeof(LinkWord)):
            self._anchors.add(self._edge(source, resolved[words[i].link] - 1), words[i].digest)

    def _edge(self, source: Size, target: u32) -> Size:
        """The number of the edge from the page that is being added, which is made at the first link."""
        if self._last_edge[target] <= self._edge_starts[source]:
            self._edges.raw(cython.address(target), 4)
            self._last_edge[target] = self._edges.size // 4
            self._degrees[source] += 1
        return self._last_edge[target] - 1

    def _write_ranks(self, steps: u64, out: BitWriter) -> None:
        """PageRank, not normalised: a page without links to it has BASE_RANK."""
        edges = cython.cast(Numbers, self._edges.data)
        received, next_received = self._arena.longs(self._pages), self._arena.longs(self._pages)
        for _ in range(ITERATIONS):
            for added in range(self._pages):
                source = self._numbers[added]  # In the order in which the edges lie.
                if self._degrees[source]:
                    share: u64 = (BASE_RANK + received[source]) * DAMPING_PERCENT // 100 // self._degrees[source]
                    targets = edges + self._edge_starts[source]
                    for i in range(self._degrees[source]):
                        next_received[targets[i]] += share
                received[source] = 0
            received, next_received = next_received, received
        for page in range(self._pages):
            out.long((received[page] * steps + BASE_RANK - 1) // BASE_RANK)

    def _write_sources(self, counts: BitWriter, starts: BitWriter, sources: BitWriter) -> None:
        edges = cython.cast(Numbers, self._edges.data)
        incoming = self._arena.longs(self._pages)
        for edge in range(self._edges.size // 4):
            incoming[edges[edge]] += 1
        counts.raw(incoming, 8 * self._pages)
        total: Size = 0
        for page in range(self._pages):
            starts.long(total)
            total += min(cython.cast(Size, incoming[page]), MAX_SOURCES)
            incoming[page] = 0
        starts.long(total)
        sources.reserve(8 * total)
        sources.size = 8 * total
        for source in range(self._pages):
            for i in range(self._degrees[source]):
                target = edges[self._edge_starts[source] + i]
                if cython.cast(Size, incoming[target]) < MAX_SOURCES:
                    cython.cast(Longs, sources.data)[cython.cast(Longs, starts.data)[target] + incoming[target]] = (
                        source
                    )
                    incoming[target] += 1
