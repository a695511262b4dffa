# cython: infer_types=True
"""Turns a node's best pages into candidates, with their second scores and what the coordinator needs to find copies."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from repository.query.protocol import Candidate, Plan
from repository.query.scoring import link_lift

if TYPE_CHECKING:
    from repository.query.lexicon import Lexicon

if not cython.compiled:
    from repository.format.columns import Column
    from repository.native import Size
    from repository.query.scoring import Evidence, Standing


def make_candidates(
    entries: list[tuple[float, str, float, int, int]], reranked: Size, lexicons: list[Lexicon], plan: Plan, node: int
) -> list[Candidate]:
    """The first `reranked` entries get a second score."""
    by_segment: dict[int, list[tuple[int, int]]] = {}
    for rank, (_, _, _, segment, page) in enumerate(entries):
        by_segment.setdefault(segment, []).append((page, rank))
    candidates: dict[int, Candidate] = {}
    for segment, pages in by_segment.items():
        lexicon = lexicons[segment]
        column = lexicon.segment.column
        keys: Column = column("key")
        canonicals: Column = column("canonical")
        title_hashes: Column = column("title_hash")
        low: Column = column("signature_low")
        high: Column = column("signature_high")
        evidence: Evidence = lexicon.evidence(plan)
        standing: Standing = lexicon.standing(plan.now)
        for page, rank in sorted(pages):
            order, url, first_score, _, _ = entries[rank]
            key = keys.get(page)
            score, lift = first_score, 1.0
            if rank < reranked:
                evidence.examine(page)
                lift = standing.visit_lift(standing.heat(page)) * standing.error_lift(page)
                lift *= link_lift(lexicon.popularity(key))
                score = (evidence.text + evidence.proximity + evidence.title + (not plan.needs_word)) * lift
            likeness = key, canonicals.get(page), title_hashes.get(page), high[page] << 64 | low[page]
            candidates[rank] = Candidate._make(
                (-order, url, first_score, score, rank < reranked, lift, node, segment, page, *likeness)
            )
    return [candidates[rank] for rank in range(len(entries))]
