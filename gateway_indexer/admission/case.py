"""An exchange as admission sees it: which page it is about, and who asked."""

import re
from dataclasses import dataclass
from functools import lru_cache

from gateway_indexer.admission import hosts, urls
from gateway_indexer.admission.forwarding import read_forwarding
from gateway_indexer.admission.scope import Scope, Site
from gateway_indexer.exchanges.model import Exchange
from repository.model import MAX_URL_BYTES, page_key

MAX_CACHED_ADDRESSES = 32_768
_LONGEST_CACHED_URL = 256
_CASE_BYTES = 2048
_FIELD_BYTES = 128
_AUTHORITY = re.compile(r"([\w.-]{1,253}|\[[0-9a-fA-F:.]+\])(:\d{0,5})?", re.ASCII)
_PRINTABLE_TARGET = re.compile(r"/[!-~]*")
_UPSTREAM_NAME = re.compile(r"[\w-]+|[\d.]+|\[.*\]")


@dataclass(frozen=True, slots=True)
class Address:
    """What follows from the URL alone."""

    url: str = ""
    """Canonical, under the site's public name. Empty if the URL cannot name one of our pages."""
    key: int = 0
    host: str = ""
    target: str = ""
    site: Site | None = None
    tracking: tuple[str, ...] = ()
    """The fields that the canonical form left out."""
    port: str = ""
    """The port in the request, unless that is the default or the configuration names it."""
    fault: str = ""
    """Why there is no `url`: the name of the rule that refuses it."""


@dataclass(slots=True)
class Case:
    seen: Exchange
    """As it was on the wire."""
    exchange: Exchange
    """The same, or for the last range of a document, the answer that the ranges add up to."""
    scope: Scope
    address: Address
    clients: tuple[bytes, ...]
    """The client; through a proxy, everyone that it named."""
    is_proxied: bool = False
    """The peer is one of the site's configured proxies."""
    hosts_disagree: bool = False
    """The request names two hosts, and the server may have believed either."""

    @property
    def size(self) -> int:
        """About how much memory it takes to keep."""
        request, response = self.exchange.request_headers, self.exchange.response_headers
        heads = sum(map(len, (self.exchange.url, *request, *request.values(), *response, *response.values())))
        return _CASE_BYTES + _FIELD_BYTES * (len(request) + len(response)) + heads + len(self.exchange.body or b"")


class Cases:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._cached_address = lru_cache(MAX_CACHED_ADDRESSES)(self.address)

    def of(self, exchange: Exchange) -> Case:
        url = exchange.url
        address = self._cached_address(url) if len(url) <= _LONGEST_CACHED_URL else self.address(url)
        case = Case(exchange, exchange, self._scope, address, (exchange.client,))
        if host := exchange.request_headers.get("host"):
            # Either a target that names its own host, or a `Host` that holds part of a path.
            case.hosts_disagree = not _same_authority(host, urls.split(url)[1])
        if any(site.settings.proxy for site in self._scope.sites):
            self._see_through_proxy(case)
        return case

    def address(self, url: str) -> Address:
        scheme, authority, target = urls.split(url)
        target = target or "/"
        if "@" in authority:
            return Address(fault="url_user_name")
        if len(url) > MAX_URL_BYTES or not (_AUTHORITY.fullmatch(authority) and _PRINTABLE_TARGET.fullmatch(target)):
            return Address(fault="malformed_url")
        if urls.has_session_id(target):
            return Address(fault="session_id_in_url")
        if urls.is_ambiguous(target):
            return Address(fault="ambiguous_url")
        canonical = urls.resolve(f"{scheme}://{authority}/", url)
        if canonical is None:
            return Address(fault="malformed_url")
        site, port, names = None, "", self._scope.hosts
        if names is not None:
            authority = urls.split(canonical)[1]
            if (naming := hosts.find(names, authority)) is None:
                return Address(fault="other_site")
            site, canonical = self._scope.sites[naming.site], naming.public_url(canonical)
            port = "" if authority in names else urls.split_authority(authority)[1]
        if len(canonical) > MAX_URL_BYTES:
            return Address(fault="malformed_url")
        _, host, canonical_target = urls.split(canonical)
        tracking = tuple(urls.tracking_fields(target))
        return Address(canonical, page_key(canonical), host, canonical_target, site, tracking, port)

    def _see_through_proxy(self, case: Case) -> None:
        exchange, scope = case.exchange, self._scope
        scheme, authority, target = urls.split(exchange.url)
        asked = scope.site_of(authority.lower())
        site = asked or next((site for site in scope.sites if exchange.client in site.proxies), None)
        if site is None or exchange.client not in site.proxies:
            return
        forwarded = read_forwarding(exchange, site.proxies)
        public = forwarded.host or authority
        if "/" in public:
            case.hosts_disagree = True
            return
        address = self.address(f"{forwarded.scheme or scheme}://{public}{target}")
        if address.site and address.site is not site:
            if exchange.client not in address.site.proxies:
                return
            forwarded = read_forwarding(exchange, address.site.proxies)
        # A proxy may put its own name for the server in `Host`. Any other name there could be a second site.
        if asked or not _UPSTREAM_NAME.fullmatch(urls.split_authority(authority)[0]):
            case.hosts_disagree |= self._public_name(authority) != self._public_name(public)
        case.address, case.clients, case.is_proxied = address, forwarded.clients, True

    def _public_name(self, authority: str) -> str:
        return urls.split_authority(self.address(f"http://{authority}/").host)[0]


def _same_authority(first: str, second: str) -> bool:
    return first == second or _without_default_port(first) == _without_default_port(second)


def _without_default_port(authority: str) -> str:
    return authority.lower().removesuffix(":80").removesuffix(":443")
