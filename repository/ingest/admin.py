"""The operator's calls: the same code serves the Admin service, a directory and a cluster."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from google.protobuf.message import Message

from repository.access.blocks import make_block
from repository.errors import Error
from repository.index.catalog import Catalog
from repository.index.history import Event, Invalidation
from repository.index.pages import Change
from repository.ingest.catalog_changes import with_block, with_meaning, with_settings, without_block
from repository.ingest.curation import describe_curation, with_curation
from repository.ingest.index import Index
from repository.ingest.receiver import BatchReceiver
from repository.ingest.status import add_contacts, add_node, add_vectors, describe_catalog
from repository.rpc.v1 import ingest_pb2
from repository.rpc.v1.admin_pb2 import (
    CurateRequest,
    Curation,
    CurationRequest,
    Done,
    Meaning,
    RemoveRequest,
    RemoveResponse,
    ResendRequest,
    Status,
    StatusRequest,
)
from repository.runtime.wording import counted

log = logging.getLogger(__name__)


CatalogChange = Callable[[Catalog], Catalog]


class Admin(ABC):
    def remove(self, request: RemoveRequest) -> RemoveResponse:
        block = make_block(request.block.kind, request.block.pattern)
        pages = self._block(lambda catalog: with_block(catalog, block), erase=request.erase)
        log.info("blocked a %s, which removed %s", block.kind, counted(pages, "page"))
        return RemoveResponse(pages=pages)

    def lift(self, request: ingest_pb2.Block) -> Done:
        block = make_block(request.kind, request.pattern)
        self._update(lambda catalog: without_block(catalog, block), request)
        log.info("lifted the block on a %s", block.kind)
        return Done()

    def configure(self, settings: ingest_pb2.Settings) -> Done:
        self._update(lambda catalog: with_settings(catalog, settings), settings)
        return Done()

    def curation(self, _: CurationRequest) -> Curation:
        return describe_curation(self._catalog().curation)

    def curate(self, request: CurateRequest) -> Curation:
        self._update(lambda catalog: with_curation(catalog, request), request)
        log.info("changed the synonyms, pins or boosts")
        return self.curation(CurationRequest())

    def embed(self, request: Meaning) -> Done:
        self._update(lambda catalog: with_meaning(catalog, request), request)
        return Done()

    @abstractmethod
    def status(self, request: StatusRequest, /) -> Status: ...

    @abstractmethod
    def resend(self, request: ResendRequest) -> Done: ...

    @abstractmethod
    def _catalog(self) -> Catalog: ...

    @abstractmethod
    def _update(self, change: CatalogChange, request: Message, /) -> None: ...

    @abstractmethod
    def _block(self, change: CatalogChange, *, erase: bool) -> int:
        """Update the catalog, and return the number of pages that its blocks removed."""


class LocalAdmin(Admin):
    def __init__(self, index: Index, receiver: BatchReceiver | None = None) -> None:
        self._index, self._receiver = index, receiver

    def status(self, _: StatusRequest) -> Status:
        status = describe_catalog(self._index.catalog)
        status.merge_failure = self._index.merge_scheduler.failure
        for node in self._index.nodes:
            with node.lock:
                add_node(status, node.pages, node.history)
        status.meaning_failure = self._index.embedder.failure
        add_vectors(status, self._index.vectors, self._index.snapshots())
        if self._receiver:
            add_contacts(status, self._receiver.contacts.copy())
        return status

    def embed(self, request: Meaning) -> Done:
        """A model that cannot be fetched or run changes nothing."""
        if not request.HasField("model"):
            return super().embed(request)
        with_meaning(self._index.catalog, request)
        self._index.embedder.switch(request.model, partial(super().embed, request))
        return Done()

    def embed_missing(self, threads: int, progress: Callable[[int], object]) -> None:
        self._index.embedder.catch_up(threads, progress)

    def _catalog(self) -> Catalog:
        return self._index.catalog

    def _update(self, change: CatalogChange, _: Message) -> None:
        self._index.change_blocks(change)

    def _block(self, change: CatalogChange, *, erase: bool) -> int:
        pages = self._index.change_blocks(change)
        self._index.finish_removal(erasing=erase)
        return pages

    def resend(self, request: ResendRequest) -> Done:
        for number, networks in networks_by_node(self._index.catalog, request.network).items():
            invalidations = [Invalidation(network, everything=True) for network in networks]
            self._index.nodes[number].commit(Change(), Event(invalidations=invalidations))
        return Done()


def networks_by_node(catalog: Catalog, only: str = "") -> dict[int, list[str]]:
    if only and only not in catalog.networks:
        raise Error(f"the index has no network {only}")
    found: dict[int, list[str]] = {}
    for network in [only] if only else sorted(catalog.networks):
        found.setdefault(catalog.networks[network], []).append(network)
    return found
