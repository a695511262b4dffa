# cython: nonecheck=True, auto_pickle=False, annotation_typing=False
"""The cache marks that strangers get on each home page. A mark that is there says nothing about any other page.

A home page is a start page that is a folder, such as `/`, or the page that it redirects to. It speaks for that folder.
"""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

from gateway_indexer.admission.cache_marks import cache_marks
from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.state.keys import signed
from gateway_indexer.state.ledger import Ledger
from gateway_indexer.state.listings import Listings
from gateway_indexer.traffic.http.dates import DAY, SECOND
from repository.model import page_key

SETTLE_TIME = 600 * SECOND
"""For how long the same home page must show other marks before they count."""
SETTLE_TIME_OF_ANOTHER_PAGE = DAY
"""The same for a page with other links, which may be a notice of an outage."""
MAX_REDIRECTS = 5
MAX_CACHED_HOSTS = 10_000
MAX_RECORDS = 100_000
_SAMPLED_LINKS = 32

_SCHEMA = """
CREATE TABLE IF NOT EXISTS home_marks (
    start INTEGER NOT NULL, is_fetched INTEGER NOT NULL, marks INTEGER NOT NULL, links BLOB NOT NULL,
    new_marks INTEGER NOT NULL, new_since INTEGER NOT NULL, UNIQUE (start, is_fetched))
"""


@dataclass(frozen=True, slots=True)
class _HomeRecord:
    marks: int
    links: bytes
    """The keys of some of its links, by which the page is known again."""
    new_marks: int = 0
    new_since: int = 0
    """Since when every answer has had `new_marks` instead, or 0."""


class HomeMarks:
    """A terminator may add or hide marks, so what our fetches get is kept apart from what the capture shows."""

    def __init__(self, db: sqlite3.Connection, ledger: Ledger, listings: Listings) -> None:
        db.execute(_SCHEMA)
        self._db, self._ledger, self._listings = db, ledger, listings
        self._homes: dict[str, dict[int, int]] = {}
        self._folders: dict[str, list[tuple[str, int]]] = {}
        """Each of those hosts' start pages that are folders, with their keys."""
        self._records: dict[tuple[int, bool], _HomeRecord | None] = {}

    def is_home(self, address: PageAddress) -> bool:
        return address.key in self._homes_of(address)

    def homes(self, address: PageAddress) -> list[int]:
        """The keys of the home pages on the address's host."""
        return list(self._homes_of(address))

    def forget_redirects(self) -> None:
        """Call it when a start page may have come to lead elsewhere."""
        self._homes.clear()
        self._folders.clear()

    def usual(self, observation: Observation) -> int:
        """The marks that say nothing about this page."""
        marks = 0
        for record in self._covering(observation):
            marks |= record.marks
        return marks

    def may_become_usual(self, observation: Observation) -> bool:
        """Whether a home page has just gained this answer's marks too."""
        marks = cache_marks(observation.exchange)
        return any(record.new_since and not marks & ~record.new_marks for record in self._covering(observation))

    def is_known(self, observation: Observation) -> bool:
        return bool(self._covering(observation))

    def learn(self, home: Observation, links: Iterable[int]) -> bool:
        """Take a stranger's answer for a home page. Says whether anything follows for its marks."""
        place = self._homes_of(home.address)[home.address.key], home.origin is not None
        before, targets = self._record(place), set(links)
        after = _next_record(before, cache_marks(home.exchange), targets, home.exchange.time)
        if after == before:
            return False
        self._records[place] = after
        with suppress(sqlite3.OperationalError):  # A full disk is reported where batches are committed.
            row = (signed(place[0]), place[1], *astuple(after))
            added = self._db.execute("INSERT OR REPLACE INTO home_marks VALUES (?, ?, ?, ?, ?, ?)", row).lastrowid
            if (added or 0) % MAX_RECORDS == 0:
                newest = "SELECT rowid FROM home_marks ORDER BY rowid DESC LIMIT ?"
                self._db.execute(f"DELETE FROM home_marks WHERE rowid NOT IN ({newest})", (MAX_RECORDS,))
        return (after.marks, after.new_since) != ((before.marks, before.new_since) if before else (0, 0))

    def _covering(self, observation: Observation) -> list[_HomeRecord]:
        address, is_fetched = observation.address, observation.origin is not None
        own = self._homes_of(address).get(address.key)
        records = []
        for folder, start in self._folders[address.host]:
            covers = start == own or address.target.startswith(folder)
            if covers and (record := self._record((start, is_fetched)) or self._record((start, not is_fetched))):
                records.append(record)
        return records

    def _record(self, place: tuple[int, bool]) -> _HomeRecord | None:
        if place not in self._records:
            if len(self._records) >= MAX_CACHED_HOSTS:
                self._records.clear()
            query = "SELECT marks, links, new_marks, new_since FROM home_marks WHERE start = ? AND is_fetched = ?"
            row = self._db.execute(query, (signed(place[0]), place[1])).fetchone()
            self._records[place] = _HomeRecord(*row) if row else None
        return self._records[place]

    def _homes_of(self, address: PageAddress) -> dict[int, int]:
        """From the key of each of the host's home pages to that of its start page."""
        if (homes := self._homes.get(address.host)) is None:
            if len(self._homes) >= MAX_CACHED_HOSTS:
                self.forget_redirects()
            folders = self._folders[address.host] = _start_folders(address)
            starts = [start for _, start in folders]
            homes = {key: start for start in starts for key in self._redirects_from(start)}
            self._homes[address.host] = homes = homes | {start: start for start in starts}
        return homes

    def _redirects_from(self, key: int) -> Iterator[int]:
        for _ in range(MAX_REDIRECTS):
            # A URL that is not indexed lists nothing but the target of its redirect.
            if self._ledger.get(key).url or len(targets := self._listings.links(key)) != 1:
                return
            yield (key := targets[0])


def _start_folders(address: PageAddress) -> list[tuple[str, int]]:
    folders = sorted(page for page in address.site.start_pages if page.endswith("/")) if address.site else []
    return [(folder, page_key(f"http://{address.host}{folder}")) for folder in folders]


def _next_record(record: _HomeRecord | None, marks: int, links: set[int], time: int) -> _HomeRecord:
    settled = _HomeRecord(marks, array("Q", sorted(links)[:_SAMPLED_LINKS]).tobytes())
    if record is None or (links and not record.links):
        return settled
    if marks == record.marks:
        return settled if links else _HomeRecord(marks, record.links)
    if not 0 < record.new_since <= time or marks != record.new_marks:
        return replace(record, new_marks=marks, new_since=time)
    known = array("Q", record.links)
    is_same_page = 2 * len(links.intersection(known)) >= len(known)
    has_settled = time - record.new_since >= (SETTLE_TIME if is_same_page else SETTLE_TIME_OF_ANOTHER_PAGE)
    return settled if has_settled else record
