# cython: infer_types=True
"""Counts the live pages that have each form of a word."""

from __future__ import annotations

import cython

from repository.search.parse.syntax import Field, Variant

if not cython.compiled:
    from repository.native import Size
    from repository.search.match.checker import Checker
    from repository.search.match.forms import WordForm
    from repository.search.match.lexicon import UNSCORED, Lexicon
    from repository.search.match.memo import remember
    from repository.search.match.words import NodeTerm, QueryWord
    from repository.segment.blocks import BLOCK_BITS


FormCounts = dict[str, int]


def count_forms(lexicons: list[Lexicon], word: QueryWord) -> dict[str, int]:
    """For all of a snapshot's segments together. The caller must not change the result."""
    term = word.term
    totals: dict[str, int] = {}
    form: WordForm
    if word.is_prefix:
        for lexicon in lexicons:
            _add(totals, term.term, _count_prefix(lexicon, word))
    elif term.frequencies is None:
        for lexicon in lexicons:
            for form in lexicon.find(term).forms:
                _add(totals, form.term, _count(lexicon, term, form))
        term.frequencies = totals
    else:
        totals = term.frequencies
    if word.has_variants:
        totals = totals.copy()
        for lexicon in lexicons:
            for form in lexicon.variant_forms(word):
                _add(totals, form.term, _count(lexicon, term, form))
            for terms in word.sequences:
                _add(totals, " ".join(terms), _count_sequence(lexicon, terms, term.field_name, word.checker))
    return totals


def _add(totals: FormCounts, form: str, count: Size) -> None:
    totals[form] = cython.cast(Size, totals.get(form, 0)) + count


def _count(lexicon: Lexicon, term: NodeTerm, form: WordForm) -> Size:
    """After a few removals, only those pages are looked for in the form's list."""
    stats, count = lexicon.state.stats, form.count
    if stats.pages == lexicon.postings.pages and not term.field and form.admitted is None:
        return form.end - form.start
    since: Size = stats.removed - form.removed if form.removals is stats.removals else -1
    if since:
        cursor = lexicon.form_cursor(form, term, UNSCORED, 1, 1)
        if 0 < since <= cursor.cost >> BLOCK_BITS:
            page: Size
            for page in sorted(stats.removals[stats.removed - since : stats.removed]):
                count -= cursor.seek(page) == page
        else:
            count = cursor.count(stats.live)
        form.removals, form.removed, form.count = stats.removals, stats.removed, count
    return count


def _count_prefix(lexicon: Lexicon, word: QueryWord) -> Size:
    stats = lexicon.state.stats
    count: int | None = stats.frequencies.get(word.word)
    return remember(stats.frequencies, word.word, lexicon.expansion(word).count(stats.live)) if count is None else count


def _count_sequence(lexicon: Lexicon, terms: Variant, field: Field, checker: Checker) -> Size:
    stats = lexicon.state.stats
    count: int | None = stats.frequencies.get((terms, field))
    if count is None:
        cursor = lexicon.sequence(terms, field, UNSCORED, checker)
        count = remember(stats.frequencies, (terms, field), 0 if cursor is None else cursor.count(stats.live))
    return count
