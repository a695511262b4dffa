# cython: infer_types=True
# mypy: no-warn-return-any
"""What a page says, for the parts of a query that read it. Only its title and what a snippet could show are given."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

if TYPE_CHECKING:
    from repository.segment.segment import Segment

if not cython.compiled:
    from repository.codec.bits import BitReader
    from repository.codec.records import Records
    from repository.native import Size
    from repository.search.present.excerpt import Excerpt
    from repository.search.present.passages import Passages
    from repository.search.present.texts import TextReader
    from repository.segment.table import PageTable


def read_prose(segment: Segment, page: Size, words: Size) -> str:
    """The title, and about so many words from the start."""
    prose, reader = _passages(segment, page), TextReader()
    texts: Records = segment.texts
    for i in range(prose.count):
        if words > 0:
            reader.text.varint(ord("\n"))
            reader.add(texts, prose.text_start + prose.passages[i].start, prose.text_start + prose.passages[i].end)
            words -= prose.passages[i].end_word - prose.passages[i].first_word
    reader.fetch()
    return (segment.table.titles.get(page) + reader.text.take()).decode(errors="replace")


def written_at(segment: Segment, page: Size, position: Size) -> tuple[str, str]:
    """The signs and spaces before the word at a position, and that word, as the page writes them. Or two blanks."""
    table: PageTable = segment.table
    excerpt, reader = Excerpt(), TextReader()
    word, size = position, cython.cast(Size, 0)
    if position < cython.cast(Size, table.title_words.get(page)):
        text = table.titles.locate(page, cython.address(size))
    else:
        prose = _passages(segment, page)
        passage = prose.passages + prose.find(position)
        if not prose.count or not passage.first_word <= position < passage.end_word:
            return "", ""
        word, size = position - passage.first_word, passage.end - passage.start
        text = reader.read(segment.texts, prose.text_start + passage.start, prose.text_start + passage.end)
    excerpt.open(text, size, word + 1)
    if word >= excerpt.words:
        return "", ""
    gap = excerpt.decode(excerpt.ends[word - 1] if word else 0, excerpt.starts[word])
    return gap, excerpt.decode(excerpt.starts[word], excerpt.ends[word])


def _passages(segment: Segment, page: Size) -> Passages:
    prose = Passages()
    prose.open(BitReader(segment.name), segment.table, segment.texts, page)
    return prose
