# cython: nonecheck=True, auto_pickle=False, binding=False
"""All that the gateway has learned about its sites, as the rules ask for it."""

import re
import sqlite3
from collections import Counter
from contextlib import suppress

from gateway_indexer.admission.facts import SiteFacts
from gateway_indexer.admission.observation import Observation, Observer, PageAddress
from gateway_indexer.admission.proxy_headers import ProxyHeaders
from gateway_indexer.config import urls
from gateway_indexer.config.scope import Scope, SiteScope
from gateway_indexer.state import frontier
from gateway_indexer.state.database import transaction
from gateway_indexer.state.hidden_paths import HiddenPaths
from gateway_indexer.state.home_marks import HomeMarks
from gateway_indexer.state.ledger import Entry, Ledger
from gateway_indexer.state.listings import Listings
from gateway_indexer.state.robots import RobotsFiles
from gateway_indexer.state.text_blocks import TextBlocks
from gateway_indexer.state.wildcard_hosts import WildcardHosts
from gateway_indexer.traffic.http.dates import SECOND
from gateway_indexer.traffic.http.model import Exchange
from repository.access.blocks import Blocks
from repository.errors import Error
from repository.model import page_key

MAX_LOGIN_SERVERS = 65_536
_EARLIEST_TRUE_TIME = 1_600_000_000 * SECOND
"""A router with no battery starts in the far past, and that clock is not to be believed."""
_CAPTURE_TIMES = (
    *(("ledger", "seen_at"), ("ledger", "decided_at"), ("robots", "seen_at"), ("sitemaps", "seen_at")),
    *(("leads", "fetched_at"), ("leads", "stale_at")),
)
_CONNECTION_LOGIN = re.compile(r"(^|,)\s*(ntlm|negotiate)\b", re.IGNORECASE)


class SiteState(SiteFacts):
    """Any stage may read it. Only the pipeline writes to it."""

    def __init__(self, db: sqlite3.Connection, scope: Scope, *, fetches: bool = False) -> None:
        """`fetches` says that refresh runs beside the traffic, as in a daemon."""
        self.db = db
        self.ledger = Ledger(db)
        self.expiries = self.ledger.expiries()
        """A heap of times and keys. A page may since have left, or changed its time."""
        self.robots = RobotsFiles(db)
        self.listings = Listings(db)
        self.text_blocks = TextBlocks(db)
        self.blocks = Blocks()
        self.wildcard_hosts = WildcardHosts(db)
        self.home_marks = HomeMarks(db, self.ledger, self.listings)
        db.executescript(frontier.SCHEMA)
        self.hidden_paths = HiddenPaths(db)
        self.proxy_headers = ProxyHeaders()
        self.fetches = fetches
        self.opened_at = 0
        self._login_servers: set[bytes] = set()
        self.rescope(scope)

    def rescope(self, scope: Scope) -> None:
        self.scope, self.observer = scope, Observer(scope)
        self.hidden_paths.follow(scope)
        self.home_marks.forget_redirects()
        self._site_pages: Counter[SiteScope | None] = Counter()
        for host, count in self.ledger.pages.items():
            self._site_pages[scope.site_of(host)] += count

    def rewind(self, now: int) -> None:
        """Nothing was captured later than now. A clock that ran ahead must not make what comes next look outdated."""
        if now < _EARLIEST_TRUE_TIME:
            return
        with suppress(Error), transaction(self.db):  # With a full disk, that waits for the next start.
            for table, column in _CAPTURE_TIMES:
                self.db.execute(f"UPDATE {table} SET {column} = ?1 WHERE {column} > ?1", (now,))
        self.ledger.rewind(now)

    def entry(self, key: int) -> Entry:
        return self.ledger.get(key)

    def indexed_address(self, key: int) -> PageAddress | None:
        entry = self.ledger.get(key)
        if not (entry.url and entry.host):
            return None
        return PageAddress(entry.url, key, entry.host, urls.split(entry.url)[2], self.scope.site_of(entry.host))

    def set_indexed(self, address: PageAddress, url: str | None) -> None:
        """Record that a page is in the index under `url`, or with None that it has left."""
        self._site_pages[address.site] += (url is not None) - self.is_indexed(address)
        self.ledger.set_indexed(address.key, url, address.host if url else None)

    def note_challenge(self, exchange: Exchange) -> None:
        challenge = exchange.response_headers.get("www-authenticate")
        if _CONNECTION_LOGIN.search(challenge) and len(self._login_servers) < MAX_LOGIN_SERVERS:
            self._login_servers.add(exchange.server)

    def logs_in_connections(self, server: bytes) -> bool:
        return server in self._login_servers or len(self._login_servers) >= MAX_LOGIN_SERVERS

    def is_blocked(self, address: PageAddress) -> bool:
        return address.url in self.blocks

    def robots_forbid(self, address: PageAddress) -> bool:
        if not self.robots.forbids(address):
            return False
        is_lifted = address.site is not None and address.site.indexes_hidden(address.target)
        return not is_lifted or self.robots.names_us(address.host)

    def awaits_robots(self, address: PageAddress) -> bool:
        return self.fetches and address.site is not None and not self.robots.knows(address.host)

    def is_refreshed(self, address: PageAddress) -> bool:
        """Whether the gateway can ask for the page itself."""
        return self.fetches and address.site is not None and address.site.settings.refresh.is_on

    def is_made_up(self, address: PageAddress) -> bool:
        return address.host in self.wildcard_hosts.made_up

    def copies_another_host(self, page: PageAddress, text: bytes) -> bool:
        """Where refresh cannot test a name under a wildcard, the host's first page must be its own, or be linked."""
        if not (page.site and page.site.is_wildcard) or self.is_refreshed(page):
            return False
        is_first = not self.ledger.pages[page.host]
        if not (is_first or page.target in page.site.start_pages) or self.wildcard_hosts.claim(page, text):
            return False
        return is_first and not self.listings.is_linked(page_key(f"http://{page.host}/"))

    def presumed_confirmation(self, page: PageAddress, changed_at: int) -> int:
        """For a page of which only the last change is known. Refresh gets time to confirm it before it expires."""
        if page.site and page.site.lifetime and self.is_refreshed(page):
            changed_at = max(changed_at, self.opened_at - page.site.lifetime // 2)
        return min(changed_at, self.opened_at or changed_at)

    def is_indexed(self, address: PageAddress) -> bool:
        return self.ledger.get(address.key).url is not None

    def in_sitemap(self, address: PageAddress) -> bool:
        return self.listings.in_sitemap(address.key)

    def is_listed(self, address: PageAddress) -> bool:
        is_start_page = address.site is not None and address.target in address.site.start_pages
        return is_start_page or self.is_vouched_for(address.key)

    def is_vouched_for(self, key: int) -> bool:
        return self.ledger.get(key).url is not None or self.listings.is_linked(key) or self.listings.in_sitemap(key)

    def usual_marks(self, observation: Observation) -> int:
        return self.home_marks.usual(observation)

    def mark_may_be_site_wide(self, observation: Observation) -> bool:
        """Whether an indexed page's private mark may yet prove to be on every page, as after the state was lost."""
        marks, address = self.home_marks, observation.address
        is_inherited = address.site is not None and self.entry(address.key).extractor <= 0
        return marks.may_become_usual(observation) or (is_inherited and not marks.is_known(observation))

    def page_count(self, site: SiteScope) -> int:
        return self._site_pages[site]
