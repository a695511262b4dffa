"""Giving writes their share of the GIL. Threads take turns at it, so eight queries would leave a write a ninth."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

LONGEST_WAIT_SECONDS = 0.2
"""After this a query runs anyway, so that a slow one does not hold up the rest."""

_Reply = TypeVar("_Reply")


class WritePriority:
    """While any write is under way, queries run one at a time."""

    def __init__(self) -> None:
        self._writes: set[object] = set()
        self._turn = threading.Lock()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._writes.add(write := object())
        try:
            yield
        finally:
            self._writes.remove(write)

    def in_turn(self, query: Callable[[], _Reply], timeout: float) -> _Reply:
        """`timeout` is the most that the caller can wait."""
        has_turn = bool(self._writes) and self._turn.acquire(timeout=max(0, min(timeout, LONGEST_WAIT_SECONDS)))
        try:
            return query()
        finally:
            if has_turn:
                self._turn.release()
