"""What `repository.connect` returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from repository.query import coordinator
from repository.query.model import Results, SearchRequest, Sort
from repository.query.searcher import Searcher
from repository.query.snapshot import Snapshot


class Client(ABC):
    """Each call sees every batch that was acknowledged before it. Any thread may use a client."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(self, query: str, limit: int = 10, offset: int = 0, sort: Sort = "relevance", **flags: bool) -> Results:
        """`flags` are the other fields of `SearchRequest`."""
        return self.answer(SearchRequest(query, limit, offset, sort, **flags))

    @abstractmethod
    def answer(self, request: SearchRequest) -> Results: ...

    @abstractmethod
    def close(self) -> None: ...


class LocalClient(Client):
    def __init__(self, snapshots: Callable[[], Sequence[Snapshot]]) -> None:
        self._snapshots = snapshots

    def answer(self, request: SearchRequest) -> Results:
        return coordinator.search(self._searchers(), request)

    def close(self) -> None:
        """The files are unmapped when the last reference goes."""

    def _searchers(self) -> list[Searcher]:
        return [Searcher(snapshot) for snapshot in self._snapshots()]
