"""The tables that the stored archives lack, since no refresh made them."""

import sqlite3
from contextlib import closing

import pytest

from gateway_indexer.state.database import DATABASE, open_state
from gateway_indexer.state.frontier import Frontier
from gateway_indexer.state.repair import check_state
from gateway_indexer.state.text_blocks import HostSample, TextBlocks

FORMAT_1 = """
PRAGMA user_version = 1;
CREATE TABLE leads (
    key INTEGER PRIMARY KEY, host TEXT NOT NULL, target TEXT DEFAULT '', depth INTEGER DEFAULT 0,
    due_at INTEGER DEFAULT 0, fetched_at INTEGER DEFAULT 0, misses INTEGER DEFAULT 0,
    listed_date INTEGER DEFAULT 0, stale_at INTEGER DEFAULT 0, followed INTEGER DEFAULT 0,
    etag TEXT DEFAULT '', last_modified TEXT DEFAULT '');
INSERT INTO leads (key, host, target, due_at) VALUES (1, 'example.org', '/wiki/Main_Page', 7);
INSERT INTO leads (key, host) VALUES (2, 'example.org');
"""


def test_the_frontier_of_format_1_keeps_its_pages_and_gains_their_names(tmp_path):
    with closing(sqlite3.connect(tmp_path / DATABASE)) as db:
        db.executescript(FORMAT_1)
    with open_state(tmp_path) as db:
        frontier = Frontier(db, "example.org")
        assert (frontier.named(["main_page"]), frontier.get(1).due_at) == ({1: "/wiki/Main_Page"}, 7)
        assert 2 in frontier
    check_state(tmp_path)


@pytest.mark.parametrize("is_old", [False, True])
def test_text_blocks_are_kept_whether_or_not_their_keys_are_rowids(tmp_path, is_old):
    with open_state(tmp_path) as db:
        if is_old:
            db.execute("CREATE TABLE host_samples (key INTEGER PRIMARY KEY, record BLOB NOT NULL)")
        blocks = TextBlocks(db)
        for changes in {1: HostSample(), 1 << 63: HostSample()}, {1: None, 1 << 63: HostSample({7: b""})}:
            for key, row in changes.items():
                blocks.hosts.set(key, row)
            blocks.seal()
            blocks.write()
        assert TextBlocks(db).hosts.get_all([1, 1 << 63]) == {1 << 63: HostSample({7: b""})}
    check_state(tmp_path)
