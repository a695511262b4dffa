# cython: infer_types=True
# mypy: no-warn-return-any
"""The best pages of a node so far."""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.format.memory import Arena
    from repository.native import INFINITY, Size, compare

    Entry: TypeAlias = cython.struct


class Best:
    """A heap with the worst page on top. The greater key is better, and then the earlier URL."""

    def __init__(self, depth: Size) -> None:
        self._depth = depth
        self._size = 0
        self._arena = Arena()
        self._heap = cython.cast(cython.pointer[Entry], self._arena.allocate(self._depth * cython.sizeof(Entry)))
        self.threshold: float = -INFINITY if depth else INFINITY  # No lesser key can get in.
        self.total = 0  # The matcher counts its matches here.

    def take(self) -> dict[int, list[tuple[int, int, float, str, float]]]:
        """By segment, which must still be open: each page's number, rank, key, URL and score."""
        entries: dict[int, list[tuple[int, int, float, str, float]]] = {}
        while self._size:
            entry = self._heap[0]
            self._size -= 1
            url = entry.url[: entry.url_size].decode("utf-8", "replace")
            entries.setdefault(entry.segment, []).append((entry.page, self._size, entry.key, url, entry.score))
            self._replace_worst(self._heap[self._size])
        return entries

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
    return compare(a.url, a.url_size, b.url, b.url_size) > 0
