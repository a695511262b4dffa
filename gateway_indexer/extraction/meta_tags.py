# cython: binding=False
"""Gathers what a page's `base`, `link`, `meta` and `time` elements say, as the walk passes them."""

import cython

from gateway_indexer.extraction.vocabulary import AttributeKind, Effect, Meta

if not cython.compiled:
    from gateway_indexer.extraction.markup import MarkupReader

# As C numbers, for the loops.
HIDDEN, TIME = Effect.HIDDEN, Effect.TIME
TARGET, RELATION, NAME = AttributeKind.TARGET, AttributeKind.RELATION, AttributeKind.NAME
ITEM_PROPERTY, VALUE, CLASS = AttributeKind.ITEM_PROPERTY, AttributeKind.VALUE, AttributeKind.CLASS
ROBOTS, MODIFIED, TIME_MODIFIED, ANY_TIME = Meta.ROBOTS, Meta.MODIFIED, Meta.TIME_MODIFIED, Meta.TIME
DATES, ADDRESSES = Meta.MODIFIED | Meta.PUBLISHED, Meta.BASE | Meta.CANONICAL

# A byline may give when a post was published and then when it was changed. Later dates are those of other posts.
BYLINE_BYTES = 120


class MetaTags:
    def __init__(self) -> None:
        self._values: dict[int, bytes] = {}
        self._robots: list[bytes] = []
        self._first_time_at = 0

    def values(self) -> dict[int, bytes]:
        """The first value of each `Meta`, still XML-escaped. Those for robots are all joined."""
        return self._values | {ROBOTS: b",".join(self._robots)} if self._robots else self._values

    def add(self, tag: MarkupReader, effects: cython.uint, place: cython.Py_ssize_t) -> cython.int:
        """Take the last start tag. `place` is its offset in the text, or 0 if a date there is not the page's own."""
        purpose: cython.uint = VALUE if tag.has(VALUE) else TARGET
        if not tag.has(purpose):
            return 0
        kinds: cython.uint = tag.tag_meta() | tag.meta(RELATION) | tag.meta(NAME) | tag.meta(ITEM_PROPERTY) & DATES
        if effects & TIME:
            self._first_time_at = self._first_time_at or place
            is_modified: cython.uint = (kinds | tag.meta(CLASS)) & MODIFIED
            is_byline: cython.bint = 0 < place <= self._first_time_at + BYLINE_BYTES
            kinds = (TIME_MODIFIED if is_modified else ANY_TIME) if is_byline else 0
        kinds &= ADDRESSES if purpose == TARGET else ~ADDRESSES
        if kinds & ROBOTS:
            self._robots.append(tag.value(purpose))
        while kinds and not effects & HIDDEN and tag.value_start[purpose] < tag.value_end[purpose]:
            self._values.setdefault(kinds & ~(kinds - 1), tag.value(purpose))
            kinds &= kinds - 1
        return 0
