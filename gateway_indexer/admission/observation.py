# cython: nonecheck=True, auto_pickle=False, binding=False
"""An exchange as admission sees it: which page it is about, and who asked."""

import re
from dataclasses import dataclass

import cython

from gateway_indexer.admission.forwarding import UNKNOWN, forwarded_clients, forwarded_origin
from gateway_indexer.config import hosts, urls
from gateway_indexer.config.crawlers import crawler_name
from gateway_indexer.config.headers import FORWARDING_HEADERS, HARMLESS_HEADERS
from gateway_indexer.config.scope import Scope, SiteScope
from gateway_indexer.traffic.http.model import Exchange
from repository.model import MAX_URL_BYTES, page_key

MAX_CACHED_ADDRESSES = 16_384
_LONGEST_CACHED_URL = 256
_LONGEST_HOST = 253
_OBSERVATION_BYTES = 2048
_USUAL_HEADERS = HARMLESS_HEADERS | FORWARDING_HEADERS
_AUTHORITY = re.compile(rf"([\w.-]{{1,{_LONGEST_HOST}}}|\[[0-9a-fA-F:.]+\])(:\d{{0,5}})?", re.ASCII)
_PRINTABLE_TARGET = re.compile(r"/[!-~]*")
_UPSTREAM_NAME = re.compile(r"[\w-]+|[\d.]+|\[.*\]")


@dataclass(frozen=True)
class PageAddress:
    """What follows from the URL alone."""

    url: str = ""
    """Canonical, under the site's public name. Empty if the URL cannot name one of our pages."""
    key: int = 0
    host: str = ""
    target: str = ""
    site: SiteScope | None = None
    tracking: tuple[str, ...] = ()
    """The fields that the canonical form left out."""
    port: str = ""
    """The port in the request, unless that is the default or the configuration names it."""
    fault: str = ""
    """Why there is no `url`: the name of the rule that refuses it."""


@dataclass(frozen=True, slots=True)
class FetchOrigin:
    """What goes with an exchange that the gateway made itself, by a fetch or from a publisher's call."""

    adds_text: bool
    """If not, the server may have shown more than the public gets, so the answer can only confirm or remove."""
    is_vouched_for: bool = False
    """The site's publisher named the URL, which lists it."""
    tags: tuple[str, ...] | None = None
    """None leaves the page's tags as they are."""
    is_published: bool = False
    """The text is the publisher's own, and the server need not give it."""


@cython.no_gc
@cython.freelist(256)
@cython.cclass
@dataclass
class Observation:
    captured: Exchange
    """As it was on the wire."""
    exchange: Exchange
    """The same, or for the last range of a document, the answer that the ranges add up to."""
    scope: Scope
    address: PageAddress
    clients: tuple[bytes, ...]
    """The client; through a proxy, everyone that it named."""
    is_proxied: bool = False
    """The peer is one of the site's configured proxies."""
    hosts_disagree: bool = False
    """The request names two hosts, and the server may have believed either."""
    origin: FetchOrigin | None = None
    cookie_source: PageAddress | None = None
    """The URL whose redirect has just set all of the request's cookies that are not known to be harmless."""
    crawler: str = ""
    """The name of the crawler that asked, if one did."""
    is_public_visit: bool = False
    """On arrival it was a stranger's request for exactly the page's URL, and was answered with a page."""
    _unusual_headers: frozenset[str] | None = None

    def unusual_headers(self) -> frozenset[str]:
        """The request's headers that are neither harmless nor about forwarding."""
        if self._unusual_headers is None:
            headers = self.exchange.request_headers
            names = headers.names_outside(_USUAL_HEADERS)
            if "x-original-url" in names and headers.get("x-original-url") == urls.split(self.exchange.url)[2]:
                names -= {"x-original-url"}  # Some proxies always add it, and it reroutes nothing.
            site = self.address.site
            self._unusual_headers = names - site.harmless_headers if names and site else names
        return self._unusual_headers

    def excuse(self, names: set[str]) -> None:
        """These headers are not unusual after all."""
        self._unusual_headers = self.unusual_headers() - names

    @property
    def size(self) -> int:
        """About how much memory it takes to keep."""
        return _OBSERVATION_BYTES + self.exchange.head_size() + len(self.exchange.body or b"")


class Observer:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._addresses: dict[str, tuple[PageAddress, str]] = {}
        """What `_read` gave for each recent URL."""
        self._authorities: dict[str, str] = {}
        self._agent = self._crawler = ""
        self._pass_host_on: set[SiteScope] = set()

    def of(self, exchange: Exchange) -> Observation:
        address, authority = self._read(exchange.url)
        observation = _observation(exchange, self._scope, address, (exchange.client,))
        if host := exchange.request_headers.get("host"):
            # Either a target that names its own host, or a `Host` that holds part of a path.
            observation.hosts_disagree = not _same_authority(host, authority)
        if (agent := exchange.request_headers.get("user-agent")) != self._agent:
            self._agent, self._crawler = agent, crawler_name(agent)
        observation.crawler = self._crawler
        if self._scope.has_proxies and exchange.client in self._scope.proxies:
            self._see_through_proxy(observation)
        return observation

    def fetched(self, exchange: Exchange, origin: FetchOrigin) -> Observation:
        observation = _observation(exchange, self._scope, self.address(exchange.url), ())
        observation.origin = origin
        return observation

    def address(self, url: str) -> PageAddress:
        if len(url) <= _LONGEST_HOST and urls.is_plain(url):  # It can have none of the faults below.
            return self._named(url, ())
        scheme, authority, target = urls.split(url)
        target = target or "/"
        if "@" in authority:
            return PageAddress(fault="url_user_name")
        if len(url) > MAX_URL_BYTES or not (_AUTHORITY.fullmatch(authority) and _PRINTABLE_TARGET.fullmatch(target)):
            return PageAddress(fault="malformed_url")
        if urls.has_session_id(target):
            return PageAddress(fault="session_id_in_url")
        tracking = tuple(urls.tracking_fields(target)) if "?" in target else ()
        # Some servers start a new field at `;`, and the canonical form would leave that one out too.
        if urls.is_ambiguous(target) or any(";" in field for field in tracking):
            return PageAddress(fault="ambiguous_url")
        canonical = urls.resolve(f"{scheme}://{authority}/", url)
        return PageAddress(fault="malformed_url") if canonical is None else self._named(canonical, tracking)

    def _named(self, canonical: str, tracking: tuple[str, ...]) -> PageAddress:
        """Under the name that the configuration gives its site."""
        site, port, names = None, "", self._scope.hosts
        if names is not None:
            authority = urls.split(canonical)[1]
            if (naming := hosts.find(names, authority)) is None:
                return PageAddress(fault="other_site")
            site, canonical = self._scope.sites[naming.site], naming.public_url(canonical)
            port = "" if authority in names else urls.split_authority(authority)[1]
        if len(canonical) > MAX_URL_BYTES:
            return PageAddress(fault="malformed_url")
        _, host, canonical_target = urls.split(canonical)
        host = self._authorities.get(host, host)  # A site's addresses share one string.
        return PageAddress(canonical, page_key(canonical), host, canonical_target, site, tracking, port)

    def _see_through_proxy(self, observation: Observation) -> None:
        exchange = observation.exchange
        scheme, authority, target = urls.split(exchange.url)
        named_scheme, named_host = forwarded_origin(exchange)
        public = named_host or authority
        site = self._home(public).site
        if site is None or exchange.client not in site.proxies:
            observation.hosts_disagree |= bool(named_host) and site is not observation.address.site
            return
        observation.address = self._address(f"{named_scheme or scheme}://{public}{target}")
        observation.clients, observation.is_proxied = forwarded_clients(exchange, site.proxies), True
        if named_host:
            observation.hosts_disagree |= not self._stands_for(authority, named_host, site)
        elif UNKNOWN not in observation.clients:  # A health check says nothing of how visitors' requests are passed on.
            self._pass_host_on.add(site)

    def _stands_for(self, authority: str, named_host: str, site: SiteScope) -> bool:
        """Whether a request with this `Host` was for the site that a forwarding header names."""
        if not _AUTHORITY.fullmatch(named_host):
            return False
        if (asked := self._home(authority)).site:
            return urls.split_authority(asked.host)[0] == urls.split_authority(self._home(named_host).host)[0]
        # A proxy may put its own name for the server in `Host`. But if it does not always say which host the visitor
        # asked for, then both headers are the visitor's, and the server answered for some other site.
        return site not in self._pass_host_on and bool(_UPSTREAM_NAME.fullmatch(urls.split_authority(authority)[0]))

    def _home(self, authority: str) -> PageAddress:
        return self._address(f"http://{authority}/")

    def _address(self, url: str) -> PageAddress:
        return self._read(url)[0]

    def _read(self, url: str) -> tuple[PageAddress, str]:
        """The address, and the URL's authority as it was sent."""
        if (found := self._addresses.get(url)) is None:
            address, authority = self.address(url), urls.split(url)[1]
            if len(url) > _LONGEST_CACHED_URL:
                return address, authority
            if len(self._addresses) >= MAX_CACHED_ADDRESSES:
                self._addresses.clear()
                self._authorities.clear()
            found = self._addresses[url] = address, self._authorities.setdefault(authority, authority)
        return found


def _observation(exchange: Exchange, scope: Scope, address: PageAddress, clients: tuple[bytes, ...]) -> Observation:
    observation: Observation = Observation.__new__(Observation)  # Several times faster than its constructor.
    observation.captured = observation.exchange = exchange
    observation.scope, observation.address, observation.clients, observation.crawler = scope, address, clients, ""
    return observation


def _same_authority(first: str, second: str) -> bool:
    return first == second or _without_default_port(first) == _without_default_port(second)


def _without_default_port(authority: str) -> str:
    return authority.lower().removesuffix(":80").removesuffix(":443")
