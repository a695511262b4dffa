# cython: infer_types=True
# mypy: no-warn-return-any
"""Cutting ranges of bytes out of a page's text, and moving what points into it."""

from __future__ import annotations

from array import array

import cython

from repository.model import Page, SpanKind

if not cython.compiled:
    from repository.codec.key_counter import KeyCounter
    from repository.codec.memory import Arena, View, to_bytes
    from repository.native import Bytes, Longs, Numbers, Size, memcpy

ANCHOR = SpanKind.ANCHOR  # This kind and the later ones have a link.
_PDF_PAGE = "page="


class Cuts:
    """`ranges` are in order and apart. One that takes the last line may end a byte past the text."""

    def __init__(self, text: bytes, ranges: list[tuple[int, int]]) -> None:
        self._arena = Arena()
        self._count = len(ranges)
        self._starts, self._ends = self._arena.numbers(self._count), self._arena.numbers(self._count)
        self._removed = self._arena.numbers(self._count + 1)  # The bytes of all earlier ranges.
        source, kept = cython.cast(Bytes, text), self._arena.buffer(len(text))
        size: Size = 0
        at: Size = 0
        start: Size
        end: Size
        for i in range(self._count):
            start, end = ranges[i]
            if not at <= start <= len(text) or not start <= end <= len(text) + 1:
                raise ValueError("the ranges are out of order, or outside the text")
            memcpy(kept + size, source + at, start - at)
            size += start - at
            at = end
            self._starts[i], self._ends[i], self._removed[i + 1] = start, end, self._removed[i] + end - start
        if at <= len(text):
            memcpy(kept + size, source + at, len(text) - at)
            size += len(text) - at
        self._text: bytes = to_bytes(kept, size)
        if at > len(text) and self._text.find(b"\n") < size - 1:  # Only the title's line break may end a text.
            self._text = self._text.removesuffix(b"\n")
        self._size = len(self._text)

    def apply(self, page: Page, template_links: KeyCounter | None = None) -> None:
        """Change the page whose text this was. The links in the ranges go, and so do the ids, which often spell them.

        With `template_links`, the text is no secret. Then the ids stay, and other links stay as empty anchors.
        """
        page.text = self._text
        page.spans, page.links = self._outline(page.spans, page.links, template_links)
        fragments = {}
        for at, name in page.fragments:
            stays = template_links is not None or name.startswith(_PDF_PAGE) or not self._covers(at)
            fragments[self._moved(at)] = name if stays else ""
        page.fragments = list(fragments.items())

    def _moved(self, offset: Size) -> Size:
        """Where a byte is afterwards. If it was cut, that is where its range was."""
        i = self._following(offset)
        if i < self._count:
            offset = min(offset, cython.cast(Size, self._starts[i]))
        return min(offset - self._removed[i], self._size)

    def _covers(self, offset: Size) -> bool:
        i = self._following(offset)
        return i < self._count and self._starts[i] <= offset

    def _outline(
        self, spans: array[int], links: array[int], dropped: KeyCounter | None
    ) -> tuple[array[int], array[int]]:
        span_view, link_view = View(spans), View(links)
        span_count: Size = span_view.size // 16
        link_count: Size = link_view.size // 8
        old_links, new_links = cython.cast(Longs, link_view.data), self._arena.longs(link_count)
        new_spans = self._arena.numbers(4 * span_count)
        ordinals = self._arena.numbers(link_count)  # Each link's new number plus one.
        kept_spans: Size = 0
        kept_links: Size = 0
        for i in range(span_count):
            span = cython.cast(Numbers, span_view.data) + 4 * i
            start, end = self._moved(span[1]), self._moved(span[2])
            is_cut: cython.bint = start == end and (span[1] < span[2] or self._covers(span[1]))
            link: Size = 0
            if span[0] >= ANCHOR:
                if span[3] >= link_count:
                    raise ValueError("an anchor has no link")
                if is_cut and (ordinals[span[3]] or dropped is None or dropped.get(old_links[span[3]])):
                    continue
                if not ordinals[span[3]]:
                    new_links[kept_links] = old_links[span[3]]
                    kept_links += 1
                    ordinals[span[3]] = kept_links
                link = ordinals[span[3]] - 1
            elif is_cut:
                continue
            new = new_spans + 4 * kept_spans
            new[0], new[1], new[2], new[3] = span[0], start, end, link
            kept_spans += 1
        return array("I", to_bytes(new_spans, 16 * kept_spans)), array("Q", to_bytes(new_links, 8 * kept_links))

    def _following(self, offset: Size) -> Size:
        """The first range that ends after the offset."""
        low: Size = 0
        high: Size = self._count
        while low < high:
            middle: Size = (low + high) >> 1
            if self._ends[middle] <= offset:
                low = middle + 1
            else:
                high = middle
        return low
