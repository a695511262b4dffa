"""The hashes of each sent page's text blocks, and of each host's template. No text is kept."""

import sqlite3
from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from gateway_indexer.state.keys import signed, unsigned

_Row = TypeVar("_Row", bound=Struct)


class TemplateCandidate(Struct, array_like=True, gc=False):
    """A block that stands under a link, and so may be an excerpt of the linked page."""

    block: int
    lead: int
    """The block with the link."""
    target: int
    opening: int


class SentBlocks(Struct, array_like=True, gc=False):
    """The version of a page that was sent. The first four fields have an item for each line of its text."""

    hashes: bytes
    digests: bytes
    traits: bytes
    cuts: bytes
    """Why each block is not in the index, or 0."""
    description: int
    has_description: bool
    """Whether that is in the index."""
    facts: int
    """A digest of all else that was read from the body."""
    openings: list[int]
    """Hashes of how its first paragraphs and its description begin."""
    candidates: list[TemplateCandidate]


class HostSample(Struct, array_like=True, gc=False):
    pages: dict[int, bytes] = {}
    """For some of the host's pages, the `repeat_keys` of their blocks."""
    repeated: dict[int, int] = {}
    """How widely each block that may be template is repeated."""
    is_applied: bool = True
    """Whether every indexed page has been cut by `repeated` as it is now."""


class Rows(Generic[_Row]):
    """A table of records by key. Like the ledger's, its changes show at once and are stored with their batch."""

    def __init__(self, db: sqlite3.Connection, table: str, kind: type[_Row]) -> None:
        # Keys are hashes. As rowids, they would scatter a batch's records over all the table's pages.
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} (key INTEGER NOT NULL UNIQUE, record BLOB NOT NULL)")
        self._db, self._table, self._decode = db, table, msgspec.msgpack.Decoder(kind).decode
        self._select = (
            f"SELECT {table}.key, record FROM json_each(?) AS wanted JOIN {table} ON {table}.key = wanted.value"
        )
        self._changed: dict[int, _Row | None] = {}
        self._sealed: dict[int, bytes | None] = {}

    @property
    def unwritten(self) -> int:
        return len(self._changed)

    def get(self, key: int) -> _Row | None:
        return self.get_all([key]).get(key)

    def get_all(self, keys: Iterable[int]) -> dict[int, _Row]:
        """Those that there are, with one read."""
        found, data, stored = {}, {}, []
        for key in keys:
            if key in self._changed:
                found[key] = self._changed[key]
            elif key in self._sealed:
                data[key] = self._sealed[key]
            else:
                stored.append(signed(key))
        if stored:
            data |= {unsigned(key): record for key, record in self._db.execute(self._select, (str(stored),))}
        found |= {key: self._decode(record) for key, record in data.items() if record}
        return {key: row for key, row in found.items() if row}

    def set(self, key: int, row: _Row | None) -> None:
        self._changed[key] = row

    def seal(self) -> None:
        self._sealed = {key: msgspec.msgpack.encode(row) if row else None for key, row in self._changed.items()}
        self._changed.clear()

    def write(self) -> None:
        rows = sorted((signed(key), data) for key, data in self._sealed.items())
        upsert = f"INSERT INTO {self._table} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2"
        self._db.executemany(upsert, [row for row in rows if row[1]])
        self._db.executemany(f"DELETE FROM {self._table} WHERE key = ?", [row[:1] for row in rows if not row[1]])

    def written(self) -> None:
        self._sealed = {}


class TextBlocks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.pages = Rows(db, "sent_blocks", SentBlocks)
        self.hosts = Rows(db, "host_samples", HostSample)
        """By `host_key`."""

    @property
    def unwritten(self) -> int:
        return self.pages.unwritten + self.hosts.unwritten

    def seal(self) -> None:
        self.pages.seal()
        self.hosts.seal()

    def write(self) -> None:
        self.pages.write()
        self.hosts.write()

    def written(self) -> None:
        self.pages.written()
        self.hosts.written()
