# cython: nonecheck=True, auto_pickle=False, binding=False
"""Gives an exchange its verdict when its turn has come, and has a worker read its body if that takes one."""

from gateway_indexer.admission import requests, sniffing
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.extraction.jobs import LinksOnly, PageJob, Result, Sitemap
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.change_detector import ChangeDetector, QueuedExchange
from gateway_indexer.pipeline.change_writer import ChangeWriter
from gateway_indexer.pipeline.refusals import Refusals
from gateway_indexer.pipeline.site_updates import SiteUpdates
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.pipeline.upkeep import Upkeep
from gateway_indexer.pipeline.versions import Hashes, Version
from gateway_indexer.state.site_state import SiteState


class Decider:
    def __init__(
        self,
        state: SiteState,
        detector: ChangeDetector,
        workers: Workers,
        writer: ChangeWriter,
        batcher: Batcher,
        upkeep: Upkeep,
        sites: SiteUpdates,
        tally: Tally,
        *,
        live: bool,
    ) -> None:
        self._state, self._detector, self._workers, self._writer = state, detector, workers, writer
        self._batcher, self._upkeep, self._sites, self._tally, self._is_live = batcher, upkeep, sites, tally, live
        self._refusals = Refusals(state, writer)

    def settle(self, queued: QueuedExchange) -> bool:
        """Decide the captured exchange that is next in order. False while a worker has its body."""
        observation, result = queued.observation, None
        if queued.task and (result := self._workers.claim(queued.task)) is None:
            return False
        if queued.sitemap and self._workers.claim(queued.sitemap) is None:
            return False
        if not queued.is_ours or self._is_stuck():
            self._count(queued)
            return True
        exchange = observation.exchange
        if observation.cookie_source and queued.refusal and queued.refusal.reason == "cookie":
            again = self._detector.screen(observation)  # The page that lists the redirect may have been in the queue.
            queued.refusal, queued.coded_hash = again.refusal, again.coded_hash
        if not self._is_live and exchange.time > self._upkeep.now:
            self._upkeep.pass_time(exchange.time)
        may_list = not self._learn_about_site(observation) and exchange.body is not None
        if may_list and sniffing.may_be_sitemap(exchange) and not self._sites.read_sitemap(queued):
            return False
        if self._apply(queued, result) is not None:
            return True
        queued.task = self._workers.submit_now(self._detector.job(queued))
        return False

    def _learn_about_site(self, observation: Observation) -> bool:
        """From a write or from robots.txt, which need no worker. Says whether the exchange is one of those."""
        if observation.exchange.method != "GET":
            self._note_write(observation)
        elif observation.address.target == "/robots.txt":
            self._sites.read_robots(observation)
        else:
            return False
        return True

    def _apply(self, queued: QueuedExchange, result: Result | str | None) -> Verdict | None:
        """Gives None if a worker must read the body first."""
        assert result is None or not isinstance(result, Sitemap)
        observation, writer = queued.observation, self._writer
        if (outcome := self._detector.detect(queued, result, writer.unsent(observation.address.key))) is None:
            return None
        if not isinstance(outcome, Hashes) and isinstance(outcome, (Verdict, LinksOnly)):
            verdict = self._refusals.apply(observation, outcome)
        elif refusal := writer.check_marks(observation, outcome):
            verdict = self._refusals.apply(observation, refusal)
        else:
            verdict = writer.apply(observation, outcome)
        if type(outcome) is Version or writer.send_next():  # Only then can the batch have gained a page.
            self._upkeep.send_released()
        return verdict

    def says_nothing_new(self, queued: QueuedExchange) -> bool:
        """Whether it is the page that we have, or an image or the like that never was one."""
        observation = queued.observation
        if not queued.is_ours or self._is_stuck():
            return False
        if queued.refusal is None:
            may_list = sniffing.may_be_sitemap(observation.exchange)
            is_known = not may_list and isinstance(self._detector.detect(queued, None, None), Hashes)
            return is_known and self._writer.only_confirms(observation)
        is_other_type = queued.refusal.reason == "unreadable_type" and observation.exchange.body is None
        return is_other_type and not self._state.is_indexed(observation.address)

    def read_ahead(self, queued: QueuedExchange) -> None:
        """Start a worker on the body before its turn comes, if it is likely to need one."""
        if queued.coded_hash and self._detector.will_need_reading(
            queued, self._writer.unsent(queued.observation.address.key)
        ):
            queued.task = self._workers.submit(self._detector.job(queued))

    def decide_out_of_turn(self, queued: QueuedExchange) -> None:
        """A page that needs a worker is shed. Capture times keep older answers from undoing it."""
        if not queued.is_ours or self._is_stuck():
            self._count(queued)
            return
        self._learn_about_site(queued.observation)
        if not self._apply(queued, None):
            self._refusals.apply(queued.observation, Verdict("overloaded"))

    def decide_fetched(
        self, queued: QueuedExchange, result: Result | str | None, *, wants_links: bool
    ) -> Verdict | PageJob:
        """For the gateway's own exchange, which waits behind no other. Gives a job if it needs that job's result."""
        if self._is_stuck():
            return Verdict("spool_full")
        if wants_links and queued.coded_hash and result is None:
            return self._detector.job(queued, wants_links=True)
        step = self._apply(queued, result) or self._detector.job(queued)
        self._upkeep.send_released()
        return step

    def _is_stuck(self) -> bool:
        return self._batcher.failure is not None and self._batcher.is_stuck

    def _count(self, queued: QueuedExchange) -> None:
        """The exchange is about no page of ours, or nothing more can be remembered."""
        observation, refusal = queued.observation, queued.refusal or Verdict("spool_full")
        self._tally.verdict(observation, refusal)
        if observation.address.url and not self._is_stuck() and refusal.reason != "own_request":
            self._writer.recorder.record(observation, refusal)

    def _note_write(self, observation: Observation) -> None:
        """An editor may have replaced the text of any page that waits for its listing, and no fetch will tell."""
        state, address = self._state, observation.address
        is_unchecked = self._writer.waiting and address.site and not state.is_refreshed(address)
        is_write = is_unchecked and requests.is_successful_write(observation.exchange)
        if is_write and requests.is_logged_in(observation, state):
            self._writer.withdrawals.dismiss_waiting(address.host)
