"""Committing to a node."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec

from repository.index.files import stage_document, switch_document
from repository.index.history import Event, History
from repository.index.journal import JOURNAL_HEADER, MANIFEST, JournalRecord, Manifest
from repository.index.pages import NO_LINKS, Change
from repository.index.reader import LoadedNode, load
from repository.index.reserve import is_disk_full
from repository.index.storage import Disk

MIN_JOURNAL_BYTES = 64 << 10
CHECKPOINT_RATIO = 32
"""A new journal starts when the commits reach this fraction of the checkpoint. So readers have little to replay, and
checkpoints cost a fixed multiple of the commits, whatever the size of the node."""

_SUFFIXES = (".segment", ".journal", ".links", ".versions")


class NodeWriter:
    """The only writer of a node's directory. Hold `lock` from reading the state until the commit that follows."""

    def __init__(self, storage: Disk, loaded: LoadedNode | None = None) -> None:
        self.storage = storage
        self.lock = threading.RLock()
        # A writer that was killed may have left a commit that can be read but would not outlast a power cut.
        storage.sync()
        self._manifest, records, self.pages = loaded or load(storage)
        self.pages.check_links(every_byte=True)
        self.history = History.replay(records)
        self._checkpoint_length = sum(map(len, records[0]))
        self.epoch, self.replica_state = os.urandom(8), b""
        """Every commit records both. Only a replica changes them."""
        self._drafts: set[str] = set()
        self._disk_may_differ = False
        self._delete_unused_files()

    @staticmethod
    def create(storage: Disk) -> None:
        storage.make()
        _stage(storage, _write_checkpoint(storage, Change(), History()))
        switch_document(storage, MANIFEST)

    @contextmanager
    def draft(self, suffix: str) -> Iterator[str]:
        """A name for a new file, which is deleted after the block unless a commit has taken it in."""
        name = _new_name(suffix)
        with self.lock:
            self._drafts.add(name)
        try:
            yield name
        finally:
            with self.lock:
                self._drafts.remove(name)
                self._delete_unused_files()

    def commit(self, change: Change, event: Event, cut: Collection[int] = ()) -> None:
        """Make both durable, then visible. After a failure the node is as it was, and can be used again.

        `cut` are the keys of deleted pages that the change adds again with only less text. Naming them saves work.
        """
        event.epoch, event.replica_state = self.epoch, self.replica_state
        with self.lock:
            is_linking = any(name.endswith(".links") for name in self._drafts)
            if change.deleted and (is_linking or (self.pages.has_links and change.links != NO_LINKS)):
                change.retracted = self.pages.lost_votes(change, cut)
            record = JournalRecord(change.encode(), msgspec.msgpack.encode(event)).encode()
            try:
                if self._disk_may_differ or self._journal_is_long():
                    self._try_new_journal()
                with self.storage.writing(self._manifest.journal, self._manifest.length) as write:
                    write(record)
                self._switch_to(self._manifest.after(record), new_files=bool(self._drafts))
                self.pages.apply(change)
                self.history.apply(event)
            finally:
                self._delete_unused_files()

    def start_journal(self) -> None:
        with self.lock:
            try:
                self._switch_to(_write_checkpoint(self.storage, self.pages.checkpoint(), self.history))
                self._checkpoint_length = self._manifest.length
            finally:
                self._delete_unused_files()

    def _try_new_journal(self) -> None:
        try:
            self.start_journal()
        except OSError as error:
            # A checkpoint can be far larger than the commit, which may still fit into the old journal.
            if self._disk_may_differ or not is_disk_full(error):
                raise

    def _journal_is_long(self) -> bool:
        commits_length = self._manifest.length - self._checkpoint_length
        return commits_length > max(MIN_JOURNAL_BYTES, self._checkpoint_length // CHECKPOINT_RATIO)

    def _switch_to(self, manifest: Manifest, *, new_files: bool = True) -> None:
        _stage(self.storage, manifest, new_files=new_files)
        # If the switch fails, nobody knows which manifest will last. Then nothing that either one names may be
        # deleted or overwritten, so the next commit starts a new journal.
        self._disk_may_differ = True
        switch_document(self.storage, MANIFEST)
        self._manifest, self._disk_may_differ = manifest, False

    def _delete_unused_files(self) -> None:
        if self._disk_may_differ:
            return
        needed = {self._manifest.journal, *self.pages.files(), *self._drafts}
        for name in self.storage.names():
            if name.endswith(_SUFFIXES) and name not in needed:
                self.storage.delete(name)


def _new_name(suffix: str) -> str:
    """Random, so that a name means the same bytes even across a restore."""
    return os.urandom(8).hex() + suffix


def _write_checkpoint(storage: Disk, pages: Change, history: History) -> Manifest:
    manifest = Manifest(_new_name(".journal"))
    record = JournalRecord(pages.encode(), msgspec.msgpack.encode(history)).encode()
    with storage.writing(manifest.journal) as write:
        write(JOURNAL_HEADER)
        write(record)
    return manifest.after(record)


def _stage(storage: Disk, manifest: Manifest, *, new_files: bool = True) -> None:
    stage_document(storage, MANIFEST, manifest._asdict())
    if new_files:
        # Their names must not be lost in a crash that keeps the new manifest.
        storage.sync()
