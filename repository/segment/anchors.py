# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""Which pages the words of links describe. A link gives each of its words one vote, however often a page repeats it."""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.interner import Interner
    from repository.codec.memory import Arena
    from repository.codec.sorting import Sortable, sort
    from repository.native import Bytes, Numbers, Size, load, u32, u64

    Mention: TypeAlias = cython.struct
    Tally: TypeAlias = cython.struct

MAX_TARGETS = 100  # Kept for a term in a network: those that the most pages describe with it.


class Anchors:
    """An *edge* is the number of a link from one page to another. Add a page's anchors together, and then `count`."""

    def __init__(self, term_shift: cython.int) -> None:
        self._term_shift = term_shift
        self._arena, self._terms, self._mentions = Arena(), Interner(), BitWriter()
        self.terms, self.starts, self.targets, self.votes = BitWriter(), BitWriter(), BitWriter(), BitWriter()

    def add(self, edge: u32, digest: u64) -> None:
        digest >>= self._term_shift
        mention = Mention(self._terms.intern(cython.cast(Bytes, cython.address(digest)), 8), edge)
        self._mentions.raw(cython.address(mention), cython.sizeof(Mention))

    def count(self, target_of: Numbers, network_of: Numbers, pages: Size) -> None:
        """Fill the columns, given each edge's target and each page's network."""
        terms = self._terms.strings.count
        order = self._sortables(2 * terms)
        for term in range(terms):
            order[term] = Sortable(load(self._terms.strings.data(term)), term)
        sort(order, order + terms, terms)

        bounds = self._arena.numbers(terms + 2)
        edges = self._edges_by_term(bounds)
        self._tallies = cython.cast(cython.pointer[Tally], self._arena.allocate(pages * cython.sizeof(Tally)))
        self._found, self._spare = self._sortables(pages), self._sortables(pages)
        for rank in range(terms):
            first, end = bounds[order[rank].number], bounds[order[rank].number + 1]
            self.terms.long(order[rank].key)
            self.starts.long(self.targets.size // 8)
            self._write_best(self._vote(edges + first, end - first, target_of), network_of)
        self.starts.long(self.targets.size // 8)

    def _edges_by_term(self, bounds: Numbers) -> Numbers:
        """A counting sort, after which a term's edges lie from its bound to the next."""
        mentions = cython.cast(cython.pointer[Mention], self._mentions.data)
        count: Size = self._mentions.size // cython.sizeof(Mention)
        for i in range(count):
            bounds[mentions[i].term + 2] += 1
        for term in range(self._terms.strings.count):
            bounds[term + 2] += bounds[term + 1]
        edges = self._arena.numbers(count)
        for i in range(count):
            edges[bounds[mentions[i].term + 1]] = mentions[i].edge
            bounds[mentions[i].term + 1] += 1
        return edges

    def _vote(self, edges: Numbers, count: Size, target_of: Numbers) -> Size:
        """Tally one term's votes. List the pages that have any, in order, and return their number."""
        found: Size = 0
        for i in range(count):
            target = target_of[edges[i]]
            tally = self._tallies + target
            if not tally.votes:
                self._found[found] = Sortable(target, target)
                found += 1
            if not tally.votes or tally.last_edge != edges[i]:
                tally[0] = Tally(tally.votes + 1, edges[i])
        sort(self._found, self._spare, found)
        return found

    def _write_best(self, found: Size, network_of: Numbers) -> None:
        """By network, and then most votes first. This leaves the tallies empty."""
        pages = self._found
        for i in range(found):
            tally = self._tallies + pages[i].number
            pages[i].key = cython.cast(u64, network_of[pages[i].number]) << 32 | cython.cast(u32, ~tally.votes)
            tally.votes = 0
        sort(pages, self._spare, found)
        for i in range(found):
            if i < MAX_TARGETS or pages[i - MAX_TARGETS].key >> 32 != pages[i].key >> 32:
                self.targets.long(pages[i].number)
                self.votes.long(cython.cast(u32, ~pages[i].key))

    def _sortables(self, count: Size) -> cython.pointer[Sortable]:
        return cython.cast(cython.pointer[Sortable], self._arena.allocate(count * cython.sizeof(Sortable)))
