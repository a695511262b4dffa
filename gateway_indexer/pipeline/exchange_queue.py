# cython: nonecheck=True, auto_pickle=False, binding=False
"""Keeps exchanges in capture order while workers read their bodies."""

from collections import deque

import cython

from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline.change_detector import QueuedExchange
from gateway_indexer.pipeline.commits import Commits
from gateway_indexer.pipeline.decider import Decider

MAX_QUEUE_BYTES = 16 << 20


class _Place:
    if not cython.compiled:
        queued: QueuedExchange | None
        """None once it has been decided out of turn."""
        size: int
        next_of_page: "_Place | None"


class ExchangeQueue:
    """When it is full, a live gateway sheds pages. Any other waits for the workers, and loses nothing.

    Known pages and images would fill a live gateway's queue behind one new page. So they overtake other pages.
    """

    def __init__(self, decider: Decider, workers: Workers, commits: Commits, *, live: bool) -> None:
        self._decider, self._workers, self._commits, self._is_live = decider, workers, commits, live
        self._waiting: deque[_Place] = deque()
        self._last_by_key: dict[int, _Place] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, queued: QueuedExchange) -> None:
        """An exchange that needs no worker, and has none ahead of it, is decided at once."""
        is_first: cython.bint = not self._last_by_key
        if is_first and self._decider.settle(queued):
            return
        key = queued.observation.address.key
        before: _Place | None = self._last_by_key.get(key)
        is_full: cython.bint = self._bytes >= MAX_QUEUE_BYTES
        if self._is_live and (is_full or (not is_first and before is None and self._decider.says_nothing_new(queued))):
            self._decider.decide_out_of_turn(queued)
            return
        place: _Place = _Place.__new__(_Place)
        place.queued, place.size = queued, queued.observation.size
        if before is not None:
            before.next_of_page = place
            self._share_body(before, queued)
        if not is_first:
            self._decider.read_ahead(queued)
        self._waiting.append(place)
        self._last_by_key[key] = place
        self._bytes += place.size
        while not self._is_live and self._bytes >= MAX_QUEUE_BYTES:
            self.catch_up()

    def _share_body(self, before: _Place, queued: QueuedExchange) -> None:
        """A popular page has many visits while its new version is read. The last of them is charged for the body."""
        earlier = before.queued
        if earlier is not None and queued.coded_hash and earlier.coded_hash == queued.coded_hash:
            body = earlier.observation.exchange.body
            if body is not None and body == queued.observation.exchange.body:
                queued.observation.exchange.body = body
                before.size -= len(body)
                self._bytes -= len(body)

    def advance(self, timeout: float = 0.0) -> None:
        """Take the workers' results, waiting so many seconds for one, and decide whatever then has its turn."""
        self._workers.pump(timeout)
        while self._waiting:
            place: _Place = self._waiting[0]
            if place.queued is not None:
                if not self._decider.settle(place.queued):
                    return
                self._let_overtake(self._vacate(place))
            self._waiting.popleft()

    def _let_overtake(self, place: _Place | None) -> None:
        """The page's next visits may only confirm the version that has just been decided."""
        while self._is_live and place is not None and (queued := place.queued) is not None:
            if queued.task or not self._decider.says_nothing_new(queued):
                return
            self._decider.decide_out_of_turn(queued)
            place = self._vacate(place)

    def _vacate(self, place: _Place) -> _Place | None:
        """Gives the next place of the same page."""
        assert place.queued is not None
        following = place.next_of_page
        if following is None:
            del self._last_by_key[place.queued.observation.address.key]
        self._bytes -= place.size
        place.queued = place.next_of_page = None
        return following

    def catch_up(self) -> bool:
        """Wait for the workers' next results, and say whether more are to come."""
        if self._waiting:
            self.advance(1.0)
            self._commits.poll()
        return bool(self._waiting)

    def empty(self) -> None:
        self.advance()
        while self.catch_up():
            pass
