"""One result for a page and its copies."""

from __future__ import annotations

from repository.query.protocol import Candidate

_BUCKETS = 32
_LOW_BITS = int("1" * _BUCKETS, 16)
_NEAR_COPY = 0.87  # The share of the signatures' buckets that must agree, under the same title.


def collapse(candidates: list[Candidate], wanted: int) -> list[list[Candidate]]:
    """Up to `wanted` groups of copies, each in the place of its best page, and with that page first.

    Pages made from one template can have the same signature. Their titles, or the query's words, tell them apart.
    """
    groups: list[list[Candidate]] = []
    by_name: dict[tuple[int, tuple[int, ...]], list[Candidate]] = {}
    by_title: dict[tuple[int, tuple[int, ...]], list[list[Candidate]]] = {}
    for page in candidates:
        name, title = (page.canonical or page.key, page.lacks), (page.title_hash, page.lacks)
        group = by_name.get(name) or by_name.get((page.key, page.lacks))
        if group is None and title in by_title:
            group = next((each for each in by_title[title] if _is_near(each[0], page)), None)
        if group is None:
            if len(groups) == wanted:
                continue
            groups.append(group := [])
            by_title.setdefault(title, []).append(group)
        group.append(page)
        by_name.setdefault(name, group)
    return groups


def representative(group: list[Candidate]) -> Candidate:
    """The page that the best one calls canonical, if that matched too."""
    return next((page for page in group if page.key == group[0].canonical), group[0])


def _is_near(first: Candidate, second: Candidate) -> bool:
    filled = _filled(first.signature | second.signature)
    return filled > 0 and _filled(first.signature ^ second.signature) <= (1 - _NEAR_COPY) * filled


def _filled(signature: int) -> int:
    """The number of four-bit buckets that are not zero."""
    signature |= signature >> 2
    return ((signature | signature >> 1) & _LOW_BITS).bit_count()
