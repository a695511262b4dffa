"""The HTTP server: aiohttp on a thread of its own, which hands each visit to a pool."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvloop
from aiohttp import web

from repository.addresses import Address
from repository.errors import Error
from repository.ingest.index import Index
from repository.query.model import MAX_QUERY_CHARACTERS
from repository.report.model import ReportLink
from repository.rpc.gate import Observer
from repository.web.guard import check_settings
from repository.web.messages import Visit
from repository.web.routes import REPORT_PATH, Routes
from repository.web.settings import WebSettings
from repository.web.tickets import TICKET_SECONDS, Tickets

MAX_CONNECTIONS = 512
"""Visitors must not take the file descriptors that ingest needs."""
MAX_LINE_BYTES = 16 * MAX_QUERY_CHARACTERS
"""A character takes up to twelve bytes in a URL."""
MAX_HEADERS = 64
IDLE_SECONDS = 30
"""To send a request's head, or to take any of an answer."""
THREADS = 8
STOP_SECONDS = 5.0


class WebServer:
    """Has its port from when it is made, and answers while `serving`."""

    def __init__(self, index: Index, settings: WebSettings, observe: Observer = lambda *_: None) -> None:
        check_settings(settings, index.catalog.audience)
        self._tickets = Tickets(time.monotonic())
        self._routes = Routes(index, settings, self._tickets, observe)
        self._socket = _listen(settings.address)
        self.address = settings.address._replace(port=self._socket.getsockname()[1])
        # An address that stands for all of this machine's is none that a browser can open.
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address.host, self.address.host)
        self.url = settings.url or f"http://{self.address._replace(host=host)}/"
        self._pool = ThreadPoolExecutor(THREADS, "web")

    def report_link(self) -> ReportLink:
        ticket = self._tickets.issue(time.monotonic())
        return ReportLink(f"{self.url.removesuffix('/')}{REPORT_PATH}?ticket={ticket}", TICKET_SECONDS)

    @contextmanager
    def serving(self) -> Iterator[None]:
        loop, stop = uvloop.new_event_loop(), asyncio.Event()
        thread = threading.Thread(target=loop.run_until_complete, args=[self._serve(stop)], name="http")
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()
            self._pool.shutdown(cancel_futures=True)
            loop.close()

    async def _serve(self, stop: asyncio.Event) -> None:
        # aiohttp would log a malformed request with its client's address.
        silent = logging.Logger("aiohttp", logging.CRITICAL + 1)
        server = _LimitedServer(
            self._handle,
            handler_cancellation=True,
            logger=silent,
            access_log=None,
            keepalive_timeout=IDLE_SECONDS,
            max_line_size=MAX_LINE_BYTES,
            max_headers=MAX_HEADERS,
            auto_decompress=False,
        )
        listener = await asyncio.get_running_loop().create_server(server, sock=self._socket, backlog=MAX_CONNECTIONS)
        await stop.wait()
        listener.close()
        server.pre_shutdown()
        await server.shutdown(STOP_SECONDS)

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        client = request.remote or ""
        visit = Visit(request.method, request.path, dict(request.query), request.headers, client, time.monotonic())
        answer = await asyncio.get_running_loop().run_in_executor(self._pool, self._routes.answer, visit)
        headers = {"Content-Type": answer.media_type, **answer.headers}
        return web.Response(body=answer.body, status=answer.status, headers=headers)


class _LimitedServer(web.Server):
    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        if len(self.connections) > MAX_CONNECTIONS:
            transport.abort()


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family, dualstack_ipv6=address.host == "::")
    except (OSError, ValueError):
        raise Error(f"cannot listen on {address}: it is in use, or is not an address of this machine") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, IDLE_SECONDS * 1000)
    return listener
