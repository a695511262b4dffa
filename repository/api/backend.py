"""What the gRPC and HTTP servers stand in front of: an index on this machine, or a cluster."""

from collections import Counter
from typing import Protocol

from repository.access.grants import Grant
from repository.api.client import Client
from repository.api.local_client import LocalClient
from repository.api.questions import QuestionBoard
from repository.api.shown import ShownCollector
from repository.errors import Error
from repository.ingest.admin import Admin, LocalAdmin
from repository.ingest.index import Index
from repository.ingest.receiver import BatchReceiver
from repository.report.gather import report_on_index
from repository.report.model import Report, ReportRequest
from repository.rpc.v1.ingest_pb2 import Delivery, Receipt


class Backend(Protocol):
    """Any thread may use it."""

    @property
    def client(self) -> Client: ...

    @property
    def admin(self) -> Admin: ...

    @property
    def questions(self) -> QuestionBoard: ...

    @property
    def audience(self) -> str: ...

    def deliver(self, delivery: Delivery, grant: Grant) -> Receipt: ...

    def report(self, request: ReportRequest) -> Report: ...

    def counts(self) -> Counter[str] | None:
        """What this process has stored and merged, if it does either."""

    def interrupt(self) -> None:
        """End whatever calls are waiting for, since the server is stopping."""


class LocalBackend:
    """`exposed` says that the index is offered off loopback."""

    def __init__(self, index: Index, *, exposed: bool = False) -> None:
        check_exposable(str(index.root.path), index.catalog.audience, exposed=exposed)
        self._index = index
        self._receiver = BatchReceiver(index, accept_trial=not exposed)
        self.client = LocalClient(index.snapshots, ShownCollector(index.shown.add), index.priority)
        self.admin = LocalAdmin(index, self._receiver)
        self.questions = QuestionBoard()

    @property
    def audience(self) -> str:
        return self._index.catalog.audience

    def deliver(self, delivery: Delivery, grant: Grant) -> Receipt:
        return self.questions.exchange(delivery, grant, self._receiver.deliver)

    def report(self, request: ReportRequest) -> Report:
        return report_on_index(self._index, request)

    def counts(self) -> Counter[str]:
        return self._receiver.counts.copy() + Counter(merges=self._index.merge_scheduler.merges)

    def interrupt(self) -> None:
        # A batch or an erasure may be waiting for a merge.
        self._index.merge_scheduler.stop()


def check_exposable(name: str, audience: str, *, exposed: bool) -> None:
    if exposed and audience == "trial":
        raise Error(f"{name} is a trial index, which may hold private pages: serve it on loopback only")
