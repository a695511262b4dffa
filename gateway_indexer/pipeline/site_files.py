"""Learns from robots.txt files and sitemaps, whether a visitor fetched them or the gateway did."""

from functools import lru_cache

from gateway_indexer.admission import requests, rules
from gateway_indexer.admission.observation import Observation
from gateway_indexer.admission.proxy_headers import MARK
from gateway_indexer.admission.rules import first_refusal
from gateway_indexer.config import urls
from gateway_indexer.config.hosts import own_url
from gateway_indexer.config.scope import Scope
from gateway_indexer.extraction.jobs import Sitemap, SitemapJob
from gateway_indexer.state.database import transaction
from gateway_indexer.state.listings import MAX_SITEMAPS_A_HOST
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.codings import CodingError, decode_body
from repository.errors import Error
from repository.model import page_key

SITEMAP_TYPES = frozenset(("application/xml", "text/xml", "application/gzip", "application/x-gzip"))
_REMEMBERED_HOSTS = 64
_ANONYMITY_OF_REFRESH = tuple(rule for rule in rules.ANONYMITY if rule is not rules.unknown_header)


def named_sitemaps(state: SiteState, robots_url: str) -> list[str]:
    """The sitemaps on its own host that a robots.txt names."""
    host = urls.split(robots_url)[1]
    lines = state.robots.sitemaps(host)[:MAX_SITEMAPS_A_HOST]
    named = (own_url(state.scope.hosts, host, urls.resolve(robots_url, url)) for url in lines)
    return [url for url in named if url and urls.split(url)[1] == host]


class SiteFiles:
    def __init__(self, state: SiteState) -> None:
        self._state = state
        self._named_keys = lru_cache(_REMEMBERED_HOSTS)(self._read_named_keys)

    def robots_in(self, observation: Observation) -> tuple[bytes, str] | None:
        """The body and content coding of robots.txt, if a captured exchange about it shows what everyone gets.

        Any other refusal than "not found" may be meant for that client alone, and must not lift the rules.
        """
        exchange, site = observation.exchange, observation.address.site
        is_passed_on = observation.is_proxied and exchange.status == 200
        # A terminator may have a file of its own, so what refresh has had from it yields only to one that it passed on.
        if site and site.asks_terminator and self._state.fetches and not is_passed_on:
            return None
        # A host's pages wait for its rules, and refresh fetches those once it has found that the name is not made up.
        is_new_name = site and site.is_wildcard and not self._state.robots.knows(observation.address.host)
        if is_new_name and self._state.is_refreshed(observation.address):
            return None
        body = b"" if exchange.status in (404, 410) else exchange.body if exchange.status == 200 else None
        # A replayed capture may hold a daemon's own fetch, with its mark and whatever the proxies added.
        anonymity = _ANONYMITY_OF_REFRESH if exchange.request_headers.has(MARK) else rules.ANONYMITY
        if body is None or exchange.method != "GET" or first_refusal(anonymity, observation, self._state):
            return None
        return body, exchange.response_headers.get("content-encoding") if body else ""

    def store_robots(self, host: str, body: bytes, coding: str, time: int) -> bool | None:
        """Says whether indexed pages now have other rules. Gives None if the file cannot be decoded or stored."""
        state = self._state
        try:
            body = decode_body(body, coding)
            with transaction(state.db):
                if not state.robots.learn(host, body, time):
                    return False
                self._named_keys.cache_clear()
                if state.ledger.pages[host]:
                    state.robots.mark_unapplied(host)
        except (CodingError, Error):
            return None
        return host in state.robots.unapplied

    def sitemap_job(self, observation: Observation) -> SitemapJob | None:
        """The job that reads a captured exchange, if that is a sitemap as a stranger would get it."""
        exchange, address = observation.exchange, observation.address
        if exchange.status != 200 or exchange.body is None:
            return None
        folder, _, name = address.target.rpartition("/")
        is_in_index = exchange.media_type != "text/plain" and self._state.in_sitemap(address)
        if is_in_index or address.key in self._named_keys(address.host, observation.scope):
            folder = ""
        elif "sitemap" not in name.lower() or "?" in address.target:
            return None
        if not requests.speaks_for_page(observation, self._state):
            return None
        return SitemapJob(address.url, f"{folder}/", exchange.response_headers.get("content-encoding"), exchange.body)

    def store_sitemap(self, url: str, sitemap: Sitemap, time: int) -> bool:
        """Says whether it is the latest version, and within the host's limit."""
        host = urls.split(url)[1]
        return self._state.listings.set_sitemap(page_key(url), host, time, sitemap.entries, sitemap.dates)

    def _read_named_keys(self, host: str, _: Scope) -> set[int]:
        return set(map(page_key, named_sitemaps(self._state, f"http://{host}/robots.txt")))
