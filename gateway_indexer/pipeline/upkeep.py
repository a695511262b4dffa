# cython: nonecheck=True, auto_pickle=False, binding=False, annotation_typing=False
"""The work that no single exchange asks for: pages that were set free, sweeps of the ledger, and template trims."""

from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.change_writer import ChangeWriter
from gateway_indexer.pipeline.commits import Commits
from gateway_indexer.pipeline.repository_news import RepositoryNews
from gateway_indexer.pipeline.sweeps import Sweeps
from gateway_indexer.traffic.http.dates import SECOND


class Upkeep:
    def __init__(
        self,
        writer: ChangeWriter,
        batcher: Batcher,
        commits: Commits,
        sweeps: Sweeps,
        news: RepositoryNews,
        *,
        live: bool,
    ) -> None:
        self._writer, self._batcher, self._commits, self._news, self._is_live = writer, batcher, commits, news, live
        self.sweeps = sweeps
        self.now = self._released_at = 0

    @property
    def is_busy(self) -> bool:
        return self._can_sweep() or self._can_trim()

    def pass_time(self, now: int) -> None:
        self.now = now
        if abs(self.now - self._released_at) >= SECOND:
            self._released_at = now
            self._writer.release(now)
            self.send_released()
            if self._is_live:
                self.sweeps.start_expiry(now)

    def send_released(self) -> None:
        """One listing can admit more waiting pages than a batch holds, so the batch is looked at after each."""
        while True:
            if self._batcher.is_full:
                self._commits.turn_over(self.now)
            if not self._writer.send_next():
                return

    def release_everything(self) -> None:
        """Send the versions that are held, and refuse those that still wait for a listing."""
        self._writer.release(None)
        self.send_released()
        self._writer.withdrawals.dismiss_waiting()

    def step(self) -> None:
        """Do a little, so that a live gateway soon gets back to its traffic."""
        if self._can_sweep():
            self._sweep()
        elif self._can_trim():
            self._trim_template()

    def finish_sweeps(self) -> None:
        while self._can_sweep():
            self._sweep()

    def finish(self) -> None:
        self.sweeps.start_expiry(self.now, force=not self._is_live)
        self.finish_sweeps()
        self.release_everything()
        if self._can_trim() and self._batcher.is_bulk_load and not self._is_live:
            self._commits.turn_over(self.now)  # Its pages are indexed while the others are looked through.
        while self._can_trim() and not self._is_live:
            self._trim_template()

    def _can_sweep(self) -> bool:
        return (self.sweeps.is_busy or bool(self._news.forgotten)) and not self._batcher.is_stuck

    def _sweep(self) -> None:
        for key in self.sweeps.next_pages(self._news.forgotten):
            if found := self.sweeps.reason_to_remove(key, self.now):
                self._writer.withdrawals.expel(found[0], found[1], found[2])
        self.send_released()

    def _can_trim(self) -> bool:
        return bool(self._writer.templates.is_busy and self._batcher.has_room)

    def _trim_template(self) -> None:
        self._writer.templates.step()
        self.send_released()
