"""An index that is open for writing."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from repository.access.blocks import Blocks
from repository.errors import Error
from repository.index.catalog import (
    CATALOG,
    MAX_NODES,
    Catalog,
    has_segments,
    node_storage,
    read_catalog,
    write_catalog,
)
from repository.index.embedder import Embedder
from repository.index.files import IndexDamageError, advising_repair
from repository.index.history import Event
from repository.index.link_indexer import LinkIndexer
from repository.index.merge_scheduler import MAX_SEGMENTS_AT_CLOSE, MergeScheduler
from repository.index.pages import NO_LINKS, Change
from repository.index.reserve import Reserve, is_disk_full
from repository.index.shown_file import ShownFile
from repository.index.storage import Disk
from repository.index.vector_access import VectorAccess
from repository.index.writer import NodeWriter
from repository.ingest.removal import enforce, erase, unenforced
from repository.ingest.shown import ShownLog
from repository.runtime.locks import lock_directory
from repository.runtime.priority import WritePriority
from repository.runtime.wording import size
from repository.search.snapshot import Snapshot

STAGING = "restoring"
"""Where a restore puts its result together."""
RELINKED_SHARE = 0.25
"""Of a node's pages. A smaller removal leaves ranks as they are until the next build."""

log = logging.getLogger(__name__)


class Index:
    """The catalog and the nodes. Any thread may use it. `open_index` also starts its background work."""

    def __init__(self, root: Disk, nodes: int | None = None, reserve: Reserve | None = None) -> None:
        self.root, self.reserve = root, reserve or Reserve()
        self.catalog = _prepare(root, nodes)
        self.blocks = Blocks(self.catalog.blocks)
        self._catalog_bytes = len(root.read(CATALOG))
        self.nodes = [NodeWriter(node_storage(root, number)) for number in range(self.catalog.nodes)]
        self.merge_scheduler = MergeScheduler(self.nodes)
        self.link_indexer = LinkIndexer(self.nodes)
        self.shown = ShownLog(self.nodes)
        self.vectors = VectorAccess(root.path)
        self.embedder = Embedder(self.vectors, self.nodes, lambda: self.catalog.meaning)
        self.priority = WritePriority()
        self._lock = threading.Lock()
        self._blocking = threading.Lock()
        # The last writer may have stopped between recording a block and removing its pages.
        self.change_blocks(lambda catalog: catalog)

    def snapshots(self) -> list[Snapshot]:
        return self.vectors.with_settings([node.pages.snapshot() for node in self.nodes], self.catalog)

    def node_of(self, network: str) -> NodeWriter | None:
        number = self.catalog.networks.get(network)
        return None if number is None else self.nodes[number]

    def update(self, change: Callable[[Catalog], Catalog]) -> None:
        """Change the catalog, durably."""
        with self._lock:
            catalog = change(self.catalog)
            if catalog != self.catalog:
                write_catalog(self.root, catalog)
                self.catalog, self.blocks = catalog, Blocks(catalog.blocks)
                self._catalog_bytes = len(self.root.read(CATALOG))

    @advising_repair()
    def change_blocks(self, change: Callable[[Catalog], Catalog]) -> int:
        """Update the catalog, remove the pages that its blocks now cover, and return their number."""
        with self._blocking, self.priority.writing():
            earlier = self.blocks
            self.reserve.spend_on(partial(self.update, change))
            for node in self.nodes:  # Finding quotations takes a while, and may fail.
                node.pages.hide(unenforced(node, self.blocks, earlier))
            removed = 0
            for node in self.nodes:
                removed += self._enforce(node, earlier)
                node.pages.hide(None)
        self.note_commit()
        return removed

    @advising_repair()
    def finish_removal(self, *, erasing: bool) -> None:
        for node in self.nodes:
            self._relink(node, erasing=erasing)
        for node in self.nodes if erasing else ():
            try:
                self.reserve.spend_on(partial(erase, node, self.blocks, self.merge_scheduler))
            except OSError as error:
                if not is_disk_full(error):
                    raise
                largest = size(max(segment.size for segment in node.pages.sizes()))
                raise Error(
                    "the pages are blocked and in no result, but the disk is too full to erase their text:"
                    f" free up to {largest}, and remove them again"
                ) from None
            node.storage.sync()
        if erasing:
            self.reserve.spend_on(self.embedder.erase)

    def _relink(self, node: NodeWriter, *, erasing: bool) -> None:
        """The link index still has hashes of the removed links' words. Without room for a new one, it has to go."""
        try:
            self.link_indexer.settle(node, 0 if erasing else RELINKED_SHARE)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self.reserve.spend_on(lambda: node.commit(Change(links=NO_LINKS), Event()))

    def note_commit(self) -> None:
        self.merge_scheduler.note_commit()
        self.reserve.fit(sum(len(node.pages) for node in self.nodes), self._catalog_bytes)

    def _enforce(self, node: NodeWriter, earlier: Blocks) -> int:
        try:
            return self.reserve.spend_on(partial(enforce, node, self.blocks, earlier))
        except OSError as error:
            # A replica must make the same change as the others, so it waits for room.
            if node.history.replica_state or not is_disk_full(error):
                raise
        return self.reserve.spend_on(partial(enforce, node, self.blocks, earlier, has_room=False))


@contextmanager
def open_index(directory: Path, nodes: int | None = None, *, tidy: bool = False) -> Iterator[Index]:
    """Make or open the index in `directory`, as its only writer, with merges running.

    `tidy` is for a writer that may be too short-lived to finish any merge: before it closes, it does those that
    searches need.
    """
    root = Disk(directory)
    root.make()
    with ExitStack() as stack:
        stack.enter_context(lock_directory(directory, "if that is a server, reach it with --repository"))
        index = Index(root, nodes, Reserve(directory))
        shutil.rmtree(directory / STAGING, ignore_errors=True)  # No erasure would reach what a killed restore left.
        index.shown.file = ShownFile(directory)
        for worker in (index.merge_scheduler, index.link_indexer, index.embedder):
            worker.start()
            stack.callback(worker.stop)
        yield index
        for node in index.nodes if tidy else ():
            try:
                index.merge_scheduler.make_room(node, MAX_SEGMENTS_AT_CLOSE)
            except Error as error:  # Every commit is durable, so the writer's work has succeeded.
                log.warning("%s; the next writer will try again", error)


def _prepare(root: Disk, nodes: int | None) -> Catalog:
    root.sync()
    if CATALOG in root.names():
        catalog = read_catalog(root)
    elif has_segments(root):
        raise IndexDamageError(root, CATALOG, "is missing")
    else:
        catalog = Catalog()
    wanted = nodes or catalog.nodes or 1
    if not catalog.nodes <= wanted <= MAX_NODES:
        raise Error(f"{root.path} can have from {catalog.nodes or 1} to {MAX_NODES} nodes: they are never taken away")
    if wanted > catalog.nodes:
        for number in range(catalog.nodes, wanted):
            NodeWriter.create(node_storage(root, number))
        catalog = replace(catalog, nodes=wanted)
        write_catalog(root, catalog)
    return catalog
