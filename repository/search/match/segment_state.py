# cython: infer_types=True
"""What all queries need of a segment and its live pages. Each part is worked out again only when it changes."""

from __future__ import annotations

from collections.abc import Callable

import cython

from repository.search.snapshot import LiveSegment
from repository.segment.segment import Profile, Segment

if not cython.compiled:
    from repository.codec.columns import live_bytes
    from repository.native import Size
    from repository.search.match.cursors import ProfileSet
    from repository.search.match.forms import Vocabulary
    from repository.search.match.memo import cached
    from repository.search.match.page_keys import PageKeys


class SegmentStats:
    """Counts of a segment's live pages. They are cached until a page is removed, and outlast visits."""

    def __init__(self, segment: Segment, live: bytes, earlier: SegmentStats | None) -> None:
        self.live = live
        self.pages = live.count(1)
        self.length = segment.column("length").live_total(live)
        self.frequencies: dict[object, int] = {}
        self.removals: list[int] = []
        """Pages in the order of their removal. Later statistics add to the list, so only `removed` count here."""
        if earlier is not None:
            before, now = live_bytes(earlier.live, len(live)), live_bytes(live, len(live))
            gone = [page for page in range(len(live)) if before[page] > now[page]]
            only_removes: cython.bint = earlier.pages - len(gone) == self.pages  # An older view brings pages back.
            # Tested last: making `gone` may start a garbage collection, in which another thread may add to the list.
            if only_removes and earlier.removed == len(earlier.removals):
                self.removals = earlier.removals
                self.removals += gone
        self.removed: Size = len(self.removals)


class SegmentState:
    def __init__(self, pages: LiveSegment) -> None:
        segment, derived = pages.segment, pages.segment.derived
        stats: SegmentStats | None = derived.get("stats")
        if stats is None or stats.live != pages.live:
            stats = derived["stats"] = SegmentStats(segment, pages.live, stats)
        self.stats, self.table, self.profiles = stats, segment.table, segment.profiles
        self.vocabulary = cached(derived, "vocabulary", lambda: Vocabulary(segment))
        self.keys = cached(derived, "keys", lambda: PageKeys(segment.table.keys, segment.column("by_key")))
        self.errors = cached(derived, "errors", lambda: pages_with(segment, lambda profile: profile.is_error))


def pages_with(segment: Segment, belongs: Callable[[Profile], bool]) -> ProfileSet | None:
    members = bytes(map(belongs, segment.profiles))
    return ProfileSet(segment.column("profile"), members) if any(members) else None
