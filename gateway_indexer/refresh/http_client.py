"""One anonymous request to a site, by a fixed route. It follows no redirect and keeps no cookie."""

import asyncio
import errno
import ipaddress
import os
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from gateway_indexer.admission.directives import AGENT
from gateway_indexer.admission.observation import Observation
from gateway_indexer.config import urls
from gateway_indexer.traffic.http.fields import Fields, trimmed_fields
from gateway_indexer.traffic.http.model import Headers
from repository.runtime.addresses import Address

SECONDS_TO_FINISH = 60
_LONGEST_HEADER = 64 << 10
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_MALFORMED_FIELD = re.compile(rb"(?<=\n)(?![\w!#$%&'*+.^`|~-]+:|[ \t]|\r?\n)[^\n]*\n")


class UnreachableError(Exception):
    """No answer says what the URL holds, or that there is nothing."""

    def __init__(self, cause: str, retry_after: str = "", *, is_down: bool = False, is_closed: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.is_down = is_down or is_closed
        """No request could be made, whatever its URL."""
        self.is_closed = is_closed
        """Nothing listens at that port."""


@dataclass(frozen=True, slots=True)
class Route:
    server: Address
    tls: bool
    host: str
    """What to send as `Host`."""
    scheme: str
    """The one that visitors use."""
    is_proxied: bool = False
    """The server expects forwarding headers, as from its proxy."""
    proxy_protocol: bool = False
    source: str = ""
    """The address of this machine to ask from."""
    is_forward_proxy: bool = False
    """The server is a proxy outside, which reaches the site by its public name as any stranger does."""
    is_public: bool = False
    """The server is the site's public name, which is resolved and must have a good certificate."""

    @classmethod
    def public(cls, host: str, scheme: str, source: str = "") -> Self:
        name, port = urls.split_authority(host)
        server = Address(name.strip("[]"), int(port or (443 if scheme == "https" else 80)))
        return cls(server, scheme == "https", host, scheme, source=source, is_public=True)

    @classmethod
    def of(cls, observation: Observation) -> Self:
        """The way that a visitor's request took."""
        exchange = observation.exchange
        server = Address(str(ipaddress.ip_address(exchange.server)), exchange.server_port)
        proxy_protocol = observation.is_proxied and exchange.proxied_client is not None
        host, scheme = urls.split(exchange.url)[1], urls.split(observation.address.url)[0]
        return cls(server, exchange.tls, host, scheme, observation.is_proxied, proxy_protocol)


@dataclass(slots=True)
class Response:
    status: int
    headers: Fields
    body: bytes | None = None
    """Still content-coded. None unless the status is 200 and the body was wanted and within the limit."""
    asked_at: int = 0


async def get(route: Route, url: str, headers: Headers, timeout: float, max_bytes: Callable[[Fields], int]) -> Response:
    """`timeout` is the longest silence. `max_bytes` says from the answer's headers how much body is wanted."""
    scheme, authority, target = urls.split(url)
    headers = {"Host": route.host, "User-Agent": AGENT, "Accept-Encoding": "gzip"} | headers
    if route.is_proxied:
        headers |= {"X-Forwarded-Proto": scheme, "X-Forwarded-Host": authority}
    if route.is_forward_proxy:
        headers |= {"Host": authority, "Cache-Control": "max-age=0"}
        options: dict[str, Any] = {"proxy": f"http://{route.server}"}
    elif route.is_public:
        url, options = f"{route.scheme}://{route.server}{target}", {}
        headers["Cache-Control"] = "max-age=0"
    else:
        # The configured address vouches for the server, as it does over plain HTTP. Inner legs often have private CAs.
        url = f"{'https' if route.tls else 'http'}://{route.server}{target}"
        options = {"ssl": False, "server_hostname": urls.split_authority(route.host)[0].strip("[]")}
    connector = aiohttp.TCPConnector(
        force_close=True,
        local_addr=(route.source, 0) if route.source else None,
        socket_factory=(lambda info: _ProxyProtocolSocket(*info[:3])) if route.proxy_protocol else None,
    )
    handler: Any = _LenientHandler
    connector._factory = partial(handler, asyncio.get_running_loop())
    try:
        async with (
            aiohttp.ClientSession(
                connector=connector,
                timeout=aiohttp.ClientTimeout(SECONDS_TO_FINISH, connect=timeout, sock_read=timeout),
                auto_decompress=False,
                max_field_size=_LONGEST_HEADER,
            ) as session,
            session.get(URL(url, encoded=True), headers=headers, allow_redirects=False, **options) as answer,
        ):
            fields = ((name.decode("latin-1"), value.decode("latin-1")) for name, value in answer.raw_headers)
            response = Response(answer.status, trimmed_fields(fields))
            if answer.status == 200:
                response.body = await _read_body(answer, max_bytes(response.headers))
            return response
    except aiohttp.ConnectionTimeoutError:
        raise UnreachableError("no connection in time", is_closed=True) from None
    except aiohttp.ClientConnectorError as error:
        is_closed = error.errno == errno.ECONNREFUSED
        raise UnreachableError(_cause(error), is_down=True, is_closed=is_closed) from error
    except TimeoutError:
        raise UnreachableError("no answer in time") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UnreachableError(_cause(error)) from error


async def _read_body(answer: aiohttp.ClientResponse, max_bytes: int) -> bytes | None:
    body = bytearray()
    while max(len(body), answer.content_length or 0) <= max_bytes:
        if not (piece := await answer.content.readany()):
            return bytes(body)
        body += piece
    return None


def _cause(error: Exception) -> str:
    """aiohttp's own messages quote the URL, and a server's words."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"certificate verify failed: {getattr(error.certificate_error, 'verify_message', '')}"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the name does not resolve"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return "the answer was malformed or cut short"


class _LenientHandler(ResponseHandler):
    """Skips malformed header lines, as browsers do. aiohttp would refuse the whole answer."""

    _head: bytes | None = b""

    def data_received(self, data: bytes) -> None:
        if self._head is not None:
            self._head += data
            if not (end := _END_OF_HEAD.search(self._head)) and len(self._head) < _LONGEST_HEADER:
                return
            data, self._head, length = self._head, None, end.end() if end else 0
            data = _MALFORMED_FIELD.sub(b"", data[:length]) + data[length:]
        super().data_received(data)


class _ProxyProtocolSocket(socket.socket):
    """Sends a PROXY protocol header ahead of its first data. aiohttp has no other place for that."""

    _has_introduced = False

    def send(self, *arguments: Any) -> int:
        self._introduce()
        return super().send(*arguments)

    def sendmsg(self, *arguments: Any) -> int:
        self._introduce()
        return super().sendmsg(*arguments)

    def _introduce(self) -> None:
        if not self._has_introduced:
            self._has_introduced = True
            (own, own_port, *_), (peer, peer_port, *_) = self.getsockname(), self.getpeername()
            # Not "PROXY UNKNOWN", which some servers turn away.
            super().send(f"PROXY {'TCP6' if ':' in own else 'TCP4'} {own} {peer} {own_port} {peer_port}\r\n".encode())
