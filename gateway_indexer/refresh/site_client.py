"""Asks one host politely: a request at a time, with a pause between, and a longer one after a failure."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gateway_indexer.admission import rules
from gateway_indexer.admission.sniffing import may_be_document
from gateway_indexer.config import urls
from gateway_indexer.config.scope import SiteScope
from gateway_indexer.refresh import http_client
from gateway_indexer.refresh.event_loop import Wakeup, monotonic
from gateway_indexer.refresh.http_client import Response, Route, UnreachableError
from gateway_indexer.refresh.routes import remedy
from gateway_indexer.refresh.token_bucket import TokenBucket
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.codings import MAX_DECODED_BYTES
from gateway_indexer.traffic.http.dates import SECOND, now, parse_date
from gateway_indexer.traffic.http.fields import Fields, media_type_of
from gateway_indexer.traffic.http.model import Headers
from repository.model import page_key

MAX_REQUESTS_AT_ONCE = 8
MAX_REQUESTS_TO_UNKNOWN_HOSTS = 4
NEW_NAMES_A_MINUTE = 30
"""Under all wildcards together. Each takes two requests, and two minutes' worth may come at once."""
MAX_REDIRECTS = 5
MAX_FILE_BYTES = 52_428_800
"""The sitemap protocol's limit."""
LONGEST_BACKOFF_SECONDS = 600
LONGEST_ASKED_FOR_SECONDS = 3600
"""By `Retry-After` or `Crawl-delay`."""
HURRIED_PAUSE_SECONDS = 0.1
HURRY_SECONDS = 2
REST_WHILE_VISITED_SECONDS = 10

log = logging.getLogger(__name__)


class RequestSlots:
    """Bounds the requests to all hosts together. Names that anyone may have made up must not hold up the sites."""

    def __init__(self) -> None:
        self.for_sites = asyncio.Semaphore(MAX_REQUESTS_AT_ONCE)
        self.for_unknown_hosts = asyncio.Semaphore(MAX_REQUESTS_TO_UNKNOWN_HOSTS)
        self._new_names, self._next_name = TokenBucket(NEW_NAMES_A_MINUTE, 2 * NEW_NAMES_A_MINUTE), asyncio.Lock()

    async def pay_for_name(self) -> None:
        async with self._next_name:
            await asyncio.sleep(self._new_names.seconds_to_wait)
            self._new_names.spend()


class SiteClient:
    """Coroutines that share it take turns. Each method raises `UnreachableError` for an outage."""

    def __init__(self, host: str, site: SiteScope, route: Route, state: SiteState, slots: RequestSlots) -> None:
        self.host, self.site, self.route = host, site, route
        self.failures = 0
        """In a row."""
        self.cause = ""
        """Of the latest failure."""
        self.is_down = self.has_seen_visitor = False
        self.backoff = self._asked_to_wait = 0.0
        self._settings, self._state, self._slots = site.settings.refresh, state, slots
        self.rerouted = Wakeup()
        """Set when a visitor shows that the site is on another server or port than was guessed."""
        self._turn, self._hurried = asyncio.Lock(), Wakeup()
        self._ended_at = self._hurried_at = float("-inf")
        self._visitors_use_http = False

    @property
    def slots(self) -> asyncio.Semaphore:
        return self._slots.for_unknown_hosts if self._is_unknown else self._slots.for_sites

    @property
    def problem(self) -> str:
        """What the operator should know while requests fail."""
        return (
            f"refresh cannot fetch from {self.shown('/')} ({self._shown_server}): {self.cause}. New pages wait, and"
            f" withdrawn text may stay. {remedy(self.route)}"
        )

    def url(self, target: str) -> str:
        """Every request is for a URL from here, so none can leave the site."""
        scheme = urls.split(self.site.settings.origin or "")[0] or self.route.scheme
        return f"{scheme}://{self.host}{target}"

    def shown(self, target: str = "") -> str:
        """The URL for the log. A name under a wildcard is not for the log until it has a page in the index."""
        return self.url(target).replace(self.host, self.site.settings.host, self._is_unknown)

    def hurry(self) -> None:
        """Text may have been withdrawn, so neither a long pause nor a rest of our own choosing holds."""
        self._hurried_at = monotonic()
        self._shorten_rest(HURRY_SECONDS)

    def see_visitor(self, route: Route, *, is_better: bool) -> None:
        """A stranger has just been served by this route."""
        self.has_seen_visitor, self._visitors_use_http = True, route.scheme == "http"
        if is_better and route != self.route:
            if route.server != self.route.server:
                self.rerouted.set()
            self.route = route
            self._shorten_rest(0)
        self._shorten_rest(REST_WHILE_VISITED_SECONDS)

    async def wait_for_budget(self) -> None:
        """Before asking a name that anyone may have made up. One that an indexed page links to need not wait."""
        if self._is_unknown and not self._state.listings.is_linked(page_key(self.url("/"))):
            await self._slots.pay_for_name()

    async def robots(self) -> Response:
        """Also finds the public scheme, if no `origin` gives it. A bad certificate alone is no cause to try HTTP."""
        try:
            return await self.file("/robots.txt")
        except UnreachableError as failure:
            route = self.route
            is_guess = route.is_public and not self.site.settings.origin
            if not (is_guess and (failure.is_closed or (route.tls and self._visitors_use_http))):
                raise
            other = Route.public(self.host, "http" if route.tls else "https", route.source)
            try:
                response = await self.file("/robots.txt", route=other)
            except UnreachableError:
                raise failure from None
            self.route = other
            return response

    async def home_page(self, name: str) -> Response:
        """Of any name under the site's wildcard."""
        route = replace(self.route, host=name)
        if route.is_public:
            route = Route.public(name, route.scheme, route.source)
        return await self._get(route, f"{route.scheme}://{name}/", {}, partial(_page_bytes, "/"))

    async def file(self, target: str, etag: str = "", route: Route | None = None) -> Response:
        """A robots.txt or a list. Follows redirects within the site, and gives a 200, a 304 or a 4xx."""
        route, url, headers = route or self.route, self.url(target), {"If-None-Match": etag} if etag else {}
        for _ in range(1 + MAX_REDIRECTS):
            response = await self._get(route, url, headers, lambda _: MAX_FILE_BYTES)
            if response.status == 200 and response.body is None:
                raise UnreachableError("the file is larger than 50 MiB")
            if response.status == 200 or response.status >= 400 or (response.status == 304 and etag):
                return response
            if response.status not in rules.REDIRECTS:
                raise UnreachableError(f"status {response.status}")
            location = urls.resolve(url, response.headers.get("location"))
            if location is None or not self._is_own(location):
                raise UnreachableError("it redirects to another site")
            route, url = self._after_redirect(route, location), location
        # RFC 9309 would let the file count as missing, but visitors may well get one where we go round in circles.
        raise UnreachableError(f"it redirects more than {MAX_REDIRECTS} times")

    async def page(self, target: str, headers: Headers) -> Response:
        """The route changes for good if the page redirects to itself. No other redirect is followed."""
        route, response = await self._get_in_any_form(target, headers, partial(_page_bytes, target))
        if response.status == 403 and (await self._get(route, self.url("/robots.txt"), {}, lambda _: 0)).status == 403:
            raise UnreachableError("it refuses the gateway everything, with status 403")
        self.route = route
        return response

    async def key_file(self, target: str, max_bytes: int) -> Response:
        """Anyone may have chosen the path, so it does not change the route."""
        return (await self._get_in_any_form(target, {}, lambda _: max_bytes))[1]

    def note_success(self) -> None:
        if self.failures:
            log.info("%s answers again", self.shown("/"))
        self.failures, self.backoff, self._asked_to_wait, self.is_down = 0, 0, 0, False

    def note_failure(self, failure: UnreachableError, *, is_of_site: bool = False) -> None:
        """Rest the host, for longer each time. `is_of_site` says that no page can be fetched until it is mended."""
        is_news = not self.failures or str(failure) != self.cause
        self.failures, self.cause, self._ended_at = self.failures + 1, str(failure), monotonic()
        self.backoff = max(min(1 << min(self.failures - 1, 16), LONGEST_BACKOFF_SECONDS), _asked_for(failure))
        self.is_down = failure.is_down or is_of_site
        if is_news and self.is_down:
            log.warning("%s", self.problem)
        elif is_news:
            log.warning("cannot fetch a page from %s: %s; waiting for %d s", self.shown("/"), failure, self.backoff)

    async def _get_in_any_form(
        self, target: str, headers: Headers, max_bytes: Callable[[Fields], int]
    ) -> tuple[Route, Response]:
        """Follows redirects to the same page over HTTPS, or under another of the site's names."""
        route, url, tried = self.route, self.url(target), set()
        while True:
            tried.add((route, url))
            response = await self._get(route, url, headers, max_bytes)
            is_redirect = response.status in rules.REDIRECTS and len(tried) <= MAX_REDIRECTS
            location = urls.resolve(url, response.headers.get("location")) if is_redirect else None
            if not (location and self._is_other_form(location, url)):
                return route, response
            if (step := (self._after_redirect(route, location), location)) in tried:
                return route, response
            route, url = step

    def _is_other_form(self, location: str, url: str) -> bool:
        (scheme, name, target), (asked_scheme, _, asked_target) = urls.split(location), urls.split(url)
        is_alias = not self.site.is_wildcard and name in (self._state.scope.hosts or ()) and self._is_own(location)
        return target == asked_target and scheme in ("https", asked_scheme) and (name == self.host or is_alias)

    async def _get(self, route: Route, url: str, headers: Headers, max_bytes: Callable[[Fields], int]) -> Response:
        if self.site.asks_terminator:
            headers = headers | self._state.proxy_headers.new_mark(self.site.settings.host)
        async with self._turn:
            while (seconds := self._ready_at() - monotonic()) > 0:
                await self._hurried.sleep(seconds)
            try:
                async with self.slots:
                    asked_at = now()
                    response = await http_client.get(route, url, headers, self._settings.timeout_seconds, max_bytes)
            finally:
                self._ended_at = monotonic()
        response.asked_at = asked_at
        if response.status in (407, 408, 429) or response.status >= 500:
            failure = UnreachableError(f"status {response.status}", response.headers.get("retry-after"))
            self._asked_to_wait = _asked_for(failure)
            self.backoff = max(self.backoff, self._asked_to_wait)
            raise failure
        return response

    @property
    def _pause(self) -> float:
        delay = min(self._state.robots.crawl_delay(self.host), LONGEST_ASKED_FOR_SECONDS)
        return max(self._settings.pause_seconds, delay)

    def _ready_at(self) -> float:
        pause = self._pause
        if monotonic() - self._hurried_at < HURRY_SECONDS:
            pause = min(pause, HURRIED_PAUSE_SECONDS)
        return self._ended_at + max(pause, self.backoff)

    @property
    def _is_unknown(self) -> bool:
        return self.site.is_wildcard and not self._state.ledger.pages[self.host]

    @property
    def _shown_server(self) -> str:
        return f"port {self.route.server.port}" if self.route.is_public else str(self.route.server)

    def _shorten_rest(self, seconds: float) -> None:
        self.backoff = min(self.backoff, max(seconds, self._asked_to_wait))
        self._hurried.set()

    def _is_own(self, url: str) -> bool:
        return self._state.scope.site_of(urls.split(url)[1]) is self._state.scope.site_of(self.host)

    def _after_redirect(self, route: Route, url: str) -> Route:
        """The way to another URL of the same site, on the same server."""
        scheme, authority, _ = urls.split(url)
        route = replace(route, scheme=scheme)
        if route.is_forward_proxy:
            return route
        if route.is_public:
            return Route.public(authority, scheme, route.source)
        if self._state.scope.site_of(route.host.lower()):  # Else it is a proxy's own name for the server.
            route = replace(route, host=authority)
        if scheme == "https" and not (route.tls or route.is_proxied):
            port = int(urls.split_authority(authority)[1] or 443)
            route = replace(route, tls=True, server=route.server._replace(port=port))
        if (ports := self.site.settings.ports) and not self.site.asks_terminator and route.server.port not in ports:
            raise UnreachableError(f"it redirects to port {route.server.port}, which is not among the site's ports")
        return route


def _page_bytes(target: str, headers: Fields) -> int:
    return MAX_DECODED_BYTES if may_be_document(target, media_type_of(headers), headers) else 0


def _asked_for(failure: UnreachableError) -> float:
    wait = failure.retry_after
    seconds = int(wait) if wait.isdecimal() and len(wait) < 10 else (parse_date(wait) - now()) / SECOND
    return min(seconds, LONGEST_ASKED_FOR_SECONDS)
