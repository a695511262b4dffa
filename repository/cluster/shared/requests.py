"""The requests that a replica answers. Each names the type of its reply. None of them is stored."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

from repository.cluster.shared.entries import EntryResult, MessageId
from repository.cluster.transport.encoding import decode_plan, decode_query
from repository.cluster.transport.rpc import RpcRequest
from repository.report.gather import PartialReport
from repository.report.model import ReportRequest
from repository.search.candidate import Candidate
from repository.search.model import ExportedPage, Hit, PageInfo
from repository.search.parse.syntax import Phrase, Variant, Word
from repository.search.protocol import Matches, NodeSearcher, Selected, Statistics
from repository.versions.model import HistoryRequest, PageHistory

LEASE_SECONDS = 10.0
"""How long after it last caught up with the log a replica may be searched, on its own word."""

_Reply = TypeVar("_Reply")
EntryStatus = EntryResult | Literal["pending", "unknown"]


class CheckReady(RpcRequest[None]):
    """Fails unless the replica is applying entries."""


class AwaitEntry(RpcRequest[EntryStatus]):
    """The reply is "unknown" if the replica is past that message but has no result for it."""

    message_id: MessageId


class PollReceipt(RpcRequest[bytes]):
    """A delivery without batches, which needs no entry in the log."""

    delivery: bytes
    name: str
    sites: tuple[str, ...]


class NoteShown(RpcRequest[None]):
    """The keys of pages that a front end has shown in results."""

    keys: list[int]


class AppliedEntry(NamedTuple):
    sequence: int
    digest: bytes
    applied_at: int


class Progress(NamedTuple):
    generation: tuple[int, int]
    last: AppliedEntry
    erased_by: bytes
    needed: int
    """The first message that the replica would read after a restart."""
    is_running: bool


class GetProgress(RpcRequest[tuple[Progress, bool]]):
    """The reply also says whether the two replicas have applied different entries."""

    own: Progress


class GetDigests(RpcRequest[list[AppliedEntry]]):
    pass


class Introduce(RpcRequest[None]):
    """From a replica that is about to be listed in the layout."""

    name: str


class RequestSnapshot(RpcRequest[None]):
    """Take a snapshot soon, and make room for it if need be. The damaged files are uploaded again."""

    damaged: list[str]


class Compact(RpcRequest[None]):
    """Replace the snapshot by one that has this entry, and trim the log up to it."""

    through: int


class GetStatus(RpcRequest[bytes]):
    through: int | None


class GetReport(RpcRequest[PartialReport]):
    now: int
    report: ReportRequest


class OpenedSession(NamedTuple):
    replica: str
    is_current: bool
    """Whether it has every entry up to `through`. The next six fields matter only if it has not."""
    is_in_touch: bool
    is_sound: bool
    confirmed_ago: float
    """The seconds since it last had every entry, or infinity."""
    remembers_for: float
    """The seconds for which it has kept all that it acknowledged. Infinity, unless a new disk is still being filled."""
    progress: tuple[tuple[int, int], int]
    replicas: list[str]
    """All that it has heard of, of any node."""
    audience: str = ""
    time: int = 0
    catalog_version: int = 0


class OpenSession(RpcRequest[OpenedSession]):
    """Pin a snapshot for one query. It has every entry up to `through`, if the replica can catch up soon."""

    session: bytes
    through: int | None
    seconds: float


class ExtendSession(RpcRequest[None]):
    session: bytes


class ReadPages(RpcRequest[list[ExportedPage]]):
    """The next pages of the session's snapshot, as they are now, or none at its end."""

    session: bytes
    now: int
    versions: bool = False


class ReadHistory(RpcRequest[PageHistory | None]):
    session: bytes
    request: HistoryRequest
    public_only: bool


class SearchAsOf(RpcRequest[bool]):
    """From now on, the session searches the past. The reply is whether the node has history for this caller."""

    session: bytes
    when: str
    public_only: bool


class NewHits(NamedTuple):
    audience: str
    hits: list[Hit]


class ReadHits(RpcRequest[NewHits]):
    """The next matches that have come since the session was opened."""

    session: bytes
    query: str
    wait: bool


class CloseSession(RpcRequest[None]):
    session: bytes


class NodeQuery(RpcRequest[_Reply]):
    """A call of a `NodeSearcher` method within a session. Each method but `top_hits` has one subclass."""

    session: bytes

    def run(self, node: NodeSearcher) -> _Reply:
        raise NotImplementedError


class GetStatistics(NodeQuery[Statistics]):
    words: Sequence[Word]

    def run(self, node: NodeSearcher) -> Statistics:
        return node.statistics(self.words)


class GetTop(NodeQuery[Matches]):
    plan: bytes
    depth: int
    facets: bool

    def run(self, node: NodeSearcher) -> Matches:
        return node.top(decode_plan(self.plan), self.depth, self.facets, 0)


class GetWeights(NodeQuery[list[float]]):
    plan: bytes
    pages: Sequence[Candidate]

    def run(self, node: NodeSearcher) -> list[float]:
        return node.weigh(decode_plan(self.plan), self.pages)


class GetHits(NodeQuery[list[Hit]]):
    plan: bytes
    pages: Sequence[Candidate]
    snippets: bool
    explain: bool

    def run(self, node: NodeSearcher) -> list[Hit]:
        return node.hits(decode_plan(self.plan), self.pages, self.snippets, self.explain)


class GetTermCounts(NodeQuery[list[dict[str, int]]]):
    pages: Sequence[Candidate]

    def run(self, node: NodeSearcher) -> list[dict[str, int]]:
        return node.term_counts(self.pages)


class GetCompletions(NodeQuery[set[str]]):
    prefix: str
    count: int

    def run(self, node: NodeSearcher) -> set[str]:
        return node.completions(self.prefix, self.count)


class MayHavePhrases(NodeQuery[list[bool]]):
    phrases: Sequence[Phrase]

    def run(self, node: NodeSearcher) -> list[bool]:
        return node.may_have_phrases(self.phrases)


class GetRespellings(NodeQuery[dict[str, int]]):
    term: str

    def run(self, node: NodeSearcher) -> dict[str, int]:
        return node.respellings(self.term)


class GetVariants(NodeQuery[list[set[Variant]]]):
    terms: Sequence[str]
    in_names: bool

    def run(self, node: NodeSearcher) -> list[set[Variant]]:
        return node.variants(self.terms, self.in_names)


class GetOptionVotes(NodeQuery[list[int]]):
    pairs: Sequence[tuple[str, str]]

    def run(self, node: NodeSearcher) -> list[int]:
        return node.option_votes(self.pairs)


class GetNeighbours(NodeQuery[dict[int, float]]):
    texts: Sequence[str]
    binding: bytes
    count: int
    keys: Sequence[int]

    def run(self, node: NodeSearcher) -> dict[int, float]:
        return node.neighbours(self.texts, decode_query(self.binding), self.count, self.keys)


class GetSelected(NodeQuery[list[Selected]]):
    plan: bytes
    binding: bytes
    keys: Sequence[int]

    def run(self, node: NodeSearcher) -> list[Selected]:
        return node.select(decode_plan(self.plan), decode_query(self.binding), self.keys, 0)


class GetPage(NodeQuery[PageInfo | None]):
    key: int

    def run(self, node: NodeSearcher) -> PageInfo | None:
        return node.page(self.key)
