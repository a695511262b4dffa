"""Turns what happens on one host into reasons to ask for pages again.

A hint never supplies text. A URL that only a hint names is not fetched, stored or logged: it must be indexed or listed.
"""

import asyncio
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from gateway_indexer.admission import removal, requests, rules
from gateway_indexer.admission.observation import Observation
from gateway_indexer.config import urls
from gateway_indexer.extraction.body_hashes import coded_hash
from gateway_indexer.refresh import writes
from gateway_indexer.refresh.event_loop import PipelineLoop, monotonic
from gateway_indexer.refresh.home import HomeFinder
from gateway_indexer.refresh.http_client import UnreachableError
from gateway_indexer.refresh.lists import ListWatcher
from gateway_indexer.refresh.pages import LIKELY_CHANGED, FetchOptions, FetchResult, PageFetcher
from gateway_indexer.refresh.schedule import Cause, Fetch, Schedule
from gateway_indexer.refresh.site_client import SiteClient
from gateway_indexer.refresh.token_bucket import TokenBucket
from gateway_indexer.state.frontier import Frontier
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.dates import SECOND, now
from repository.model import page_key

_V = TypeVar("_V")

MAX_REMEMBERED = 10_000
"""The limit of each table: of clients, of kinds of write, and of pages."""
MAX_OPEN_WRITES = 1000
MAX_PAGES_A_WRITE = 12
CLIENT_HINTS_A_MINUTE = 60
"""A client that causes more for two minutes is taken for a flood."""
LATER_SECONDS = 25
"""How long a reading of the lists that is not urgent waits, so that it serves many writes."""
SECOND_LOOK_SECONDS = 15
_IPV6_NETWORK_BYTES = 8


class _Recent(dict[Hashable, _V], Generic[_V]):
    def put(self, key: Hashable, value: _V) -> _V:
        """Past the limit, what was put longest ago is forgotten."""
        self.pop(key, None)
        if len(self) >= MAX_REMEMBERED:
            del self[next(iter(self))]
        self[key] = value
        return value


class _Backoff:
    """Each check of a subject that finds no change makes the wait before its next check four times as long."""

    def __init__(self, first_seconds: float) -> None:
        self._first_seconds = first_seconds
        self._waits: _Recent[tuple[float, float]] = _Recent()

    def seconds_left(self, subject: Hashable) -> float:
        return max(self._waits.get(subject, (0, 0))[0] - monotonic(), 0)

    def note(self, subject: Hashable, *, in_vain: bool, longest_seconds: float) -> None:
        if not in_vain:
            self._waits.pop(subject, None)
        elif not self.seconds_left(subject):
            seconds = min(max(4 * self._waits.get(subject, (0, 0))[1], self._first_seconds), longest_seconds)
            self._waits.put(subject, (monotonic() + seconds, seconds))


class Hints:
    def __init__(
        self,
        client: SiteClient,
        pages: PageFetcher,
        lists: ListWatcher,
        schedule: Schedule,
        frontier: Frontier,
        state: SiteState,
        loop: PipelineLoop,
    ) -> None:
        self._client, self._pages, self._lists, self._schedule = client, pages, lists, schedule
        self._frontier, self._state, self._loop = frontier, state, loop
        self._home = HomeFinder(client, state, loop)
        self._soonest_seconds = client.site.settings.refresh.soonest_minutes * 60
        self._clients: _Recent[TokenBucket] = _Recent()
        self._insiders_bodies: _Recent[int] = _Recent()
        self._doubts, self._writes = _Backoff(10), _Backoff(LATER_SECONDS)
        self._deferred: set[Hashable] = set()
        self._explaining: set[asyncio.Task[None]] = set()
        self._last_answer: set[int] = set()
        self._unexplained_at = now()  # Any write before now went unseen.
        self._postponed: dict[tuple[int, Cause], asyncio.TimerHandle] = {}
        self._next_probe = 0.0

    def observe(self, observation: Observation) -> None:
        """Take a captured exchange."""
        exchange, state = observation.exchange, self._state
        if observation.is_proxied and observation.unusual_headers():
            self._show_proxy_a_request()
        is_indexed = state.is_indexed(observation.address)
        if exchange.method == "GET" and is_indexed:
            self._on_page(observation)
        elif exchange.method != "GET" or exchange.status in rules.REDIRECTS:
            is_logged_in = requests.is_logged_in(observation, state)
            is_page = exchange.method == "GET" and state.is_listed(observation.address)
            if not is_page and writes.is_write(observation, is_logged_in=is_logged_in):
                self._on_write(observation, is_logged_in)
        elif exchange.status == 200 and exchange.media_type == "text/html" and not self._pages.adds_text:
            self._home.observe(observation)

    def doubt(self, key: int, cause: Cause = Cause.VISITOR, rank: float = 0) -> None:
        """Look at a page, but not yet if that has lately been in vain."""
        if seconds := self._doubts.seconds_left((key, cause)):
            self._postpone(key, cause, seconds)
        elif fetched := self._add(key, cause, rank=rank):
            fetched.add_done_callback(lambda done: self._note_doubt(key, cause, done.result()))

    def shown(self, key: int) -> None:
        """The page was in a result."""
        confirmed_at = self._pages.confirmed_at(key)
        if confirmed_at < max(now() - self._soonest_seconds * SECOND, self._unexplained_at):
            self.doubt(key, Cause.RESULT)

    def unlinked(self, keys: Sequence[int], cause: Cause) -> None:
        """A listing has dropped these pages. Where a write names a page only by a number, nothing else may tell."""
        for key in keys[:MAX_PAGES_A_WRITE]:
            if self._state.entry(key).host == self._client.host:
                self.doubt(key, cause if cause in (Cause.INSIDER, Cause.EDITOR) else Cause.LINK)

    def stop(self) -> list[int]:
        """Gives the keys of the pages that were to be looked at later."""
        self._home.stop()
        for task in self._explaining:
            task.cancel()
        for timer in self._postponed.values():
            timer.cancel()
        return [key for key, _ in self._postponed]

    def _postpone(self, key: int, cause: Cause, seconds: float) -> None:
        if (key, cause) not in self._postponed and len(self._postponed) < MAX_REMEMBERED:
            self._postponed[key, cause] = asyncio.get_running_loop().call_later(seconds, self._resume, key, cause)

    def _resume(self, key: int, cause: Cause) -> None:
        del self._postponed[key, cause]
        self.doubt(key, cause)

    def _show_proxy_a_request(self) -> None:
        """A proxy that answers for robots.txt and the sitemap itself has not shown yet which headers it adds."""
        site, state = self._client.site, self._state
        if not site.asks_terminator or state.proxy_headers.knows(site.settings.host) or monotonic() < self._next_probe:
            return
        home = state.observer.address(self._client.url("/"))
        if state.robots.knows(home.host) and not state.robots_forbid(home):
            self._next_probe = monotonic() + self._soonest_seconds
            self._loop.spawn(self._ask_for_home())

    async def _ask_for_home(self) -> None:
        with suppress(UnreachableError):
            await self._client.page("/", {})

    def _note_doubt(self, key: int, cause: Cause, result: FetchResult) -> None:
        # A result that was fetched is confirmed, and needs no other brake.
        if cause is not Cause.RESULT:
            self._doubts.note((key, cause), in_vain=not result.has_changed, longest_seconds=self._soonest_seconds)

    def _on_page(self, observation: Observation) -> None:
        """Take an exchange about an indexed page. If it was a stranger's, the pipeline has already acted on it."""
        exchange, key = observation.exchange, observation.address.key
        if removal.says_gone(observation, self._state):
            is_logged_in = requests.is_logged_in(observation, self._state)
            cause, rank = self._charge(observation, is_trusted=is_logged_in or exchange.status in removal.GONE)
            if removal.is_gone_for_someone(observation, self._state):
                if self._client.is_down:
                    self._loop.pipeline.sites.remove_as_gone(key, now())
                self._add(key, cause, FetchOptions(is_changed=True, is_presumed_gone=True), rank)
            else:
                self.doubt(key, cause, rank)
        elif observation.is_public_visit:
            return
        elif exchange.status == 200 and exchange.body and not requests.speaks_for_page(observation, self._state):
            seen = coded_hash(exchange, observation.address)
            entry = self._state.entry(key)
            # A logged-in visitor's page always differs from the public's, so the first such page shows nothing.
            is_comparable = key in self._insiders_bodies or not requests.is_logged_in(observation, self._state)
            if is_comparable and seen not in (self._insiders_bodies.get(key), entry.coded_hash, entry.body_hash):
                self.doubt(key)
            self._insiders_bodies.put(key, seen)

    def _on_write(self, observation: Observation, is_logged_in: bool) -> None:
        is_form = observation.exchange.status in rules.REDIRECTS
        cause, rank = self._charge(observation, is_trusted=is_logged_in or is_form)
        named = writes.urls_in_head(observation)
        if cause is Cause.VISITOR or len(self._explaining) >= MAX_OPEN_WRITES:
            for key in self._known(named):
                self.doubt(key, cause, rank)
            self._lists.look_again(cause, 4 * LATER_SECONDS, is_thorough=False)
            return
        names = [*writes.names_in(named), *writes.name_in_fragment(observation)]
        pages = self._known(named) | self._frontier.named(names) | self._named_in_answer(observation)
        for key in pages:
            self._doubts.note((key, Cause.NEW_PAGE), in_vain=False, longest_seconds=0)
        keys = list(pages)[:MAX_PAGES_A_WRITE]
        results = {key: result for key in keys if (result := self._add(key, cause, LIKELY_CHANGED, rank, pages[key]))}
        self._client_bucket(observation, is_trusted=is_logged_in or is_form).spend(len(results))
        # People send forms, so those never wait for long. Timers send the rest.
        longest = LATER_SECONDS * 0.8 if is_form or observation.exchange.method == "DELETE" else self._soonest_seconds
        task = self._loop.spawn(self._explain((cause, *writes.signature(observation)), cause, results, longest))
        self._explaining.add(task)
        task.add_done_callback(self._explaining.discard)

    async def _explain(
        self, signature: Hashable, cause: Cause, results: dict[int, asyncio.Future[FetchResult]], longest_seconds: float
    ) -> None:
        """Find out what a write has changed: one of the pages that it names, or else something in the lists."""
        written_at = now()
        if results:
            await asyncio.wait(results.values())
        if any(result.result().has_changed for result in results.values()):
            self._lists.look_again(cause, LATER_SECONDS, is_thorough=False)
            self._writes.note(signature, in_vain=False, longest_seconds=longest_seconds)
        elif not (seconds := self._writes.seconds_left(signature)):
            is_explained = await asyncio.shield(self._lists.look_again(cause, 0))
            self._writes.note(signature, in_vain=not is_explained, longest_seconds=longest_seconds)
            if not is_explained:
                self._unexplained_at = max(self._unexplained_at, written_at)
                for key in results:  # A cache or a queue of jobs may still have given the old text.
                    self._postpone(key, cause, SECOND_LOOK_SECONDS)
        elif signature not in self._deferred:
            # This look serves other writes too, so what it finds is no credit to this one.
            self._deferred.add(signature)
            await asyncio.shield(self._lists.look_again(cause, seconds))
            self._deferred.remove(signature)
            self._writes.note(signature, in_vain=True, longest_seconds=longest_seconds)

    def _named_in_answer(self, observation: Observation) -> dict[int, str]:
        pages = self._known(writes.urls_in_answer(observation))
        if observation.exchange.media_type != "text/html" or len(pages) <= MAX_PAGES_A_WRITE // 2:
            return pages
        # It is a whole page. Its menus were in the last such answer too.
        menus, self._last_answer = self._last_answer, set(pages)
        return {key: target for key, target in pages.items() if key not in menus}

    def _known(self, named_urls: Iterable[str]) -> dict[int, str]:
        """The targets of those URLs that are indexed or listed, by key."""
        own = (url for url in named_urls if urls.split(url)[1] == self._client.host)
        return {page_key(url): urls.split(url)[2] for url in own if self._pages.is_worth_asking(page_key(url))}

    def _charge(self, observation: Observation, *, is_trusted: bool) -> tuple[Cause, float]:
        """The cause and rank of a client's hint. The fewer hints a client has caused, the sooner its next is taken."""
        bucket = self._client_bucket(observation, is_trusted=is_trusted)
        is_flood, load = bucket.seconds_to_wait > 0, bucket.load
        bucket.spend()
        if is_flood:
            return Cause.VISITOR, load
        # A stranger can add any address to a forwarding header, but not the first, which the proxy saw.
        if rules.inside_client(observation, self._state) and observation.clients[0] in observation.scope.inside:
            return Cause.INSIDER, load
        return Cause.EDITOR if is_trusted else Cause.VISITOR, load

    def _client_bucket(self, observation: Observation, *, is_trusted: bool) -> TokenBucket:
        client = hash((observation.clients[0][:_IPV6_NETWORK_BYTES], is_trusted))
        bucket = self._clients.get(client) or TokenBucket(CLIENT_HINTS_A_MINUTE, 2 * CLIENT_HINTS_A_MINUTE)
        return self._clients.put(client, bucket)

    def _add(
        self, key: int, cause: Cause, options: FetchOptions = LIKELY_CHANGED, rank: float = 0, target: str = ""
    ) -> asyncio.Future[FetchResult] | None:
        if not self._pages.is_worth_asking(key) or not (target := target or self._pages.target_of(key)):
            return None
        return self._schedule.add(Fetch(key, target, cause, options, rank))
