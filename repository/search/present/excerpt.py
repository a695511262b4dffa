# cython: infer_types=True
# mypy: no-warn-return-any
"""A piece of a page's text, cut into words."""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.codec.bits import BitWriter
    from repository.native import Bytes, Numbers, Size
    from repository.text.tokeniser import next_words


class Excerpt:
    def __init__(self) -> None:
        self._memory = BitWriter()

    def open(self, text: Bytes, size: Size, most: Size) -> None:
        """Find the bounds of up to `most` words."""
        self.text, self.size = text, size
        most = max(0, min(most, size))
        self._memory.reserve(8 * most)
        self.starts: Numbers = cython.cast(Numbers, self._memory.data)
        self.ends: Numbers = self.starts + most
        self.words: Size = next_words(text, 0, size, self.starts, self.ends, most)

    def characters(self, start: Size, end: Size) -> Size:
        text = self.text
        count: Size = 0
        for i in range(start, end):
            count += text[i] & 0xC0 != 0x80
        return count

    def decode(self, start: Size, end: Size) -> str:
        return cython.cast(cython.p_const_char, self.text)[start:end].decode("utf-8", "replace")
