"""When a batch is sealed and spooled."""

from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.state.spool import Spool
from gateway_indexer.traffic.http.dates import SECOND

POLL_SECONDS = 0.002
# How long a live gateway gathers. Pages compress better together, but only a queue makes the wait free.
GATHER_CHANGES = SECOND // 20
GATHER_CHANGES_BEHIND_A_QUEUE = 5 * SECOND
GATHER_CHANGES_IN_HEAVY_TRAFFIC = SECOND
HEAVY_TRAFFIC = 2000
"""Exchanges a second. Twenty commits a second would then take more time than admission does."""
GATHER_VISITS = 9 * SECOND // 2  # Just under the courier's longest pause, so that counts take a poll's place.
GATHER_TRAFFIC = 60 * SECOND
RETRY_COMMIT = 2 * SECOND


class Commits:
    def __init__(self, batcher: Batcher, spool: Spool | None, workers: Workers, tally: Tally) -> None:
        self._batcher, self._spool, self._workers, self._totals = batcher, spool, workers, tally.totals
        self._tried_at = self._reported_at = self._exchanges_when_tried = 0

    def poll(self) -> None:
        """Spool the sealed batch, if it is encoded."""
        if self._batcher.is_sealed and not self._batcher.failure:
            self._batcher.store()

    def tick(self, now: int) -> None:
        """For a live gateway: also seal a batch that has gathered for long enough."""
        if now < self._tried_at:  # The clock was set back.
            self._tried_at = self._reported_at = now
        self.poll()
        if now - self._reported_at >= GATHER_TRAFFIC and self._batcher.has_room:
            self._reported_at = now
            self._batcher.add_traffic()
        if now >= self._due_at() and (self._batcher.failure or not self._batcher.is_sealed):
            self._tried_at, self._exchanges_when_tried = now, self._totals["exchanges"]
            self._store_and_seal(now)

    def wait(self, now: int) -> float:
        """The seconds until `tick` has something to do."""
        if self._batcher.is_sealed and not self._batcher.failure:
            return POLL_SECONDS
        return max(self._due_at() - now, 0) / SECOND

    def turn_over(self, now: int) -> None:
        """Seal the batch, because it is full."""
        if not self._batcher.failure:
            self._store_and_seal(now)

    def flush(self, now: int) -> None:
        self._batcher.add_traffic()
        self._store_and_seal(now)
        if not self._batcher.failure:
            self._store()
        if self._batcher.failure:
            raise self._batcher.failure

    def _due_at(self) -> int:
        if self._batcher.failure:
            return self._tried_at + RETRY_COMMIT
        if not self._batcher.has_changes:
            return self._tried_at + GATHER_VISITS
        if self._spool is not None and self._spool.count > 1:
            return self._tried_at + GATHER_CHANGES_BEHIND_A_QUEUE
        heavy_for = (self._totals["exchanges"] - self._exchanges_when_tried) * SECOND // HEAVY_TRAFFIC
        return self._tried_at + min(max(heavy_for, GATHER_CHANGES), GATHER_CHANGES_IN_HEAVY_TRAFFIC)

    def _store(self) -> bool:
        """Wait for the sealed batch, and keep the workers fed meanwhile. Says whether it is spooled."""
        while self._batcher.is_sealed:
            self._workers.pump()
            if not self._batcher.store(POLL_SECONDS):
                return False
        return True

    def _store_and_seal(self, now: int) -> None:
        if self._store():
            self._batcher.seal(now)
