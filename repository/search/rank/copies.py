# cython: infer_types=True, cdivision=True
"""Counts the copies among all matches, so that a total is the length of the list, without ranking them all."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.codec.sorting import Sortable, sort
    from repository.native import Buffer, Bytes, Size, bit_length, load_acquire, store_release, u64
    from repository.search.candidate import Fingerprint
    from repository.search.rank.collapse import CopyGroups
    from repository.segment.table import PageTable

SPARSENESS = 6  # The sieve has 2 to this power times as many cells as there are matches.


class Fingerprints:
    """Caches a segment's fingerprints. A query needs up to a thousand, and each lies in five packed columns."""

    def __init__(self, table: PageTable) -> None:
        self._table, self._arena = table, Arena()
        size: Size = table.keys.count * cython.sizeof(Fingerprint)
        self._rows = cython.cast(cython.pointer[Fingerprint], self._arena.allocate(size))

    def row(self, page: Size) -> cython.pointer[Fingerprint]:
        """Threads may fill one row at once. Its key is written last, and says that the rest is there."""
        row = self._rows + page
        if not 0 <= page < self._table.keys.count or not load_acquire(cython.address(row.key)):
            key = self._table.keys.get(page)  # Fails for a page that the segment lacks.
            row.canonical, row.title_hash = self._table.canonicals.get(page), self._table.title_hashes.get(page)
            row.signature_low = self._table.signatures_low.get(page)
            row.signature_high = self._table.signatures_high.get(page)
            store_release(cython.address(row.key), key)
        return row


def count_copies(fingerprints: bytes) -> Size:
    rows = cython.cast(cython.pointer[Fingerprint], cython.cast(Bytes, fingerprints))
    return count_copies_in(rows, len(fingerprints) // cython.sizeof(Fingerprint), Arena(), CopyGroups())


def count_copies_in(rows: cython.pointer[Fingerprint], count: Size, arena: Arena, groups: CopyGroups) -> Size:
    """How many of the pages `collapse` would put into another's group.

    A page can have a copy only if it shares its title or a name. A sieve lets few others through.
    """
    mask: u64 = (1 << bit_length(count) + SPARSENESS) - 1
    sieve = arena.buffer(mask + 1)
    for i in range(count):
        _mark(sieve, rows[i].title_hash & mask)
        if rows[i].canonical:
            sieve[rows[i].canonical & mask] = 2
    suspects = cython.cast(cython.pointer[Sortable], arena.allocate(2 * count * cython.sizeof(Sortable)))
    found: Size = 0
    for i in range(count):
        suspects[found] = Sortable(rows[i].key, i)
        found += sieve[rows[i].title_hash & mask] > 1 or rows[i].canonical != 0 or sieve[rows[i].key & mask] > 1
    sort(suspects, suspects + found, found)  # So the count does not depend on how pages are spread over segments.
    groups.open(found, found, True)
    for i in range(found):
        groups.add(rows[suspects[i].number])
    return found - groups.count


def _mark(sieve: Buffer, cell: u64) -> None:
    sieve[cell] += sieve[cell] < 2
