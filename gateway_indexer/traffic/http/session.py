# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""The state that outlasts a connection's protocol layers: its endpoints, and whether its client has logged in."""

import re
from collections import Counter
from collections.abc import Callable
from ipaddress import ip_address

import cython

from gateway_indexer.traffic.tls.keys import KeyStore
from gateway_indexer.traffic.tls.resumptions import ResumptionCache
from gateway_indexer.traffic.tls.waiting import KeyWaiters

if not cython.compiled:
    from gateway_indexer.traffic.http.body import Body
    from gateway_indexer.traffic.http.fields import Fields, media_type_of
    from gateway_indexer.traffic.http.framing import declared_length
    from gateway_indexer.traffic.http.heads import Head, opens_tunnel
    from gateway_indexer.traffic.http.model import Exchange


# These schemes log in a connection, so that later requests on it carry no sign of who asks.
_CONNECTION_LOGIN = re.compile(r"(?:^|,)\s*(?:ntlm|negotiate|kerberos)\b", re.IGNORECASE)
_ABSOLUTE_TARGET = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_UNSAFE_IN_TARGET = re.compile(r"[^!-~]")
_UNSAFE_IN_HOST = re.compile(r"[^!-~]|[/?#\\]")


class ReaderContext:
    """What all connections share: the caller's settings, TLS state, and the finished exchanges."""

    def __init__(self, wants_body: Callable[[Exchange], bool], counters: Counter[str], keys: KeyStore | None) -> None:
        self.wants_body = wants_body
        self.counters = counters
        self.keys = keys
        self.resumptions = ResumptionCache()
        self.awaiting_keys = KeyWaiters()
        self.exchanges: list[Exchange] = []
        self.http_bytes = self.encrypted_bytes = self.other_bytes = 0


@cython.no_gc
@cython.cclass
class HttpSession:
    if not cython.compiled:
        client_side: int
        tls: bool
        proxied_tls: bool
        proxied_client: bytes | None

    def __init__(
        self, context: ReaderContext, first: tuple[bytes, int], second: tuple[bytes, int], from_start: bool
    ) -> None:
        self.context = context
        self._client, self._client_port = first
        self._server, self._server_port = second
        self.joined_late = self.history_lost = not from_start

    def set_client_side(self, side: cython.int) -> None:
        if side != self.client_side:
            self.client_side = side
            self._client, self._server = self._server, self._client
            self._client_port, self._server_port = self._server_port, self._client_port

    def is_as_opened(self) -> cython.bint:
        """Whether it knows only its endpoints, of a connection that was seen whole."""
        if self.client_side or self.joined_late or self.history_lost:
            return False
        return not (self.logged_in or self.tls or self.proxied_tls) and self.proxied_client is None

    def count(self, name: str) -> None:
        self.context.counters[name] += 1

    def note_request(self, headers: Fields) -> None:
        if _names_login(headers.get("authorization")) or _names_login(headers.get("proxy-authorization")):
            self.logged_in = True

    def note_challenge(self, headers: Fields) -> None:
        """When requests are missing, a response may still show that a login is under way."""
        if _names_login(headers.get("www-authenticate")) or headers.has("persistent-auth"):
            self.logged_in = True

    def start_exchange(self, request: Head, response: Head, time: cython.longlong) -> Body:
        """Make the exchange for a final response, and ask whether its body is wanted."""
        exchange: Exchange = Exchange.__new__(Exchange)
        exchange.time, exchange.client, exchange.server = time, self._client, self._server
        exchange.method, exchange.request_headers = request.method, request.headers
        exchange.url = self._url(request.method, request.target, request.headers.get("host"))
        exchange.status, exchange.response_headers = response.status, response.headers
        exchange.media_type = media_type_of(response.headers)
        exchange.logged_in, exchange.history_lost = self.logged_in, self.history_lost
        exchange.proxied_client, exchange.proxied_tls = self.proxied_client, self.proxied_tls
        exchange.server_port, exchange.tls = self._server_port, self.tls
        footprint: cython.Py_ssize_t = request.footprint + response.footprint
        if response.status in (204, 304) or request.method == "HEAD" or opens_tunnel(request, response):
            return Body.of(exchange, False, 0, footprint)
        return Body.of(exchange, self.context.wants_body(exchange), declared_length(response), footprint)

    def _url(self, method: str, target: str, host: str) -> str:
        if not _is_plain(target, False):
            target = _UNSAFE_IN_TARGET.sub(_percent_encode, target)
        if not target.startswith("/"):
            if scheme := _ABSOLUTE_TARGET.match(target):
                return scheme[0].lower() + target[scheme.end() :]
            if method == "CONNECT" or target != "*":
                return target  # Joined to a host, it could pass for a part of the host's name.
        if not host:
            host = f"[{ip_address(self._server)}]" if len(self._server) == 16 else str(ip_address(self._server))
            if self._server_port != (443 if self.tls else 80):
                host = f"{host}:{self._server_port}"
        elif not _is_plain(host, True):
            host = _UNSAFE_IN_HOST.sub(_percent_encode, host)
        return f"{'https' if self.tls else 'http'}://{host}{target}"


def _names_login(value: str) -> cython.bint:
    return len(value) > 0 and _CONNECTION_LOGIN.search(value) is not None


def _is_plain(text: str, is_host: cython.bint) -> cython.bint:
    character: cython.Py_UCS4
    for character in text:  # noqa: SIM110 - a generator would not be compiled to a C loop
        if not "!" <= character <= "~" or (is_host and character in "/?#\\"):
            return False
    return True


def _percent_encode(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"
