"""A bulk load goes into a local index without the spool, and still loses nothing."""

import errno
from array import array
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

import repository
from gateway_indexer.cli.commands import report
from gateway_indexer.config.scope import Scope
from gateway_indexer.delivery.target import Target
from gateway_indexer.extraction.workers import Workers
from gateway_indexer.pipeline import batcher
from gateway_indexer.pipeline.gateway import open_gateway
from repository.errors import Error
from repository.index.storage import Disk
from repository.ingest.index import Index
from repository.ingest.receiver import BatchReceiver
from repository.model import Batch, Page
from repository.text.blocks import block_hashes
from tests.gateway_indexer.pipeline.rig import START, exchange
from tests.repository.index.senders import Sender, key, url, words


@pytest.fixture(autouse=True)
def every_page_fills_a_batch(monkeypatch):
    monkeypatch.setattr(batcher, "BATCH_TEXT_BYTES", 1)


@contextmanager
def loading(index):
    with open_gateway(Target(index), Scope(None), Workers(1), live=False) as gateway:
        gateway.courier.greet()
        yield gateway


def visit(gateway, words, second):
    time = START + second * 1_000_000
    gateway.pipeline.feed([exchange("/a", f"<p>{words}", time=time)], time)
    gateway.pipeline.flush()


def finds(index, word):
    with repository.connect(index) as client:
        return bool(client.search(word).hits)


def test_nothing_is_spooled_or_counted_as_sent(tmp_path):
    with loading(tmp_path) as gateway:
        visit(gateway, "walrus", 0)
        assert finds(tmp_path, "walrus")
        assert (gateway.courier.spool.last_added, gateway.pipeline.tally.totals["sent_bytes"]) == (0, 0)
        gateway.courier.drain()
    with loading(tmp_path) as gateway:
        visit(gateway, "walrus", 100)
        assert gateway.pipeline.tally.totals["html_bytes"] == 0


def test_no_batch_is_encoded_or_decoded_not_even_a_later_small_one(tmp_path, monkeypatch):
    for coder in "encode_texts", "BatchDecoder", "_compress", "_decompress":
        monkeypatch.delattr(f"repository.wire.batch.{coder}")
    with loading(tmp_path) as gateway:
        visit(gateway, "walrus", 0)
        monkeypatch.setattr(batcher, "BATCH_TEXT_BYTES", 1 << 20)
        visit(gateway, "narwhal", 100)
        gateway.courier.drain()
    assert (finds(tmp_path, "walrus"), finds(tmp_path, "narwhal")) == (False, True)


def test_a_version_that_the_index_has_and_the_ledger_lacks_hides_no_edit(tmp_path, monkeypatch):
    with loading(tmp_path) as gateway:
        visit(gateway, "walrus", 0)
        gateway.courier.drain()

    def crash(_):
        for now in range(0, 300, 100):  # Polls are due, and must not move the bookmark.
            gateway.courier.tick(now)
            gateway.courier._background.submit(int).result()
        raise Error("killed")

    with loading(tmp_path) as gateway, monkeypatch.context() as patch:
        patch.setattr(batcher.Batcher, "_store", lambda _, data: crash(data))
        with pytest.raises(Error, match="killed"):
            visit(gateway, "narwhal", 100)
    assert finds(tmp_path, "narwhal")
    with loading(tmp_path) as gateway:
        visit(gateway, "walrus", 200)
    assert (finds(tmp_path, "walrus"), finds(tmp_path, "narwhal")) == (True, False)


def test_what_the_index_cannot_take_waits_in_the_spool(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with loading(tmp_path) as gateway, monkeypatch.context() as patch:
        patch.setattr(Disk, "writing", full)
        visit(gateway, "walrus", 0)
        with pytest.raises(Error, match="No space"):
            gateway.courier.drain()
    with loading(tmp_path) as gateway:
        gateway.courier.drain()
    assert finds(tmp_path, "walrus")


def hand_over(receiver, sender, *pages, **changes):
    sender.sequence += 1
    batch = Batch(sender.run, sender.sequence, sender.network, sender.audience, 5, list(pages), **changes)
    return receiver.deliver(sender.delivery(), unencoded=[batch])


def test_a_trim_that_the_ledger_lacks_makes_the_next_run_forget_the_page(tmp_path):
    receiver, sender = BatchReceiver(Index(Disk(tmp_path))), Sender()
    sender.bookmark = hand_over(receiver, sender, Page(url("a"), 1, b"Title\nwalrus\nnarwhal")).bookmark
    kept = array("Q", block_hashes(b"Title\nwalrus"))
    assert not hand_over(receiver, sender, trims={key("a"): (2, kept)}).forget
    sender.run = bytes(16)
    assert sender.deliver(receiver).forget == [key("a")]


def test_text_that_is_not_utf_8_is_refused(tmp_path):
    index = Index(Disk(tmp_path))
    (refusal,) = hand_over(BatchReceiver(index), Sender(), Page(url("a"), 1, b"Title\ncaf\xe9")).refusals
    assert (refusal.whole, "not UTF-8" in refusal.reason, words(index.snapshots())) == (True, True, {})


def test_the_report_gives_no_share_of_bytes_sent(tmp_path):
    with loading(tmp_path) as gateway:
        visit(gateway, "walrus", 0)
    output = CliRunner().invoke(report.command, ["--index", str(tmp_path)]).output
    assert "pages in the index" in output
    assert "was sent" not in output
