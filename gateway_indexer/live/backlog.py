# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False
"""Exchanges that wait for the pipeline, and what to give up when they come faster than it can even look at them.

A dropped packet spoils every later page on its connection, and a shed exchange only itself. So packets are always read,
and what a later visit can make good is let go.
"""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import cython

from gateway_indexer.admission.rules import READABLE_TYPES

if TYPE_CHECKING:
    from gateway_indexer.exchanges.model import Exchange
else:
    from cython.cimports.gateway_indexer.exchanges.model import Exchange

MAX_BYTES = 16 << 20
MAX_BYTES_IF_URGENT = 20 << 20

_SHED = "overloaded"


@cython.final
@cython.cclass
class Backlog:
    """One thread adds and another takes. Each writes only its own counts, so they need no lock."""

    pages_shed = cython.declare(cython.longlong, visibility="readonly")
    others_shed = cython.declare(cython.longlong, visibility="readonly")
    _wants_body: Callable[[Exchange], bool]
    _waiting: deque[tuple[Exchange, int]]
    _added_bytes: cython.longlong
    _taken_bytes: cython.longlong

    def __init__(self, wants_body: Callable[[Exchange], bool]) -> None:
        self._wants_body = wants_body
        self._waiting = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def wants_body(self, exchange: Exchange) -> bool:
        """A body for which there is no room now is not even gathered, and its exchange will be shed."""
        if not self._wants_body(exchange):
            return False
        if not self._has_room_for(exchange):
            exchange.body_fault = _SHED
        return exchange.body_fault is None

    def add(self, exchanges: list[Exchange]) -> None:
        for exchange in exchanges:
            if exchange.body_fault is not _SHED and self._has_room_for(exchange):
                size = exchange.head_size + (0 if exchange.body is None else len(exchange.body))
                self._added_bytes += size
                self._waiting.append((exchange, size))
            elif exchange.media_type in READABLE_TYPES and (exchange.body is not None or exchange.body_fault is _SHED):
                self.pages_shed += 1
            else:
                self.others_shed += 1

    def take(self, most: int) -> list[Exchange]:
        taken: list[Exchange] = []
        while self._waiting and len(taken) < most:
            exchange, size = self._waiting.popleft()
            self._taken_bytes += size
            taken.append(exchange)
        return taken

    @cython.cfunc
    def _has_room_for(self, exchange: Exchange) -> cython.bint:
        size: cython.longlong = self._added_bytes - self._taken_bytes
        return size < MAX_BYTES or (size < MAX_BYTES_IF_URGENT and _is_urgent(exchange))


@cython.cfunc
def _is_urgent(exchange: Exchange) -> cython.bint:
    """Errors, redirects and robots.txt can take pages out of the index."""
    return exchange.status not in (200, 206, 304) or exchange.url.endswith("/robots.txt")
