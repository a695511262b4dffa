# cython: boundscheck=True, wraparound=False, nonecheck=True, auto_pickle=False, binding=False
"""The queue between the capture thread and the pipeline, which sheds load when it is full.

A dropped packet spoils every later page on its connection, and a shed exchange only itself. So packets are always
read, and exchanges are shed. Those that can remove a page from the index have a reserve of their own.
"""

from collections import deque
from collections.abc import Callable

import cython

from gateway_indexer.admission.removal import may_remove
from gateway_indexer.admission.requests import is_successful_write
from gateway_indexer.admission.sniffing import READABLE_TYPES, VAGUE_TYPES

if not cython.compiled:
    from gateway_indexer.traffic.http.model import Exchange

MAX_BYTES = 32 << 20
RESERVE_BYTES = 4 << 20
HEADS_BYTES = 256 << 10

_PAGE_TYPES = READABLE_TYPES | VAGUE_TYPES
_SHED = "overloaded"


class _Quota:
    """One thread adds and another takes. Each writes only its own count, so they need no lock."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.added = self.taken = 0

    def is_full(self) -> cython.bint:
        return self.added - self.taken >= self._limit


class Backlog:
    def __init__(self, wants_body: Callable[[Exchange], bool]) -> None:
        self._wants_body = wants_body
        self._waiting: deque[tuple[Exchange, _Quota, int]] = deque()
        self.pages_shed = self.others_shed = 0
        self._common, self._reserve = _Quota(MAX_BYTES), _Quota(RESERVE_BYTES)
        self._heads, self._writes = _Quota(HEADS_BYTES), _Quota(HEADS_BYTES)

    def __len__(self) -> int:
        return len(self._waiting)

    def wants_body(self, exchange: Exchange) -> bool:
        """A body for which there is no room now is not even gathered."""
        if not self._wants_body(exchange):
            return False
        if self._common.is_full() and not _is_robots_file(exchange):
            exchange.body_fault = _SHED
        return exchange.body_fault is None

    def add(self, exchanges: list[Exchange]) -> None:
        for exchange in exchanges:
            if exchange.body_fault is not _SHED and not self._common.is_full():
                self._keep(exchange, self._common)
            elif _is_robots_file(exchange) and not self._reserve.is_full():
                self._keep(exchange, self._reserve)
            elif may_remove(exchange) and not self._reserve.is_full():
                exchange.body = None  # A removal needs only the head.
                self._keep(exchange, self._reserve)
            elif is_successful_write(exchange):
                self.others_shed += not self._keep_head(exchange, self._writes)
            elif exchange.media_type in _PAGE_TYPES and (exchange.body is not None or exchange.body_fault is _SHED):
                self.pages_shed += not self._keep_head(exchange, self._heads)
            else:
                self.others_shed += 1

    def take(self, most: int) -> list[Exchange]:
        taken: list[Exchange] = []
        quota: _Quota
        while self._waiting and len(taken) < most:
            exchange, quota, size = self._waiting.popleft()
            quota.taken += size
            taken.append(exchange)
        return taken

    def _keep_head(self, exchange: Exchange, quota: _Quota) -> cython.bint:
        """A head is enough for refresh to ask for the page later."""
        if quota.is_full():
            return False
        exchange.body, exchange.body_fault = None, _SHED
        self._keep(exchange, quota)
        return True

    def _keep(self, exchange: Exchange, quota: _Quota) -> None:
        size = exchange.head_size() + (0 if exchange.body is None else len(exchange.body))
        quota.added += size
        self._waiting.append((exchange, quota, size))


def _is_robots_file(exchange: Exchange) -> cython.bint:
    return exchange.url.endswith("/robots.txt") and exchange.url.count("/") == 3  # Two follow the scheme.
