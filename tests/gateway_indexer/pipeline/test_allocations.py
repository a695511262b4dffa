"""Most exchanges are images and known pages. Deciding one takes nothing from the heap but what a library returns."""

import sys

import memray
import pytest

from tests.gateway_indexer.pipeline.rig import START, Rig, configured, exchange, links

BROWSER = {
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "accept-encoding": "gzip, br",
    "referer": "http://www.example.org/",
    "cookie": "_ga=GA1.1.1.2",
}
SERVER = {
    "etag": 'W/"5f-1"',
    "last-modified": "Tue, 14 Nov 2023 00:00:00 GMT",
    "vary": "Accept-Encoding",
    "cache-control": "max-age=600",
}


def allocations(rig, block, file):
    with memray.Tracker(file, trace_python_allocators=True):
        sys.setprofile(None)  # memray follows the stack with one, and that makes an object of each frame.
        rig.pipeline.feed(block, START + len(block))
    records = memray.FileReader(file).get_allocation_records()
    return sum(record.size > 0 for record in records)


@pytest.mark.skipif(sys.gettrace() is not None, reason="tracing makes a frame for each call")
@pytest.mark.parametrize(
    ("visit", "verdict", "each"),
    [
        ({"path": "/a.png", "body": None, "type": "image/png"}, "unreadable_type", 0),
        ({"path": "/a", "coded": True}, "unchanged", 1),  # The number that xxhash gives
    ],
)
def test_deciding_makes_no_objects(tmp_path, visit, verdict, each):
    with Rig(configured()) as rig:
        rig.see("/robots.txt", "", type="text/plain", after=0)
        rig.see("/", links("/a"), after=0)
        assert rig.verdict("/a", answer=SERVER, coded=True, after=0) == "indexed"
        rig.start(configured(), live=True)
        counts = []
        for number, size in enumerate((200, 100, 200)):  # The first fills the caches and the free lists.
            clients = (f"203.0.{number}.{host}" for host in range(size))
            block = [exchange(**visit, ask=BROWSER, answer=SERVER, client=client) for client in clients]
            counts.append(allocations(rig, block, tmp_path / str(number)))
            rig.pipeline.flush()
        assert set(rig.verdicts[-500:]) == {verdict}
    assert round((counts[2] - counts[1]) / 100) == each, counts


def test_a_block_of_exchanges_takes_one_read_of_the_ledger():
    paths = [f"/{number}" for number in range(40)]
    with Rig(configured()) as rig:
        rig.see("/", links(*paths), after=0)
        for path in paths:
            assert rig.verdict(path, f"<p>Page {path}", after=0) == "indexed"
        rig.start(configured())
        block = [exchange(path, f"<p>Page {path}") for path in paths]
        block += [exchange(f"{path}.png", None, type="image/png") for path in paths]
        rig.pipeline.feed([exchange("/", links(*paths))], START)  # The host's home pages are looked up once.
        statements = []
        rig.db.set_trace_callback(statements.append)
        rig.pipeline.feed(block, START)
        assert rig.verdicts[-80:] == ["unchanged"] * 40 + ["unreadable_type"] * 40
        assert sum("ledger" in statement for statement in statements) == 1
