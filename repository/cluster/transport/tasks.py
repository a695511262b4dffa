"""An event loop on a thread of its own, and the tasks that other threads give it."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import uvloop

from repository.cluster.transport.capacity import StoreFullError
from repository.errors import UnavailableError

RETRY_FOR_SECONDS = 30.0
"""How long to wait for JetStream to come back. An election takes four to nine seconds."""
RETRY_SECONDS = 0.1
CANCEL_AGAIN_SECONDS = 2.0

_T = TypeVar("_T")


class Tasks:
    """Only `run`, `post` and `interrupt` may be called from outside the event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._tasks: set[asyncio.Task[object]] = set()
        self._stopping = False

    def run(self, work: Coroutine[object, object, _T]) -> _T:
        if not self._stopping:
            with suppress(CancelledError):
                return asyncio.run_coroutine_threadsafe(self._awaited(work), self._loop).result()
        work.close()
        raise UnavailableError("it is stopping")

    def post(self, work: Coroutine[object, object, object]) -> None:
        """Like `run`, without waiting."""
        self._loop.call_soon_threadsafe(self.spawn, work)

    def spawn(self, work: Coroutine[object, object, _T]) -> asyncio.Task[_T]:
        """Start a task that lasts until `interrupt` at the latest."""
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def interrupt(self) -> None:
        self._stopping = True
        asyncio.run_coroutine_threadsafe(self._end_tasks(), self._loop).result()

    async def _awaited(self, work: Coroutine[object, object, _T]) -> _T:
        return await self.spawn(work)

    async def _end_tasks(self) -> None:
        await end_tasks(self._tasks)


@contextmanager
def running_loop(name: str) -> Iterator[asyncio.AbstractEventLoop]:
    loop = uvloop.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name=name, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        asyncio.run_coroutine_threadsafe(_end_all_tasks(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def retry(attempt: Callable[[], Awaitable[_T]], seconds: float = RETRY_FOR_SECONDS) -> _T:
    """Try until it is available, or the time is up. Waiting makes no room in a full store."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await attempt()
        except UnavailableError as error:
            if time.monotonic() > deadline or isinstance(error, StoreFullError):
                raise
        await asyncio.sleep(RETRY_SECONDS)


async def end_tasks(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel until they have ended. The library, and `wait_for` in Python 3.11, sometimes swallow a cancellation."""
    pending = set(tasks)
    ended = asyncio.gather(*pending, return_exceptions=True)
    while pending:
        for task in pending:
            task.cancel()
        _, pending = await asyncio.wait(pending, timeout=CANCEL_AGAIN_SECONDS)
    await ended


async def _end_all_tasks() -> None:
    """The library leaves some behind for each connection that broke."""
    await end_tasks(asyncio.all_tasks() - {asyncio.current_task()})
