"""What a replica holds for a front end between calls: the snapshot of a query or an export, or a watch."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from repository.api.history import as_of, export_versions
from repository.api.local_client import deadline_check
from repository.errors import UnavailableError
from repository.search.export import ExportCursor, export
from repository.search.model import ExportedPage, Hit
from repository.search.searcher import Searcher
from repository.search.snapshot import Snapshot
from repository.search.watch import Watch

MAX_SESSIONS = 4096
EXPORT_CHARACTERS = 1 << 20
"""An export's pages travel in groups of about this much text."""
MAX_PAGES_AT_ONCE = 1000


@dataclass(slots=True)
class PinnedSession:
    snapshot: Snapshot
    deadline: float
    searcher: Searcher = field(init=False)
    is_in_use: bool = False
    _pages: Iterator[ExportedPage] | None = None
    _watch: Watch | None = None
    _hits: Iterator[list[Hit]] = field(default_factory=lambda: iter(()))

    def __post_init__(self) -> None:
        self.searcher = Searcher(self.snapshot, deadline_check(self.deadline))

    def search_as_of(self, when: str, public_only: bool) -> bool:
        check = deadline_check(self.deadline)
        past = as_of(self.snapshot, when, check, public_only=public_only)
        self.searcher = Searcher(past or Snapshot(), check)
        return past is not None

    def next_pages(self, now: int, versions: bool, latest: Callable[[], Sequence[Snapshot]]) -> list[ExportedPage]:
        """Empty at the end."""
        if not self._pages:
            cursor = ExportCursor([replace(self.snapshot, time=now)], latest)
            self._pages = chain(export(cursor), export_versions(cursor) if versions else ())
            self._unpin()
        pages, characters = [], 0
        for page in self._pages:
            pages.append(page)
            characters += len(page.text) + 8 * len(page.links)
            if characters > EXPORT_CHARACTERS or len(pages) >= MAX_PAGES_AT_ONCE:
                break
        return pages

    def next_hits(self, query: str, latest: Callable[[], Sequence[Snapshot]]) -> list[Hit]:
        """Some of the matches that have come since the session was opened, and have not been given yet."""
        if not self._watch:
            self._watch = Watch(query, [self.snapshot])
            self._unpin()
        if hits := next(self._hits, None):
            return hits
        self._hits = self._watch.advance(latest)
        return next(self._hits, [])

    def _unpin(self) -> None:
        """An export lasts for hours and a watch for days. Neither may keep files that merges have replaced."""
        self.snapshot = Snapshot()
        self.searcher = Searcher(self.snapshot)


class Sessions:
    def __init__(self) -> None:
        self._open: dict[bytes, PinnedSession] = {}

    def __getitem__(self, name: bytes) -> PinnedSession:
        if name not in self._open:
            raise UnavailableError("it does not know that query")
        self._open[name].is_in_use = True
        return self._open[name]

    def open(self, name: bytes, snapshot: Snapshot, seconds: float) -> None:
        if len(self._open) >= MAX_SESSIONS:
            raise UnavailableError(f"it has {MAX_SESSIONS} queries open")
        # A front end may ask twice, and one request may come late.
        if name not in self._open or not self._open[name].is_in_use:
            self._open[name] = PinnedSession(snapshot, time.monotonic() + seconds)

    def close(self, name: bytes) -> None:
        self._open.pop(name, None)

    def expire(self) -> None:
        now = time.monotonic()
        self._open = {name: session for name, session in self._open.items() if session.deadline > now}
