"""Decides whether a call may speak for its pages, and passes them to refresh or to the pipeline."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from http import HTTPStatus

from gateway_indexer.admission.observation import FetchOrigin, Observer, PageAddress
from gateway_indexer.admission.verdicts import VERDICTS
from gateway_indexer.config import urls
from gateway_indexer.refresh.crawler import Crawler
from gateway_indexer.refresh.event_loop import PipelineLoop, monotonic
from gateway_indexer.refresh.http_client import UnreachableError
from gateway_indexer.refresh.pages import FetchOptions
from gateway_indexer.refresh.token_bucket import TokenBucket
from gateway_indexer.sources.publishing import messages
from gateway_indexer.sources.publishing.messages import IndexNow, KeyClaim, Receipt, Rejected, Submission
from gateway_indexer.state.explanation import PageExplanation, explain_entry
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.codings import CodingError, decode_body
from gateway_indexer.traffic.http.dates import now
from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange

NEW_KEYS_A_MINUTE = 6
"""For each site. Anyone can ask for such a check, and each is a request to the server."""
KEY_LIFETIME_SECONDS = 3600
MAX_KEYS_A_SITE = 64
MAX_KEY_CHECKS = 8
MAX_KEY_FILE_BYTES = 1024
MAX_PAGES_BEING_READ = 64


class _RateLimit:
    """So many a minute for each name, which may all come at once."""

    def __init__(self, a_minute: int) -> None:
        self._buckets: defaultdict[str, TokenBucket] = defaultdict(lambda: TokenBucket(a_minute, a_minute))

    def spend(self, name: str) -> None:
        if self._buckets[name].seconds_to_wait:
            raise Rejected(HTTPStatus.TOO_MANY_REQUESTS, "too many calls for this site; try again in a minute")
        self._buckets[name].spend()


class PublishHandler:
    """A call that is turned away raises `Rejected`."""

    def __init__(
        self, state: SiteState, loop: PipelineLoop, crawlers: Mapping[str, Crawler], calls_a_minute: int
    ) -> None:
        self._state, self._loop, self._crawlers = state, loop, crawlers
        # Apart, so that strangers cannot lock out a key that has held before, nor those who know a key the token.
        self._submissions, self._notices = _RateLimit(calls_a_minute), _RateLimit(calls_a_minute)
        self._new_keys = _RateLimit(NEW_KEYS_A_MINUTE)
        self._keys: defaultdict[str, dict[KeyClaim, float]] = defaultdict(dict)
        self._key_checks: Counter[str] = Counter()
        self._key_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reading = asyncio.Semaphore(MAX_PAGES_BEING_READ)

    async def publish(self, submission: Submission, sites: Collection[str] | None) -> Receipt:
        """`sites` are those that the caller's token is for, by `host`. The operator needs none."""
        submission.check()
        address, tags = self._charged_address(submission.url, sites), submission.plain_tags()
        if (document := submission.document()) is None:
            options = FetchOptions(is_changed=True, is_vouched_for=True, tags=tags)
            verdict = (await asyncio.shield(self._crawler(address, 1).request(address.target, options))).verdict
        elif self._reading.locked():
            raise Rejected(HTTPStatus.TOO_MANY_REQUESTS, "too many pages are being read; try again")
        else:
            headers = Fields([("content-type", "text/html; charset=utf-8")])
            exchange = Exchange(now(), b"", b"", "GET", address.url, Fields(), 200, headers, "text/html", document)
            origin = FetchOrigin(adds_text=True, is_vouched_for=True, tags=tags, is_published=True)
            async with self._reading:
                verdict, _ = await self._loop.judge(exchange, origin)
        url = self._state.entry(address.key).url
        return Receipt(url or address.url, verdict, url is not None, VERDICTS[verdict].meaning)

    def explain(self, url: str, sites: Collection[str]) -> PageExplanation:
        """It fetches and stores nothing, since the URL may be a draft's."""
        self._charged_address(url, sites)
        return explain_entry(self._state.entry, self._state.scope, url, self._state.blocks)

    async def notify(self, notice: IndexNow) -> None:
        claim = messages.claim_of(notice)
        home = self._address(f"http://{claim.host}/")
        crawler, keys = self._crawler(home, 1), self._keys[home.host]
        # Reading the URLs takes time from the packets, so the call is charged first.
        (self._notices if claim in keys else self._new_keys).spend(home.host)
        targets = messages.targets_of(notice, claim)
        if claim not in keys or monotonic() - keys[claim] >= KEY_LIFETIME_SECONDS:
            await self._check_key(crawler, claim)
        crawler = self._crawler(home, len(targets))
        for target in targets:
            crawler.request(target, FetchOptions(is_changed=True))

    async def _check_key(self, crawler: Crawler, claim: KeyClaim) -> None:
        """Checks ask one at a time, so they get at most every other turn of the site's client."""
        host, content = crawler.client.host, b""
        if self._key_checks[host] >= MAX_KEY_CHECKS:
            raise Rejected(HTTPStatus.TOO_MANY_REQUESTS, "too many keys wait for their check; try again")
        self._key_checks[host] += 1
        try:
            async with self._key_turns[host]:
                file = await crawler.client.key_file(claim.key_file, MAX_KEY_FILE_BYTES)
        except UnreachableError:
            raise Rejected(HTTPStatus.SERVICE_UNAVAILABLE, "the key file cannot be fetched now") from None
        finally:
            self._key_checks[host] -= 1
        with suppress(CodingError):
            content = decode_body(file.body or b"", file.headers.get("content-encoding"))
        keys = self._keys[host]
        keys.pop(claim, None)
        if content.removeprefix(b"\xef\xbb\xbf").strip() != claim.key.encode():
            raise Rejected(HTTPStatus.FORBIDDEN, "the key file is missing, or holds another key")
        if len(keys) >= MAX_KEYS_A_SITE:
            del keys[next(iter(keys))]
        keys[claim] = monotonic()

    def _charged_address(self, url: str, sites: Collection[str] | None) -> PageAddress:
        address = self._address(url)
        assert address.site
        if sites is not None and address.site.settings.host not in sites:
            raise Rejected(HTTPStatus.FORBIDDEN, "the token is for another site")
        self._submissions.spend(address.site.settings.host)
        return address

    def _address(self, url: str) -> PageAddress:
        # Resolving spells a URL as a browser would. It must not hide the faults that admission refuses.
        is_plain = not urls.is_ambiguous(urls.split(url)[2].partition("#")[0])
        address = Observer(self._state.scope).address((is_plain and urls.resolve("http://host.invalid/", url)) or "")
        if not address.site or address.port:
            raise Rejected(HTTPStatus.UNPROCESSABLE_ENTITY, "that is no plain URL of a configured site")
        return address

    def _crawler(self, address: PageAddress, pages: int) -> Crawler:
        if (crawler := self._crawlers.get(address.host)) is None or not crawler.site.settings.refresh.is_on:
            raise Rejected(HTTPStatus.UNPROCESSABLE_ENTITY, "the page must be fetched, and refresh is off for its site")
        if not crawler.has_room_for(pages):
            raise Rejected(HTTPStatus.TOO_MANY_REQUESTS, "too many pages of this site wait to be fetched")
        return crawler
