"""Applies what is learned about a whole site, from its traffic or by refresh, to the pages that it admits or bars."""

from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.verdicts import Verdict
from gateway_indexer.extraction.jobs import Sitemap
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.change_detector import QueuedExchange
from gateway_indexer.pipeline.change_writer import ChangeWriter
from gateway_indexer.pipeline.site_files import SiteFiles
from gateway_indexer.pipeline.upkeep import Upkeep
from gateway_indexer.state.site_state import SiteState

MAX_NO_SITEMAPS = 1024


class SiteUpdates:
    def __init__(self, state: SiteState, workers: Workers, writer: ChangeWriter, upkeep: Upkeep, *, live: bool) -> None:
        self._state, self._workers, self._writer, self._upkeep, self._is_live = state, workers, writer, upkeep, live
        self._files = SiteFiles(state)
        self._no_sitemaps: set[tuple[int, int]] = set()
        """Keys and hashes of pages such as `/sitemap.html`, which would otherwise wait for a worker at each visit."""

    def read_robots(self, observation: Observation) -> None:
        if file := self._files.robots_in(observation):
            self.learn_robots(observation.address.host, file[0], file[1], observation.exchange.time)
        if not self._is_live:
            self._upkeep.finish_sweeps()

    def learn_robots(self, host: str, body: bytes, coding: str, time: int) -> bool:
        """Says whether the file could be read and stored."""
        was_known = self._state.robots.knows(host)
        if (has_changed := self._files.store_robots(host, body, coding, time)) is None:
            return False
        if has_changed:
            self._upkeep.sweeps.start(host)
        if not was_known:
            self._reconsider(host)
        return True

    def read_sitemap(self, queued: QueuedExchange) -> bool:
        """Learn from a captured exchange if it is a sitemap. False while a worker has it."""
        observation = queued.observation
        body = observation.address.key, queued.coded_hash
        if body in self._no_sitemaps:
            return True
        if queued.sitemap is None:
            if job := self._files.sitemap_job(observation):
                queued.sitemap = self._workers.submit_now(job)
            return job is None
        if isinstance(sitemap := queued.sitemap.result, Sitemap):
            self.learn_sitemap(observation.address.url, sitemap, observation.exchange.time)
            if sitemap.entries:
                queued.refusal = Verdict("sitemap_file")
        elif sitemap == "unreadable_document" and queued.coded_hash:
            if len(self._no_sitemaps) >= MAX_NO_SITEMAPS:
                self._no_sitemaps.clear()
            self._no_sitemaps.add(body)
        return True

    def learn_sitemap(self, url: str, sitemap: Sitemap, time: int) -> None:
        if self._files.store_sitemap(url, sitemap, time):
            self._writer.reconsider(sitemap.entries)
            self._upkeep.send_released()

    def drop_sitemaps(self, host: str, seen_before: int) -> None:
        self._state.listings.drop_sitemaps(host, seen_before)

    def set_made_up(self, host: str, is_made_up: bool) -> None:
        self._state.wildcard_hosts.set_made_up(host, is_made_up)
        if is_made_up and self._state.ledger.pages[host]:
            self._upkeep.sweeps.start(host)
        self._reconsider(host)

    def remove_as_gone(self, key: int, now: int) -> None:
        """Someone got 404 or 410 for the page, and refresh cannot make sure."""
        if address := self._state.indexed_address(key):
            self._writer.withdrawals.expel(address, now, Verdict("error_status", "404"))

    def _reconsider(self, host: str) -> None:
        self._writer.reconsider(self._writer.waiting.pages(host))
        self._upkeep.send_released()
