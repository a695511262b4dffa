# cython: infer_types=True
"""A query's words as a node knows them. Each is looked up once, however many segments there are."""

from __future__ import annotations

from array import array
from typing import Any

import cython

from repository.search.parse.syntax import Field, Variant, Word
from repository.segment.blocks import FIELDS

if not cython.compiled:
    from repository.native import Size
    from repository.search.match.checker import Checker
    from repository.search.match.forms import SegmentWord, WordForm
    from repository.search.match.memo import remember
    from repository.search.match.prefixes import Expansion


class NodeTerm:
    """What the queries of one snapshot have found out about a term. Lists have a place for each segment."""

    def __init__(self, term: str, is_stem: cython.bint, field: Field, segments: Size) -> None:
        self.term, self.is_stem, self.field_name, self.field = term, is_stem, field, FIELDS[field]
        self.found: list[SegmentWord | None] = [None] * segments
        self.close_forms: list[tuple[WordForm, ...] | None] = [None] * segments
        """Those that count where the term is a variant of another."""
        self.frequencies: dict[str, int] | None = None
        self.anchors: tuple[array[int], array[float]] | None = None


class TermTable:
    """A snapshot's terms."""

    def __init__(self, segments: Size) -> None:
        self.segments = segments
        self._stemmed: dict[object, NodeTerm] = {}
        self._exact: dict[object, NodeTerm] = {}

    def get(self, term: str, is_stem: cython.bint, field: Field) -> NodeTerm:
        known = self._stemmed if is_stem else self._exact
        key: object = term
        if field:
            key = term, field
        found: NodeTerm | None = known.get(key)
        return remember(known, key, NodeTerm(term, is_stem, field, self.segments)) if found is None else found


class QueryWord:
    """It lasts for one request, since a prefix's expansions are too large to keep."""

    def __init__(self, word: Word, table: TermTable, checker: Checker) -> None:
        term, form, field, variants = word
        self.word, self.is_prefix, self.checker = word, form == "prefix", checker
        self.term = table.get(term, form == "stem", field)
        self.has_variants = bool(variants)
        if self.is_prefix:
            self.expansions: list[Expansion | None] = [None] * table.segments
        if self.has_variants:
            self.variants: list[NodeTerm] = []
            self.sequences: list[Variant] = []
            for terms in variants:
                if len(terms) == 1:
                    self.variants.append(table.get(terms[0], self.term.is_stem, field))
                else:
                    self.sequences.append(terms)


class QueryWords:
    """Those of one request."""

    def __init__(self, table: TermTable, checker: Checker) -> None:
        self._table, self.checker = table, checker
        self._words: dict[Word, QueryWord] = {}
        self.openings: dict[object, Any] = {}
        """Of the phrases that were counted, by the number of a segment and the words."""

    def get(self, word: Word) -> QueryWord:
        found: QueryWord | None = self._words.get(word)
        if found is None:
            found = self._words[word] = QueryWord(word, self._table, self.checker)
        return found
