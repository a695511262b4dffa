# cython: infer_types=True, cdivision=True
"""The links among a node's live pages, from which its link index is made.

Pages are numbered in order of key, ranks are integers, and a link counts only within its network, so nothing here
depends on segments or on the node's other networks.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

import cython

from repository.format.columns import sorted_order
from repository.format.outline import STREAMS

if TYPE_CHECKING:
    from repository.format.segment import Segment

if not cython.compiled:
    from repository.format.bits import Reader, Writer
    from repository.format.columns import live_bytes
    from repository.format.interner import LOT, Interner, Strings, hash_bytes
    from repository.format.memory import Arena, View, to_bytes
    from repository.format.outline import ANCHOR, LINK_SHIFT, NAVIGATION, OutlineReader
    from repository.format.records import Records
    from repository.native import Bytes, Longs, Numbers, Size, TermBuffer, bit_length, load, swap_bytes, u32, u64
    from repository.text.tokeniser import fold, next_words

    Bounds = Lot = Description = Tally = SortKey = cython.struct

ITERATIONS = 20
DAMPING_PERCENT = 85
BASE_RANK = 1 << 20
MAX_SOURCES = 20  # Listed for a page; all are counted.
MAX_TARGETS = 100  # Kept for a term in a network: those that the most pages describe with it.
MAX_ANCHOR_WORDS = 12


class Graph:
    """Takes the live pages' keys and networks, and then their segments in the same order."""

    def __init__(self, keys: array[int], networks: array[int]) -> None:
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
        self._last_source = self._arena.numbers(self._pages)
        self._edges, self._resolved, self._described, self._tallies = Writer(), Writer(), Writer(), Writer()
        self._descriptions = Interner()

    def add_segment(self, segment: Segment, live: bytes) -> None:
        stream = Reader(segment.name)
        outline = OutlineReader([stream] * STREAMS)
        texts: Records = segment.texts
        outlines: Records = segment.outlines
        flags = live_bytes(live, len(segment))
        for page in range(len(live)):
            if flags[page]:
                record: bytes = outlines.record(page)
                stream.open(cython.cast(Bytes, record), len(record))
                start, end = texts.bounds(page)
                outline.read(end - start)
                self._add_page(self._numbers[self._added], outline, texts, start)
                self._added += 1

    def columns(self, rank_steps: u64, term_shift: cython.int) -> list[tuple[str, bytes]]:
        """The link index's columns, as 64-bit values."""
        ranks, counts, source_starts, sources = Writer(), Writer(), Writer(), Writer()
        terms, target_starts, targets, votes = Writer(), Writer(), Writer(), Writer()
        sort_keys = Strings()
        with cython.nogil:
            self._write_ranks(rank_steps, ranks)
            self._write_sources(counts, source_starts, sources)
            self._write_anchors(term_shift, sort_keys, terms, target_starts, targets, votes)
        return [
            ("keys", to_bytes(self._keys, 8 * self._pages)),
            ("ranks", ranks.take()),
            ("source_counts", counts.take()),
            ("sources.starts", source_starts.take()),
            ("sources", sources.take()),
            ("terms", terms.take()),
            ("targets.starts", target_starts.take()),
            ("targets", targets.take()),
            ("votes", votes.take()),
        ]

    def _resolve(self, link: u64, source: Size) -> Size:
        """The number of the linked page plus one, or 0 if it is no other page of the source's network."""
        page: Size = self._directory[link >> self._directory_shift]
        while 0 < page <= self._pages and self._keys[page - 1] >> LINK_SHIFT <= link >> LINK_SHIFT:
            if self._keys[page - 1] >= link and self._networks[page - 1] == self._networks[source]:
                return page if page - 1 != source else 0
            page += 1
        return 0

    def _add_page(self, source: Size, outline: OutlineReader, texts: Records, text_start: Size) -> None:
        self._resolved.reserve(4 * outline.link_count)
        resolved = cython.cast(Numbers, self._resolved.data)
        for i in range(outline.link_count):
            resolved[i] = self._resolve(outline.links[i], source)
        self._edge_starts[source] = self._edges.size // 4
        self._described.clear()
        navigation_end: u32 = 0
        for i in range(outline.span_count):
            span = outline.spans[i]
            if span.kind == NAVIGATION:
                navigation_end = span.end
            elif span.kind == ANCHOR and resolved[span.link]:
                target: u32 = resolved[span.link] - 1
                if self._last_source[target] != source + 1:
                    self._last_source[target] = source + 1
                    self._edges.bits(target, 32)
                    self._degrees[source] += 1
                if span.start >= navigation_end:  # "Next" and "Home" describe nothing.
                    self._describe(target, texts.read(text_start + span.start, text_start + span.end))
        self._vote(source)

    def _describe(self, target: Size, anchor: bytes) -> None:
        term = cython.declare(TermBuffer)
        starts = cython.declare(Bounds)
        ends = cython.declare(Bounds)
        text = cython.cast(Bytes, anchor)
        for i in range(next_words(text, 0, len(anchor), starts, ends, MAX_ANCHOR_WORDS)):
            description = Description(hash_bytes(term, fold(text + starts[i], ends[i] - starts[i], term), 0), target)
            self._described.raw(cython.address(description), cython.sizeof(Description))

    def _vote(self, source: Size) -> None:
        """Give each word of the page's anchors one vote, however often the page repeats the link."""
        starts = cython.declare(Lot)
        numbers = cython.declare(Lot)
        size: Size = cython.sizeof(Description)
        for i in range(LOT + 1):
            starts[i] = i * size
        done: Size = 0
        while done < self._described.size:
            count: Size = min(LOT, (self._described.size - done) // size)
            self._descriptions.intern_all(self._described.data + done, starts, starts + 1, count, numbers)
            for i in range(count):
                if 8 * cython.cast(Size, numbers[i]) == self._tallies.size:
                    self._tallies.long(0)
                tally = cython.cast(cython.pointer[Tally], self._tallies.data) + numbers[i]
                tally.votes += tally.last_source != source + 1
                tally.last_source = source + 1
            done += count * size

    def _write_ranks(self, steps: u64, out: Writer) -> None:
        """PageRank, not normalised: a page without links to it has BASE_RANK."""
        edges = cython.cast(Numbers, self._edges.data)
        received, next_received = self._arena.longs(self._pages), self._arena.longs(self._pages)
        for _ in range(ITERATIONS):
            for source in range(self._pages):
                if self._degrees[source]:
                    share: u64 = (BASE_RANK + received[source]) * DAMPING_PERCENT // 100 // self._degrees[source]
                    targets = edges + self._edge_starts[source]
                    for i in range(self._degrees[source]):
                        next_received[targets[i]] += share
                received[source] = 0
            received, next_received = next_received, received
        for page in range(self._pages):
            out.long((received[page] * steps + BASE_RANK - 1) // BASE_RANK)

    def _write_sources(self, counts: Writer, starts: Writer, sources: Writer) -> None:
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

    def _write_anchors(
        self, shift: cython.int, keys: Strings, terms: Writer, starts: Writer, targets: Writer, votes: Writer
    ) -> None:
        tallies = cython.cast(cython.pointer[Tally], self._tallies.data)
        for i in range(self._descriptions.strings.count):
            term = load(self._descriptions.strings.data(i)) >> shift
            target = load(self._descriptions.strings.data(i) + 8)
            most_votes_first: u64 = cython.cast(u64, self._networks[target]) << 32 | cython.cast(u32, ~tallies[i].votes)
            key = SortKey(swap_bytes(term), swap_bytes(most_votes_first), swap_bytes(target))
            keys.add(cython.cast(Bytes, cython.address(key)), cython.sizeof(SortKey))
        order = keys.order(self._arena)
        last_term: u64 = 0
        last_network: u32 = 0
        kept: Size = 0
        for i in range(keys.count):
            term = load(self._descriptions.strings.data(order[i])) >> shift
            target = load(self._descriptions.strings.data(order[i]) + 8)
            if not i or term != last_term:
                terms.long(term)
                starts.long(targets.size // 8)
            kept = kept + 1 if i and term == last_term and self._networks[target] == last_network else 1
            if kept <= MAX_TARGETS:
                targets.long(target)
                votes.long(tallies[order[i]].votes)
            last_term, last_network = term, self._networks[target]
        starts.long(targets.size // 8)
