"""A replica's directory: an ordinary index of one node, which only the node's log may change."""

import logging
import math
import shutil
import time
from contextlib import ExitStack, suppress
from hashlib import blake2b
from pathlib import Path

import msgspec

from repository.access.grants import Grant
from repository.cluster.shared import entries
from repository.cluster.shared.entries import CatalogUpdate, Entry, EntryResult, LogPosition, ReplicaState
from repository.codec.errors import FormatError
from repository.errors import Error
from repository.index.catalog import node_storage
from repository.index.files import IndexDamageError, read_document, stage_document, switch_document
from repository.index.history import Event
from repository.index.pages import Change
from repository.index.storage import Disk
from repository.index.writer import NodeWriter
from repository.ingest.admin import LocalAdmin
from repository.ingest.claims import Claims, apply_claims
from repository.ingest.index import open_index
from repository.ingest.receiver import BatchReceiver
from repository.rpc.v1.admin_pb2 import ResendRequest
from repository.rpc.v1.ingest_pb2 import Delivery
from repository.runtime.locks import lock_directory

_OWNER = "replica"
_REFILLING = "refilling"

log = logging.getLogger(__name__)


class ReplicaIndex:
    """The open index. One thread at a time changes it."""

    def __init__(self, directory: Path) -> None:
        with ExitStack() as stack:
            self.index = stack.enter_context(open_index(directory))
            (self.node,) = self.index.nodes
            self.receiver = BatchReceiver(self.index)
            self.admin = LocalAdmin(self.index, self.receiver)
            self._pages_removed = 0
            if not self.node.history.replica_state:
                raise IndexDamageError(self.index.root, "catalog", "is not a replica's")
            self.set_state(msgspec.msgpack.decode(self.node.history.replica_state, type=ReplicaState))
            self.save_state()  # Bookmarks name the latest epoch, which must be the shared one.
            self.close = stack.pop_all().close

    def set_state(self, state: ReplicaState) -> None:
        """It reaches the disk with the next commit."""
        with self.node.lock:
            self.state, self.node.epoch, self.node.replica_state = state, state.epoch, msgspec.msgpack.encode(state)

    @property
    def is_state_saved(self) -> bool:
        return self.node.history.replica_state == self.node.replica_state

    @property
    def saved_position(self) -> LogPosition | None:
        """Where it would resume after a restart. An entry that changes no page makes no commit."""
        return msgspec.msgpack.decode(self.node.history.replica_state, type=ReplicaState).position

    def save_state(self) -> None:
        self.node.commit(Change(), Event())

    def apply(self, position: LogPosition, entry: Entry) -> EntryResult:
        """After a restart the last entry is applied again, so each must be safe to repeat."""
        state = self.state
        if position != state.position:
            digest = blake2b(state.digest + position.last.entry, digest_size=8).digest()
            state = msgspec.structs.replace(state, position=position, digest=digest)
        match entry:
            case entries.DeliveryEntry():
                self.set_state(state)
                claims = Claims(entry.sites, now=entry.now) if entry.contested else None
                grant = Grant(entry.name, frozenset(), sites=entry.sites)
                receipt = self.receiver.store(Delivery.FromString(entry.delivery), grant, claims, entry.now)
                return EntryResult(receipt.SerializeToString(), claims)
            case entries.ClaimEntry():
                self.set_state(state)
                return EntryResult(claims=apply_claims(self.node, entry.claims, keeps_ties=entry.keeps_ties))
            case entries.CatalogUpdate():
                return self._apply_catalog_update(entry, state, position.last.entry)
            case entries.ResendEntry():
                self._resend(entry.network, state)
                return EntryResult()

    def _apply_catalog_update(self, update: CatalogUpdate, state: ReplicaState, name: bytes) -> EntryResult:
        is_current = update.version >= state.catalog_version
        self.set_state(msgspec.structs.replace(state, catalog_version=max(update.version, state.catalog_version)))
        pages = self.index.change_blocks(update.applied_to) if is_current else 0
        if pages or update.erase:
            self.index.finish_removal(erasing=update.erase)
        if update.erase:
            self.set_state(msgspec.structs.replace(self.state, erased_by=name))
        # The front end may be waiting for a second copy of the update, which finds nothing left to remove.
        self._pages_removed = pages + (self._pages_removed if update.version <= state.catalog_version else 0)
        return EntryResult(pages_removed=self._pages_removed if is_current else 0)

    def _resend(self, network: str, state: ReplicaState) -> None:
        """Repeating a resend would add a commit that other replicas lack, so the state is saved in that commit."""
        with self.node.lock:
            earlier = self.state
            self.set_state(state)
            try:
                if state != earlier and network in ("", *self.index.catalog.networks):
                    self.admin.resend(ResendRequest(network=network))
            except BaseException:
                self.set_state(earlier)
                raise


class ReplicaDirectory:
    """Holds `index`, `incoming` while a snapshot arrives, and `refilling` until a new index has caught up."""

    def __init__(self, path: Path, cluster: bytes, node: int) -> None:
        self._root, self._index, self.incoming = Disk(path), path / "index", path / "incoming"
        self._root.make()
        self._lock = lock_directory(path, "give each replica a directory of its own")
        owner = {"cluster": cluster, "node": node}
        if set(self._root.names()) <= {"lock", "lost+found", f"{_OWNER}.next"}:
            stage_document(self._root, _OWNER, owner)
            switch_document(self._root, _OWNER)
        if _OWNER not in self._root.names() or read_document(self._root, _OWNER) != owner:
            self._lock.close()
            raise Error(f"{path} is neither empty nor a replica of node {node} of this cluster")
        self.replica: ReplicaIndex | None = None
        self.remembers_since = time.monotonic()
        """It may lack batches that this replica acknowledged before then, if it has lost or replaced its index."""

    def open(self) -> None:
        """Leaves `replica` unset if the index is missing or damaged."""
        if self._index.exists():
            try:
                self.replica = ReplicaIndex(self._index)
            except (IndexDamageError, FormatError) as error:
                log.error("%s; starting from the snapshot", error)
        if not self.replica:
            self._start_refilling()
        if _REFILLING not in self._root.names():
            self.remembers_since = -math.inf

    def _start_refilling(self) -> None:
        self.remembers_since = time.monotonic()
        (self._root.path / _REFILLING).touch()
        self._root.sync()

    def note_caught_up(self) -> None:
        if self.remembers_since > -math.inf:
            self._root.delete(_REFILLING)
            self.remembers_since = -math.inf

    def adopt_incoming(self, state: ReplicaState) -> None:
        try:
            node = NodeWriter(node_storage(Disk(self.incoming), 0))
            node.pages.verify()
        except (IndexDamageError, FormatError):
            shutil.rmtree(self.incoming)
            raise
        node.epoch, node.replica_state = state.epoch, msgspec.msgpack.encode(state)
        node.commit(Change(), Event())
        if self.replica:  # The snapshot may be of a generation that lacks what this index acknowledged.
            self._start_refilling()
        self._close_replica()
        with suppress(FileNotFoundError):
            shutil.rmtree(self._index)
        self.incoming.rename(self._index)
        self._root.sync()
        self.replica = ReplicaIndex(self._index)

    def close(self) -> None:
        self._close_replica()
        self._lock.close()

    def _close_replica(self) -> None:
        replica, self.replica = self.replica, None
        if replica:
            replica.close()
