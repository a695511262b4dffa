"""The link index follows the pages."""

from functools import partial
from math import log2
from random import Random

import pytest

import repository
from gateway_indexer.delivery.embedded import EmbeddedSink
from repository.access.blocks import make_block
from repository.index import link_indexer
from repository.index.backup import back_up
from repository.index.storage import Disk
from repository.ingest.catalog_changes import with_block
from repository.ingest.index import Index, open_index
from repository.ingest.receiver import BatchReceiver
from repository.model import Batch, SpanKind, page_key
from repository.wire.batch import encode_batch
from rigs.processes import wait_for
from tests.gateway_indexer.delivery.toy_gateway import toy_gateway
from tests.repository.index.senders import Sender
from tests.repository.search.pages import TIME, full, page


def linked_pages(identity):
    pages = [page("home", "Home", (SpanKind.ANCHOR, "canteen", "menu")), page("menu", "Menu", "soup")]
    return encode_batch(Batch(identity, 1, "campus", "public", TIME, pages))


def found(directory):
    return {hit.url for hit in repository.connect(directory).search("canteen").hits}


def test_links_count_once_a_gateway_has_drained_and_until_their_page_is_removed(tmp_path, cli):
    with toy_gateway(tmp_path / "state", EmbeddedSink(tmp_path / "index")) as gateway:
        gateway.spool.add(linked_pages(gateway.spool.identity))
        gateway.courier.drain()
        back_up(tmp_path / "index", tmp_path / "copy")
    assert found(tmp_path / "index") == found(tmp_path / "copy") == {full("home"), full("menu")}
    cli("remove", full("home"), "--index", tmp_path / "index")
    assert found(tmp_path / "index") == set()
    assert len(list(tmp_path.glob("index/node-0/*.links"))) == 1


def test_the_next_writer_catches_up_in_the_background(tmp_path, monkeypatch):
    sender = Sender()
    monkeypatch.setattr(link_indexer, "LOOK_SECONDS", 1000)
    with open_index(tmp_path) as index:
        sender.deliver(BatchReceiver(index), linked_pages(sender.run))
    assert found(tmp_path) == {full("home")}
    monkeypatch.setattr(link_indexer, "LOOK_SECONDS", 0.01)
    with open_index(tmp_path):
        wait_for(lambda: full("menu") in found(tmp_path), "the link index")


def test_a_small_change_to_a_large_node_does_not_wait_for_it(index, receiver, monkeypatch):
    monkeypatch.setattr(link_indexer, "SMALL_NODE_PAGES", 10)
    sender, (node,), left = Sender(), index.nodes, []
    for names in (range(100), range(100, 101), range(101, 110)):
        sender.send(receiver, pages={str(name): ("text", 1) for name in names})
        index.link_indexer.settle(node)
        left.append(node.pages.unlinked)
    assert left == [0, 1, 0]


def linking(name, *words, at=TIME):
    return page(name, name, "about us", *((SpanKind.ANCHOR, word, "menu") for word in words), seen_at=at)


def send(receiver, sender, pages=(), removals=()):
    sender.sequence += 1
    removed = {page_key(full(name)): TIME + sender.sequence for name in removals}
    batch = Batch(sender.run, sender.sequence, "campus", "public", TIME + sender.sequence, list(pages), removed)
    assert not sender.deliver(receiver, encode_batch(batch)).refusals


def strengths(snapshots, word):
    return dict(zip(*snapshots[0].links.anchors(word), strict=True))


@pytest.fixture
def linked(tmp_path):
    """An index whose link index is never built again. The client has answered the query before."""
    index, sender = Index(Disk(tmp_path)), Sender()
    receiver = BatchReceiver(index)
    send(receiver, sender, [linking("home", "canteen", "lunch"), linking("other", "lunch"), page("menu", "Menu", "a")])
    index.link_indexer.build(index.nodes[0])
    client = repository.connect(tmp_path)

    def matches(word):
        return {hit.url.removeprefix(full("")) for hit in client.search(word).hits}

    assert matches("canteen") == {"home", "menu"}
    return index, partial(send, receiver, sender), matches


HOME_BLOCK = make_block("url", full("home").partition("://")[2])
WITHDRAWALS = {
    "removal": lambda index, send: send(removals=["home"]),
    "edit": lambda index, send: send([linking("home", "lunch", at=TIME + 1)]),
    "block": lambda index, send: index.change_blocks(lambda old: with_block(old, HOME_BLOCK)),
    "unenforced block": lambda index, send: index.update(lambda old: with_block(old, HOME_BLOCK)),
}


@pytest.mark.parametrize("way", WITHDRAWALS)
def test_withdrawn_link_text_stops_matching_with_its_commit(linked, tmp_path, way):
    index, send, matches = linked
    WITHDRAWALS[way](index, send)
    assert (matches("canteen"), found(tmp_path)) == (set(), set())
    assert "menu" in matches("lunch")
    index.nodes[0].start_journal()
    assert (matches("canteen"), found(tmp_path)) == (set(), set())


@pytest.mark.parametrize("is_first", [True, False])
def test_link_text_that_leaves_during_a_build_does_not_come_back_with_it(index, receiver, monkeypatch, is_first):
    sender, build = Sender(), link_indexer.build_link_index
    send(receiver, sender, [linking("home", "canteen"), linking("old", "lunch"), page("menu", "Menu", "soup")])
    if not is_first:
        index.link_indexer.build(index.nodes[0])
    send(receiver, sender, [linking("new", "lunch")], removals=["old"])

    def build_slowly(sources):
        send(receiver, sender, removals=["home"])
        return build(sources)

    monkeypatch.setattr(link_indexer, "build_link_index", build_slowly)
    index.link_indexer.build(index.nodes[0])
    assert [len(strengths(index.snapshots(), word)) for word in ("canteen", "lunch")] == [0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_the_link_index_never_counts_more_votes_than_live_pages_cast(index, receiver, seed):
    random, sender, words, live = Random(seed), Sender(), ["red", "green", "blue"], {}
    send(receiver, sender, [page("menu", "Menu", "soup")])
    index.link_indexer.build(index.nodes[0])
    for _ in range(40):
        names = random.sample("abcdef", 3)
        edits = {name: random.choices(words, k=random.randrange(4)) for name in names[1:]}
        at = TIME + sender.sequence + 1
        send(receiver, sender, [linking(name, *some, at=at) for name, some in edits.items()], names[:1])
        live.pop(names[0], None)
        live |= edits
        if is_built := random.random() < 0.2:
            index.link_indexer.build(index.nodes[0])
        for word in words:
            true = 0.6 * log2(1 + sum(word in some for some in live.values()))
            counted = sum(strengths(index.snapshots(), word).values())
            assert counted == true if is_built else counted <= true


def test_erasure_leaves_no_hash_of_a_link_s_words_in_the_journal(linked, tmp_path):
    index, send, _ = linked
    WITHDRAWALS["block"](index, send)
    votes = index.nodes[0].pages.retracted()
    assert len(votes) == 2 * 8
    index.finish_removal(erasing=True)
    assert not any(votes in path.read_bytes() for path in tmp_path.glob("node-0/*"))
