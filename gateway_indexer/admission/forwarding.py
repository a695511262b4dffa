"""What a proxy says of the request that it passed on."""

import ipaddress
import re
from dataclasses import dataclass

from gateway_indexer.admission.addresses import Addresses, unmapped
from gateway_indexer.exchanges.model import Exchange

UNKNOWN = b""
"""A client whose address the headers do not give."""

_PARAMETER = re.compile(r"""(?:^|[;,])\s*(for|proto|host)\s*=\s*"?([^";,]*)""", re.IGNORECASE)
_PORT = re.compile(r"^\[(.*)\](?::\w+)?$|^([^:]*):\w+$")


@dataclass(frozen=True, slots=True)
class Forwarded:
    clients: tuple[bytes, ...]
    """Everyone that any header names, bar the proxies themselves; the likeliest to be the visitor first.

    A proxy passes on whichever headers it does not set, so some of these may be made up. Judging them all means that
    a client gains nothing by that.
    """
    scheme: str
    host: str


def read_forwarding(exchange: Exchange, proxies: Addresses) -> Forwarded:
    headers = exchange.request_headers
    standard: dict[str, list[str]] = {"for": [], "proto": [], "host": []}
    for name, value in _PARAMETER.findall(headers.get("forwarded", "")):
        standard[name.lower()].append(value)

    chains = (_values(headers.get("x-forwarded-for")), standard["for"], _values(headers.get("x-real-ip")))
    clients: list[bytes] = []
    for chain in chains:
        clients += _beyond(proxies, [_address(text) for text in chain])
    if exchange.proxied_client and not (clients and exchange.proxied_client in proxies):
        clients[:0] = _beyond(proxies, [unmapped(exchange.proxied_client)])

    schemes = [scheme.lower() for scheme in standard["proto"] + _values(headers.get("x-forwarded-proto"))]
    hosts = standard["host"] + _values(headers.get("x-forwarded-host"))
    is_secure = exchange.proxied_tls or "https" in schemes
    scheme = "https" if is_secure else "http" if schemes else ""
    return Forwarded(tuple(clients) or (UNKNOWN,), scheme, hosts[-1].strip() if hosts else "")


def _beyond(proxies: Addresses, chain: list[bytes]) -> list[bytes]:
    """The clients in a chain to which each proxy appended its peer, nearest first."""
    for end in range(len(chain), 0, -1):
        if chain[end - 1] not in proxies:
            return chain[end - 1 :: -1]
    return [UNKNOWN] if chain else []  # The request began on a proxy's own machine.


def _values(header: str | None) -> list[str]:
    return [value.strip() for value in header.split(",")] if header else []


def _address(text: str) -> bytes:
    try:
        return unmapped(ipaddress.ip_address(_PORT.sub(r"\1\2", text.strip())).packed)
    except ValueError:
        return UNKNOWN
