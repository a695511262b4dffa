"""A replica's answers to the requests in `repository.cluster.shared.requests`."""

import asyncio
import math
import time
from typing import Any

from repository.access.grants import Grant
from repository.api.calls import MAX_SECONDS
from repository.api.history import page_history
from repository.api.local_client import WATCH_SECONDS
from repository.cluster.replica.follower import Follower
from repository.cluster.replica.sessions import Sessions
from repository.cluster.replica.snapshotter import Snapshotter
from repository.cluster.shared import requests
from repository.cluster.transport.rpc import Handler
from repository.errors import UnavailableError
from repository.index.arrival import read_clock
from repository.report.gather import PartialReport, partial_report_on_index
from repository.rpc.v1.admin_pb2 import Status, StatusRequest
from repository.rpc.v1.ingest_pb2 import Delivery
from repository.search.model import ExportedPage
from repository.search.snapshot import Snapshot
from repository.versions.model import PageHistory

CATCH_UP_SECONDS = 0.3
"""How long a query waits for entries that are not yet applied, before it says that it is behind."""
RESULT_SECONDS = 1.0
RECEIPT_SECONDS = 5.0
LONG_POLL_SECONDS = 2.0
EXPIRE_SECONDS = 1.0


class RequestHandlers:
    def __init__(self, follower: Follower, snapshotter: Snapshotter) -> None:
        self._follower, self._snapshotter = follower, snapshotter
        self._sessions = Sessions()

    def by_type(self) -> dict[type, Handler]:
        return {
            requests.CheckReady: self._check_ready,
            requests.AwaitEntry: self._await_entry,
            requests.PollReceipt: self._receipt,
            requests.NoteShown: self._note_shown,
            requests.GetProgress: self._progress,
            requests.GetDigests: self._digests,
            requests.Introduce: self._note_newcomer,
            requests.RequestSnapshot: self._request_snapshot,
            requests.Compact: lambda request: self._snapshotter.compact(request.through),
            requests.GetStatus: self._status,
            requests.GetReport: self._report,
            requests.OpenSession: self._open,
            requests.ExtendSession: self._extend,
            requests.ReadPages: self._read_pages,
            requests.ReadHistory: self._read_history,
            requests.SearchAsOf: self._search_as_of,
            requests.ReadHits: self._read_hits,
            requests.CloseSession: self._close,
            **dict.fromkeys(requests.NodeQuery.__subclasses__(), self._query),
        }

    async def expire_sessions(self) -> None:
        while True:
            await asyncio.sleep(EXPIRE_SECONDS)
            self._sessions.expire()

    async def _open(self, request: requests.OpenSession) -> requests.OpenedSession:
        follower = self._follower
        is_current = request.through is not None and await follower.reach(request.through, CATCH_UP_SECONDS)
        progress, now = follower.progress(), time.monotonic()
        opened = requests.OpenedSession(
            follower.peers.own_name,
            is_current=False,
            is_in_touch=False,
            is_sound=False,
            confirmed_ago=math.inf,
            # While one index is swapped for another, its progress is not known.
            remembers_for=now - follower.remembers_since if follower.has_index or not progress.last.sequence else 0.0,
            progress=(progress.generation, progress.last.sequence),
            replicas=[] if is_current else follower.peers.all_replicas(),
        )
        if not follower.has_index:  # It cannot be searched, but its peers need its word that it is not further on.
            return opened
        replica = follower.replica
        (snapshot,) = replica.index.snapshots()
        self._sessions.open(request.session, snapshot, min(request.seconds, MAX_SECONDS))
        return opened._replace(
            is_current=is_current,
            is_in_touch=follower.is_in_touch,
            is_sound=follower.is_sound,
            confirmed_ago=now - follower.confirmed_at,
            audience=replica.index.catalog.audience,
            time=snapshot.time,
            catalog_version=replica.state.catalog_version,
        )

    async def _query(self, query: requests.NodeQuery[Any]) -> object:
        return await asyncio.to_thread(query.run, self._sessions[query.session].searcher)

    async def _extend(self, request: requests.ExtendSession) -> None:
        self._sessions[request.session].deadline = time.monotonic() + MAX_SECONDS

    async def _read_pages(self, request: requests.ReadPages) -> list[ExportedPage]:
        session = self._sessions[request.session]
        pages = await asyncio.to_thread(session.next_pages, request.now, request.versions, self._latest)
        self._check_in_touch()  # Or else it may have missed a takedown.
        return pages

    async def _read_history(self, request: requests.ReadHistory) -> PageHistory | None:
        snapshot = self._sessions[request.session].snapshot
        return await asyncio.to_thread(page_history, snapshot, request.request, public_only=request.public_only)

    async def _search_as_of(self, request: requests.SearchAsOf) -> bool:
        return await asyncio.to_thread(self._sessions[request.session].search_as_of, request.when, request.public_only)

    async def _read_hits(self, request: requests.ReadHits) -> requests.NewHits:
        end = time.monotonic() + request.wait * LONG_POLL_SECONDS
        while True:
            session, replica = self._sessions[request.session], self._follower.replica
            hits = await asyncio.to_thread(session.next_hits, request.query, self._latest)
            if not hits and time.monotonic() < end:
                await asyncio.sleep(WATCH_SECONDS)
                continue
            self._check_in_touch()
            return requests.NewHits(replica.index.catalog.audience, hits)

    async def _close(self, request: requests.CloseSession) -> None:
        self._sessions.close(request.session)

    def _latest(self) -> list[Snapshot]:
        return [self._follower.replica.node.pages.snapshot()]

    def _check_in_touch(self) -> None:
        if not self._follower.is_in_touch:
            raise UnavailableError(self._follower.trouble)

    async def _receipt(self, request: requests.PollReceipt) -> bytes:
        self._check_in_touch()  # So that an idle gateway moves on, and hears of new blocks.
        grant = Grant(request.name, frozenset(), sites=request.sites)
        arguments = Delivery.FromString(request.delivery), grant, None, read_clock()
        receipt = await asyncio.to_thread(self._follower.replica.receiver.store, *arguments)
        if receipt.forget_everything or receipt.HasField("inventory"):
            # The bookmark may merely be from a replica that is further on, and an inventory must lack no page.
            if not await self._follower.reach(await self._follower.log.end(), RECEIPT_SECONDS):
                raise UnavailableError("it is behind")
            receipt = await asyncio.to_thread(self._follower.replica.receiver.store, *arguments)
        return receipt.SerializeToString()

    async def _note_shown(self, request: requests.NoteShown) -> None:
        self._follower.replica.index.shown.add(request.keys)

    async def _check_ready(self, request: object) -> None:
        if self._follower.replica and self._follower.failure:
            raise UnavailableError(self._follower.failure)
        if self._follower.is_outranked:
            raise UnavailableError(self._follower.trouble)

    async def _await_entry(self, request: requests.AwaitEntry) -> requests.EntryStatus:
        await self._check_ready(request)
        has_passed = await self._follower.reach(request.message_id.sequence, RESULT_SECONDS)
        if result := self._follower.results.get(request.message_id.entry):
            return result
        if not has_passed and self._follower.delay:
            raise UnavailableError(self._follower.delay)
        return "unknown" if has_passed else "pending"

    async def _progress(self, request: requests.GetProgress) -> tuple[requests.Progress, bool]:
        return self._follower.progress(), self._follower.differs_from(request.own)

    async def _digests(self, _: requests.GetDigests) -> list[requests.AppliedEntry]:
        return self._follower.history.entries

    async def _note_newcomer(self, request: requests.Introduce) -> None:
        self._follower.peers.note_newcomer(request.name)

    async def _request_snapshot(self, request: requests.RequestSnapshot) -> None:
        self._snapshotter.request(request.damaged)

    async def _report(self, request: requests.GetReport) -> PartialReport:
        index = self._follower.replica.index
        return await asyncio.to_thread(partial_report_on_index, index, request.now, request.report)

    async def _status(self, request: requests.GetStatus) -> bytes:
        await self._follower.reach(request.through or 0, CATCH_UP_SECONDS)
        try:
            status = await asyncio.to_thread(self._follower.replica.admin.status, StatusRequest())
            failure = self._follower.trouble or self._snapshotter.failure
        except UnavailableError as error:
            status, failure = Status(), str(error)
        status.replicas.add(
            up=True,
            lag=None if request.through is None else max(request.through - self._follower.through, 0),
            pages=sum(node.pages for node in status.nodes),
            snapshot_at=self._snapshotter.snapshot_at,
            failure=failure,
        )
        return status.SerializeToString()
