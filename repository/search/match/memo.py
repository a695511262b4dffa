# cython: infer_types=True
"""The bounded tables in which queries keep what they have worked out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

MAX_MEMO_ENTRIES = 4096

Memo = dict[object, Any]
_T = TypeVar("_T")


def cached(memo: Memo, key: object, compute: Callable[[], _T]) -> _T:
    value: _T = memo.get(key, memo)
    return remember(memo, key, compute()) if value is memo else value


def remember(memo: Memo, key: object, value: _T) -> _T:
    if len(memo) >= MAX_MEMO_ENTRIES:
        memo.clear()
    memo[key] = value
    return value
