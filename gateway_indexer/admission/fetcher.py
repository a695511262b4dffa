"""Fetches a robots.txt or a sitemap from a site's own server, and from nowhere else."""

import http.client
import ipaddress
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Self

from gateway_indexer.admission import urls
from gateway_indexer.admission.case import Case
from gateway_indexer.admission.directives import AGENT
from gateway_indexer.admission.rules import REDIRECTS

MAX_REDIRECTS = 5
MAX_FILE_BYTES = 52_428_800
"""The sitemap protocol's limit."""
SECONDS_TO_ANSWER = 10
SECONDS_TO_FINISH = 60


class Unreachable(Exception):
    """No answer says what the file holds, or that there is none."""


@dataclass(frozen=True, slots=True)
class Route:
    """How a visitor's request reached a configured server. The configuration may give only a prefix, and no port."""

    server: str
    port: int
    tls: bool
    host: str
    is_proxied: bool = False
    proxy_protocol: bool = False

    @classmethod
    def of(cls, case: Case) -> Self:
        exchange = case.exchange
        server, host = str(ipaddress.ip_address(exchange.server)), urls.split(exchange.url)[1]
        proxy_protocol = case.is_proxied and exchange.proxied_client is not None
        return cls(server, exchange.server_port, exchange.tls, host, case.is_proxied, proxy_protocol)


@dataclass(frozen=True, slots=True)
class File:
    """A file that does not exist has an empty body."""

    body: bytes = b""
    coding: str = ""


def fetch(route: Route, url: str, is_same_site: Callable[[str], bool]) -> File:
    """Blocks. Follows redirects within the site, asking the same server for each."""
    for _ in range(1 + MAX_REDIRECTS):
        status, location, file = _get(route, url)
        if status == 200:
            return file
        if 400 <= status < 500 and status != 429:
            return File()
        if status not in REDIRECTS:
            raise Unreachable(f"status {status}")
        target = urls.resolve(url, location)
        if target is None or not is_same_site(target):
            raise Unreachable("it redirects to another site")
        route, url = _after_redirect(route, url, target), target
    return File()  # RFC 9309, 2.3.1.2: it may then be taken as missing.


def _after_redirect(route: Route, url: str, target: str) -> Route:
    scheme, authority, _ = urls.split(target)
    if authority != urls.split(url)[1]:
        route = replace(route, host=authority)
    if scheme == "https" and not (route.tls or route.is_proxied):
        route = replace(route, tls=True, port=int(urls.split_authority(authority)[1] or 443))
    return route


def _get(route: Route, url: str) -> tuple[int, str, File]:
    scheme, authority, target = urls.split(url)
    headers = {"Host": route.host, "User-Agent": AGENT, "Accept-Encoding": "gzip", "Connection": "close"}
    if route.is_proxied:
        headers |= {"X-Forwarded-Proto": scheme, "X-Forwarded-Host": authority}
    try:
        with closing(http.client.HTTPConnection(route.server)) as connection:
            connection.sock = _connect(route)
            deadline = threading.Timer(SECONDS_TO_FINISH, _cut_off, [connection.sock])
            deadline.daemon = True
            deadline.start()
            try:
                connection.request("GET", target, headers=headers)
                with connection.getresponse() as answer:
                    body = answer.read(MAX_FILE_BYTES + 1) if answer.status == 200 else b""
                    if len(body) > MAX_FILE_BYTES:
                        raise Unreachable("the file is larger than 50 MiB")
                    if answer.status == 200 and (answer.length or not deadline.is_alive()):
                        raise Unreachable("the answer was cut short")
                    file = File(body, answer.getheader("Content-Encoding", ""))
                    return answer.status, answer.getheader("Location", ""), file
            finally:
                deadline.cancel()
    except (OSError, http.client.HTTPException) as error:
        raise Unreachable(getattr(error, "strerror", None) or type(error).__name__) from error


def _connect(route: Route) -> socket.socket:
    connection = socket.create_connection((route.server, route.port), SECONDS_TO_ANSWER)
    if route.proxy_protocol:
        connection.sendall(b"PROXY UNKNOWN\r\n")
    if not route.tls:
        return connection
    # The configured address vouches for the server, as it does over plain HTTP; inner legs often have private CAs.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(connection, server_hostname=urls.split_authority(route.host)[0].strip("[]"))


def _cut_off(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
