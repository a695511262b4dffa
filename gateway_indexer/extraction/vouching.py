# cython: infer_types=True, binding=False
"""Which of a page's links vouch for their targets. Most are its template's, so none becomes a Python object."""

from __future__ import annotations

from array import array

import cython

from repository.model import SpanKind

if not cython.compiled:
    from repository.codec.memory import Arena, View, to_bytes
    from repository.native import Longs, Numbers, Size

ANCHOR = SpanKind.ANCHOR


def followed_links(spans: array[int], links: array[int]) -> array[int]:
    """Those with an anchor that is not `nofollow`, in their order."""
    span_view, link_view, arena = View(spans), View(links), Arena()
    link_count: Size = link_view.size // 8
    is_followed, followed = arena.buffer(link_count), arena.longs(link_count)
    for number in range(span_view.size // 16):
        span = cython.cast(Numbers, span_view.data) + 4 * number
        if span[0] == ANCHOR and span[3] < link_count:
            is_followed[span[3]] = True
    count: Size = 0
    for number in range(link_count):
        followed[count] = cython.cast(Longs, link_view.data)[number]
        count += is_followed[number]
    return array("Q", to_bytes(followed, 8 * count))
