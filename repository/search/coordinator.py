"""Answers a request from all nodes, as one node with all their pages would."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from repository.search.model import (
    MAX_QUERY_CHARACTERS,
    MAX_QUERY_PREFIXES,
    MAX_RESULTS,
    Hit,
    PageInfo,
    QueryError,
    Results,
    ScorePart,
    SearchRequest,
    Sort,
)
from repository.search.parse.filters import labels_of
from repository.search.parse.parser import exclusions, has_too_many_stars, parse
from repository.search.parse.related import split_related
from repository.search.parse.syntax import Not, Query, all_of, parts_of, words_of
from repository.search.plan.corrections import respelt
from repository.search.plan.options import with_options_as_words
from repository.search.plan.rewriting import shortened
from repository.search.present.completions import complete
from repository.search.present.totals import MAX_DEPTH, count_results, facets
from repository.search.protocol import RERANKED, NodeSearcher, ResultPage, ask_owners
from repository.search.rank import feedback
from repository.search.rank.collapse import Group, collapse
from repository.search.rank.tiers import Tiers

__all__ = ["complete", "look_up", "read_query", "search"]

_SORTS = get_args(Sort)


def search(nodes: Sequence[NodeSearcher], request: SearchRequest) -> Results:
    _check(request)
    if related := split_related(request.query):
        return _search_related(nodes, request, *related)
    query, results = read_query(nodes, request)
    if query is None:
        return results
    end = request.offset + request.limit
    tiers = _tiers(nodes, query, request, max(RERANKED, end + 1))
    page = tiers.ranking.result_page or _result_page(nodes, tiers, request)
    results.hits, results.more = page.hits, len(page.sizes) > end

    if not results.more:
        results.total = len(page.sizes)
    elif request.collapse:
        total, results.total_is_lower_bound = count_results(nodes, tiers, page)
        results.total = max(total, len(page.sizes))
    else:
        results.total, results.total_is_lower_bound = tiers.ranking.total, tiers.ranking.total_is_lower_bound
    results.complete_total = max(0, results.total - tiers.added)
    if tiers.has_partial_tier:
        whole = list(filter(tiers.is_complete, tiers.candidates))
        results.complete_total = len(collapse(whole, len(whole), request.collapse))
    if request.facets:
        results.facets = facets(nodes, tiers.ranking, results.total, tiers.candidates)
    if tiers.meant:
        results.did_you_mean = respelt(request.query, tiers.meant)
        results.corrected = tiers.is_corrected and bool(results.did_you_mean)
        starts = [word.term for word in tiers.meant.values() if word.form == "prefix" and tiers.is_corrected]
        results.notes += [f"No page has “{start}”, so words that start with it were searched for." for start in starts]
    return results


def read_query(nodes: Sequence[NodeSearcher], request: SearchRequest) -> tuple[Query | None, Results]:
    """What to search for, with the filters, and results that are empty but for what the user is told of that."""
    results = Results(0, [])
    labels = labels_of(request)
    text = with_options_as_words(nodes, request.query)
    query = parse(text)
    if query is None:
        return all_of([*labels]) if labels and not request.query.strip() else None, results
    if len(request.query) > MAX_QUERY_CHARACTERS:
        results.notes.append(f"Only the first {MAX_QUERY_CHARACTERS:,} characters of the query were read.")
    if has_too_many_stars(request.query):
        results.notes.append(
            f"The query has more than {MAX_QUERY_PREFIXES} words that end in a star, so its stars were ignored."
        )
    if short := shortened(nodes, query):
        query = short
        words = " ".join(dict.fromkeys(word.term for word in words_of(short)))
        results.notes.append(f"The query is long, so its most telling words were searched for: {words}")
    if not short or any(isinstance(part, Not) for part in parts_of(short)):
        results.exclusions = exclusions(text)
    return all_of([query, *labels]) if labels else query, results


def look_up(nodes: Sequence[NodeSearcher], url: str) -> PageInfo | None:
    """The page at this URL in its canonical form, whatever its scheme or fragment."""
    from repository.model import MAX_URL_BYTES, page_key
    from repository.text.canonical import canonical_url

    if len(url) > MAX_URL_BYTES:
        raise QueryError(f"the URL has {len(url)} characters, and the limit is {MAX_URL_BYTES}")
    try:
        key = page_key(canonical_url(url.encode(errors="replace").decode()))
    except ValueError:
        return None
    return next(filter(None, (node.page(key) for node in nodes)), None)


def _search_related(nodes: Sequence[NodeSearcher], request: SearchRequest, url: str, rest: str) -> Results:
    from repository.search.adjust.related import add_related  # A search starts sooner without it.

    query, results = read_query(nodes, replace(request, query=rest if parse(rest) else ""))
    if results.exclusions:
        results.exclusions = exclusions(with_options_as_words(nodes, request.query))
    source = None
    with suppress(QueryError):
        source = look_up(nodes, url)
    if source:
        results.notes.append(f"These pages are most like “{source.title or source.url}”.")
        add_related(results, nodes, source, query, request)
    else:
        results.notes.append("The index has no page at the address after “related:”.")
    return results


def _tiers(nodes: Sequence[NodeSearcher], query: Query, request: SearchRequest, depth: int) -> Tiers:
    if not (nodes and (settings := nodes[0].settings)):
        return Tiers(nodes, query, request, depth)
    from repository.search.adjust.tiers import AdjustedTiers  # A search starts sooner without it.

    return AdjustedTiers(nodes, query, request, depth, settings)


def _result_page(nodes: Sequence[NodeSearcher], tiers: Tiers, request: SearchRequest) -> ResultPage:
    end = request.offset + request.limit
    while True:
        groups = collapse(tiers.candidates, end + 1, request.collapse)
        if len(groups) > end or len(tiers.ranking.candidates) < tiers.depth or tiers.depth == MAX_DEPTH:
            break
        tiers.deepen(min(4 * tiers.depth, MAX_DEPTH))
    return ResultPage(_hits(nodes, tiers, groups[request.offset : end], request), [len(each.pages) for each in groups])


def _hits(nodes: Sequence[NodeSearcher], tiers: Tiers, groups: list[Group], request: SearchRequest) -> list[Hit]:
    plan = tiers.ranking.plan
    shown = [group.shown for group in groups]
    hits = ask_owners(nodes, shown, lambda node, pages: node.hits(plan, pages, request.snippets, request.explain))
    for hit, (group, page) in zip(hits, groups, strict=True):
        if tiers.is_plain and len(group) == 1 and not request.explain:
            continue
        hit.complete, hit.score = tiers.is_complete(group[0]), tiers.score(group[0])
        if len(group) > 1:
            hit.copies = [copy.url for copy in group if copy is not page]
        if request.explain:
            rest = page.score - sum(part.value for part in hit.explanation)
            parts = (
                ScorePart("feedback", rest, "terms of the best pages")
                if feedback.is_long(plan)
                else ScorePart("as typed", rest),
                ScorePart("copy", group[0].score - page.score, "takes the place of a copy that scored more"),
                ScorePart("other spelling" if hit.complete else "missing words", hit.score - group[0].score),
            )
            hit.explanation += [part for part in parts if abs(part.value) > 1e-9]
        tiers.annotate(hit, group[0])
    return hits


def _check(request: SearchRequest) -> None:
    if request.limit < 0 or request.offset < 0 or request.offset + request.limit > MAX_RESULTS:
        raise QueryError(f"limit and offset must not be negative, nor add up to more than {MAX_RESULTS}")
    if request.sort not in _SORTS:
        raise QueryError(f"sort must be one of {', '.join(_SORTS)}")
