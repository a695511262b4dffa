# cython: infer_types=True
"""What the queries of one snapshot share, so that a request has next to nothing to set up."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from repository.search.match.path_boosts import PathFactors
from repository.search.snapshot import LiveSegment, Snapshot

if TYPE_CHECKING:
    from repository.search.settings import PathBoost
    from repository.segment.links import LinkIndex

if not cython.compiled:
    from repository.native import Size
    from repository.search.match.lexicon import Lexicon
    from repository.search.match.scoring import Boosts, LinkBoosts
    from repository.search.match.segment_state import SegmentState
    from repository.search.match.words import TermTable
    from repository.search.rank.copies import Fingerprints


def state_of(snapshot: Snapshot) -> NodeState:
    memo: dict[object, NodeState] = snapshot.memo
    return memo.get("state") or memo.setdefault("state", NodeState(snapshot))


class NodeState:
    """It must not refer to its snapshot: a cycle would keep deleted files mapped until the next collection."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.terms = TermTable(len(snapshot.segments))
        paths = snapshot.settings.curation.boosts if snapshot.settings else ()
        self.segments: list[SegmentReader] = []
        self.lexicons: list[Lexicon] = []
        self.pages: Size = 0
        self.length: Size = 0
        for number, pages in enumerate(snapshot.segments):
            lexicon = Lexicon(pages, number, self.terms, snapshot.links)
            self.lexicons.append(lexicon)
            self.segments.append(SegmentReader(lexicon, _boosts(pages, lexicon.state, snapshot.links, paths)))
            self.pages += lexicon.state.stats.pages
            self.length += lexicon.state.stats.length


class SegmentReader:
    """All that a search reads of one segment."""

    def __init__(self, lexicon: Lexicon, boosts: Boosts) -> None:
        self.lexicon, self.boosts, derived = lexicon, boosts, lexicon.segment.derived
        if "fingerprints" not in derived:
            derived["fingerprints"] = Fingerprints(lexicon.state.table)
        self.fingerprints = derived["fingerprints"]
        self.texts = lexicon.segment.texts


def _boosts(pages: LiveSegment, state: SegmentState, links: LinkIndex | None, boosts: tuple[PathBoost, ...]) -> Boosts:
    derived = pages.segment.derived
    paths = derived.get("path factors") if boosts else None
    if boosts and (paths is None or paths.boosts != boosts):
        paths = derived["path factors"] = PathFactors(state.table, boosts)
    if links is None:
        return Boosts(pages.visit_rates, state.table.keys.count, state.errors, paths, None, (None, None))
    known: LinkBoosts | None = derived.get("link boosts")
    if known is None or known.token is not links.token:
        known = derived["link boosts"] = LinkBoosts(links.token, state.table.keys.count)
    return Boosts(pages.visit_rates, state.table.keys.count, state.errors, paths, known, links.ranks)
