"""How searches reach an index's settings and vectors. Nothing heavy is imported until vectors are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from repository.errors import Error
from repository.index.catalog import Catalog
from repository.index.storage import Disk
from repository.search.snapshot import Snapshot

if TYPE_CHECKING:
    from repository.vectors.store import VectorSearch, VectorStore

DIRECTORY = "meaning"


class VectorAccess:
    def __init__(self, index: Path) -> None:
        self.directory = index / DIRECTORY
        self._reported = ""

    @cached_property
    def store(self) -> VectorStore:
        try:
            from repository.vectors.store import VectorStore
        except ImportError as error:
            raise Error(f"search by meaning needs `pip install 'gateway-indexer[meaning]'` ({error})") from None
        return VectorStore(self.directory)

    def delete(self) -> None:
        import shutil

        if "store" in vars(self):
            self.store.close()
        shutil.rmtree(self.directory)
        Disk(self.directory.parent).sync()

    def with_settings(self, snapshots: list[Snapshot], catalog: Catalog) -> list[Snapshot]:
        if not (settings := catalog.search_settings()):
            return snapshots
        model, found = catalog.meaning.model, []
        for node, snapshot in enumerate(snapshots):
            made_for, adjusted = snapshot.memo.get("adjusted", (None, None))  # Kept, since queries share its memo.
            if made_for is not catalog:
                vectors = partial(self._search, model, node) if model else None
                adjusted = replace(snapshot, settings=settings, vectors=vectors)
                snapshot.memo["adjusted"] = catalog, adjusted
            found.append(adjusted)
        return found

    def count_missing(self, model: str, node: int, snapshot: Snapshot) -> int:
        """The live pages that have no vectors."""
        try:
            return self.store.count_missing(model, node, [(each.segment, each.live) for each in snapshot.segments])
        except Error:
            return sum(each.live.count(1) for each in snapshot.segments)

    def _search(self, model: str, node: int, texts: Sequence[str]) -> VectorSearch | None:
        """A query that cannot use vectors is still answered by its words."""
        try:
            return self.store.search(model, node, texts)
        except (Error, OSError) as error:
            if str(error) != self._reported:
                import logging

                self._reported = str(error)
                logging.getLogger(__name__).warning("searching by words alone: %s", error)
            return None
