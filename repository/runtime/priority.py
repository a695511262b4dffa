"""Giving writes their share of the GIL. Threads take turns at it, so eight queries would leave a write a ninth."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeVar

LONGEST_WAIT_SECONDS = 0.2
"""Nobody waits for a turn that has lasted this long, so a slow query does not hold up the rest."""

_Reply = TypeVar("_Reply")


class WritePriority:
    """While any write is under way, queries run one at a time."""

    def __init__(self) -> None:
        self._writes: set[object] = set()
        self._turn, self._turn_ends_at = threading.Lock(), math.inf

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._writes.add(write := object())
        try:
            yield
        finally:
            self._writes.remove(write)

    def in_turn(self, query: Callable[[], _Reply], timeout: float) -> _Reply:
        """The query keeps at least half of its `timeout` to run in."""
        if not (self._writes and self._turn.acquire(timeout=max(0, min(timeout / 2, self._turn_left())))):
            return query()
        self._turn_ends_at = monotonic() + LONGEST_WAIT_SECONDS
        try:
            return query()
        finally:
            self._turn_ends_at = math.inf
            self._turn.release()

    def _turn_left(self) -> float:
        return min(self._turn_ends_at - monotonic(), LONGEST_WAIT_SECONDS)
