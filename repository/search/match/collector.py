# cython: infer_types=True
# mypy: no-warn-return-any
"""Collects the best matches of a node."""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.native import INFINITY, Size, compare
    from repository.segment.table import Blobs

    Entry: TypeAlias = cython.struct


class TopCollector:
    """A heap with the worst page on top. The greater key is better, and then the earlier URL."""

    def __init__(self, depth: Size, listed: Size) -> None:
        """The numbers of the first `listed` matches are kept in `pages`, whether they rank or not."""
        self._depth = depth
        self._size = 0
        self._arena = Arena()
        self._heap = cython.cast(cython.pointer[Entry], self._arena.allocate(self._depth * cython.sizeof(Entry)))
        self.threshold: float = -INFINITY if depth else INFINITY  # A page with a lesser key is not collected.
        self.total = 0
        self.pages, self._listed = self._arena.numbers(listed), listed

    def count(self, page: Size) -> None:
        if self.total < self._listed:
            self.pages[self.total] = page
        self.total += 1

    def sort(self) -> Size:
        """Turn the heap into `entries`, best first and each with its `rank`. Return how many there are."""
        count = self._size
        while self._size:
            worst = self._heap[0]
            self._size -= 1
            self._replace_worst(self._heap[self._size])
            self._heap[self._size] = worst
            self._heap[self._size].rank = self._size
        self.entries = self._heap
        return count

    def resort(self, count: Size) -> None:
        """Put the first `count` of the `entries` back in order, after their keys have changed."""
        for i in range(1, count):
            entry, at = self.entries[i], i
            while at and _is_worse(self.entries + at - 1, cython.address(entry)):
                self.entries[at] = self.entries[at - 1]
                at -= 1
            self.entries[at] = entry

    def offer(self, entry: Entry) -> None:
        if self._size < self._depth:
            at = self._size
            self._size += 1
            while at and _is_worse(cython.address(entry), self._heap + (at - 1) // 2):
                self._heap[at] = self._heap[(at - 1) // 2]
                at = (at - 1) // 2
            self._heap[at] = entry
        elif _is_worse(self._heap, cython.address(entry)):
            self._replace_worst(entry)
        if self._size == self._depth:
            self.threshold = self._heap[0].key

    def _replace_worst(self, entry: Entry) -> None:
        at: Size = 0
        while 2 * at + 1 < self._size:
            child: Size = 2 * at + 1
            child += child + 1 < self._size and _is_worse(self._heap + child + 1, self._heap + child)
            if not _is_worse(self._heap + child, cython.address(entry)):
                break
            self._heap[at] = self._heap[child]
            at = child
        self._heap[at] = entry


def _is_worse(a: cython.pointer[Entry], b: cython.pointer[Entry]) -> bool:
    if a.key != b.key:
        return cython.cast(cython.bint, a.key < b.key)
    _find_url(a)
    _find_url(b)
    return compare(a.url, a.url_size, b.url, b.url_size) > 0


def _find_url(entry: cython.pointer[Entry]) -> None:
    """A URL is read only to break a tie."""
    if not entry.url:
        entry.url = cython.cast(Blobs, entry.urls).locate(entry.page, cython.address(entry.url_size))
