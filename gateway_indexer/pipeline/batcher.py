"""Gathers changes, and commits them: one transaction spools the batch and updates the ledger."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.state.database import transaction
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.state.spool import Spool
from repository.errors import Error
from repository.model import MAX_BATCH_PAGES, MAX_BATCH_TEXT_BYTES, MAX_TEXT_BYTES, Batch, Page
from repository.text.blocks import keep_blocks
from repository.wire.batch import encode_batch

BATCH_TEXT_BYTES = 3 << 20
BULK_TEXT_BYTES = MAX_BATCH_TEXT_BYTES - MAX_TEXT_BYTES
"""For a run that ends. Larger batches compress better and need fewer merges, but a daemon has less memory."""
MAX_UNWRITTEN_ROWS = 20_000
MAX_EDITED_PAGES = 10_000
"""Whose edits wait for a version to be sent. Past it the oldest are forgotten, and their version counts as one."""
MAX_KNOWN_REMOVALS = 10_000
"""Past it the oldest are forgotten, and a repeat of one is sent at once."""
_TRIM_BYTES = 32
"""Besides its hashes, so that short trims fill a batch before they pass its header's limit."""

log = logging.getLogger(__name__)


class Batcher:
    """Without a spool, it keeps the ledger and sends nothing.

    A failed commit ends a replay. A live gateway keeps what it has, takes no new pages, and tries again.
    """

    def __init__(self, state: SiteState, spool: Spool | None, tally: Tally, *, live: bool) -> None:
        self.failure: Error | None = None
        """Why the last commit failed, until one succeeds."""
        self.has_room = True
        """Whether new versions can be spooled. If not, a later visit brings them in."""
        self._db, self._spool, self._state, self._tally, self._is_live = state.db, spool, state, tally, live
        self._encoder = ThreadPoolExecutor(1, "encoder")
        self._encoding: Future[bytes] | None = None
        self.is_bulk_load = False
        """Whether a batch has been full."""
        self._removed: dict[int, None] = {}
        self._unsent_edits: dict[int, int] = {}
        self._begin()

    @property
    def is_stuck(self) -> bool:
        """Whether nothing more can be remembered until the disk takes a commit."""
        return self.failure is not None and self.is_full

    @property
    def has_changes(self) -> bool:
        """Whether a search would differ once this batch has arrived. A repeated removal can wait, as visits do."""
        return bool(self._pages or self._has_new_removal or self._trims)

    @property
    def is_full(self) -> bool:
        rows = self._state.ledger.unwritten + self._state.listings.unwritten // 4
        most = BATCH_TEXT_BYTES if self._is_live else BULK_TEXT_BYTES
        return self._text_bytes >= most or len(self._pages) >= MAX_BATCH_PAGES or rows >= MAX_UNWRITTEN_ROWS

    def add_page(self, key: int, page: Page) -> None:
        self._removals.pop(key, None)
        self._removed.pop(key, None)
        self._trims.pop(key, None)
        self._pages[key] = page
        self._report_edits(key)
        self._text_bytes += len(page.text) + page.spans.itemsize * len(page.spans)

    def add_removal(self, key: int, time: int) -> None:
        self._pages.pop(key, None)
        self._visits.pop(key, None)
        self._unsent_edits.pop(key, None)
        self._trims.pop(key, None)
        self._removals[key] = time
        self._has_new_removal |= key not in self._removed
        self._removed[key] = None
        if len(self._removed) > MAX_KNOWN_REMOVALS:
            del self._removed[next(iter(self._removed))]

    def add_trim(self, key: int, time: int, kept: Iterable[int], *, is_template: bool = False) -> None:
        """The repository's version of the page is to keep only the text blocks with these hashes."""
        hashes = set(kept).intersection(self._trims[key][1]) if key in self._trims else set(kept)
        if not is_template:
            self._withdrawing.add(key)
        elif key in self._pages and (page := keep_blocks(self._pages[key], hashes)):  # It need never be sent.
            self._pages[key] = page
            return
        self._trims[key] = time, array("Q", sorted(hashes))
        self._text_bytes += _TRIM_BYTES + 8 * len(hashes)

    def add_visit(self, key: int) -> None:
        self._visits[key] = self._visits.get(key, 0) + 1

    def add_edit(self, key: int, *, is_undoing: bool = False) -> None:
        """The count goes with the page's next version. After an edit that undoes the others, none is to come."""
        self._unsent_edits[key] = self._unsent_edits.get(key, 0) + 1
        if is_undoing:
            self._report_edits(key)
        elif len(self._unsent_edits) > MAX_EDITED_PAGES:
            del self._unsent_edits[next(iter(self._unsent_edits))]

    def _report_edits(self, key: int) -> None:
        if count := self._unsent_edits.pop(key, 0):
            self._edits[key] = self._edits.get(key, 0) + count

    def add_link_state(self, key: int, is_broken: bool) -> None:
        self._broken[key] = is_broken

    def add_traffic(self) -> None:
        if self._tally.has_traffic:
            self._traffic.update(self._tally.take_traffic())

    @property
    def is_empty(self) -> bool:
        return not (self.has_changes or self._removals or self.is_sealed)

    @property
    def is_sealed(self) -> bool:
        """Whether a batch is on its way to the spool. The next cannot be sealed until it has arrived."""
        return self._encoding is not None

    def seal(self, time: int) -> None:
        """Start encoding what has gathered, on a thread, and begin the next batch."""
        with self._noting_failure():
            self._seal(time)

    def store(self, timeout: float = 0.0) -> bool:
        """Commit the sealed batch, if it is encoded by then. False after a failure, which leaves it sealed."""
        if self._encoding is None or not (self._encoding.done() or (timeout and wait([self._encoding], timeout).done)):
            return True
        with self._noting_failure():
            self._store(self._encoding.result())
        return not self.failure

    def close(self) -> None:
        self._encoder.shutdown()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
            self.failure = None
        except Error as error:
            if not self._is_live:
                raise
            if str(error) != str(self.failure):
                log.error("%s; new pages are left for a later visit", error)
            self.failure = error
        self.has_room = not (self.failure or (self._is_live and self._spool and self._spool.full))

    def _seal(self, time: int) -> None:
        ledger, listings = self._state.ledger, self._state.listings
        # A smaller run loses little by encoding, and shows what its pages would cost on an uplink.
        self.is_bulk_load |= self._text_bytes >= BATCH_TEXT_BYTES or len(self._pages) >= MAX_BATCH_PAGES
        if listings.unwritten:  # Links come from public pages, so it does no harm if a crash leaves them ahead.
            with transaction(self._db):
                listings.write()
            listings.written()
        has_news = self.has_changes or self._removals or self._visits or self._edits or self._broken or self._traffic
        if not (has_news or ledger.unwritten or self._state.text_blocks.unwritten):
            return
        ledger.seal()
        self._state.text_blocks.seal()
        if has_news and self._spool:
            scope = self._state.scope
            batch = Batch(self._spool.identity, self._spool.next_sequence, scope.network, scope.audience, time)
            batch.pages = sorted(self._pages.values(), key=lambda page: page.url)  # Neighbours share words.
            batch.removals, batch.broken = self._removals, self._broken
            batch.visits, batch.traffic, batch.trims = dict(self._visits), dict(self._traffic), self._trims
            batch.edits = self._edits
            batch.template_trims = self._trims.keys() - self._withdrawing
            offered = self._spool.bypass.offer(batch) if self._spool.bypass and self.is_bulk_load else None
            self._encoding = offered or self._encoder.submit(encode_batch, batch)
        else:
            self._encoding = self._encoder.submit(bytes)
        self._begin()

    def _store(self, data: bytes) -> None:
        ledger = self._state.ledger
        with transaction(self._db):
            ledger.write()
            self._state.text_blocks.write()
            forgotten = ledger.prune()
            if data and self._spool:
                self._spool.add(data)
        ledger.written()
        self._state.text_blocks.written()
        self._encoding = None
        if self._spool and self._spool.bypass:
            self._spool.bypass.confirm()
        self._tally.totals["sent_bytes"] += len(data)
        for key in forgotten:
            self._state.listings.set_links(key, ())

    def _begin(self) -> None:
        self._pages: dict[int, Page] = {}
        self._text_bytes = 0
        self._removals: dict[int, int] = {}
        self._has_new_removal = False
        self._trims: dict[int, tuple[int, array[int]]] = {}
        self._withdrawing: set[int] = set()
        self._visits: dict[int, int] = {}
        self._edits: dict[int, int] = {}
        self._broken: dict[int, bool] = {}
        self._traffic: Counter[str] = Counter()
