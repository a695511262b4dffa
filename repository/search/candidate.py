# cython: infer_types=True
"""A page that may become a hit. It becomes an object only if the coordinator must compare it with others."""

from __future__ import annotations

from typing import TypeAlias

import cython

if not cython.compiled:
    from repository.native import Size, u64
    from repository.segment.table import Blobs

    Fingerprint: TypeAlias = cython.struct
    """The fields of a `Candidate` that tell its copies."""
    ScoredPage: TypeAlias = cython.struct
    """A `Candidate` as the kernels hold it."""


@cython.no_gc
@cython.cclass
class Candidate:
    """Candidates sort best first. Within one request, `segment` and `page` name the page to its node."""

    __match_args__ = (
        "order",
        "url",
        "first_score",
        "score",
        "reranked",
        "boost",
        "node",
        "segment",
        "page",
        "key",
        "canonical",
        "title_hash",
        "signature_low",
        "signature_high",
        "lacks",
    )

    if not cython.compiled:
        order: float
        """Minus what is sorted by."""
        urls: Blobs
        _url: str | None
        first_score: float
        score: float
        """The second score if `reranked`, as a node's best RERANKED pages are, and else the first."""
        reranked: bool
        boost: float
        """The factor in the second score that does not depend on the query."""
        node: Size
        segment: Size
        page: Size
        key: u64
        canonical: u64
        title_hash: u64
        signature_low: u64
        signature_high: u64
        lacks: u64
        """A hash of which of the plan's clauses the page does without."""

    def __init__(self, *values: object) -> None:
        for name, value in zip(self.__match_args__, values, strict=True):
            setattr(self, name, value)

    @property
    def url(self) -> str:
        """Read from the segment when it is first needed, which for most candidates is never."""
        if self._url is None:
            self._url = self.urls.text(self.page)
        return self._url

    @url.setter
    def url(self, url: str) -> None:
        self._url = url

    def __hash__(self) -> int:
        return self.segment << 32 | self.page

    def __lt__(self, other: Candidate) -> bool:
        return self.url < other.url if self.order == other.order else self.order < other.order


def candidate_of(scored: cython.pointer[ScoredPage], node: Size, urls: Blobs) -> Candidate:
    page: Candidate = Candidate.__new__(Candidate)
    page.order, page.first_score, page.score, page.boost = scored.order, scored.first_score, scored.score, scored.boost
    page.reranked, page.node, page.segment, page.page = scored.reranked, node, scored.segment, scored.page
    row = scored.fingerprint
    page.key, page.canonical, page.title_hash, page.urls = row.key, row.canonical, row.title_hash, urls
    page.signature_low, page.signature_high, page.lacks = row.signature_low, row.signature_high, row.lacks
    return page


def by_score(pages: list[Candidate]) -> list[Candidate]:
    page: Candidate
    for page in pages:
        page.order = -page.score
    return sorted(pages)
