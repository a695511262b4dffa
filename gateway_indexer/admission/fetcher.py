"""Fetches a robots.txt or a sitemap from a site's own server, and from nowhere else."""

import http.client
import ipaddress
import socket
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Self

from gateway_indexer.admission import urls
from gateway_indexer.admission.case import Case
from gateway_indexer.admission.directives import AGENT
from gateway_indexer.admission.rules import REDIRECTS
from gateway_indexer.admission.scope import Scope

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
    is_withheld: bool = False
    """The server refused it, which may be meant for the gateway alone."""


def fetch(route: Route, url: str, scope: Scope) -> File:
    """Blocks. Follows redirects within the site, asking the same server for each."""
    site = scope.site_of(urls.split(url)[1])
    assert site
    for _ in range(1 + MAX_REDIRECTS):
        status, location, file = _get(route, url)
        if status == 200:
            return file
        if 400 <= status < 500 and status != 429:
            return File(is_withheld=status not in (404, 410))
        if status not in REDIRECTS:
            raise Unreachable(f"status {status}")
        target = urls.resolve(url, location)
        if target is None or scope.site_of(urls.split(target)[1]) is not site:
            raise Unreachable("it redirects to another site")
        route, url = _after_redirect(route, target, scope), target
        if site.settings.ports and route.port not in site.settings.ports:
            raise Unreachable(f"it redirects to port {route.port}, which is not among the site's ports")
    # RFC 9309 would let the file count as missing, but visitors may well get one where we go round in circles.
    raise Unreachable(f"it redirects more than {MAX_REDIRECTS} times")


def _after_redirect(route: Route, target: str, scope: Scope) -> Route:
    scheme, authority, _ = urls.split(target)
    if scope.site_of(route.host.lower()):  # Else it is a proxy's own name for the server.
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
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unreachable(getattr(error, "strerror", None) or type(error).__name__) from error


def _connect(route: Route) -> socket.socket:
    connection = socket.create_connection((route.server, route.port), SECONDS_TO_ANSWER)
    if route.proxy_protocol:
        # Not "PROXY UNKNOWN", which some servers turn away.
        (source, source_port, *_), family = connection.getsockname(), "TCP6" if ":" in route.server else "TCP4"
        connection.sendall(f"PROXY {family} {source} {route.server} {source_port} {route.port}\r\n".encode())
    if not route.tls:
        return connection
    # The configured address vouches for the server, as it does over plain HTTP; inner legs often have private CAs.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(connection, server_hostname=urls.split_authority(route.host)[0].strip("[]"))


def _cut_off(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
