"""A node's latest snapshot: its files in a stream of its own, and their list in the key-value store.

A server's files hold parts of several segments, so a deleted part can stay on its disk for good. Each part is therefore
encrypted with a key that only the list has, and erasing the list erases the part.
"""

import asyncio
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from repository.cluster.shared.entries import ReplicaState
from repository.cluster.shared.key_value import KeyValueRecord
from repository.cluster.shared.stream import Stream
from repository.cluster.transport.bus import Bus, fragments_of
from repository.cluster.transport.capacity import StoreFullError
from repository.cluster.transport.tasks import RETRY_FOR_SECONDS, retry
from repository.errors import Error
from repository.index.arrival import read_clock
from repository.index.backup import node_files
from repository.index.catalog import CATALOG, Catalog, node_storage
from repository.index.files import encode_document
from repository.index.reader import LoadedNode
from repository.index.storage import Disk, Mapped

PART_BYTES = 32 << 20
"""A file is stored in several parts, so that a failure costs little."""
_IMMUTABLE = (".segment", ".links", ".versions")


class DamagedSnapshotError(Error):
    def __init__(self, file: str) -> None:
        super().__init__(f"NATS has lost or damaged the snapshot's {file}")
        self.file = file


class ObjectPart(NamedTuple):
    name: str
    """Empty, unless an earlier release stored the part."""
    chunks: str
    """The last word of its messages' subject."""
    checksum: int
    key: bytes = b""


class SnapshotManifest(Struct, rename={"state": "stamp"}):
    state: ReplicaState
    files: dict[str, list[ObjectPart]]
    """The files of the node's directory, and the catalog."""
    garbage: list[str]
    """The store's subjects that no snapshot needs any more."""
    author: str
    taken_at: int

    @property
    def unencrypted(self) -> set[str]:
        return {name for name, parts in self.files.items() if not all(part.key for part in parts)}


class Snapshots:
    def __init__(self, bus: Bus, node: int) -> None:
        self._bus, self._bucket = bus, f"gateway-indexer-node-{node}"
        self._stream = Stream(bus, f"OBJ_{self._bucket}")
        self.record = KeyValueRecord(bus, f"snapshot.{node}", SnapshotManifest)

    async def make_store(self, copies: int) -> None:
        with self._bus.jetstream(RETRY_FOR_SECONDS / 3) as jetstream:
            await jetstream.create_object_store(self._bucket, replicas=copies)

    async def store(
        self,
        node: LoadedNode,
        catalog: Catalog,
        state: ReplicaState,
        author: str,
        replacing: tuple[SnapshotManifest | None, int],
        damaged: Collection[str] = (),
    ) -> bool:
        """Upload the files that the earlier snapshot lacks, and replace it. False if another replica was first."""
        earlier, revision = replacing
        kept = await self._reusable(earlier, damaged) if earlier else {}
        if earlier and earlier.unencrypted:
            await self._stream.pad(f"$O.{self._bucket}.C.padding")
        for name, opened in node.pages.segments.items():
            if name not in kept:
                await asyncio.to_thread(opened.segment.verify)
        if versions := node.pages.version_store():
            for name, file in zip(node.pages.version_names(), versions.files, strict=True):
                if name not in kept:
                    await asyncio.to_thread(file.verify)
        contents: Mapping[str, Mapped] = {**node_files(node), CATALOG: encode_document(asdict(catalog))}
        begun: list[str] = []
        try:
            files = {name: kept.get(name) or await self._upload(content, begun) for name, content in contents.items()}
            # Any other part belongs to an older snapshot, or to a concurrent upload that loses if this one wins.
            garbage = sorted(await self._stream.subjects() - self._subjects_of(files.values()))
            manifest = SnapshotManifest(state, files, garbage, author, read_clock())
            if await self.record.replace(manifest, revision):
                return True
        except StoreFullError:
            await self.delete(begun)
            raise
        await self.delete(begun)
        return False

    async def fetch(self, manifest: SnapshotManifest, directory: Path) -> None:
        """Make `directory` an index. Segments that an earlier try left there are not fetched again."""
        root = Disk(directory)
        node = node_storage(root, 0)
        node.make()
        for name in set(node.names()) - manifest.files.keys():
            node.delete(name)
        for name, parts in manifest.files.items():
            storage = root if name == CATALOG else node
            if not name.endswith(_IMMUTABLE) or name not in storage.names():
                length = 0
                for part in parts:
                    data = await self._download(name, part)
                    await asyncio.to_thread(_write, storage, "part", length, data)
                    length += len(data)
                storage.rename("part", name)
        node.sync()
        root.sync()

    async def missing_files(self, manifest: SnapshotManifest) -> set[str]:
        stored = await self._stream.subjects()
        return {name for name, parts in manifest.files.items() if not self._subjects_of([parts]) <= stored}

    async def discard(self, manifest: SnapshotManifest, node: LoadedNode) -> None:
        """Make room for a snapshot of `node`, by deleting all that it would not share with this one."""
        shared = (manifest.files.get(name, []) for name in node.pages.buffers() if name not in manifest.unencrypted)
        await self.delete(await self._stream.subjects() - self._subjects_of(shared))

    async def delete(self, subjects: Iterable[str]) -> None:
        for subject in subjects:
            await self._stream.trim(subject)

    async def try_another_copy(self) -> None:
        await self._stream.change_leader()

    async def _reusable(self, manifest: SnapshotManifest, damaged: Collection[str]) -> dict[str, list[ObjectPart]]:
        unfit = {*damaged, *manifest.unencrypted, *await self.missing_files(manifest)}
        return {
            name: parts for name, parts in manifest.files.items() if name.endswith(_IMMUTABLE) and name not in unfit
        }

    async def _upload(self, content: Mapped, begun: list[str]) -> list[ObjectPart]:
        starts = range(0, len(content), PART_BYTES)
        return [await retry(partial(self._put, content[start : start + PART_BYTES], begun)) for start in starts]

    async def _put(self, data: bytes, begun: list[str]) -> ObjectPart:
        part = ObjectPart("", os.urandom(12).hex(), xxh3_64_intdigest(data), os.urandom(16))
        begun.append(subject := self._subject_of(part))
        for fragment in fragments_of(await asyncio.to_thread(_apply_keystream, part.key, data)):
            await self._bus.capacity.reserve(len(fragment))
            await self._stream.publish(subject, fragment)
        return part

    async def _download(self, file: str, part: ObjectPart) -> bytes:
        data = b"".join([chunk async for _, chunk in self._stream.messages(self._subject_of(part))])
        if part.key:
            data = await asyncio.to_thread(_apply_keystream, part.key, data)
        if xxh3_64_intdigest(data) != part.checksum:
            raise DamagedSnapshotError(file)
        return data

    def _subject_of(self, part: ObjectPart) -> str:
        return f"$O.{self._bucket}.C.{part.chunks}"

    def _subjects_of(self, files: Iterable[list[ObjectPart]]) -> set[str]:
        return {self._subject_of(part) for parts in files for part in parts}


def _apply_keystream(key: bytes, data: bytes) -> bytes:
    """Encrypts and decrypts. A key serves one part only, so the counter can start at zero."""
    return Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(data)


def _write(storage: Disk, name: str, start: int, data: bytes) -> None:
    with storage.writing(name, start) as write:
        write(data)
