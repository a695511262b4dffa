# cython: infer_types=True
"""Lets a request end a search that runs without the GIL."""

from __future__ import annotations

from collections.abc import Callable

import cython

from repository.search import protocol

if not cython.compiled:
    from time import monotonic

STEPS_A_POLL = 1024


class Checker:
    """It goes by the clock, since postings say little about time: a page may be tested for dozens of phrases."""

    def __init__(self, check: Callable[[], object]) -> None:
        self._check, self._steps = check, 0
        self._interval: float = protocol.CHECK_SECONDS
        self._due: float = monotonic() + self._interval

    def poll(self) -> None:
        """Call `check` if that is due. It may raise."""
        if monotonic() >= self._due:
            self._check_with_gil()
            self._due = monotonic() + self._interval

    def step(self) -> None:
        """`poll`, for a loop whose steps take less time than reading the clock."""
        self._steps += 1
        if self._steps >= STEPS_A_POLL:
            self._steps = 0
            self.poll()

    def _check_with_gil(self) -> None:
        self._check()
