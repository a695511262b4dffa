# cython: nonecheck=True, auto_pickle=False
"""Joins the stages, and drives them. `feed` is the way of a captured page."""

from collections.abc import Iterable

from gateway_indexer.admission.observation import Observation
from gateway_indexer.config.scope import Scope
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.change_detector import ChangeDetector
from gateway_indexer.pipeline.change_writer import ChangeWriter
from gateway_indexer.pipeline.commits import POLL_SECONDS, Commits
from gateway_indexer.pipeline.decider import Decider
from gateway_indexer.pipeline.exchange_queue import ExchangeQueue
from gateway_indexer.pipeline.intake import Intake
from gateway_indexer.pipeline.repository_news import RepositoryNews
from gateway_indexer.pipeline.site_updates import SiteUpdates
from gateway_indexer.pipeline.sweeps import Sweeps
from gateway_indexer.pipeline.tally import Listener, Tally
from gateway_indexer.pipeline.upkeep import Upkeep
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.state.spool import Spool
from gateway_indexer.traffic.http.dates import SECOND
from gateway_indexer.traffic.http.model import Exchange
from repository.errors import Error

WORKER_IDLE_TIME = 5 * SECOND


class Pipeline:
    """One thread uses it, and gives it the time.

    A live pipeline never waits for a worker: when its queue is full it sheds pages. Any other waits, and loses nothing.
    Without a spool it is a dry run.
    """

    def __init__(
        self,
        state: SiteState,
        workers: Workers,
        *,
        spool: Spool | None = None,
        live: bool = False,
        listener: Listener | None = None,
    ) -> None:
        self._state, self._workers, self._retired_at = state, workers, 0
        workers.rename(state.scope.hosts)
        self.tally = tally = Tally(listener)
        self._batcher = batcher = Batcher(state, spool, tally, live=live)
        self._commits = Commits(batcher, spool, workers, tally)
        self.writer = writer = ChangeWriter(state, batcher, tally)
        self.news = RepositoryNews(state, writer)
        self._upkeep = upkeep = Upkeep(writer, batcher, self._commits, Sweeps(state), self.news, live=live)
        self.sites = SiteUpdates(state, workers, writer, upkeep, live=live)
        detector = ChangeDetector(state)
        self.decider = Decider(state, detector, workers, writer, batcher, upkeep, self.sites, tally, live=live)
        self.queue = ExchangeQueue(self.decider, workers, self._commits, live=live)
        self.intake = Intake(state, detector, tally, live=live)
        self.wants_body = self.intake.wants_body

    def feed(self, exchanges: Iterable[Exchange], now: int) -> list[Observation]:
        """Take captured exchanges, and give those that are about our sites. None counts as captured after `now`."""
        intake: Intake = self.intake
        queue: ExchangeQueue = self.queue
        ours = []
        for observation in intake.observe(exchanges, now):
            queued = intake.screen(observation)
            queue.add(queued)  # It goes on to `Decider.settle`, now or when its turn comes.
            if queued.is_ours:
                ours.append(observation)
        self._advance()
        self._commits.poll()
        return ours

    def tick(self, now: int) -> None:
        """For a live pipeline: do whatever is due at this time, in microseconds on the capture's clock."""
        if now < self._upkeep.now - SECOND:  # The clock was set back.
            self._settle_everything()
            self._state.rewind(now)
        self._upkeep.pass_time(now)
        self._advance()
        self._upkeep.step()
        if abs(now - self._retired_at) >= WORKER_IDLE_TIME:
            self._retired_at = now
            self._workers.retire_idle()
        self._commits.tick(now)
        if self._batcher.is_empty and not self._batcher.failure:
            self._upkeep.sweeps.committed()

    def wait(self, now: int) -> float:
        """The seconds after which to call `tick`, unless a worker has a result before then."""
        if self._workers.has_unsent_jobs or self._upkeep.is_busy:
            return POLL_SECONDS
        return min(self._commits.wait(now), 1.0)

    def reconfigure(self, scope: Scope) -> None:
        """Pages that wait for a listing were judged by the old configuration, so they are dropped."""
        before = self._state.scope
        if (scope.network, scope.audience) != (before.network, before.audience):
            raise Error("gateway.network and gateway.audience change only at a restart")
        if self._batcher.failure:
            raise self._batcher.failure
        self._settle_everything()
        self._state.rescope(scope)
        self.intake.follow_scope()
        self._workers.rename(scope.hosts)
        self._upkeep.sweeps.start_for_patterns()

    def flush(self) -> None:
        """Finish and spool everything, as at the end of a capture. Pages that still wait for a listing are refused."""
        self.queue.empty()
        self._upkeep.finish()
        self._commits.flush(self._upkeep.now)
        self._upkeep.sweeps.committed()

    def close(self) -> None:
        self._workers.close()
        self._batcher.close()

    def _advance(self) -> None:
        self.queue.advance()
        self._upkeep.send_released()

    def _settle_everything(self) -> None:
        self.queue.empty()
        self._upkeep.release_everything()
