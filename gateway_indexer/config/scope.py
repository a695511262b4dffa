# cython: nonecheck=True, auto_pickle=False, binding=False
"""The configuration in the form that admission asks about: whose sites, servers and clients these are."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import translate
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gateway_indexer.config import hosts, urls
from gateway_indexer.config.addresses import NOT_THE_INTERNET, Addresses
from gateway_indexer.config.cookies import HarmlessCookies
from repository.model import Audience
from repository.runtime.times import DAY

if TYPE_CHECKING:
    from gateway_indexer.config import schema


def asks_server(site: "schema.Site") -> bool:
    """Whether `refresh.server` names one of the site's own servers."""
    host = urls.split_authority(urls.split(site.refresh.server or "")[1])[0].strip("[]")
    with suppress(ValueError):
        return ip_address(host).packed in Addresses(site.servers)
    return False


class SiteScope:
    def __init__(self, site: "schema.Site") -> None:
        self.settings = site
        self.public_host = urls.split(site.origin)[1] if site.origin else site.host
        self.is_wildcard = site.host.startswith("*")
        self.asks_terminator = site.refresh.is_on and bool(site.proxy or not site.servers) and not asks_server(site)
        """Refresh meets the proxy, whose rules no captured exchange shows."""
        self._servers, self._ports = Addresses(site.servers), frozenset(site.ports or ())
        self._has_patterns = bool(site.include or site.exclude)
        self.proxies = Addresses(site.proxy.addresses if site.proxy else ())
        name, _, value = ((site.proxy and site.proxy.anonymous_header) or "").partition(":")
        self.anonymous_header = (name.strip().lower(), value.strip())
        self.harmless_cookies = HarmlessCookies(site.harmless_cookies)
        self.harmless_headers = frozenset(filter(None, (*map(str.lower, site.harmless_headers), name.strip().lower())))
        starts = (urls.resolve("http://host/", page) for page in ("/", *site.start_pages))
        self.start_pages = {urls.split(url)[2] for url in starts if url}
        self.lifetime = int(site.expire_days * DAY) if site.expire_days else None
        self._include, self._exclude = path_matcher(site.include or ("*",), 0), path_matcher(site.exclude, re.I)
        self._follow_only = path_matcher(site.follow_only, re.I)
        self._index_hidden = path_matcher(site.index_hidden, 0)
        self.has_content_rules = bool(site.content or site.leave_out or site.follow_only or site.index_hidden)

    def is_served_by(self, server: bytes, port: object) -> bool:
        """An empty address is that of an archive which does not say."""
        return (not server or server in self._servers) and (not self._ports or port in self._ports)

    def excludes(self, target: str) -> bool:
        if not self._has_patterns:
            return False
        target = _plain(target)
        return not self._include.match(target) or bool(self._exclude.match(target))

    def only_follows(self, target: str) -> bool:
        return bool(self.settings.follow_only and self._follow_only.match(_plain(target)))

    def indexes_hidden(self, target: str) -> bool:
        """Whether the page may be indexed although the site hides it from search engines."""
        return bool(self.settings.index_hidden and self._index_hidden.match(unquote(target)))

    def allows_query(self, target: str) -> bool:
        names = (unquote(field.partition("=")[0]) for field in urls.query_fields(target))
        return all(name in self.settings.query_parameters for name in names)


class Scope:
    """Without a configuration, every server counts, from any client."""

    def __init__(self, config: "schema.Config | None") -> None:
        self.config = config
        self.network = config.gateway.network if config else "trial"
        self.audience: Audience = config.gateway.audience if config else "trial"
        self.sites = [SiteScope(site) for site in config.sites] if config else []
        self.hosts = _hosts(config.sites) if config else None
        servers = [prefix for site in self.sites for prefix in site.settings.servers]
        proxies = [prefix for site in self.sites if site.settings.proxy for prefix in site.settings.proxy.addresses]
        self.servers, self.proxies = Addresses(set(servers)), Addresses(set(proxies))
        self.has_proxies = bool(proxies)
        self.inside = Addresses({*NOT_THE_INTERNET, *servers, *proxies, *((config and config.gateway.inside) or ())})

    def site_of(self, authority: str) -> SiteScope | None:
        rewrite = hosts.find(self.hosts, authority) if self.hosts else None
        return self.sites[rewrite.site] if rewrite else None


def _hosts(sites: Iterable["schema.Site"]) -> hosts.Hosts:
    found: hosts.Hosts = {}
    for number, site in enumerate(sites):
        origin = site.origin or ""
        found |= dict.fromkeys(site.aliases, hosts.HostRewrite(number, site.host, origin))
        found |= dict.fromkeys(filter(None, (site.host, urls.split(origin)[1])), hosts.HostRewrite(number, "", origin))
    return found


def _plain(target: str) -> str:
    """Servers may ignore case and repeated slashes, so neither is a way around a pattern that keeps pages out."""
    return re.sub("/+", "/", unquote(target))


def path_matcher(patterns: Iterable[str], flags: int) -> re.Pattern[str]:
    """Patterns as in robots.txt: a prefix, with `*` for anything and `$` for the end."""
    globs = (re.sub(r"[?[]", r"[\g<0>]", unquote(pattern)) for pattern in patterns)
    return re.compile("|".join(translate(g[:-1] if g.endswith("$") else f"{g}*") for g in globs) or "(?!)", flags)
