"""Gathers changes, and commits them: one transaction spools the batch and updates the ledger."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from gateway_indexer.admission.knowledge import Learned
from gateway_indexer.delivery.spool import Spool
from gateway_indexer.delivery.state import transaction
from gateway_indexer.pipeline.tally import Tally
from repository.format.batch import encode_batch
from repository.model import MAX_BATCH_PAGES, Batch, Page

BATCH_TEXT_BYTES = 4 << 20
MAX_UNWRITTEN_ROWS = 20_000


class Batcher:
    """Without a spool, it keeps the ledger and sends nothing."""

    def __init__(self, db: sqlite3.Connection, spool: Spool | None, learned: Learned, tally: Tally) -> None:
        self._db, self._spool, self._learned, self._tally = db, spool, learned, tally
        self._encoder = ThreadPoolExecutor(1, "encoder")
        self._pages: dict[int, Page] = {}
        self._text_bytes = 0
        self._removals: dict[int, int] = {}
        self._visits: Counter[int] = Counter()
        self._broken: dict[int, bool] = {}
        self._traffic: Counter[str] = Counter()

    @property
    def has_changes(self) -> bool:
        """Whether a search would differ once this batch has arrived."""
        return bool(self._pages or self._removals)

    @property
    def is_full(self) -> bool:
        rows = self._learned.ledger.unwritten + self._learned.listings.unwritten // 4
        return self._text_bytes >= BATCH_TEXT_BYTES or len(self._pages) >= MAX_BATCH_PAGES or rows >= MAX_UNWRITTEN_ROWS

    def add_page(self, key: int, page: Page) -> None:
        self._removals.pop(key, None)
        self._pages[key] = page
        self._text_bytes += len(page.text) + page.spans.itemsize * len(page.spans)

    def add_removal(self, key: int, time: int) -> None:
        self._pages.pop(key, None)
        self._visits.pop(key, None)
        self._removals[key] = time

    def add_visit(self, key: int) -> None:
        self._visits[key] += 1

    def add_link_state(self, key: int, is_broken: bool) -> None:
        self._broken[key] = is_broken

    def add_traffic(self) -> None:
        if self._tally.has_traffic:
            self._traffic.update(self._tally.take_traffic())

    def commit(self, time: int, meanwhile: Callable[[], None]) -> None:
        """Calls `meanwhile` again and again while the batch is encoded. After an `Error`, everything is still here."""
        ledger, listings = self._learned.ledger, self._learned.listings
        data = self._encoded(time, meanwhile)
        if not (data or ledger.unwritten or listings.unwritten):
            return
        with transaction(self._db):
            ledger.write()
            listings.write()
            forgotten = ledger.prune()
            if data and self._spool:
                self._spool.add(data)
        ledger.written()
        listings.written()
        for key in forgotten:
            listings.set_links(key, ())
        self._tally.totals["sent_bytes"] += len(data)
        self._text_bytes = 0
        for part in (self._pages, self._removals, self._visits, self._broken, self._traffic):
            part.clear()

    def close(self) -> None:
        self._encoder.shutdown()

    def _encoded(self, time: int, meanwhile: Callable[[], None]) -> bytes:
        if self._spool is None or not (self.has_changes or self._visits or self._broken or self._traffic):
            return b""
        scope, spool = self._learned.scope, self._spool
        batch = Batch(spool.identity, spool.next_sequence, scope.network, scope.audience, time)
        batch.pages, batch.removals = list(self._pages.values()), self._removals
        batch.visits, batch.broken, batch.traffic = dict(self._visits), self._broken, dict(self._traffic)
        encoding = self._encoder.submit(encode_batch, batch)
        while not encoding.done():
            meanwhile()
        return encoding.result()
