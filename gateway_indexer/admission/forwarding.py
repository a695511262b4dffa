# cython: nonecheck=True, binding=False
"""What a proxy says of the request that it passed on."""

import re
import socket

from gateway_indexer.config.addresses import Addresses, unmapped
from gateway_indexer.config.headers import CLIENT_HEADERS
from gateway_indexer.traffic.http.fields import Fields
from gateway_indexer.traffic.http.model import Exchange

UNKNOWN = b""
"""A client whose address the headers do not give."""

_NAMING_CLIENTS = CLIENT_HEADERS | {"x-forwarded-for", "forwarded"}
_PARAMETER = re.compile(r"""(?:^|[;,])\s*(for|proto|host)\s*=\s*"?([^";,]*)""", re.IGNORECASE)
_PORT = re.compile(r"\[(.*)\](?::\w+)?|([^:]*):\w+")


def forwarded_origin(exchange: Exchange) -> tuple[str, str]:
    """The scheme and the host that the visitor asked for. Either is empty if nothing says."""
    headers = exchange.request_headers
    schemes = [scheme.lower() for scheme in _standard(headers, "proto") + _values(headers.get("x-forwarded-proto"))]
    hosts = _standard(headers, "host") + _values(headers.get("x-forwarded-host"))
    scheme = "https" if exchange.proxied_tls or "https" in schemes else "http" if schemes else ""
    return scheme, hosts[-1] if hosts else ""


def forwarded_clients(exchange: Exchange, proxies: Addresses) -> tuple[bytes, ...]:
    """Everyone that any header names, bar the proxies themselves; the likeliest to be the visitor first.

    A proxy passes on whichever headers it does not set, so some of these may be made up. Judging them all means that
    a client gains nothing by that.
    """
    headers = exchange.request_headers
    clients = [client for chain in _appended_chains(headers) for client in _beyond(proxies, chain)]
    # Behind a CDN, the nearer proxy's peer is the CDN, which says nothing about the client.
    clients += (client for chain in _peer_chains(headers) for client in chain if client not in proxies)
    if exchange.proxied_client and not (clients and exchange.proxied_client in proxies):
        clients[:0] = _beyond(proxies, [unmapped(exchange.proxied_client)])
    return tuple(clients) or (UNKNOWN,)


def header_chains(headers: Fields) -> list[list[bytes]]:
    """The addresses in each forwarding header, believed or not."""
    return _appended_chains(headers) + _peer_chains(headers) if headers.has_any(_NAMING_CLIENTS) else []


def _appended_chains(headers: Fields) -> list[list[bytes]]:
    chains = (_values(headers.get("x-forwarded-for")), _standard(headers, "for"))
    return [[_address(text) for text in chain] for chain in chains if chain]


def _peer_chains(headers: Fields) -> list[list[bytes]]:
    names = sorted(filter(headers.has, CLIENT_HEADERS)) if headers.has_any(CLIENT_HEADERS) else []
    return [[_address(text) for text in _values(headers.get(name))] for name in names]


def _standard(headers: Fields, parameter: str) -> list[str]:
    """A parameter's values in `Forwarded`."""
    found = _PARAMETER.findall(header) if (header := headers.get("forwarded")) else ()
    return [value.strip() for name, value in found if name.lower() == parameter]


def _beyond(proxies: Addresses, chain: list[bytes]) -> list[bytes]:
    """The clients in a chain to which each proxy appended its peer, nearest first."""
    for end in range(len(chain), 0, -1):
        if chain[end - 1] not in proxies:
            return chain[end - 1 :: -1]
    return [UNKNOWN]  # The request began on a proxy's own machine.


def _values(header: str) -> list[str]:
    return [value.strip() for value in header.split(",")] if header else []


def _address(text: str) -> bytes:
    if ":" in text and (with_port := _PORT.fullmatch(text)):
        text = with_port[1] or with_port[2] or ""
    try:
        return unmapped(socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, text))
    except (OSError, ValueError):
        return UNKNOWN
