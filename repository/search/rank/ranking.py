"""The best pages of all nodes, in their final order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from repository.search.candidate import Candidate, by_score
from repository.search.model import SearchRequest
from repository.search.protocol import EXACT_TOTAL, RERANKED, Matches, NodeSearcher, QueryPlan, ResultPage
from repository.search.rank import feedback


class Ranking(NamedTuple):
    plan: QueryPlan
    candidates: list[Candidate]
    total: int
    total_is_lower_bound: bool
    facets: dict[tuple[str, str], int]
    fingerprints: bytes = b""
    """Of all matches, if there are fewer than the plan counts."""
    result_page: ResultPage | None = None
    """If the node has gone on to the hits. Then `candidates` may be empty."""


def rank(nodes: Sequence[NodeSearcher], plan: QueryPlan, depth: int, facets: bool) -> Ranking:
    """The order of the first pages does not depend on `depth`, if that reaches RERANKED or the last match."""
    return _merge(nodes, plan, depth, facets, [node.top(plan, depth, facets, at) for at, node in enumerate(nodes)])


def rank_and_list(nodes: Sequence[NodeSearcher], plan: QueryPlan, depth: int, request: SearchRequest) -> Ranking:
    """`rank` for a caller that keeps the order. If one node decides that alone, it lists the hits in the same call."""
    if len(nodes) != 1 or request.explain or (plan.sort == "relevance" and feedback.is_long(plan)):
        return rank(nodes, plan, depth, request.facets)
    matches, page = nodes[0].top_hits(plan, depth, request)
    if page is None:
        return _merge(nodes, plan, depth, request.facets, [matches])
    return _counted(plan, matches, request.facets, page)


def _merge(nodes: Sequence[NodeSearcher], plan: QueryPlan, depth: int, facets: bool, answers: list[Matches]) -> Ranking:
    candidates: list[Candidate] = []
    counts: dict[tuple[str, str], int] = {}
    total, fingerprints = 0, b""
    for answer in answers:
        candidates += answer.candidates
        total, fingerprints = total + answer.total, fingerprints + answer.fingerprints
        for facet, count in answer.facets.items():
            counts[facet] = counts.get(facet, 0) + count
    candidates = sorted(candidates)[:depth]
    if plan.sort == "relevance":
        best, rest = by_score(candidates[:RERANKED]), candidates[RERANKED:]
        if len(best) > 1 and feedback.is_long(plan):
            for page, extra in zip(best, feedback.feedback(nodes, plan, best), strict=True):
                page.score += extra
            best = by_score(best)
        for page in rest:  # A node's best pages need not be among the best of all.
            page.score, page.reranked = page.first_score, False
        candidates = best + rest
    return _counted(plan, Matches(total, candidates, counts, fingerprints), facets, None)


def _counted(plan: QueryPlan, matches: Matches, facets: bool, page: ResultPage | None) -> Ranking:
    total, candidates, counts, fingerprints = matches
    total = max(plan.known_total, total)
    if facets or total < EXACT_TOTAL:
        return Ranking(plan, candidates, total, False, counts, fingerprints if total < plan.count_to else b"", page)
    # How far past the limit a node counts depends on its segments, so that is not told.
    seen = len(page.sizes if page else candidates)
    return Ranking(plan, candidates, max(EXACT_TOTAL, plan.known_total, seen), True, counts, b"", page)
