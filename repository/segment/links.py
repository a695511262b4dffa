# cython: infer_types=True
"""A node's link index: what its pages' links say about each other. It is derived from the segments, and names pages by
key, so a merge leaves it true. docs/formats.md has the layout."""

from __future__ import annotations

from array import array
from copy import copy
from mmap import mmap
from typing import TYPE_CHECKING, Any

import cython

from repository.codec.columns import pack
from repository.codec.file import SectionFile, SectionWriter
from repository.codec.interner import hash_term

if TYPE_CHECKING:
    from repository.segment.merge import Sources

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.codec.columns import Column
    from repository.native import Size, log2, u64
    from repository.segment.votes import count_vote, vote_for

MAGIC = b"GILK"
VERSION = 1
RANK_STEPS = 64
TERM_SHIFT = 16  # Anchor terms are kept as the top 48 bits of their hashes.
_ANCHOR_STRENGTH = 0.6  # Of one link. Each doubling of the links adds as much again.


def build_link_index(sources: Sources) -> bytes:
    from repository.segment.graph import Graph

    keys, networks = array("Q"), array("Q")
    numbers: dict[str, int] = {}
    for segment, live in sources:
        keys += segment.column("key").select(live)
        of_profile = [numbers.setdefault(profile.network, len(numbers)) for profile in segment.profiles]
        with segment.file.parsing():
            networks.extend(map(of_profile.__getitem__, segment.column("profile").select(live)))
    graph = Graph(keys, networks, TERM_SHIFT)
    for segment, live in sources:
        graph.add_segment(segment, live)

    pieces: list[bytes] = []
    out = SectionWriter(pieces.append, MAGIC, VERSION)
    for name, values in graph.columns(RANK_STEPS):
        out.add(name, pack(values))
    out.finish({})
    return b"".join(pieces)


class LinkIndex:
    def __init__(self, buffer: bytes | mmap, name: str = "link index") -> None:
        self._file = SectionFile(buffer, name, MAGIC, VERSION)
        names = "keys", "source_counts", "sources.starts", "sources", "terms", "targets.starts", "targets", "votes"
        self._columns = {name: Column(self._file, name) for name in names}
        self.ranks = self._columns["keys"], Column(self._file, "ranks", len(self._columns["keys"]))
        """The pages' keys in order, and by how much each one's PageRank exceeds that of a page without links to it.

        The unit is that page's rank divided by RANK_STEPS.
        """
        self._retracted: tuple[bytes, ...] = ()
        self.memo: dict[object, Any] = {}
        """Where queries keep what they have worked out about the anchors."""
        self.token = object()
        """Stands for the ranks in other memos, without keeping the file open. The anchors may change under it."""

    def without(self, retracted: tuple[bytes, ...]) -> LinkIndex:
        """The same index, less these lists of votes."""
        other = copy(self)
        other._retracted, other.memo = retracted, {}
        return other

    def verify(self) -> None:
        self._file.verify()

    def incoming(self, key: int) -> tuple[int, list[int]]:
        """How many pages link to this one, and the keys of some."""
        number = self._columns["keys"].find(key)
        if number is None:
            return 0, []
        with self._file.parsing():
            starts = self._columns["sources.starts"]
            sources = [self._columns["sources"][at] for at in range(starts[number], starts[number + 1])]
            return self._columns["source_counts"][number], [self._columns["keys"][source] for source in sources]

    def anchors(self, term: str) -> tuple[array[int], array[float]]:
        """The keys of the pages that links describe with this term, and the strength for each."""
        columns = self._columns
        keys: Column = columns["keys"]
        starts: Column = columns["targets.starts"]
        targets: Column = columns["targets"]
        votes: Column = columns["votes"]
        found, strengths = BitWriter(), BitWriter()
        digest: u64 = hash_term(term)
        number = columns["terms"].find(digest >> TERM_SHIFT)
        if number is not None:
            at: Size
            for at in range(starts.get(number), starts.get(number + 1)):
                key = keys.get(targets.get(at))
                left: Size = votes.get(at) - count_vote(self._retracted, vote_for(digest, key))
                if left > 0:
                    found.long(key)
                    strength: float = _ANCHOR_STRENGTH * log2(1.0 + left)
                    strengths.raw(cython.address(strength), 8)
        return array("Q", found.take()), array("d", strengths.take())
