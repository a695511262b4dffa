# cython: nonecheck=True, auto_pickle=False, binding=False
"""Notes what became of each exchange: for `explain`, the counts, the visits, and refresh."""

from gateway_indexer.admission import requests
from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.admission.verdicts import INDEXED, UNCHECKED, Verdict
from gateway_indexer.pipeline.batcher import Batcher
from gateway_indexer.pipeline.coverage import Coverage
from gateway_indexer.pipeline.events import PageEvent
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.pipeline.visitors import Visitors
from gateway_indexer.state.site_state import SiteState

# These say little about a page, so `explain` keeps showing the verdict before them.
_UNTELLING = frozenset(("not_get", "not_modified", "outdated", "superseded"))


class Recorder:
    def __init__(self, state: SiteState, batcher: Batcher, tally: Tally) -> None:
        self.coverage = Coverage(state)
        self._state, self._ledger, self._batcher, self._tally = state, state.ledger, batcher, tally
        self._visitors = Visitors()
        self._events: list[tuple[PageEvent, PageAddress]] = []

    def conclude(self, observation: Observation, verdict: Verdict) -> Verdict:
        """The last step for each exchange about one of our URLs."""
        self.record(observation, verdict)
        self._tally.verdict(observation, verdict)
        exchange, key = observation.exchange, observation.address.key
        entry = self._ledger.get(key)
        is_broken = exchange.status in (404, 410)
        if (is_broken or entry.is_broken) and self._is_latest_word(observation):
            self._ledger.edit(key).is_broken = is_broken
            self._batcher.add_link_state(key, is_broken)
        if (
            exchange.status in (200, 304)
            and exchange.method == "GET"
            and not observation.origin
            and entry.url
            and not observation.crawler
            and self._visitors.is_first(observation.clients[0], key, exchange.time)
        ):
            self._batcher.add_visit(key)
        return verdict

    def record(self, observation: Observation, verdict: Verdict) -> None:
        """Keep the verdict for `explain`."""
        entry = self._ledger.edit_times(observation.address.key)
        reason: str = verdict.reason
        is_news = observation.exchange.time >= entry.seen_at and reason not in _UNTELLING
        is_news = is_news and not (entry.is_withheld and verdict == UNCHECKED)
        if is_news or not entry.verdict or reason == INDEXED:
            if entry.verdict != reason or entry.detail != verdict.detail:
                entry = self._ledger.edit(observation.address.key)
                entry.verdict, entry.detail = verdict
            if not entry.url and observation.address.site:
                self.coverage.note(observation, verdict)
            elif entry.url and reason == INDEXED:
                self.coverage.note_indexed(observation)
        entry.seen_at = max(entry.seen_at, observation.exchange.time)

    def _is_latest_word(self, observation: Observation) -> bool:
        is_latest = observation.exchange.time >= self._ledger.get(observation.address.key).seen_at
        return is_latest and observation.exchange.status < 500 and requests.speaks_for_page(observation, self._state)

    def tell(self, event: PageEvent, address: PageAddress) -> None:
        if self._state.fetches:
            self._events.append((event, address))

    def take_events(self) -> list[tuple[PageEvent, PageAddress]]:
        events, self._events = self._events, []
        return events
