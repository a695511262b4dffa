"""What refresh does on one host: a task for its robots.txt and lists, one for its pages, and one for its writes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from itertools import islice

from gateway_indexer.refresh import wildcards
from gateway_indexer.refresh.event_loop import PipelineLoop, monotonic
from gateway_indexer.refresh.hints import Hints
from gateway_indexer.refresh.http_client import UnreachableError
from gateway_indexer.refresh.lists import ListWatcher
from gateway_indexer.refresh.pages import LIKELY_CHANGED, UNREACHABLE, FetchOptions, FetchResult, PageFetcher
from gateway_indexer.refresh.schedule import NOT_FETCHED, Cause, Fetch, Schedule
from gateway_indexer.refresh.site_client import SiteClient
from gateway_indexer.state.frontier import ROWS_A_STEP, Frontier
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.dates import DAY, SECOND, now
from repository.errors import Error
from repository.model import page_key

FIRST_RETRY_SECONDS = 2
MAX_TRIES = 3
LISTS_AN_INTERVAL = 15
"""So many are read each `soonest_minutes`. A host with more has them read less often, down to once a day."""
_DAY_SECONDS = DAY / SECOND
_REST_AFTER_LISTS = 4
"""After a search for a publisher's unlisted pages, the pause is this many times as long as the search."""

log = logging.getLogger(__name__)


class Crawler:
    def __init__(self, client: SiteClient, state: SiteState, loop: PipelineLoop) -> None:
        self.client, self.site = client, client.site
        self.robots_known = asyncio.Event()
        self.schedule = Schedule()
        self.frontier = Frontier(state.db, client.host)
        self.pages = PageFetcher(client, self.frontier, state, loop)
        self.lists = ListWatcher(client, self.pages, self.schedule, self.frontier, state, loop)
        self.hints = Hints(client, self.pages, self.lists, self.schedule, self.frontier, state, loop)
        self._settings, self._state, self._loop = client.site.settings.refresh, state, loop
        self._unlisted: list[Fetch] = []
        self._in_progress: list[Fetch] = []
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        jobs = [self._keep_site_files]
        if self._settings.is_on:
            jobs += [self._adopt_indexed, self._keep_pages, self.lists.follow_writes]
        self._tasks = [self._loop.spawn(self._keep_running(job)) for job in jobs]

    def stop(self) -> None:
        """The pages that were still to be fetched are left due, for the next crawler of this host."""
        for task in self._tasks:
            task.cancel()
        fetches = [*self._in_progress, *self.schedule.take_all(), *self._unlisted]
        for fetch in fetches:
            fetch.finish(NOT_FETCHED)
        with suppress(Error):  # The disk is full.
            self.frontier.make_due([*self.hints.stop(), *(fetch.key for fetch in fetches)], now())

    async def one_pass(self, *, everything: bool) -> AsyncIterator[int]:
        """Visit each URL once, due or not. After each, gives how many are known to remain."""
        began_at = now()
        self.frontier.make_all_due()
        await self._read_robots()
        if self.pages.adds_text:
            await self.lists.read_all()
        await self._adopt_indexed()
        while (first := self.frontier.first()) and first[1].due_at <= began_at:
            await self.pages.visit_in_pass(*first, everything=everything)
            yield self.frontier.count_due(began_at)

    async def serve_requests(self) -> None:
        """Fetch what `request` asks for, and nothing else."""
        while True:
            await self.schedule.changed.sleep(_DAY_SECONDS)
            await self._read_robots()
            while fetch := self.schedule.pop():
                await self._fetch(fetch)

    def has_room_for(self, count: int) -> bool:
        return len(self._unlisted) + count <= self.schedule.room(Cause.PUBLISHER)

    def request(self, target: str, options: FetchOptions) -> asyncio.Future[FetchResult]:
        """Fetch a page for the site's publisher, if it is listed or turns out to be."""
        self.client.hurry()
        return self.schedule.add(Fetch(page_key(self.client.url(target)), target, Cause.PUBLISHER, options))

    async def _keep_running(self, job: Callable[[], Awaitable[None]]) -> None:
        """Begin a job again after a failure of the gateway's own, such as a full disk."""
        while True:
            try:
                return await job()
            except Error as error:
                self.client.note_failure(UnreachableError(str(error)))
                await asyncio.sleep(self.client.backoff)

    async def _keep_site_files(self) -> None:
        while True:
            await self._read_robots(may_keep_old=self._settings.is_on)
            failed, retry_seconds = await self.lists.read_all(), FIRST_RETRY_SECONDS
            robots_due_at, lists_due_at = (monotonic() + self._interval(files) for files in (1, len(self.lists)))
            while monotonic() < lists_due_at:
                seconds = min(lists_due_at, robots_due_at) - monotonic()
                if await self.client.rerouted.sleep(min(seconds, retry_seconds) if failed else seconds):
                    break
                if robots_due_at <= monotonic() < lists_due_at:
                    await self._read_robots(may_keep_old=self._settings.is_on)
                    robots_due_at = monotonic() + self._interval(1)
                elif failed and monotonic() < lists_due_at:
                    failed, retry_seconds = await self.lists.read(failed), 2 * retry_seconds

    def _interval(self, files: int) -> float:
        if not self._settings.is_on:
            return _DAY_SECONDS
        return min(self._settings.soonest_minutes * 60 * max(files / LISTS_AN_INTERVAL, 1), _DAY_SECONDS)

    async def _read_robots(self, *, may_keep_old: bool = False) -> None:
        """The client rests between the tries. With `may_keep_old`, a file that fails does not stop the other work."""
        while True:
            try:
                await self._try_robots()
                self.client.note_success()
                break
            except UnreachableError as failure:
                if may_keep_old and not failure.is_down and self._state.robots.knows(self.client.host):
                    log.warning("cannot fetch %s: %s; its last rules stay", self.client.shown("/robots.txt"), failure)
                    break
                self.client.note_failure(failure, is_of_site=True)
        self.robots_known.set()
        self._loop.wake()

    async def _try_robots(self) -> None:
        client, state = self.client, self._state
        client.rerouted.clear()
        if self.site.is_wildcard and self._settings.is_on and not state.robots.knows(client.host):
            while await wildcards.is_made_up(client, self._loop):
                self._loop.pipeline.sites.set_made_up(client.host, True)
                await asyncio.sleep(_DAY_SECONDS)
            self._loop.pipeline.sites.set_made_up(client.host, False)
        elif not self.robots_known.is_set():
            await client.wait_for_budget()
        response = await client.robots()
        # A refusal may be meant for the gateway alone, so it does not lift the rules that we have.
        if response.status in (200, 404, 410) or not state.robots.knows(client.host):
            coding = response.headers.get("content-encoding") if response.body else ""
            if not self._loop.pipeline.sites.learn_robots(client.host, response.body or b"", coding, now()):
                raise UnreachableError("it cannot be decoded or stored")

    async def _adopt_indexed(self) -> None:
        """Put the pages that came from other sources on the frontier."""
        keys = self._state.ledger.indexed_keys(self.client.host)
        while True:
            async with self._loop.long_step:
                if not (some := list(islice(keys, ROWS_A_STEP))):
                    break
                self._state.ledger.load(some)
                self.frontier.adopt(pages := list(filter(None, map(self._state.indexed_address, some))))
                for page in pages:
                    self.pages.note_page(page.target)
                await asyncio.sleep(0)
        self.schedule.changed.set()

    async def _keep_pages(self) -> None:
        self.frontier.limit_waits(now() + self.pages.interval)
        await self.robots_known.wait()
        while True:
            if fetch := self.schedule.pop():
                await self._fetch(fetch)
            elif (first := self.frontier.first()) and first[1].due_at <= now():
                await self.pages.visit_if_due(*first)
            else:
                seconds = min(first[1].due_at - now(), DAY) / SECOND if first else _DAY_SECONDS
                await self.schedule.changed.sleep(min(seconds, self.schedule.seconds_to_wait, self._interval(1)))
            await asyncio.sleep(0)  # A long run of pages that need no request must not hold up the packets.

    async def _fetch(self, fetch: Fetch) -> None:
        if fetch.cause < Cause.RESULT:
            self.client.hurry()
        self._in_progress.append(fetch)
        try:
            result = await self.pages.visit_now(fetch.target, fetch.options)
        except Error:  # The gateway's own failure, after which the job begins again.
            self._retry(fetch)
            raise
        finally:
            self._in_progress.remove(fetch)
        self.hints.unlinked(result.lost_links, fetch.cause)
        fetch.tries += not self.client.is_down  # Then it is not this page's fault.
        if result.verdict == UNREACHABLE and fetch.tries < MAX_TRIES and fetch.cause is not Cause.PUBLISHER:
            self._retry(fetch)
        elif result.verdict == "unlisted" and fetch.tries == 1 and fetch.cause is Cause.PUBLISHER:
            # A notice lists nothing, but the site may have done so since we last looked.
            self._unlisted.append(fetch)
            if len(self._unlisted) == 1:
                self._tasks = [task for task in self._tasks if not task.done()]
                self._tasks.append(self._loop.spawn(self._keep_running(self._look_for_listings)))
        else:
            fetch.finish(result)

    def _retry(self, fetch: Fetch) -> None:
        if (joined := self.schedule.add(fetch)) is not fetch.result:  # It has joined a later one.
            joined.add_done_callback(lambda done: fetch.finish(done.result()))

    async def _look_for_listings(self) -> None:
        """A new page is most often in a list, or linked from its folder's page or from a start page."""
        while self._unlisted:
            began_at, sought = monotonic(), list(self._unlisted)
            await self.lists.read_all()
            paths = (fetch.target.partition("?")[0].rstrip("/") for fetch in sought[:3])
            folders = (f"{path.rpartition('/')[0]}/" for path in paths)
            for target in dict.fromkeys((*folders, *sorted(self.site.start_pages)[:10])):
                if not all(self._state.is_vouched_for(fetch.key) for fetch in sought):
                    await self.pages.visit_now(target, LIKELY_CHANGED)
            for fetch in sought:
                self._retry(fetch)
            if not all(self._state.is_vouched_for(fetch.key) for fetch in sought):
                await asyncio.sleep(_REST_AFTER_LISTS * (monotonic() - began_at))
            del self._unlisted[: len(sought)]
