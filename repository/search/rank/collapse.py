# cython: infer_types=True
# mypy: no-warn-return-any
"""One result for a page and its copies."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import cython

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.native import Numbers, Size, bit_length, count_ones, u64
    from repository.search.candidate import Candidate, Fingerprint

    Members: TypeAlias = cython.struct
    """A group's pages, by the order in which they were added: the best, the last, and the one to show."""
    Listing: TypeAlias = cython.struct
    """The groups that have a name or a title, as a linked list of `Listed`, whose numbers start at 1."""
    Listed: TypeAlias = cython.struct

_LOW_BITS = 0x1111_1111_1111_1111  # Of a signature's four-bit buckets.
_NEAR_COPY = 0.87  # The share of the signatures' buckets that must agree, under the same title.
_NAMED_COPY = 0.7  # The same, where a canonical link also says that the pages are one.


class Group(NamedTuple):
    pages: list[Candidate]
    """The best first."""
    shown: Candidate


def collapse(candidates: list[Candidate], wanted: Size, joins: cython.bint = True) -> list[Group]:
    """Up to `wanted` groups of copies, each in the place of its best page. Unless it `joins`, each page is one."""
    found = CopyGroups()
    found.open(len(candidates), wanted, joins)
    page: Candidate
    for page in candidates:
        found.add(
            Fingerprint(page.key, page.canonical, page.title_hash, page.signature_low, page.signature_high, page.lacks)
        )
    return [
        Group([candidates[at] for at in found.pages(group)], candidates[found.members[group].shown])
        for group in range(found.count)
    ]


class CopyGroups:
    """Puts pages, best first, into groups. A group shows the page that its best calls canonical, if it has that.

    Pages made from one template can have the same signature. Their titles, or the query's words, tell them apart.
    A canonical link alone makes no copy: many sites point every page at their home page, or at the first of a series.
    """

    def __init__(self) -> None:
        self._arena = Arena()

    def open(self, pages: Size, wanted: Size, joins: cython.bint) -> None:
        """For up to so many pages, and `wanted` groups."""
        self._wanted, self._joins, self.count, self._used, self._added = wanted, joins, 0, 0, 0
        most = min(pages, wanted)
        self._mask: Size = (2 << bit_length(pages + most)) - 1
        self._bests = cython.cast(cython.pointer[Fingerprint], self._arena.allocate(most * cython.sizeof(Fingerprint)))
        self._listings = cython.cast(cython.pointer[Listing], self._arena.longs(2 * (self._mask + 1)))
        self._listed = cython.cast(cython.pointer[Listed], self._arena.longs(pages + most + 1))
        self.members = cython.cast(cython.pointer[Members], self._arena.allocate(most * cython.sizeof(Members)))
        self._next: Numbers = self._arena.numbers(pages)  # In the same group.

    def add(self, page: Fingerprint) -> None:
        """A page that would start one group too many is left out."""
        group = self._group_for(page) if self._joins else self.count
        if group == self.count and self.count < self._wanted:
            self._bests[group], self.members[group] = page, Members(self._added, self._added, self._added, 1)
            self.count += 1
        elif group < self.count:
            members, best = self.members + group, self._bests + group
            self._next[members.last], members.last = self._added, self._added
            members.size += 1
            if page.key == best.canonical and members.shown == members.best and best.key != best.canonical:
                members.shown = self._added
        self._added += 1

    def pages(self, group: Size) -> list[int]:
        pages = [self.members[group].best]
        for _ in range(1, self.members[group].size):
            pages.append(self._next[pages[-1]])
        return pages

    def _group_for(self, page: Fingerprint) -> Size:
        """`count`, if the page is no copy."""
        name: u64 = (page.canonical if page.canonical else page.key) ^ page.lacks
        title: u64 = ~page.title_hash ^ page.lacks
        group = self._near(name, cython.address(page), True)
        if group < 0 and page.canonical:
            group = self._near(page.key ^ page.lacks, cython.address(page), True)
        if group < 0:
            group = self._near(title, cython.address(page), False)
        if group < 0 and self.count < self._wanted:
            self._append(title, self.count)
            self._append(name, self.count)
        elif group >= 0 and not self._listing(name).first:
            self._append(name, group)
        return self.count if group < 0 else group

    def _listing(self, name: u64) -> cython.pointer[Listing]:
        slot: Size = name * cython.cast(u64, 0x9E37_79B9_7F4A_7C15) >> 32
        while self._listings[slot & self._mask].first and self._listings[slot & self._mask].name != name:
            slot += 1
        return self._listings + (slot & self._mask)

    def _append(self, name: u64, group: Size) -> None:
        listing = self._listing(name)
        self._used += 1
        self._listed[self._used] = Listed(group, 0)
        if listing.first:
            self._listed[listing.last].next = self._used
        else:
            listing.name, listing.first = name, self._used
        listing.last = self._used

    def _near(self, name: u64, page: cython.pointer[Fingerprint], is_named: bool) -> Size:
        at = self._listing(name).first
        while at:
            best = self._bests + self._listed[at].group
            low, high = page.signature_low, page.signature_high
            filled = _filled(best.signature_low | low) + _filled(best.signature_high | high)
            unlike = _filled(best.signature_low ^ low) + _filled(best.signature_high ^ high)
            is_vouched_for: cython.bint = is_named and best.title_hash == page.title_hash
            if (filled or is_vouched_for) and unlike <= (1 - (_NAMED_COPY if is_vouched_for else _NEAR_COPY)) * filled:
                return self._listed[at].group
            at = self._listed[at].next
        return -1


def _filled(signature: u64) -> cython.int:
    """The number of buckets that are not zero."""
    signature |= signature >> 2
    return count_ones((signature | signature >> 1) & _LOW_BITS)
