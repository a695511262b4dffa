"""Queries take turns only while something is being written."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from unittest.mock import Mock

import pytest

from repository.runtime import priority
from repository.runtime.priority import WritePriority


def test_queries_overlap_when_nothing_is_written():
    turns, both = WritePriority(), Barrier(2, timeout=30)
    with turns.writing():
        pass
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: turns.in_turn(both.wait, 60), range(2))) == {0, 1}


def test_queries_take_turns_during_a_write_even_after_one_has_failed(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_WAIT_SECONDS", 60)
    turns, running = WritePriority(), []

    def query():
        running.append(None)
        with ThreadPoolExecutor(1) as other:  # Waiting for it gives up the GIL.
            count = other.submit(len, running).result()
        running.pop()
        return count

    with turns.writing(), ThreadPoolExecutor(4) as pool:
        with pytest.raises(ZeroDivisionError):
            turns.in_turn(lambda: 1 / 0, 60)
        assert set(pool.map(lambda _: turns.in_turn(query, 60), range(100))) == {1}


def test_a_query_that_cannot_wait_runs_beside_a_slow_one():
    turns = WritePriority()
    with turns.writing():
        assert turns.in_turn(lambda: turns.in_turn(lambda: "answer", 0), 60) == "answer"


@pytest.mark.parametrize(
    ("running_for", "timeout", "wait"), [(0, 60, 0.2), (0.15, 60, 0.05), (5, 60, 0), (0, 0.1, 0.05), (0, -1, 0)]
)
def test_a_query_waits_neither_for_a_slow_one_nor_until_its_deadline(monkeypatch, running_for, timeout, wait):
    turns, lock = WritePriority(), Mock(**{"acquire.side_effect": [True, False]})
    monkeypatch.setattr(turns, "_turn", lock)
    monkeypatch.setattr(priority, "monotonic", clock := Mock(return_value=100))

    def first():
        clock.return_value += running_for
        return turns.in_turn(lambda: "answer", timeout)

    with turns.writing():
        assert turns.in_turn(first, 60) == "answer"
    assert lock.acquire.call_args.kwargs["timeout"] == pytest.approx(wait)
