"""Finds parts of a request in the text of its answer."""

import ipaddress
import re
from collections.abc import Iterator
from functools import lru_cache

from gateway_indexer.admission.cookie_header import split_cookies
from gateway_indexer.admission.forwarding import header_chains
from gateway_indexer.admission.observation import Observation
from gateway_indexer.config import urls
from gateway_indexer.config.addresses import unmapped

_SHORTEST_TELLING_COOKIE = 16
_MOST_NEEDLES = 128


def find(observation: Observation, text: bytes) -> str:
    """Which part of the request the text or the URL repeats, if any."""
    for count, (part, needle) in enumerate(_needles(observation)):
        if (
            count == _MOST_NEEDLES
            or _holds(text, needle.encode())
            or (part == "address" and _in_url(observation, needle))
        ):
            return part
    return ""


def _needles(observation: Observation) -> Iterator[tuple[str, str]]:
    headers = observation.exchange.request_headers
    for client in _clients(observation):
        if client != observation.exchange.server:
            yield from (("address", form) for form in _written_forms(client))
    for _, value in split_cookies(headers.get("cookie")):
        if len(value) >= _SHORTEST_TELLING_COOKIE:
            yield "cookie", value
    yield from (("tracking parameter", field) for field in observation.address.tracking if "=" in field)
    # A page may well print its own address, or that of a folder above it.
    if (referer := headers.get("referer")) and not observation.address.target.startswith(urls.split(referer)[2]):
        yield "referer", referer


@lru_cache(maxsize=1024)
def _written_forms(client: bytes) -> set[str]:
    address = ipaddress.ip_address(client)
    if address.is_loopback:  # Manuals are full of 127.0.0.1, and it says nothing about anyone.
        return set()
    forms = {address.compressed, address.exploded}
    return forms | {form.upper() for form in forms}


def _clients(observation: Observation) -> set[bytes]:
    """A server may believe a proxy that we do not, as we believe none without a configuration."""
    exchange = observation.exchange
    if observation.is_proxied:
        return set(filter(None, observation.clients))
    named = (client for chain in header_chains(exchange.request_headers) for client in chain)
    return set(map(unmapped, filter(None, (exchange.client, exchange.proxied_client, *named))))


def _in_url(observation: Observation, needle: str) -> bool:
    return _holds(observation.address.target.encode(), needle.encode())


def _holds(text: bytes, needle: bytes) -> bool:
    """Whether the needle is there, and not as part of a longer number."""
    return needle in text and re.search(rb"(?<![0-9])%b(?![0-9])" % re.escape(needle), text) is not None
