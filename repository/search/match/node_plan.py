# cython: infer_types=True
"""A plan in the kernels' types, read once for all of a node's segments."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from repository.search.visits import HALF_LIFE

if TYPE_CHECKING:
    from repository.search.protocol import QueryPlan

if not cython.compiled:
    from repository.codec.memory import Arena
    from repository.native import Size
    from repository.search.match.cursors import Occurrences
    from repository.search.match.lexicon import UNSCORED
    from repository.search.match.words import QueryWord, QueryWords

    WordState = cython.struct


class NodePlan:
    """`states` has the scorer's state for each clause, as it starts. The segments take turns at `occurrences`."""

    def __init__(self, plan: QueryPlan, known: QueryWords, is_scored: cython.bint = True) -> None:
        self.plan, self.known, self.condition = plan, known, plan.condition
        self.needs_word, self.title_hash, self.count_to = plan.needs_word, plan.title_hash, plan.count_to
        self.is_scored, self.now = is_scored, plan.now / HALF_LIFE
        self.average = plan.average_length if is_scored else UNSCORED
        self.by_score, self.by_date = plan.sort == "relevance", plan.sort == "date"
        self.occurrences, self._arena = Occurrences(), Arena()
        clauses = plan.clauses
        self.count: Size = len(clauses)
        self.states = cython.cast(
            cython.pointer[WordState], self._arena.allocate(self.count * cython.sizeof(WordState))
        )
        self.words: list[QueryWord] = []
        before: Size = -1
        for i in range(self.count):
            state, clause = self.states + i, clauses[i]
            self.words.append(known.get(clause.word))
            state.weight, state.required = clause.weight, clause.required
            state.near, state.in_phrase = clause.near, clause.in_phrase
            state.before = state.after = -1
            if state.near:
                if before >= 0:
                    state.before = before
                    self.states[before].after = i
                before = i
