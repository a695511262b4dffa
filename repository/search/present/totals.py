"""How long the list of results is, and how it divides into facets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from repository.search.candidate import Candidate
from repository.search.model import MAX_FACET_VALUES, MAX_RESULTS, FacetValue
from repository.search.protocol import EXACT_TOTAL, MAX_SECTION_DEPTH, NodeSearcher, QueryPlan, ResultPage
from repository.search.rank.collapse import Group, collapse
from repository.search.rank.copies import count_copies
from repository.search.rank.ranking import Ranking
from repository.search.rank.tiers import Tiers

MAX_DEPTH = 8 * MAX_RESULTS  # How many pages are looked at for the sake of results that are not copies.
_SAMPLED_GROUPS, _MANY_COPIES = 10, 3  # With so many copies of the first results, a long list is counted further.


def count_results(nodes: Sequence[NodeSearcher], tiers: Tiers, page: ResultPage) -> tuple[int, bool]:
    """The number of matches that are no copies, and whether it is only a lower bound."""
    ranking = tiers.ranking
    if tiers.depth == MAX_DEPTH:
        return _distinct(tiers.candidates), ranking.total > MAX_DEPTH
    total, fingerprints = ranking.total, ranking.fingerprints
    if not fingerprints:
        first = page.sizes[:_SAMPLED_GROUPS]
        if sum(first) - len(first) < _MANY_COPIES:
            return total, ranking.total_is_lower_bound
        answers = [node.top(ranking.plan._replace(count_to=MAX_DEPTH), 0, False, 0) for node in nodes]
        total, fingerprints = sum(answer.total for answer in answers), b"".join(each.fingerprints for each in answers)
        if total >= MAX_DEPTH:
            return EXACT_TOTAL, True
    copies = count_copies(fingerprints) if page.copies is None else page.copies
    if copies and total < EXACT_TOTAL and not all(each.required for each in ranking.plan.clauses if each.weight):
        tiers.deepen(max(total, tiers.depth))  # Which near copies join a group depends on their order.
        return _distinct(tiers.candidates), False
    return total - copies, False


def facets(
    nodes: Sequence[NodeSearcher], ranking: Ranking, total: int, pages: Sequence[Candidate] = ()
) -> dict[str, list[FacetValue]]:
    """No value counts for more than `total`. While one section holds every match, those below it are offered.

    If `pages` are all the matches, a page and its copies count once, as they do in the list.
    """
    groups = collapse(list(pages), len(pages)) if total < ranking.total <= len(pages) else []
    plan = ranking.plan
    counts = _count_groups(nodes, plan, groups) if groups else ranking.facets
    sections = _sections(counts)
    while list(sections.values()) == [len(groups) or ranking.total] and plan.section_depth < MAX_SECTION_DEPTH:
        plan = plan._replace(section_depth=plan.section_depth + 1, fingerprints=False)
        sections = _sections(_count_groups(nodes, plan, groups) if groups else _count_matches(nodes, plan))
    found = {
        name: {value: count for (each, value), count in counts.items() if each == name}
        for name in ("site", "lang", "type")
    }
    return {name: _choices(values, total) for name, values in (found | {"section": sections}).items()}


def _count_matches(nodes: Sequence[NodeSearcher], plan: QueryPlan) -> dict[tuple[str, str], int]:
    return sum((Counter(node.top(plan, 0, True, 0).facets) for node in nodes), Counter())


def _count_groups(nodes: Sequence[NodeSearcher], plan: QueryPlan, groups: list[Group]) -> dict[tuple[str, str], int]:
    keys = [page.key for group in groups for page in group.pages]
    values = {each.page.key: each.facets for at, node in enumerate(nodes) for each in node.select(plan, None, keys, at)}
    return Counter(value for group in groups for value in {each for page in group.pages for each in values[page.key]})


def _sections(counts: dict[tuple[str, str], int]) -> dict[str, int]:
    return {
        path: count + counts.get(("section home", path), 0)
        for (name, path), count in counts.items()
        if name == "section"
    }


def _choices(counts: dict[str, int], total: int) -> list[FacetValue]:
    ordered = sorted((-count, value) for value, count in counts.items() if value and count)
    return (
        [FacetValue(value, min(-count, total)) for count, value in ordered[:MAX_FACET_VALUES]]
        if len(ordered) > 1
        else []
    )


def _distinct(candidates: list[Candidate]) -> int:
    return len(collapse(candidates, len(candidates)))
