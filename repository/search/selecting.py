"""A node's side of pins and of search by meaning: pages that are chosen by something other than their words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from repository.search.match.filtering import condition_of
from repository.search.match.lexicon import Lexicon
from repository.search.match.node_plan import NodePlan
from repository.search.match.selection import passing, passing_among
from repository.search.match.words import QueryWords
from repository.search.node_state import SegmentReader
from repository.search.parse.syntax import Query, all_of, any_of
from repository.search.protocol import QueryPlan, Selected
from repository.search.segment_search import SegmentSearch

if TYPE_CHECKING:
    from repository.vectors.store import VectorSearch


def neighbours(
    lexicons: Sequence[Lexicon],
    words: QueryWords,
    vectors: VectorSearch,
    binding: Query | None,
    count: int,
    keys: Sequence[int],
    focus: dict[tuple[int, int], int],
) -> dict[int, float]:
    """It notes in `focus` where each page's nearest section starts."""
    segments = [lexicon.segment for lexicon in lexicons]
    found = vectors.compare(segments, [(at, page) for at, pages in _locate(lexicons, keys) for page in pages])
    if vectors.is_understood:
        allowed = [
            passing(condition_of(binding, each, words, {}), each.pages.live) if binding else each.pages.live
            for each in lexicons
        ]
        found |= vectors.nearest(segments, allowed, count)
    focus.update((place, similarity.offset) for place, similarity in found.items())
    return {segments[at].key(page): similarity.value for (at, page), similarity in found.items()}


def select(
    readers: Sequence[SegmentReader],
    words: QueryWords,
    plan: QueryPlan,
    binding: Query | None,
    keys: Sequence[int],
    node: int,
) -> list[Selected]:
    selected, lexicons = [], [reader.lexicon for reader in readers]
    for at, pages in _locate(lexicons, keys):
        lexicon = lexicons[at]
        pages = passing_among(condition_of(binding, lexicon, words, {}), pages) if binding else pages
        matching = passing_among(condition_of(test, lexicon, words, {}), pages) if (test := _as_test(plan)) else pages
        search = SegmentSearch(readers[at], NodePlan(plan, words))
        candidates = [search.select(page, _order(lexicon, plan, page), node) for page in pages]
        selected += [Selected(each, each.page in matching, _facets(lexicon, plan, each.page)) for each in candidates]
    return selected


def _locate(lexicons: Sequence[Lexicon], keys: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
    """The number of each segment that has live pages with these keys, and those pages in ascending order."""
    for at, lexicon in enumerate(lexicons):
        found = map(lexicon.segment.find, keys)
        if pages := sorted(page for page in found if page is not None and lexicon.pages.live[page]):
            yield at, pages


def _as_test(plan: QueryPlan) -> Query | None:
    """What a page must satisfy to be among the plan's matches."""
    words: list[Query] = [clause.word for clause in plan.clauses if clause.weight]
    parts: list[Query] = [clause.word for clause in plan.clauses if clause.required and clause.weight]
    parts += [plan.condition] if plan.condition else []
    parts += [any_of(words)] if plan.needs_word else []
    return all_of(parts) if parts else None


def _order(lexicon: Lexicon, plan: QueryPlan, page: int) -> float:
    return -(lexicon.segment.table.date(page) if plan.sort == "date" else lexicon.pages.visit_rates[page])


def _facets(lexicon: Lexicon, plan: QueryPlan, page: int) -> list[tuple[str, str]]:
    profile = lexicon.segment.profile(page)
    facets = [("site", profile.site), ("lang", profile.language), ("type", profile.media_type)]
    path, question, _ = lexicon.segment.url(page).split("/", 3)[3].partition("?")
    *folders, below = path.split("/", plan.section_depth)
    if len(folders) == plan.section_depth:
        facets.append(("section" if below or question else "section home", f"/{'/'.join(folders)}/"))
    return facets
