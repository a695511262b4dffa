"""An index in a real directory: readers, writers, merges, damage, backups and removal."""

import shutil
import threading
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, cycle, takewhile

import pytest

import repository
from repository.api.local_client import LocalClient
from repository.errors import Error
from repository.index import merge_scheduler, writer
from repository.index.backup import back_up
from repository.index.history import Event
from repository.index.merge import merge
from repository.index.pages import Change
from repository.index.reader import IndexReader
from repository.index.storage import Disk
from repository.index.verify import verify_index
from repository.ingest.admin import LocalAdmin
from repository.ingest.index import Index, open_index
from repository.ingest.receiver import BatchReceiver
from repository.model import Page
from repository.rpc.v1.admin_pb2 import RemoveRequest
from repository.rpc.v1.ingest_pb2 import Block
from repository.segment.segment import Segment
from rigs.processes import wait_for
from rigs.segments import build_segment
from tests.repository.index.senders import Sender, key, url, words


def fill(directory, **pages):
    with open_index(directory) as index:
        Sender().send(BatchReceiver(index), pages={name: (text, 1) for name, text in pages.items()})
        index.link_indexer.settle(index.nodes[0])


def stored(directory):
    return words(IndexReader(Disk(directory)).snapshots())


def test_a_second_writer_is_told_why_not(tmp_path):
    with open_index(tmp_path), pytest.raises(Error, match="in use by another writer"):
        fill(tmp_path)
    fill(tmp_path, a="text")


def test_connecting_to_nothing_makes_nothing(tmp_path):
    with pytest.raises(Error, match="holds no index"):
        repository.connect(tmp_path / "typo")
    assert not list(tmp_path.iterdir())


def test_a_reader_sees_each_commit_while_merges_delete_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MIN_JOURNAL_BYTES", 2000)
    with open_index(tmp_path) as index, repository.connect(tmp_path) as client:
        sender, receiver = Sender(), BatchReceiver(index)
        sender.send(receiver, pages={"first": ("opening", 1)})
        held = IndexReader(Disk(tmp_path)).snapshots()
        for number in range(40):
            sender.send(receiver, pages={str(number): (f"word{number}", 1)})
            assert [hit.url for hit in client.search(f"word{number}").hits] == [url(str(number))]
        wait_for(lambda: len(list(tmp_path.glob("node-0/*.segment"))) < 12, "merges")
    assert words(held) == {"first": "opening"}


def test_a_merge_between_any_two_reads_does_not_trouble_a_reader(machine, index, receiver, monkeypatch):
    monkeypatch.setattr(writer, "MIN_JOURNAL_BYTES", 0)
    sender, node = Sender(), index.nodes[0]
    for chosen_read in range(10):
        sender.send(receiver, pages={"a": ("text", 1), "b": ("text", 1)})
        sender.send(receiver, pages={"b": ("text", 1)})

        def merge_once(reads=count(), chosen_read=chosen_read):  # noqa: B008
            if next(reads) == chosen_read:
                merge(node, list(node.pages.segments))

        machine.before_read = merge_once
        assert words(IndexReader(machine.disk).snapshots()) == {"a": "text", "b": "text"}
        machine.before_read = lambda: None


def test_a_reader_follows_a_restore_under_its_feet(tmp_path):
    live, copy = tmp_path / "live", tmp_path / "copy"
    fill(live, a="text")
    back_up(live, copy)
    fill(live, lost="text")
    reader = IndexReader(Disk(live))
    assert words(reader.snapshots()).keys() == {"a", "lost"}
    fill(copy, b="text")
    fill(copy, c="text")
    shutil.rmtree(live)
    copy.rename(live)
    assert words(reader.snapshots()).keys() == {"a", "b", "c"}


def test_short_lived_writers_leave_few_segments(tmp_path, monkeypatch):
    monkeypatch.setattr("repository.ingest.index.MAX_SEGMENTS_AT_CLOSE", 8)
    for number in range(30):
        with open_index(tmp_path, tidy=True) as index:
            Sender().send(BatchReceiver(index), pages={str(number): ("text", 1)})
        assert len(list(tmp_path.glob("node-0/*.segment"))) <= 8
    assert len(stored(tmp_path)) == 30


def test_batches_wait_rather_than_pile_up_when_merges_fail(tmp_path, monkeypatch):
    def failing_merge(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(merge_scheduler, "merge", failing_merge)
    monkeypatch.setattr(merge_scheduler, "MAX_SEGMENTS", 12)
    with open_index(tmp_path) as index, pytest.raises(Error, match="cannot merge segments: No space left"):
        sender, receiver = Sender(), BatchReceiver(index)
        for number in range(200):
            sender.send(receiver, pages={str(number): ("text", 1)})
    assert len(stored(tmp_path)) == merge_scheduler.MAX_SEGMENTS + 1


@pytest.mark.parametrize("room_returns", [True, False])
def test_a_merge_that_failed_earlier_stops_neither_batches_nor_closing(tmp_path, monkeypatch, caplog, room_returns):
    def failing_merge(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(merge_scheduler, "merge", failing_merge)
    monkeypatch.setattr(merge_scheduler, "RETRY_SECONDS", 1000)
    monkeypatch.setattr("repository.ingest.index.MAX_SEGMENTS_AT_CLOSE", 8)
    with open_index(tmp_path, tidy=True) as index:
        sender, receiver = Sender(), BatchReceiver(index)
        for number in range(40):
            if number == 20:
                wait_for(lambda: caplog.text.count("a merge failed") == 2, "both threads to pause")
            if number == 20 and room_returns:
                monkeypatch.setattr(merge_scheduler, "merge", merge)
                monkeypatch.setattr(merge_scheduler, "MAX_SEGMENTS", 12)
            sender.send(receiver, pages={str(number): ("text", 1)})
    assert len(stored(tmp_path)) == 40
    assert (len(list(tmp_path.glob("node-0/*.segment"))) <= 8) == room_returns
    assert ("the next writer will try again" in caplog.text) != room_returns


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 4
    path.write_bytes(data)


def test_a_damaged_segment_is_reported_and_the_others_still_merge(tmp_path):
    fill(tmp_path, first=" ".join(f"word{number}" for number in range(5000)))
    (damaged,) = tmp_path.glob("node-0/*.segment")
    flip_a_bit(damaged)
    index = Index(Disk(tmp_path))
    node = index.nodes[0]
    for number in range(20):
        with node.draft(".segment") as name:
            (tmp_path / "node-0" / name).write_bytes(build_segment([Page(url(str(number)), 1, b"\ntext")]))
            change = Change()
            change.add(name, b"\1", array("d", [0]))
            node.commit(change, Event())
    index.merge_scheduler.start()
    try:
        wait_for(lambda: len(node.pages.segments) == 2, "merges")
    finally:
        index.merge_scheduler.stop()
    assert index.merge_scheduler.failure.startswith(f"{damaged} is damaged")


DAMAGE = {
    "flipped": flip_a_bit,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["catalog", "node-0/manifest", "node-0/*.journal", "node-0/*.segment", "*/*.links"])
def test_damage_is_named_and_nothing_is_deleted_because_of_it(tmp_path, pattern, damage):
    fill(tmp_path, a="some words")
    (path,) = tmp_path.glob(pattern)
    original = path.read_bytes()
    DAMAGE[damage](path)
    with pytest.raises(Error, match=f"{path} .*(damaged|missing)"):
        verify_index(tmp_path)
    with suppress(Error), open_index(tmp_path):
        pass
    path.write_bytes(original)
    assert stored(tmp_path) == {"a": "some words"}
    assert verify_index(tmp_path) == (1, 1)


def test_a_later_format_is_not_called_damage(tmp_path):
    fill(tmp_path, a="text")
    (tmp_path / "catalog").write_bytes(b"\2" + (tmp_path / "catalog").read_bytes()[1:])
    with pytest.raises(Error, match="format 2, which needs a newer"):
        repository.connect(tmp_path)


def test_backups_of_a_busy_index_hold_whole_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MIN_JOURNAL_BYTES", 2000)
    stop = threading.Event()

    def write(receiver):
        sender = Sender()
        for number in takewhile(lambda _: not stop.is_set(), count()):
            sender.send(receiver, pages={"latest": (str(number), number), str(number): ("text", number)})

    with open_index(tmp_path / "live") as index, ThreadPoolExecutor() as pool:
        writing = pool.submit(write, BatchReceiver(index))
        try:
            for number in range(10):
                wait_for(lambda number=number: len(index.nodes[0].pages) > 4 * number, "more pages")
                pages = back_up(tmp_path / "live", tmp_path / str(number))
                copied = stored(tmp_path / str(number))
                assert len(copied) == pages == int(copied["latest"]) + 2
        finally:
            stop.set()
        writing.result()
    with pytest.raises(Error, match="not empty"):
        back_up(tmp_path / "live", tmp_path / "0")


def test_threads_find_each_page_once_while_commits_and_merges_replace_it(tmp_path):
    """There are enough postings for the searches to run without the GIL."""
    stop, sender = threading.Event(), Sender()

    def search(client):
        for query in takewhile(lambda _: not stop.is_set(), cycle(["water lily", "water OR lily", '"water lily"'])):
            results = client.search(query, facets=True, collapse=False)
            assert results.total == 2000
            assert len({hit.url for hit in results.hits}) == 10

    with open_index(tmp_path) as index, ThreadPoolExecutor() as pool:
        receiver, searching = BatchReceiver(index), []
        try:
            for number in range(24):
                names = range(number % 8, 2000, 8)
                sender.send(receiver, pages={str(name): (f"{name}\nwater lily {number}", number) for name in names})
                if number == 7:
                    searching = [pool.submit(search, LocalClient(index.snapshots)) for _ in range(3)]
            wait_for(lambda: index.merge_scheduler.merges, "a merge")
        finally:
            stop.set()
        for each in searching:
            each.result()


PAGES = {"hr/pay": "a", "hr/leave": "b", "hrm": "c", "http://x.example.net:8080/": "d", "https://example.net/": "e"}


@pytest.mark.parametrize(
    ("kind", "pattern", "gone"),
    [
        ("url", "www.example.org/hr/pay", {"hr/pay"}),
        ("url", "www.example.org/hr", set()),
        ("prefix", "www.example.org/hr/", {"hr/pay", "hr/leave"}),
        ("site", "www.example.org", {"hr/pay", "hr/leave", "hrm"}),
        ("site", "*.example.net", {"http://x.example.net:8080/"}),
    ],
)
def test_a_block_outlives_restarts_and_resends_until_it_is_lifted(tmp_path, kind, pattern, gone):
    sender, block, pages = Sender(), Block(kind=kind, pattern=pattern), {name: (PAGES[name], 1) for name in PAGES}
    with open_index(tmp_path) as index:
        sender.send(BatchReceiver(index), pages=pages)
        assert LocalAdmin(index).remove(RemoveRequest(block=block)).pages == len(gone)
        assert stored(tmp_path).keys() == PAGES.keys() - gone
    with open_index(tmp_path) as index:
        receipt = sender.deliver(BatchReceiver(index))
        assert (set(receipt.forget), list(receipt.blocks.blocks)) == (set(map(key, gone)), [block])
        sender.send(BatchReceiver(index), pages=pages)
        assert stored(tmp_path).keys() == PAGES.keys() - gone
        LocalAdmin(index).lift(block)
        sender.send(BatchReceiver(index), pages=pages)
    assert stored(tmp_path) == PAGES


def test_erasing_takes_every_version_off_the_disk(tmp_path):
    def urls_on_disk():
        segments = [Segment(path.read_bytes()) for path in tmp_path.glob("node-0/*.segment")]
        return [segment.url(number) for segment in segments for number in range(len(segment))]

    with open_index(tmp_path) as index:
        for version in "ab":
            others = {f"{version}{number}": ("text", 1) for number in range(20)}
            Sender().send(BatchReceiver(index), pages={"leak": (f"secret {version}", 1), **others})
        assert url("leak") in urls_on_disk()
        LocalAdmin(index).remove(RemoveRequest(block=Block(kind="url", pattern="www.example.org/leak"), erase=True))
        assert url("leak") not in urls_on_disk()
    assert len(stored(tmp_path)) == 40
