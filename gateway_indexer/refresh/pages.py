"""Fetches one page if it may and need be, hands the answer to the pipeline, and takes up its links."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from gateway_indexer.admission import references, rules
from gateway_indexer.admission.observation import FetchOrigin, PageAddress
from gateway_indexer.admission.removal import ONLY_FOLLOWED
from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED
from gateway_indexer.config import urls
from gateway_indexer.config.validation import is_seen_from_outside
from gateway_indexer.pipeline import versions
from gateway_indexer.refresh.event_loop import Judgement, PipelineLoop
from gateway_indexer.refresh.http_client import Response, UnreachableError
from gateway_indexer.refresh.site_client import SiteClient
from gateway_indexer.refresh.url_kinds import UrlKinds
from gateway_indexer.state.frontier import Frontier, FrontierEntry
from gateway_indexer.state.ledger import Entry
from gateway_indexer.state.site_state import SiteState
from gateway_indexer.traffic.http.dates import DAY, SECOND, now, parse_date
from gateway_indexer.traffic.http.fields import Fields, media_type_of
from gateway_indexer.traffic.http.model import Exchange, Headers
from repository.errors import Error
from repository.model import page_key

UNREACHABLE = "unreachable"
MAX_HOME_PAGES = 4

# A link can make a server act, so none is followed for a page that could not be admitted anyway.
_BEFORE_ASKING = (rules.robots_file, *rules.STANDING, rules.unlisted, rules.secret_url, *rules.QUOTA)
_NO_ROOM = ("overloaded", "spool_full")
_ABOUT_THE_BODY = ("noindex", "unreadable_type", "unreadable_document", "page_too_large", "incomplete_body")
_NO_PAGE = re.compile(r"\.(avif|gif|ico|jpe?g|png|svg|webp|mp[34]|ogg|wav|webm|css|js|zip|[gx]z|bz2|iso|exe)$", re.I)
_VALIDATOR = re.compile(r"[ -~]{1,256}")
_CLOCK_TICK = 2 * SECOND
_IN_TIME = 0.9
"""Pages are due a little early, so that those that come due together are still fetched in time."""


@dataclass(frozen=True, slots=True)
class FetchOptions:
    is_changed: bool = False
    """A hint says that the page has changed, so only validators that cannot hide an edit are sent."""
    is_vouched_for: bool = False
    tags: tuple[str, ...] | None = None
    wants_body: bool = False
    is_presumed_gone: bool = False
    """Someone got 404 or 410, so the page leaves if it cannot be fetched."""

    def joined(self, later: Self) -> "FetchOptions":
        return FetchOptions(
            self.is_changed or later.is_changed,
            self.is_vouched_for or later.is_vouched_for,
            self.tags if later.tags is None else later.tags,
            is_presumed_gone=self.is_presumed_gone or later.is_presumed_gone,
        )


LIKELY_CHANGED = FetchOptions(is_changed=True)


class FetchResult(NamedTuple):
    verdict: str
    has_changed: bool = False
    """The index has gained, lost or changed the page."""
    lost_links: Sequence[int] = ()
    """The keys of the indexed pages that it has just stopped linking to."""


class PageFetcher:
    def __init__(self, client: SiteClient, frontier: Frontier, state: SiteState, loop: PipelineLoop) -> None:
        self.counts: Counter[str] = Counter()
        """The pages that were not judged, by reason, and the links left at a limit."""
        self._site, self._settings = client.site, client.site.settings.refresh
        self._client, self._frontier, self._state, self._loop = client, frontier, state, loop
        self._kinds = UrlKinds()
        self._soonest = int(self._settings.soonest_minutes * 60 * SECOND)
        # A page that is in good order must not expire between two fetches.
        self.interval = int(min(_IN_TIME * self._settings.latest_days * DAY, (self._site.lifetime or 10**18) / 2))
        """For how long a page may go unconfirmed."""

    @property
    def adds_text(self) -> bool:
        return self._settings.view == "same_for_everyone" or is_seen_from_outside(self._settings, self._state.scope)

    def is_worth_asking(self, key: int) -> bool:
        """From inside, a fetch can only take text away, or let in what a stranger has had."""
        if self._state.entry(key).url or self._loop.pipeline.writer.awaits_check(key):
            return True
        return self.adds_text and (self._state.is_vouched_for(key) or key in self._start_pages())

    def target_of(self, key: int) -> str:
        """Empty if only the key is known."""
        if url := self._state.entry(key).url:
            return urls.split(url)[2]
        if version := self._loop.pipeline.writer.unsent(key):
            return version.observation.address.target
        return known.target if (known := self._frontier.get(key)) else self._start_pages().get(key, "")

    def home_pages(self) -> dict[int, str]:
        """The targets of the start pages, or of the pages that those redirect to, by key."""
        state = self._state
        chains = ([key] if state.entry(key).url else state.listings.links(key) for key in self._start_pages())
        indexed = [key for keys in chains for key in keys if state.entry(key).url]
        return {key: self.target_of(key) for key in indexed[:MAX_HOME_PAGES]}

    def confirmed_at(self, key: int) -> int:
        """When anyone last showed that the indexed page stands."""
        known = self._frontier.get(key) or FrontierEntry()
        return max(known.fetched_at, self._visited_at(key))

    def note_page(self, target: str) -> None:
        """The URL gives a page, so others of its kind may too."""
        if self.adds_text and (reopened := self._kinds.note_page(target)):
            with suppress(Error):  # The disk is full. They are asked for when their time comes.
                self._frontier.make_due(reopened, now())

    async def visit_if_due(self, key: int, known: FrontierEntry) -> None:
        if self._put_off_for_its_kind(key, known):
            return
        confirmed_at = self.confirmed_at(key) if self._state.entry(key).url and not known.misses else 0
        if not self._put_off_if_confirmed(key, known, confirmed_at, self.interval):
            await self._visit(key, known, FetchOptions())

    async def visit_in_pass(self, key: int, known: FrontierEntry, *, everything: bool) -> None:
        if not everything and self._put_off_for_its_kind(key, known):
            return
        visited_at = self._visited_at(key) if not everything else 0
        if not self._put_off_if_confirmed(key, known, visited_at * (visited_at > known.fetched_at), self._soonest):
            await self._visit(key, known, FetchOptions(wants_body=everything))

    async def visit_now(self, target: str, options: FetchOptions) -> FetchResult:
        key = page_key(self._client.url(target))
        known = self._frontier.get(key) or FrontierEntry()
        known.target, known.due_at, known.stale_at = target, 0, now()
        url, sent_at = (entry := self._state.entry(key)).url, entry.sent_at
        links = self._state.listings.links(key) if url and options.is_changed else ()
        verdict, link_urls = await self._visit(key, known, options, wants_links=bool(links))
        entry = self._state.entry(key)
        has_changed = bool(url or entry.url) and entry.sent_at != sent_at
        lost = set(links).difference(map(page_key, link_urls)) if has_changed and link_urls else ()
        return FetchResult(verdict, has_changed, [link for link in lost if self._state.entry(link).url])

    def _start_pages(self) -> dict[int, str]:
        return {page_key(self._client.url(target)): target for target in sorted(self._site.start_pages)}

    def _visited_at(self, key: int) -> int:
        """When a visitor confirmed the page. Behind a terminator none can, since its rules are not in the capture."""
        entry = self._state.entry(key)
        return entry.decided_at if entry.url and not self._site.asks_terminator else 0

    def _put_off_for_its_kind(self, key: int, known: FrontierEntry) -> bool:
        """Only for a URL that nothing but links name."""
        if not known.depth or self._state.entry(key).url or self._loop.pipeline.writer.unsent(key):
            return False
        if not self.is_worth_asking(key) or not self._kinds.skips(key, known.target):
            return False
        known.due_at = now() + self.interval
        self._frontier.save(key, known)
        self.counts["fruitless_kind"] += 1
        return True

    def _put_off_if_confirmed(self, key: int, known: FrontierEntry, confirmed_at: int, interval: int) -> bool:
        if confirmed_at <= max(known.stale_at, now() - interval) or self._lacks_links(key, known):
            return False
        known.due_at = confirmed_at + interval
        self._frontier.save(key, known)
        self.counts["just_confirmed"] += 1
        return True

    def _address(self, key: int, target: str) -> PageAddress:
        unsent = self._loop.pipeline.writer.unsent(key)
        url = self._state.entry(key).url or (unsent and unsent.observation.address.url)
        if not url or self.adds_text:  # From inside, another scheme would make it another version.
            url = self._client.url(urls.split(url)[2] if url else target)
        return self._state.observer.address(url)

    async def _visit(
        self, key: int, known: FrontierEntry, options: FetchOptions, *, wants_links: bool = False
    ) -> Judgement:
        address = self._address(key, known.target)
        known.target, known.followed = address.target, 0 if options.wants_body else known.followed
        if verdict := self._reason_not_to_ask(key, address, self._origin(options)):
            self.counts[verdict] += 1
            self._put_off(key, known, address, is_miss=True)
            return Judgement(verdict, [])
        etag, last_modified = self._validators(key, known, address, options)
        try:
            response = await self._client.page(address.target, _conditions(etag, last_modified) | self._language(key))
        except UnreachableError as failure:
            self._client.note_failure(failure)
            if options.is_presumed_gone:
                self._loop.pipeline.sites.remove_as_gone(key, now())
            self.counts[UNREACHABLE] += bool(known.misses)
            self._put_off(key, known, address, is_miss=True, retries_now=not known.misses)
            return Judgement(UNREACHABLE, [])
        self._client.note_success()
        if response.status == 304:  # It is about the version that we named, however the server words that.
            response.headers = response.headers.replacing({"etag": etag, "last-modified": last_modified})
        known.fetched_at, address = response.asked_at, self._address(key, address.target)
        exchange = exchange_of(address.url, response)
        wants_links = wants_links or self._may_follow(known)
        judgement = await self._loop.judge(exchange, self._origin(options), wants_links=wants_links)
        self._learn(key, known, address, response, judgement)
        return judgement

    def _origin(self, options: FetchOptions) -> FetchOrigin:
        return FetchOrigin(self.adds_text, options.is_vouched_for, options.tags if self.adds_text else None)

    def _language(self, key: int) -> Headers:
        """From inside, the answer is compared with a stranger's, so it must be in the same language."""
        unsent = self._loop.pipeline.writer.unsent(key)
        language = self._state.entry(key).language or (unsent and unsent.content.language)
        return {"Accept-Language": language} if language and not self.adds_text else {}

    def _reason_not_to_ask(self, key: int, address: PageAddress, origin: FetchOrigin) -> str:
        if address.key != key or address.host != self._client.host:
            return address.fault or "unlisted"
        if not self._state.robots.knows(address.host) and not self._state.is_indexed(address):
            return "robots_unknown"
        was_seen = self._state.is_indexed(address) or self._loop.pipeline.writer.awaits_check(key)
        if not (origin.adds_text or was_seen):
            return "inside_fetch"
        # What a stranger has met with weighs more than the operator's word that everyone is shown the same.
        is_taken_on_trust = self._settings.view == "same_for_everyone" and not origin.is_vouched_for
        if is_taken_on_trust and self._state.entry(key).is_denied and not was_seen:
            return "denied_to_visitors"
        observation = self._state.observer.fetched(exchange_of(address.url, Response(0, Fields())), origin)
        refusal = rules.first_refusal(rules.STANDING if was_seen else _BEFORE_ASKING, observation, self._state)
        return refusal.reason if refusal else ""

    def _validators(
        self, key: int, known: FrontierEntry, address: PageAddress, options: FetchOptions
    ) -> tuple[str, str]:
        entry = self._state.entry(key)
        if options.wants_body or self._loop.pipeline.writer.unsent(key):
            return "", ""
        if options.tags is not None and " ".join(options.tags) != entry.tags:
            return "", ""
        if not entry.url:
            return ("", "") if options.is_changed else (known.etag, known.last_modified)
        if self.adds_text and (not versions.known_hashes(entry, address) or self._lacks_links(key, known)):
            return "", ""
        return ("", "") if options.is_changed and _may_hide_an_edit(entry) else (entry.etag, entry.last_modified)

    def _learn(
        self, key: int, known: FrontierEntry, address: PageAddress, response: Response, judgement: Judgement
    ) -> None:
        verdict, leads_to_new_url = judgement.verdict, False
        if verdict in _NO_ROOM:
            self._client.note_failure(UnreachableError("the gateway has no room for more pages"))
        if response.status != 304:
            # A header can be lifted while the body, and so its validators, stay the same.
            is_lasting = verdict in _ABOUT_THE_BODY and not response.headers.has("x-robots-tag")
            headers = response.headers if is_lasting else Fields()
            known.etag, known.last_modified = headers.get("etag")[:256], headers.get("last-modified")[:256]
        if verdict in (INDEXED, UNCHANGED, *ONLY_FOLLOWED) and response.body is not None and self._may_follow(known):
            self._follow(judgement.link_urls, known.depth + 1)
            known.followed = self._state.entry(key).sent_at
        elif response.status in rules.REDIRECTS and self.adds_text and known.depth < self._settings.max_depth:
            target = references.redirect_target(self._state.observer.of(exchange_of(address.url, response)))
            leads_to_new_url = target is not None and target.key not in self._frontier and "?" not in target.target
            self._follow([target.url] if target else [], known.depth + 1)
        is_of_use = self._state.is_indexed(address) or verdict in ONLY_FOLLOWED
        self._put_off(key, known, address, is_miss=not is_of_use or verdict in _NO_ROOM)
        if is_of_use or leads_to_new_url:
            self.note_page(address.target)
        elif verdict not in _NO_ROOM:
            self._kinds.note_miss(address.target)

    def _put_off(
        self, key: int, known: FrontierEntry, address: PageAddress, *, is_miss: bool, retries_now: bool = False
    ) -> None:
        if address.key != key or not self.is_worth_asking(key) or self._state.is_blocked(address):
            return self._frontier.drop(key)
        known.misses = known.misses + 1 if is_miss else 0
        wait = min(self._soonest << min(known.misses - 1, 32), self.interval) if is_miss else self.interval
        known.due_at = known.due_at + 1 if retries_now else now() + wait
        return self._frontier.save(key, known)

    def _may_follow(self, known: FrontierEntry) -> bool:
        return self._settings.follow_links and known.depth < self._settings.max_depth and self.adds_text

    def _lacks_links(self, key: int, known: FrontierEntry) -> bool:
        """The ledger has only the keys of a page's links, so it takes the body to learn where an unknown one leads."""
        state = self._state
        if known.followed == state.entry(key).sent_at or not self._may_follow(known):
            return False
        return any(not state.entry(link).url and link not in self._frontier for link in state.listings.links(key))

    def _follow(self, links: list[str], depth: int) -> None:
        own = (url for url in links if urls.split(url)[1] == self._client.host and not _NO_PAGE.search(url))
        new = [url for url in own if page_key(url) not in self._frontier and url not in self._state.blocks]
        room = max(self._settings.max_links - self._frontier.count_links(), 0) if new else 0
        self.counts["max_links"] += len(new[room:])
        self._frontier.add(((url, 0) for url in new[:room]), depth, now())


def _may_hide_an_edit(entry: Entry) -> bool:
    """Many servers make both validators from a time in whole seconds."""
    return not entry.etag or entry.sent_at < parse_date(entry.last_modified) + _CLOCK_TICK


def _conditions(etag: str, last_modified: str) -> Headers:
    # Apache adds to a tag when it compresses, and then does not know it again.
    etags = ", ".join(dict.fromkeys((etag, etag.replace('-gzip"', '"'))))
    conditions = {"If-None-Match": etags, "If-Modified-Since": last_modified}
    return {name: value for name, value in conditions.items() if _VALIDATOR.fullmatch(value)}


def exchange_of(url: str, response: Response) -> Exchange:
    headers, time = response.headers, response.asked_at
    exchange = Exchange(time, b"", b"", "GET", url, Fields(), response.status, headers, media_type_of(headers))
    exchange.body, exchange.body_fault = response.body, "body_too_large" if response.body is None else None
    return exchange
