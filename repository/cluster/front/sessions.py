"""Choosing a replica of each node for a query, and knowing whether those have all that was acknowledged."""

import asyncio
import math
import os
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar, cast

from repository.api.calls import MAX_SECONDS
from repository.cluster.front.router import NodeRouter, ReplyQuality
from repository.cluster.shared import requests
from repository.cluster.shared.log import stream_end
from repository.cluster.shared.requests import OpenedSession
from repository.cluster.transport.rpc import RpcRequest
from repository.cluster.transport.tasks import end_tasks
from repository.errors import DeadlineError, UnavailableError
from repository.search.settings import SearchSettings

STREAM_INFO_SECONDS = 0.5

_T = TypeVar("_T")


class ReplicaFailedError(UnavailableError):
    def __init__(self, name: str, cause: Exception) -> None:
        super().__init__(f"the replica {name} failed: {cause}")
        self.name = name


def choose(
    answers: Sequence[OpenedSession], listed: Sequence[str] | None, failed: set[str], spread: float
) -> tuple[OpenedSession, bool] | None:
    """The replica to search, and whether it has every batch that was acknowledged. None if none may be searched.

    An acknowledged batch or takedown is on the disk of some replica. So if all that are `listed` answer, the one that
    is furthest on has it, and no leader is needed to say so. `listed` is None if there may be others. A replica
    that has lost its disk counts once another has caught up since. The answers were given within `spread` seconds.
    """
    usable = [each for each in answers if each.replica not in failed]
    if current := [each for each in usable if each.is_current]:
        return current[0], True
    caught_up_ago = min((each.confirmed_ago for each in answers), default=math.inf) + spread
    if listed and {each.replica for each in answers if each.remembers_for >= caught_up_ago} >= set(listed):
        furthest = max(each.progress for each in answers)
        best = [each for each in usable if each.progress == furthest and each.is_sound]
        if best and all(each.progress[0] == furthest[0] for each in answers):
            return best[0], True
    in_touch = [each for each in usable if each.is_in_touch]
    return (max(in_touch, key=lambda each: each.progress), False) if in_touch else None


class QuerySession:
    """A pinned snapshot on one replica of each node. A candidate is valid only in the snapshot that it came from."""

    def __init__(self, router: NodeRouter, deadline: float) -> None:
        self.opened: list[OpenedSession] = []
        self.partial = self.behind = False
        self.settings: SearchSettings | None = None
        self._router, self._deadline = router, deadline
        self.id = os.urandom(12)
        self._asked: set[str] = set()
        self._nodes: set[int] = set()
        self._tasks: list[asyncio.Task[None]] = []
        self._last: tuple[object, list[Any]] = None, []

    async def open(self, failed: set[str]) -> None:
        router, through = self._router, None
        if router.bus.connection.has_leader:
            with suppress(UnavailableError):
                through, count = await stream_end(router.bus, STREAM_INFO_SECONDS)
                if count > router.layout.latest.catalog.nodes:
                    await router.layout.refresh()
        known, request = router.layout.latest, requests.OpenSession(self.id, through, self._deadline - time.monotonic())

        def rate(opened: OpenedSession) -> ReplyQuality:
            self._asked.add(opened.replica)
            if opened.replica in failed or not (opened.is_current or opened.is_in_touch):
                return ReplyQuality.UNUSABLE
            return ReplyQuality.GOOD if opened.is_current else ReplyQuality.FALLBACK

        async def open_one(node: int) -> list[OpenedSession]:
            with suppress(UnavailableError):
                return await (router.ask_every if through is None else router.answers)(node, request, rate)
            return []

        began = time.monotonic()
        answers = await asyncio.gather(*map(open_one, range(known.catalog.nodes)))
        spread = time.monotonic() - began
        # A replica or a node may have been added on the other side of a partition.
        knows_all = all(known.replicas.keys() >= set(each.replicas) for each in chain.from_iterable(answers))
        chosen = [
            choose(each, known.replicas_of(node) if knows_all else None, failed, spread)
            for node, each in enumerate(answers)
        ]
        self._nodes = {node for node, each in enumerate(chosen) if each}
        self.opened = [each[0] for each in chosen if each]
        self.partial = not self._nodes.issuperset(known.nodes_in_use())
        self.behind = not all(each[1] for each in chosen if each) or (through is None and not self.opened)
        if self.partial and not self.opened:
            raise UnavailableError("no node answers")
        if any(each.catalog_version > known.version for each in self.opened):
            try:  # Another front end may just have changed the settings.
                await asyncio.wait_for(router.layout.refresh(), STREAM_INFO_SECONDS)
            except (UnavailableError, TimeoutError):
                self.behind = True
        self.settings = router.layout.latest.catalog.search_settings()

    def covers_every_node(self) -> bool:
        return self._nodes.issuperset(self._router.layout.latest.nodes_in_use())

    def keep_open(self) -> None:
        """For as long as it is not closed, whatever its deadline was."""

        async def extend() -> None:
            while True:
                await self._router.replicas.tell(
                    [each.replica for each in self.opened], requests.ExtendSession(self.id)
                )
                await asyncio.sleep(MAX_SECONDS / 6)

        self._deadline = math.inf
        self.alongside(extend())

    def alongside(self, *work: Coroutine[object, object, None]) -> None:
        """Start tasks that end when the session is closed."""

        async def start() -> None:
            self._tasks += map(self._router.bus.spawn, work)

        self.run(start())

    async def close(self) -> None:
        await end_tasks(self._tasks)
        await self._router.replicas.tell(self._asked, requests.CloseSession(self.id))

    def run(self, work: Coroutine[object, object, _T]) -> _T:
        seconds = None if self._deadline == math.inf else self._deadline - time.monotonic()
        try:
            return self._router.bus.run(asyncio.wait_for(work, seconds))
        except TimeoutError:
            raise DeadlineError("the query did not finish before its deadline") from None

    def ask_one(self, number: int, query: RpcRequest[_T]) -> _T:
        return self.run(self.ask(number, query))

    def ask_all(self, number: int, query: RpcRequest[_T]) -> _T:
        """For a query that the coordinator puts to each node in turn. The first call sends it to them all."""
        if self._last[0] != query:
            self._last = query, self.run(self.gather(query))
        return cast(_T, self._last[1][number])

    async def gather(self, query: RpcRequest[_T]) -> list[_T]:
        return await asyncio.gather(*(self.ask(number, query) for number in range(len(self.opened))))

    async def ask(self, number: int, query: RpcRequest[_T]) -> _T:
        name = self.opened[number].replica
        try:
            return await self._router.replicas.call(name, query)
        except UnavailableError as error:
            raise ReplicaFailedError(name, error) from error
