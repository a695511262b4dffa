# cython: nonecheck=True, auto_pickle=False, binding=False
"""The first look at an exchange: which page it is about, and the rules that need not wait for its turn."""

from collections.abc import Iterable

import cython

from gateway_indexer.admission import requests, rules, sniffing
from gateway_indexer.admission.fresh_cookies import FreshCookies
from gateway_indexer.admission.observation import FetchOrigin, Observation, Observer
from gateway_indexer.config.scope import Scope
from gateway_indexer.pipeline.change_detector import ChangeDetector, QueuedExchange
from gateway_indexer.pipeline.ranges import MULTIPART, Ranges
from gateway_indexer.pipeline.site_files import SITEMAP_TYPES
from gateway_indexer.pipeline.tally import Tally
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.model import Exchange

_ADDRESS_WHOEVER_ASKED = tuple(rule for rule in rules.ADDRESS if rule is not rules.own_request)


def is_body_wanted(exchange: Exchange, scope: Scope, live: bool) -> bool:
    media_type = exchange.media_type
    if exchange.method != "GET":  # Refresh looks in the answer to a write for the pages that it changed.
        is_text = media_type is not None and media_type.endswith(("html", "json", "xml"))
        is_write = requests.is_successful_write(exchange)
        return live and is_text and is_write and exchange.server in scope.servers
    if exchange.status not in (200, 206):
        return False
    return (
        sniffing.may_be_document(exchange.url, media_type, exchange.response_headers)
        or media_type in SITEMAP_TYPES
        or media_type == MULTIPART
        or exchange.url.endswith(("/robots.txt", ".xml", ".xml.gz"))
    ) and (scope.hosts is None or exchange.server in scope.servers or not exchange.server)


class Intake:
    def __init__(self, state: SiteState, detector: ChangeDetector, tally: Tally, *, live: bool) -> None:
        self._state, self._detector, self._tally, self._is_live = state, detector, tally, live
        self._fresh_cookies = FreshCookies()
        self._ranges = Ranges(tally.totals)
        self.follow_scope()

    def follow_scope(self) -> None:
        self._observer = Observer(self._state.scope)

    def wants_body(self, exchange: Exchange) -> bool:
        return is_body_wanted(exchange, self._state.scope, self._is_live)

    def observe(self, exchanges: Iterable[Exchange], now: int) -> list[Observation]:
        """Name the page of each captured exchange, and have the ledger read all their entries at once."""
        observations, keys = [], []
        exchange: Exchange
        latest: cython.longlong = now
        for exchange in exchanges:
            exchange.time = min(exchange.time, latest)
            observation: Observation = self._observer.of(exchange)
            observations.append(observation)
            if observation.address.url:
                keys.append(observation.address.key)
        self._state.ledger.load(keys)
        self._tally.totals["exchanges"] += len(observations)
        return observations

    def screen(self, observation: Observation) -> QueuedExchange:
        """Call it for each observation, in capture order."""
        exchange, state = observation.exchange, self._state
        if exchange.status == 401:
            state.note_challenge(exchange)
        if observation.is_proxied:
            state.proxy_headers.observe(observation)
        self._fresh_cookies.observe(observation, state)
        # A replay fetches nothing, so it must learn robots.txt from a daemon's fetch that the capture holds.
        learns_robots = not self._is_live and observation.address.target == "/robots.txt"
        address_rules = _ADDRESS_WHOEVER_ASKED if learns_robots else rules.ADDRESS
        if refusal := rules.first_refusal(address_rules, observation, state):
            return QueuedExchange(observation, refusal, is_ours=False)
        self._tally.answer(observation)
        if exchange.status == 206 and exchange.body and not rules.first_refusal(rules.REQUEST, observation, state):
            observation.exchange = self._ranges.add(observation.address.key, exchange) or exchange
        queued = self._detector.screen(observation)
        observation.is_public_visit = queued.refusal is None and not observation.address.tracking
        return queued

    def screen_fetched(self, exchange: Exchange, origin: FetchOrigin) -> QueuedExchange:
        """The same for an exchange that the gateway made itself."""
        self._tally.totals["exchanges"] += 1
        return self._detector.screen(self._observer.fetched(exchange, origin))
