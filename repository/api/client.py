"""What `repository.connect` returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from itertools import chain
from typing import Any, Self

from repository.api import calls
from repository.api.calls import MAX_SECONDS, Call, Reply, Request
from repository.errors import NotFoundError
from repository.search.model import ExportedPage, Hit, PageInfo, Results, SearchRequest, Sort
from repository.versions.model import HistoryRequest, PageHistory


class Client(ABC):
    """Each call sees every batch that was acknowledged before it. Any thread may use a client.

    A request past the limits raises `QueryError`, and one that outlasts its `timeout`, in seconds, `DeadlineError`.
    """

    is_remote = True
    """Whether a call waits for another process."""
    _public_only = False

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
        **options: Any,
    ) -> Results:
        """`options` are the other fields of `SearchRequest`, such as `facets`, and those of `Filters`."""
        return self.call(calls.SEARCH, SearchRequest(query, limit, offset, sort, **options), timeout)

    def complete(self, query: str, limit: int = 10, *, timeout: float = MAX_SECONDS, **filters: str) -> list[str]:
        """Whole queries that finish the last word of `query`."""
        return self.call(calls.COMPLETE, calls.CompleteRequest(query, limit, **filters), timeout).queries

    def look_up(self, url: str, *, timeout: float = MAX_SECONDS) -> PageInfo | None:
        """A page's text, visits and incoming links, or None if it is not in the index."""
        try:
            return self.call(calls.LOOK_UP, calls.LookUpRequest(url), timeout)
        except NotFoundError:
            return None

    def history(self, url: str, old: str = "", new: str = "", *, timeout: float = MAX_SECONDS) -> PageHistory:
        """A page's versions, and what changed between those of two dates or times. It may raise `NotFoundError`."""
        return self.call(calls.HISTORY, HistoryRequest(url, old, new), timeout)

    def for_searchers(self) -> Self:
        """For a server's callers who lack the admin right: a client that reads only public history."""
        client = copy(self)
        client._public_only = True
        return client

    def watch(self, query: str) -> Iterator[Hit]:
        """Each page that is indexed from now on and has all that `query` asks for, as it comes. It never ends."""
        arrivals = self.arrivals(query)
        next(arrivals)
        return chain.from_iterable(arrivals)

    def arrivals(self, query: str) -> Iterator[list[Hit]]:
        """The hits of `watch` in groups, which may be empty. An empty first group says that the watch has begun."""
        raise NotImplementedError

    def export(self, *, versions: bool = False) -> Iterator[ExportedPage]:
        """Every page that the index has now and still has when its turn comes. With `versions`, replaced ones too."""
        raise NotImplementedError

    @abstractmethod
    def call(self, call: Call[Request, Reply], request: Request, timeout: float = MAX_SECONDS) -> Reply: ...

    def close(self) -> None:  # noqa: B027
        """Only a connection needs closing. Files are unmapped when the last reference goes."""
