"""Has each site's robots.txt and sitemaps fetched once a day. Only a configured daemon does this."""

import logging
import threading
from collections import deque
from dataclasses import dataclass, field
from queue import SimpleQueue

from gateway_indexer.admission import urls
from gateway_indexer.admission.case import Case
from gateway_indexer.admission.fetcher import File, Route, Unreachable, fetch
from gateway_indexer.admission.knowledge import Learned
from gateway_indexer.admission.listings import MAX_SITEMAPS_A_HOST
from gateway_indexer.extraction.jobs import Sitemap, SitemapJob
from gateway_indexer.extraction.workers import Task, Workers
from gateway_indexer.pipeline.site_files import SiteFiles

MAX_HOSTS = 10_000
MAX_AT_ONCE = 4
_SECOND = 1_000_000
INTERVAL = 86_400 * _SECOND
FIRST_RETRY = 2 * _SECOND
LONGEST_RETRY = 600 * _SECOND
SITEMAP_LIFETIME = 7 * INTERVAL
"""How long a sitemap that is no longer named, or cannot be fetched, goes on listing its pages."""

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Host:
    """A round asks for robots.txt, then for each sitemap, one at a time."""

    robots_url: str
    route: Route
    due_at: int = 0
    failures: int = 0
    """Rounds in a row in which something could not be fetched, before this one."""
    has_failed: bool = False
    to_fetch: deque[str] = field(default_factory=deque)
    asked: set[str] = field(default_factory=set)
    answers: SimpleQueue[File | Unreachable] = field(default_factory=SimpleQueue)
    reading: Task | None = None


class Errands:
    def __init__(self, learned: Learned, site_files: SiteFiles, workers: Workers) -> None:
        self._learned, self._site_files, self._workers = learned, site_files, workers
        self._hosts: dict[str, _Host] = {}
        self._active: dict[str, _Host] = {}
        self._next_due = 0

    @property
    def is_busy(self) -> bool:
        return bool(self._active)

    def note(self, case: Case) -> None:
        """An exchange with a configured server shows how to reach it."""
        name = case.address.host
        if host := self._hosts.get(name):
            if host.has_failed:
                host.route = Route.of(case)
            return
        if len(self._hosts) >= MAX_HOSTS:  # Under a wildcard, anyone can make up names. A real one is soon seen again.
            del self._hosts[next(iter(self._hosts))]
        self._hosts[name] = _Host(f"{urls.split(case.address.url)[0]}://{name}/robots.txt", Route.of(case))
        self._next_due = 0

    def forget_routes(self) -> None:
        """The servers that are configured may have changed."""
        self._hosts.clear()

    def tick(self, now: int) -> None:
        for name, host in list(self._active.items()):
            if self._advance(name, host, now):
                host.to_fetch.popleft()
                self._ask_next(name, host)
        if now >= self._next_due and len(self._active) < MAX_AT_ONCE:
            self._start_rounds(now)

    def _start_rounds(self, now: int) -> None:
        for name, host in self._hosts.items():
            if host.due_at <= now and name not in self._active and len(self._active) < MAX_AT_ONCE:
                host.due_at, host.to_fetch, host.asked = now + INTERVAL, deque([host.robots_url]), {host.robots_url}
                host.failures, host.has_failed = host.failures + 1 if host.has_failed else 0, False
                self._active[name] = host
                self._ask_next(name, host)
        self._next_due = min((host.due_at for host in self._hosts.values()), default=now + INTERVAL)

    def _ask_next(self, name: str, host: _Host) -> None:
        if host.to_fetch and self._hosts.get(name) is host:
            threading.Thread(target=self._fetch, args=(name, host, host.to_fetch[0]), daemon=True).start()
        else:
            del self._active[name]

    def _fetch(self, name: str, host: _Host, url: str) -> None:
        scope = self._learned.scope
        site = scope.site_of(name)
        try:
            host.answers.put(fetch(host.route, url, lambda target: scope.site_of(urls.split(target)[1]) is site))
        except Unreachable as cause:
            host.answers.put(cause)

    def _advance(self, name: str, host: _Host, now: int) -> bool:
        """Whether the host's current file is done with."""
        url = host.to_fetch[0]
        if host.reading:
            if (result := self._workers.claim(host.reading)) is None:
                return False
            host.reading = None
            if isinstance(result, Sitemap):
                self._site_files.learn_sitemap(url, result, now)
                self._add(host, result.children)
            else:
                log.info("%s is not a sitemap that can be read", url)
            return True
        if host.answers.empty():
            return False
        answer = host.answers.get()
        if isinstance(answer, Unreachable):
            self._retry_later(host, url, str(answer), now)
        elif url != host.robots_url:
            host.reading = self._workers.submit_now(SitemapJob(url, "/", answer.coding, answer.body))
        elif self._site_files.learn_robots(name, answer.body, answer.coding, now):
            self._learned.listings.drop_sitemaps(name, now - SITEMAP_LIFETIME)
            self._add(host, self._site_files.named_sitemaps(url) or [url.replace("/robots.txt", "/sitemap.xml")])
        else:
            self._retry_later(host, url, "its content coding is damaged", now)
        return host.reading is None

    def _add(self, host: _Host, sitemaps: list[str]) -> None:
        for url in sitemaps:
            if url not in host.asked and len(host.asked) <= MAX_SITEMAPS_A_HOST:
                host.asked.add(url)
                host.to_fetch.append(url)

    def _retry_later(self, host: _Host, url: str, cause: str, now: int) -> None:
        log.warning("cannot fetch %s from %s: %s", url, host.route.server, cause)
        longest = LONGEST_RETRY if url == host.robots_url else INTERVAL
        host.due_at = min(host.due_at, now + min(FIRST_RETRY << min(host.failures, 16), longest))
        host.has_failed = True
        self._next_due = min(self._next_due, host.due_at)
