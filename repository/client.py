"""What `repository.connect` returns."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from repository.call_errors import DeadlineError, NotFoundError
from repository.calls import (
    COMPLETE,
    LOOK_UP,
    MAX_SECONDS,
    SEARCH,
    Call,
    CompleteRequest,
    LookUpRequest,
    Reply,
    Request,
)
from repository.query.model import PageInfo, Results, SearchRequest, Sort

if TYPE_CHECKING:
    from repository.query.snapshot import Snapshot


class Client(ABC):
    """Each call sees every batch that was acknowledged before it. Any thread may use a client.

    A request past the limits raises `QueryError`, and one that outlasts its `timeout`, in seconds, `DeadlineError`.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(
        self,
        query: str,
        limit: int = 10,
        offset: int = 0,
        sort: Sort = "relevance",
        *,
        timeout: float = MAX_SECONDS,
        **flags: bool,
    ) -> Results:
        """`flags` are the other fields of `SearchRequest`: snippets, facets, explain and collapse."""
        return self.call(SEARCH, SearchRequest(query, limit, offset, sort, **flags), timeout)

    def complete(self, query: str, limit: int = 10, *, timeout: float = MAX_SECONDS) -> list[str]:
        """Whole queries that finish the last word of `query`."""
        return self.call(COMPLETE, CompleteRequest(query, limit), timeout).queries

    def look_up(self, url: str, *, timeout: float = MAX_SECONDS) -> PageInfo | None:
        """A page's text, visits and incoming links, or None if it is not in the index."""
        try:
            return self.call(LOOK_UP, LookUpRequest(url), timeout)
        except NotFoundError:
            return None

    @abstractmethod
    def call(self, call: Call[Request, Reply], request: Request, timeout: float = MAX_SECONDS) -> Reply: ...

    @abstractmethod
    def close(self) -> None: ...


class LocalClient(Client):
    def __init__(self, snapshots: Callable[[], Sequence[Snapshot]]) -> None:
        from repository.query.searcher import Searcher

        self._snapshots, self._searcher = snapshots, Searcher

    def call(self, call: Call[Request, Reply], request: Request, timeout: float = MAX_SECONDS) -> Reply:
        deadline = time.monotonic() + timeout

        def check() -> None:
            if time.monotonic() >= deadline:
                raise DeadlineError("the query did not finish before its deadline")

        check()
        return call.answer([self._searcher(snapshot, check) for snapshot in self._snapshots()], request)

    def close(self) -> None:
        """The files are unmapped when the last reference goes."""
