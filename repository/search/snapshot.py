"""A node as one query sees it."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from repository.search.settings import SearchSettings
    from repository.segment.links import LinkIndex
    from repository.segment.segment import Segment
    from repository.vectors.store import VectorSearch
    from repository.versions.store import VersionStore


@dataclass(frozen=True, eq=False)
class LiveSegment:
    """A segment and what has happened to its pages since it was written.

    Queries cache statistics in `memo`. Keep the object while the pages stay the same, and replace it when they change.
    """

    segment: Segment
    live: bytes
    """A byte a page: 1, or 0 once the page is replaced or removed."""
    visit_rates: array[float]
    """A double a page: see `repository.search.visits`."""
    memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)


@dataclass(frozen=True, eq=False)
class Snapshot:
    segments: tuple[LiveSegment, ...] = ()
    time: int = 0
    """The latest time of any batch applied."""
    links: LinkIndex | None = None
    """PageRank and anchor text, which may be older than the segments."""
    settings: SearchSettings | None = None
    vectors: Callable[[Sequence[str]], VectorSearch | None] | None = None
    """Starts a search by meaning for a query's texts, if that is turned on and the model is ready."""
    versions: VersionStore | None = None
    """Replaced versions, if a site of the node has ever kept history."""
    memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """What its queries share. Keep the object until the node changes."""

    def find(self, key: int) -> tuple[LiveSegment, int] | None:
        """The live page with that key: its segment, and its number there."""
        for pages in self.segments:
            number = pages.segment.find(key)
            if number is not None and pages.live[number]:
                return pages, number
        return None
