"""Every live page, as text."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from weakref import ref

from repository.model import Page
from repository.search.model import ExportedPage
from repository.search.searcher import title_and_body
from repository.search.snapshot import Snapshot
from repository.search.visits import recent_visits
from repository.segment.outline import link_key

_ID_SHIFT = 64 - link_key(2**64 - 1).bit_count()  # An id has the bits that a stored link keeps.

LOOK_SECONDS = 0.001
"""For how long one look at the index serves. A look may read files, and so cost as much as a page."""


class ExportCursor:
    """Lists the pages that the index had at the start, but reads each from the index as it is now.

    An export may take hours. It must not give text that was withdrawn meanwhile, or keep erased files mapped. So
    nothing refers to a snapshot, or to its files, while the caller has the turn.
    """

    def __init__(self, start: Sequence[Snapshot], latest: Callable[[], Sequence[Snapshot]]) -> None:
        self.time = max((snapshot.time for snapshot in start), default=0)
        self._keys = [
            (node, pages.segment.column("key").select(pages.live))
            for node, snapshot in enumerate(start)
            for pages in snapshot.segments
        ]
        self._look, self._looked_at = latest, -math.inf
        self._latest: list[ref[Snapshot]] = []

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Each page's node and key, in the order of the files, so that each block is unpacked once."""
        return ((node, key) for node, keys in self._keys for key in keys)

    def latest(self, node: int) -> Snapshot:
        is_recent = (now := time.monotonic()) - self._looked_at <= LOOK_SECONDS
        if is_recent and node < len(self._latest) and (snapshot := self._latest[node]()):
            return snapshot
        snapshots = self._look()
        self._latest, self._looked_at = list(map(ref, snapshots)), now
        return snapshots[node] if node < len(snapshots) else Snapshot()  # A restore may leave fewer.


def export(cursor: ExportCursor) -> Iterator[ExportedPage]:
    return filter(None, (_live_page(cursor.latest(node), key, cursor.time) for node, key in cursor))


def _live_page(snapshot: Snapshot, key: int, now: int) -> ExportedPage | None:
    if not (place := snapshot.find(key)):
        return None
    pages, number = place
    visits = recent_visits(pages.visit_rates[number], now)
    return exported_page(pages.segment.page(number), key, pages.segment.table.date(number), visits)


def exported_page(page: Page, key: int, date: int, visits: float = 0.0) -> ExportedPage:
    return ExportedPage(
        page.url,
        *title_and_body(page),
        language=page.language,
        media_type=page.media_type,
        tags=list(page.tags),
        date=date,
        seen_at=page.seen_at,
        visits=visits,
        id=key >> _ID_SHIFT,
        links=[link >> _ID_SHIFT for link in page.links],
    )
