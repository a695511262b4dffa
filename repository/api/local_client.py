"""Answering the query calls in this process. A server's client starts sooner without this module and the engine."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, cast

from repository.api.calls import COMPLETE, LOOK_UP, MAX_SECONDS, SEARCH, Call, Completions, Reply, Request
from repository.api.client import Client
from repository.api.shown import ShownCollector
from repository.errors import DeadlineError, NotFoundError
from repository.runtime.priority import WritePriority
from repository.search import coordinator
from repository.search.model import ExportedPage, Hit, SearchRequest
from repository.search.protocol import NodeSearcher
from repository.search.searcher import Searcher
from repository.search.snapshot import Snapshot
from repository.versions.model import HistoryRequest

WATCH_SECONDS = 0.1
"""How often a watch looks for new pages."""

_ANSWERS: dict[Call[Any, Any], Callable[[Sequence[NodeSearcher], Any], Any]] = {
    SEARCH: coordinator.search,
    COMPLETE: lambda nodes, request: Completions(coordinator.complete(nodes, request.query, request.limit, request)),
    LOOK_UP: lambda nodes, request: coordinator.look_up(nodes, request.url),
}


class LocalClient(Client):
    is_remote = False

    def __init__(
        self,
        snapshots: Callable[[], Sequence[Snapshot]],
        shown: ShownCollector | None = None,
        priority: WritePriority | None = None,
    ) -> None:
        self._snapshots, self._shown, self._priority = snapshots, shown, priority or WritePriority()

    def call(self, call: Call[Request, Reply], request: Request, timeout: float = MAX_SECONDS) -> Reply:
        check = deadline_check(time.monotonic() + timeout)
        return self._priority.in_turn(lambda: self._answer(call, request, check), timeout)

    def _answer(self, call: Call[Request, Reply], request: Request, check: Callable[[], None]) -> Reply:
        check()
        snapshots, public_only = self._snapshots(), self._public_only
        if isinstance(request, HistoryRequest):
            from repository.api.history import first_history, page_history

            return cast(
                Reply, first_history([page_history(each, request, public_only=public_only) for each in snapshots])
            )
        if isinstance(request, SearchRequest) and request.as_of:
            from repository.api.history import as_of, require_history

            snapshots = [
                past for each in snapshots if (past := as_of(each, request.as_of, check, public_only=public_only))
            ]
            require_history(bool(snapshots))
        reply: Reply = answer(cast("Call[Any, Reply]", call), [Searcher(each, check) for each in snapshots], request)
        if self._shown:
            self._shown.note(reply)
        return reply

    def arrivals(self, query: str) -> Iterator[list[Hit]]:
        from repository.search.watch import Watch  # A single search starts sooner without it.

        watch = Watch(query, self._snapshots())
        while True:
            yield []
            time.sleep(WATCH_SECONDS)
            yield from watch.advance(self._snapshots)

    def export(self, *, versions: bool = False) -> Iterator[ExportedPage]:
        from repository.api.history import export_versions
        from repository.search.export import ExportCursor, export

        cursor = ExportCursor(self._snapshots(), self._snapshots)
        return chain(export(cursor), export_versions(cursor) if versions else ())


def answer(call: Call[Request, Reply], nodes: Sequence[NodeSearcher], request: Request) -> Reply:
    reply: Reply | None = _ANSWERS[call](nodes, request)
    if reply is None:
        raise NotFoundError("the index has no page at that URL")
    return reply


def deadline_check(deadline: float) -> Callable[[], None]:
    """A function that raises once the monotonic clock has reached `deadline`."""

    def check() -> None:
        if time.monotonic() >= deadline:
            raise DeadlineError("the query did not finish before its deadline")

    return check
