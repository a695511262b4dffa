"""Matching URLs against the names of sites."""

from collections.abc import Iterable

EVERY_SITE = ("*",)


def without_scheme(url: str) -> str:
    return url.partition("://")[2]


def host_of(url: str) -> str:
    """The host of a canonical URL, without its port."""
    authority = without_scheme(url).partition("/")[0]
    host, _, port = authority.rpartition(":")
    return host if host and port.isdigit() else authority


def covers(sites: Iterable[str], host: str) -> bool:
    """Whether `host` is one of `sites`, where `*.example.org` stands for every name below example.org."""
    return any(host.endswith(site[1:]) if site.startswith("*") else host == site for site in sites)
