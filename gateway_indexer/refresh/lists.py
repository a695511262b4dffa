"""Keeps a host's sitemaps and feeds current. They are its *lists*."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from gateway_indexer.config import urls
from gateway_indexer.extraction.jobs import Sitemap, SitemapJob
from gateway_indexer.pipeline.site_files import named_sitemaps
from gateway_indexer.refresh.event_loop import PipelineLoop, Wakeup, monotonic
from gateway_indexer.refresh.http_client import UnreachableError
from gateway_indexer.refresh.pages import LIKELY_CHANGED, PageFetcher
from gateway_indexer.refresh.schedule import Cause, Fetch, Schedule, new_budgets
from gateway_indexer.refresh.site_client import SiteClient
from gateway_indexer.state.frontier import ROWS_A_STEP, Frontier
from gateway_indexer.state.listings import MAX_SITEMAPS_A_HOST
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.dates import DAY, SECOND, now
from repository.model import page_key

SITEMAP_LIFETIME = 7 * DAY
"""How long a list that is no longer named, or cannot be fetched, goes on listing its pages."""
MAX_LISTS_AFTER_A_WRITE = 16
_LISTS_IN_A_QUICK_LOOK = 2
_SAME_CHANGE = 3 * SECOND

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _KnownList:
    read_at: int = 0
    etag: str = ""
    children: tuple[str, ...] = ()
    entries: int = 0
    changed_at: int = 0


@dataclass(slots=True)
class _Look:
    """A reading of the lists that one or more writes have asked for."""

    due_at: float
    cause: Cause
    found_change: asyncio.Future[bool]
    writes: int = 0


class ListWatcher:
    def __init__(
        self,
        client: SiteClient,
        pages: PageFetcher,
        schedule: Schedule,
        frontier: Frontier,
        state: SiteState,
        loop: PipelineLoop,
    ) -> None:
        self.failures = 0
        self._client, self._pages, self._schedule = client, pages, schedule
        self._frontier, self._state, self._loop = frontier, state, loop
        self._settings = client.site.settings.refresh
        self._known: dict[str, _KnownList] = {}
        self._looks: dict[bool, _Look] = {}
        self._wanted = Wakeup()
        # Apart from the pages', or a few writes that name nothing could keep an editor's page waiting.
        self._budgets = new_budgets()

    def __len__(self) -> int:
        return len(self._known)

    async def read_all(self) -> list[str]:
        """Gives the targets of those that failed."""
        client = self._client
        self._loop.pipeline.sites.drop_sitemaps(client.host, now() - SITEMAP_LIFETIME)
        if len(self._known) > 2 * MAX_SITEMAPS_A_HOST:
            self._known.clear()
        if self._pages.adds_text:
            self._frontier.add(((client.url(target), 0) for target in sorted(client.site.start_pages)), 0, now())
        sitemaps = named_sitemaps(self._state, client.url("/robots.txt")) or ["/sitemap.xml"]
        resolved = (urls.resolve(client.url("/"), name) for name in (*self._settings.feeds, *sitemaps))
        return await self.read(urls.split(url)[2] for url in resolved if url)

    async def read(self, targets: Iterable[str]) -> list[str]:
        """Read these lists and those that they name. Gives the targets of those that failed."""
        asked, failed = dict.fromkeys(targets), []
        queue = deque(asked)
        while queue:
            if await self._read_list(target := queue.popleft()) is None:
                failed.append(target)
            for child in self._children(target):
                if child not in asked and len(asked) < MAX_SITEMAPS_A_HOST:
                    asked[child] = None
                    queue.append(child)
        self._schedule.changed.set()
        return failed

    def look_again(self, cause: Cause, seconds: float, *, is_thorough: bool = True) -> asyncio.Future[bool]:
        """Have the lists and the home page read after a write. The future says whether they showed a change.

        A look that is not thorough takes only the lists that are likeliest to have changed.
        """
        look = self._looks.setdefault(is_thorough, _Look(monotonic() + seconds, cause, asyncio.Future()))
        look.due_at, look.cause = min(look.due_at, monotonic() + seconds), min(look.cause, cause)
        look.writes += 1
        self._wanted.set()
        return look.found_change

    async def follow_writes(self) -> None:
        while True:
            waits = {is_thorough: self._seconds_to_wait(look) for is_thorough, look in self._looks.items()}
            if (seconds := min(waits.values(), default=DAY / SECOND)) > 0:
                await self._wanted.sleep(seconds)
                continue
            is_thorough = waits.get(True, 1) <= 0
            look, found_change = self._looks.pop(is_thorough), False
            try:
                found_change = await self._look(look, is_thorough)
            finally:
                look.found_change.set_result(found_change)

    def _children(self, target: str) -> tuple[str, ...]:
        """Another task may have forgotten the list while it was being read."""
        return self._known.get(target, _KnownList()).children

    def _seconds_to_wait(self, look: _Look) -> float:
        return max(look.due_at - monotonic(), self._budgets[look.cause].seconds_to_wait)

    async def _look(self, look: _Look, is_thorough: bool) -> bool:
        lists = {target: known for target, known in self._known.items() if known.entries}
        order = sorted(lists, key=lambda target: (lists[target].changed_at, lists[target].entries), reverse=True)
        found_change = False
        for target in order[: MAX_LISTS_AFTER_A_WRITE if is_thorough else _LISTS_IN_A_QUICK_LOOK]:
            self._budgets[look.cause].spend()
            if look.cause < Cause.RESULT:
                self._client.hurry()
            found_change |= bool(await self._read_list(target))
            if new := [child for child in self._children(target) if child not in self._known]:
                await self.read(new)
            if found_change and look.writes == 1:  # That one write is explained.
                return True
        if is_thorough:
            homes = self._pages.home_pages()
            results = [self._schedule.add(Fetch(key, homes[key], look.cause, LIKELY_CHANGED)) for key in homes]
            found_change |= any([(await asyncio.shield(result)).has_changed for result in results])
        return found_change

    async def _read_list(self, target: str) -> bool | None:
        """Says whether the list has news for the index. Gives None if it could not be fetched."""
        client, known = self._client, self._known.setdefault(target, _KnownList())
        try:  # It is read whole once a day, or its listings would lapse.
            response = await client.file(target, known.etag if now() < known.read_at + DAY else "")
        except UnreachableError as failure:
            log.warning("cannot fetch %s: %s", client.shown(target), failure)
            self.failures, client.cause = self.failures + 1, str(failure)
            return None
        if response.status not in (200, 404, 410):
            return False
        url, coding = client.url(target), response.headers.get("content-encoding") if response.body else ""
        sitemap = await self._loop.run(SitemapJob(url, "/", coding, response.body or b"", self._settings.is_on))
        was_read, known.read_at = bool(known.read_at), now()
        if not isinstance(sitemap, Sitemap):
            self.failures, client.cause = self.failures + 1, f"{target} is not a sitemap or feed"
            if not was_read:
                log.warning("%s is not a sitemap or feed that can be read (%s)", client.shown(target), sitemap)
            return False
        etag = response.headers.get("etag")
        known.etag, known.entries = etag if etag.isprintable() else "", len(sitemap.entries)
        known.children = tuple(urls.split(child)[2] for child in sitemap.children[:MAX_SITEMAPS_A_HOST])
        before = self._state.listings.sitemap_entries(page_key(url))
        self._loop.pipeline.sites.learn_sitemap(url, sitemap, now())
        self._loop.wake()
        if not self._settings.is_on:
            return False
        await self._add_to_frontier(sitemap, response.asked_at)
        if has_news := bool(before) and before != sitemap.entries and self._fetch_difference(set(before), sitemap):
            known.changed_at = now()
        return has_news

    async def _add_to_frontier(self, sitemap: Sitemap, asked_at: int) -> None:
        """A later date makes a page due. From inside, a list may name more than the public's, so it adds no URL."""
        # Some sitemaps give every page the time of the request.
        just_changed = sum(date > asked_at - 5 * SECOND for date in sitemap.pages.values())
        has_dates = just_changed <= max(len(sitemap.pages) / 2, 3)
        pages = iter(sitemap.pages.items())
        while some := list(islice(pages, ROWS_A_STEP)):
            if not self._pages.adds_text:
                some = [(url, date) for url, date in some if date and self._state.entry(page_key(url)).url]
            some = [(url, date) for url, date in some if url not in self._state.blocks]
            dated = ((url, date if has_dates and not self._has_seen(url, date) else 0) for url, date in some)
            self._frontier.add(dated, 0, now())
            self._schedule.changed.set()
            await asyncio.sleep(0)

    def _has_seen(self, url: str, date: int) -> bool:
        """Whether the page changed in the index just after that date, as when its editor's save had it fetched.

        A longer gap proves nothing: the date may be only a day, or the server's clock may be behind.
        """
        return 0 <= self._state.entry(page_key(url)).sent_at - date <= _SAME_CHANGE

    def _fetch_difference(self, before: set[int], sitemap: Sitemap) -> bool:
        """Schedule the indexed pages that have left the list, and the new ones that have entered it."""
        left = [key for key in before.difference(sitemap.entries) if self._state.entry(key).url]
        entered = [key for key in sitemap.entries if key not in before and not self._state.entry(key).url]
        news = [key for key in (*left, *entered) if self._pages.is_worth_asking(key) and self._pages.target_of(key)]
        for key in news:
            self._schedule.add(Fetch(key, self._pages.target_of(key), Cause.SITEMAP, LIKELY_CHANGED))
        return bool(news)
