"""Refresh shares the gateway's one thread, so its work is written as generators that yield instead of waiting."""

import os
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from gateway_indexer.extraction.jobs import Job, Result
from gateway_indexer.extraction.workers import Task, Workers

_T = TypeVar("_T")

SECOND = 1_000_000
POLL = SECOND // 500
MAX_REQUESTS_AT_ONCE = 8

Steps = Generator[int, None, _T]
"""Each step yields the time by which to take the next. That may come sooner, so a wait is always a loop."""


class Loop:
    """The time, and the ways to wait, for all sites."""

    def __init__(self, workers: Workers) -> None:
        self.now = 0
        self._workers = workers
        self._abandoned: list[Task] = []
        self._requests = 0
        # A file object, so that a thread which outlives the loop cannot write to a descriptor that was used again.
        self._bell = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK), "r+b", buffering=0)

    def fileno(self) -> int:
        return self._bell.fileno()

    def wake(self) -> None:
        """Any thread may call it."""
        with suppress(ValueError):
            self._bell.write((1).to_bytes(8, "little"))

    def turn(self, now: int) -> bool:
        """Says whether everything should take a step, whatever time it asked for."""
        was_set_back, self.now = now < self.now, now
        if self._abandoned:
            self._abandoned = [task for task in self._abandoned if self._workers.claim(task) is None]
        return self._bell.read(8) is not None or was_set_back

    def in_thread(self, request: Callable[[], _T]) -> Steps[_T]:
        while self._requests >= MAX_REQUESTS_AT_ONCE:
            yield self.now + SECOND // 20
        outcome: Future[_T] = Future()

        def run() -> None:
            try:
                outcome.set_result(request())
            except Exception as error:
                outcome.set_exception(error)
            self.wake()

        # Not a pool's thread, since the program could not end while a server stalls.
        threading.Thread(target=run, name="refresh", daemon=True).start()
        self._requests += 1
        try:
            while not outcome.done():
                yield self.now + SECOND
        finally:
            self._requests -= 1
        return outcome.result()

    def in_worker(self, job: Job) -> Steps[Result | str]:
        task = self._workers.submit_now(job)
        try:
            while (result := self._workers.claim(task)) is None:
                yield self.now + POLL
        except GeneratorExit:  # A result that nobody claims would hold up the workers for good.
            self._abandoned.append(task)
            raise
        return result

    def close(self) -> None:
        self._bell.close()
