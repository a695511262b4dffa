"""Running a query over nodes that are other processes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

from repository.api.calls import MAX_SECONDS, Call, Completions, Reply, Request
from repository.api.client import Client
from repository.api.history import first_history, require_history
from repository.api.local_client import answer
from repository.api.shown import ShownCollector
from repository.cluster.front import feeds
from repository.cluster.front.router import RECONNECT_SECONDS, NodeRouter
from repository.cluster.front.sessions import QuerySession, ReplicaFailedError
from repository.cluster.shared import requests
from repository.cluster.transport.encoding import encode_plan, encode_query
from repository.cluster.transport.tasks import retry
from repository.errors import NotFoundError, UnavailableError
from repository.search.candidate import Candidate
from repository.search.model import ExportedPage, Hit, PageInfo, Results, SearchRequest
from repository.search.parse.syntax import Phrase, Query, Variant, Word
from repository.search.protocol import Matches, QueryPlan, ResultPage, Selected, Statistics
from repository.versions.model import HistoryRequest

MAX_TRIES = 4

_T = TypeVar("_T")


class RemoteNode:
    """A `NodeSearcher` on a replica."""

    def __init__(self, session: QuerySession, number: int) -> None:
        self._session, self._id, self._number = session, session.id, number
        self.settings = session.settings

    def statistics(self, words: Sequence[Word]) -> Statistics:
        return self._session.ask_all(self._number, requests.GetStatistics(self._id, list(words)))

    def top(self, plan: QueryPlan, depth: int, facets: bool, node: int) -> Matches:
        matches = self._session.ask_all(self._number, requests.GetTop(self._id, encode_plan(plan), depth, facets))
        for candidate in matches.candidates:
            candidate.node = node
        return matches

    def top_hits(self, plan: QueryPlan, depth: int, request: SearchRequest) -> tuple[Matches, ResultPage | None]:
        return self.top(plan, depth, request.facets, 0), None

    def weigh(self, plan: QueryPlan, pages: Sequence[Candidate]) -> list[float]:
        return self._session.ask_one(self._number, requests.GetWeights(self._id, encode_plan(plan), pages))

    def hits(self, plan: QueryPlan, pages: Sequence[Candidate], snippets: bool, explain: bool) -> list[Hit]:
        query = requests.GetHits(self._id, encode_plan(plan), pages, snippets, explain)
        return self._session.ask_one(self._number, query)

    def term_counts(self, pages: Sequence[Candidate]) -> list[dict[str, int]]:
        return self._session.ask_one(self._number, requests.GetTermCounts(self._id, pages))

    def completions(self, prefix: str, count: int) -> set[str]:
        return self._session.ask_all(self._number, requests.GetCompletions(self._id, prefix, count))

    def may_have_phrases(self, phrases: Sequence[Phrase]) -> list[bool]:
        return self._session.ask_all(self._number, requests.MayHavePhrases(self._id, phrases))

    def respellings(self, term: str) -> dict[str, int]:
        return self._session.ask_all(self._number, requests.GetRespellings(self._id, term))

    def variants(self, terms: Sequence[str], in_names: bool) -> list[set[Variant]]:
        return self._session.ask_all(self._number, requests.GetVariants(self._id, list(terms), in_names))

    def option_votes(self, pairs: Sequence[tuple[str, str]]) -> list[int]:
        return self._session.ask_all(self._number, requests.GetOptionVotes(self._id, pairs))

    def neighbours(
        self, texts: Sequence[str], binding: Query | None, count: int, keys: Sequence[int]
    ) -> dict[int, float]:
        return self._session.ask_all(
            self._number, requests.GetNeighbours(self._id, texts, encode_query(binding), count, keys)
        )

    def select(self, plan: QueryPlan, binding: Query | None, keys: Sequence[int], node: int) -> list[Selected]:
        query = requests.GetSelected(self._id, encode_plan(plan), encode_query(binding), keys)
        selected = self._session.ask_all(self._number, query)
        for each in selected:
            each.page.node = node
        return selected

    def page(self, key: int) -> PageInfo | None:
        return self._session.ask_all(self._number, requests.GetPage(self._id, key))


class ClusterClient(Client):
    """`check_audience` is called with each replica's audience before that replica is searched."""

    def __init__(self, router: NodeRouter, check_audience: Callable[[str], None]) -> None:
        self._router, self._check_audience = router, check_audience
        self._shown = ShownCollector(self._report_shown)

    def call(self, call: Call[Request, Reply], request: Request, timeout: float = MAX_SECONDS) -> Reply:
        def work(session: QuerySession) -> Reply:
            try:
                reply = cast(Reply, self._answer(session, call, request))
            except NotFoundError:
                if session.partial or session.behind:
                    raise UnavailableError("the page was not found, but a node is down or behind") from None
                raise
            if isinstance(reply, Results | Completions):
                reply.partial, reply.behind = session.partial, session.behind
            elif session.behind:  # This reply cannot say so, and its page may have been removed since.
                raise UnavailableError("a node is behind, so the page may be out of date")
            self._shown.note(reply)
            return reply

        return self.in_session(work, timeout)

    def _answer(self, session: QuerySession, call: Call[Any, Any], request: object) -> object:
        if isinstance(request, HistoryRequest):
            return first_history(
                session.run(session.gather(requests.ReadHistory(session.id, request, self._public_only)))
            )
        if isinstance(request, SearchRequest) and request.as_of:
            going_back = requests.SearchAsOf(session.id, request.as_of, self._public_only)
            require_history(any(session.run(session.gather(going_back))) or session.partial)
            session.settings = None
        return answer(call, [RemoteNode(session, number) for number in range(len(session.opened))], request)

    def export(self, *, versions: bool = False) -> Iterator[ExportedPage]:
        with self._lasting_session() as session:
            yield from feeds.exported_pages(session, versions)

    def arrivals(self, query: str) -> Iterator[list[Hit]]:
        with self._lasting_session() as session:
            yield from feeds.arrivals(session, query, self._check_audience)

    def _report_shown(self, keys: list[int]) -> None:
        """To every replica, since any of them may answer a gateway."""
        router = self._router
        if router.bus.connection.is_connected:
            router.bus.post(router.replicas.tell(router.layout.latest.replicas, requests.NoteShown(keys)))

    def in_session(self, work: Callable[[QuerySession], _T], timeout: float = MAX_SECONDS) -> _T:
        """If a replica fails on the way, start again without it."""
        deadline, failed = time.monotonic() + timeout, set[str]()
        while True:
            try:
                with self._session(deadline, failed) as session:
                    return work(session)
            except ReplicaFailedError as error:
                failed.add(error.name)
                if len(failed) >= MAX_TRIES:
                    raise

    @contextmanager
    def _session(self, deadline: float, failed: set[str]) -> Iterator[QuerySession]:
        session = QuerySession(self._router, deadline)
        try:
            session.run(retry(partial(session.open, failed), RECONNECT_SECONDS))
            for opened in session.opened:
                self._check_audience(opened.audience)
            yield session
        finally:
            self._router.bus.post(session.close())

    @contextmanager
    def _lasting_session(self) -> Iterator[QuerySession]:
        """A stream of pages has no place to say that it lacks some."""
        with self._session(time.monotonic() + MAX_SECONDS, set()) as session:
            if session.partial or session.behind:
                raise UnavailableError("this needs every node, and one is down or behind")
            session.keep_open()
            yield session
