import os
import resource
import signal
from itertools import count
from pathlib import Path

import psutil
import pytest

from gateway_indexer.cli import captures, forked
from repository.errors import Error
from rigs.craft import Talk, fields_of, pcap, want_all

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def _keep_signals():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGCHLD)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_items_of_every_size_arrive_in_order(monkeypatch):
    monkeypatch.setattr(forked, "SLOT_BYTES", 64)
    items = [bytes([size % 256]) * size for size in (*range(200), 100_000)]
    with forked.forked(iter(items)) as copies:
        assert list(copies) == items


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda: Path("/none").stat(), "No such file"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "ended before"),
    ],
)
def test_a_failure_comes_after_the_items_before_it(mishap, message):
    with forked.forked(step() for step in (lambda: "first", mishap)) as copies:
        assert next(copies) == "first"
        with pytest.raises((Error, OSError), match=message):
            next(copies)


@pytest.mark.parametrize("inherited", [signal.SIG_DFL, signal.SIG_IGN])
def test_the_child_ends_with_the_block(inherited):
    signal.signal(signal.SIGCHLD, inherited)
    with forked.forked(os.getpid() for _ in count()) as copies:
        child = next(copies)
    assert child != os.getpid()
    assert not psutil.pid_exists(child)


def read(path, monkeypatch, *, by_child, each=lambda: None):
    monkeypatch.setattr(captures, "LEAST_BYTES_FOR_A_CHILD", 0 if by_child else 1 << 60)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    source, seen = captures.Captures([str(path)], None, None, None), []
    with source.reading(want_all, show_progress=False) as blocks:
        for block in blocks:
            seen += map(fields_of, block)
            each()
    return seen, source.totals, source.oddities, source.is_interrupted


@pytest.fixture
def capture(tmp_path):
    talk = Talk()
    turns = [talk.fetch(f"/{number}") for number in range(7000)]
    (tmp_path / "capture.pcap").write_bytes(pcap(talk.without(turns[5][1])))
    return tmp_path / "capture.pcap"


def test_a_child_reads_a_capture_as_its_parent_would(capture, monkeypatch):
    exchanges, _, oddities, _ = found = read(capture, monkeypatch, by_child=True)
    assert exchanges
    assert oddities["gap"] == 1
    assert found == read(capture, monkeypatch, by_child=False)


def test_ctrl_c_stops_the_child_early_and_its_counts_still_arrive(capture, monkeypatch):
    monkeypatch.setattr(forked, "SLOTS", 1)
    presses = [signal.SIGINT]
    _, totals, _, is_interrupted = read(
        capture, monkeypatch, by_child=True, each=lambda: presses and signal.raise_signal(presses.pop())
    )
    assert is_interrupted
    assert 0 < totals.packets < 14_000


def test_no_child_reads_under_a_cap_on_address_space(capture, monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("its slots take address space"))
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1 << 46 if soft == resource.RLIM_INFINITY else soft, hard))
    try:
        exchanges, *_ = read(capture, monkeypatch, by_child=True)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
    assert exchanges
