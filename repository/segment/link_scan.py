# cython: infer_types=True
"""Finding the pages that link to given addresses, by reading every page's links."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.codec.memory import Arena
    from repository.native import Size, bit_length, u64
    from repository.segment.outline import OutlineReader, StoredOutlines

SIEVE_SPARSENESS = 16


class LinkScan:
    def __init__(self, targets: set[int]) -> None:
        """The targets are `link_key`s."""
        self._targets = targets
        self._arena = Arena()
        bits = bit_length(SIEVE_SPARSENESS * (len(targets) + 1))
        self._shift = 64 - bits
        self._sieve = self._arena.buffer(1 << bits)  # Few links get past it, to become Python objects.
        link: u64
        for link in targets:
            self._sieve[link >> self._shift] = True

    def count(self, segment: Segment, live: bytes) -> list[tuple[int, int]]:
        """The live pages that link to any of the targets, each with the number of them."""
        outlines, flags = StoredOutlines(segment), live_bytes(live, len(segment))
        found = []
        for page in range(len(live)):
            if flags[page]:
                outlines.read_links(page)
                if count := self._count(outlines.reader):
                    found.append((page, count))
        return found

    def _count(self, outline: OutlineReader) -> Size:
        count: Size = 0
        for i in range(outline.link_count):
            if self._sieve[outline.links[i] >> self._shift] and outline.links[i] in self._targets:
                count += 1
        return count
