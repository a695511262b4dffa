"""The operator's calls: the same code serves the Admin service and a directory."""

import logging
from dataclasses import replace

from repository.access.blocks import Block, make_block
from repository.errors import Error
from repository.ingest.index import Index
from repository.ingest.receiver import Receiver
from repository.ingest.removal import erase
from repository.ingest.status import add_contacts, add_node, describe_catalog
from repository.node.history import Event, Notice
from repository.node.pages import Change
from repository.rpc.v1 import ingest_pb2
from repository.rpc.v1.admin_pb2 import Done, RemoveRequest, RemoveResponse, ResendRequest, Status, StatusRequest

MAX_BLOCKS = 10_000
MAX_DEADLINE_SECONDS = 86_400
DELIVERY_MODES = ("dribble", "batch", "adaptive")

log = logging.getLogger(__name__)


class Admin:
    def __init__(self, index: Index, receiver: Receiver | None = None) -> None:
        self._index, self._receiver = index, receiver

    def status(self, _: StatusRequest) -> Status:
        status = describe_catalog(self._index.catalog)
        status.merge_failure = self._index.upkeep.failure
        for node in self._index.nodes:
            with node.lock:
                add_node(status, node.pages, node.history)
        if self._receiver:
            add_contacts(status, self._receiver.contacts.copy())
        return status

    def remove(self, request: RemoveRequest) -> RemoveResponse:
        block = make_block(request.block.kind, request.block.pattern)

        def with_block(blocks: set[Block]) -> set[Block]:
            if block not in blocks and len(blocks) >= MAX_BLOCKS:
                raise Error(f"there are {MAX_BLOCKS} blocks already: replace some with a prefix")
            return blocks | {block}

        pages = self._index.change_blocks(with_block)
        log.info("blocked a %s, which removed %d pages", block.kind, pages)
        for node in self._index.nodes:
            # The words of a removed page's links are in the link index too.
            if request.erase:
                erase(node, self._index.blocks, self._index.upkeep)
                self._index.linker.build(node)
                node.storage.sync()
            else:
                self._index.linker.settle(node)
        return RemoveResponse(pages=pages)

    def lift(self, request: ingest_pb2.Block) -> Done:
        block = make_block(request.kind, request.pattern)

        def without_block(blocks: set[Block]) -> set[Block]:
            if block not in blocks:
                raise Error(f"there is no block on the {block.kind} {block.pattern}")
            return blocks - {block}

        self._index.change_blocks(without_block)
        log.info("lifted the block on a %s", block.kind)
        return Done()

    def configure(self, settings: ingest_pb2.Settings) -> Done:
        mode, deadline = settings.delivery_mode, settings.deadline_seconds
        if mode not in ("", *DELIVERY_MODES) or deadline > MAX_DEADLINE_SECONDS:
            raise Error(f"the mode is one of {', '.join(DELIVERY_MODES)}, and the deadline at most a day")
        self._index.amend(lambda catalog: replace(catalog, delivery_mode=mode, deadline_seconds=deadline))
        return Done()

    def resend(self, request: ResendRequest) -> Done:
        for network in [request.network] if request.network else self._index.catalog.networks:
            node = self._index.node_of(network)
            if not node:
                raise Error(f"the index has no network {network}")
            node.commit(Change(), Event(notices=[Notice(network, everything=True)]))
        return Done()
