"""Requests and results, to and from their protobuf messages."""

from typing import get_args

from repository.query.model import FacetValue, Hit, QueryError, Results, ScorePart, SearchRequest, Sort
from repository.rpc.v1 import query_pb2 as pb

_SORTS: tuple[Sort, ...] = get_args(Sort)
_PLAIN_HIT_FIELDS = ("url", "title", "snippet", "score", "site", "language", "media_type", "date", "visits", "complete")
_PLAIN_RESULTS_FIELDS = ("total", "total_is_lower_bound", "more", "did_you_mean", "partial")


def request_message(request: SearchRequest) -> pb.SearchRequest:
    try:
        return pb.SearchRequest(
            query=request.query.encode(errors="replace").decode(),
            limit=request.limit,
            offset=request.offset,
            sort=request.sort.upper(),
            omit_snippets=not request.snippets,
            facets=request.facets,
            explain=request.explain,
            keep_copies=not request.collapse,
        )
    except ValueError as error:
        raise QueryError(f"the limit, offset or sort is not valid: {error}") from None


def request_from(message: pb.SearchRequest) -> SearchRequest:
    if not 0 <= message.sort < len(_SORTS):
        raise QueryError(f"there is no sort {message.sort}")
    return SearchRequest(
        query=message.query,
        limit=message.limit if message.HasField("limit") else 10,
        offset=message.offset,
        sort=_SORTS[message.sort],
        snippets=not message.omit_snippets,
        facets=message.facets,
        explain=message.explain,
        collapse=not message.keep_copies,
    )


def results_message(results: Results) -> pb.SearchResponse:
    return pb.SearchResponse(
        hits=map(_hit_message, results.hits),
        facets=[
            pb.Facet(name=name, values=[pb.FacetValue(value=value.value, count=value.count) for value in values])
            for name, values in results.facets.items()
        ],
        **{name: getattr(results, name) for name in _PLAIN_RESULTS_FIELDS},
    )


def results_from(message: pb.SearchResponse) -> Results:
    return Results(
        hits=[_hit_from(hit) for hit in message.hits],
        facets={facet.name: [FacetValue(each.value, each.count) for each in facet.values] for facet in message.facets},
        **{name: getattr(message, name) for name in _PLAIN_RESULTS_FIELDS},
    )


def _hit_message(hit: Hit) -> pb.Hit:
    return pb.Hit(
        title_highlights=[pb.Range(start=start, end=end) for start, end in hit.title_highlights],
        snippet_highlights=[pb.Range(start=start, end=end) for start, end in hit.snippet_highlights],
        copies=hit.copies,
        explanation=[pb.ScorePart(name=part.name, value=part.value, detail=part.detail) for part in hit.explanation],
        **{name: getattr(hit, name) for name in _PLAIN_HIT_FIELDS},
    )


def _hit_from(message: pb.Hit) -> Hit:
    return Hit(
        title_highlights=[(span.start, span.end) for span in message.title_highlights],
        snippet_highlights=[(span.start, span.end) for span in message.snippet_highlights],
        copies=list(message.copies),
        explanation=[ScorePart(part.name, part.value, part.detail) for part in message.explanation],
        **{name: getattr(message, name) for name in _PLAIN_HIT_FIELDS},
    )
