"""What a gateway keeps of its dealings with the repository: its identity, its bookmark, and the blocks."""

import os
import sqlite3

from gateway_indexer.state.database import transaction
from repository.access.blocks import Block, Blocks
from repository.rpc.v1.ingest_pb2 import BlockList

UNKNOWN_BOOKMARK = b"\0"
"""No repository has given it out, so the answer to it is to forget everything."""


class DeliveryState:
    """Changes join the caller's transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        with transaction(db):
            db.execute("CREATE TABLE IF NOT EXISTS courier (gateway BLOB, bookmark BLOB, blocks BLOB)")
            db.execute(
                "INSERT OR IGNORE INTO courier (rowid, gateway, bookmark, blocks) VALUES (1, ?, x'', x'')",
                (os.urandom(16),),
            )
        self.gateway: bytes = db.execute("SELECT gateway FROM courier").fetchone()[0]

    @property
    def bookmark(self) -> bytes:
        bookmark: bytes = self._db.execute("SELECT bookmark FROM courier").fetchone()[0]
        return bookmark

    @bookmark.setter
    def bookmark(self, bookmark: bytes) -> None:
        self._db.execute("UPDATE courier SET bookmark = ?", (bookmark,))

    @property
    def blocks(self) -> BlockList:
        return _block_list(self._db)

    @blocks.setter
    def blocks(self, blocks: BlockList) -> None:
        self._db.execute("UPDATE courier SET blocks = ?", (blocks.SerializeToString(),))


def read_blocks(db: sqlite3.Connection) -> Blocks:
    """The blocks that the gateway last heard of. The database may be read-only."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'courier'").fetchone():
        return Blocks()
    return blocks_of(_block_list(db))


def blocks_of(message: BlockList) -> Blocks:
    return Blocks(Block(block.kind, block.pattern) for block in message.blocks)


def _block_list(db: sqlite3.Connection) -> BlockList:
    return BlockList.FromString(db.execute("SELECT blocks FROM courier").fetchone()[0])
