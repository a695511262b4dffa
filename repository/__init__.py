"""The repository: from batches of postings to ranked results."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from repository.client import Client


def connect(target: str | os.PathLike[str], credentials: str | os.PathLike[str] | None = None) -> Client:
    """A client for an index directory or for a server's HOST:PORT, or several with commas.

    `credentials` is a directory made by `gateway-indexer certificates`, for a server that asks for one.
    """
    from repository.addresses import is_address

    if isinstance(target, str) and is_address(target) and not Path(target).is_dir():
        from repository.rpc.query_client import RemoteClient

        return RemoteClient(target, Path(credentials) if credentials else None)

    from repository.client import LocalClient
    from repository.node.reader import IndexReader
    from repository.node.storage import Disk

    reader = IndexReader(Disk(Path(target).absolute()))
    reader.snapshots()  # A missing or damaged index is best reported now.
    return LocalClient(reader.snapshots)
